"""A wheeled robot's body, for each genome."""

from collections.abc import Mapping

import numpy as np

from paretobot.core.arrays import Array
from paretobot.tasks.body import SWITCH, Body, Entry, Kind
from paretobot.tasks.wheeled.robot import Robot


class Chassis:
    def __init__(self, robot: Robot, entries: Mapping[str, Entry], period: float) -> None:
        rays = [f"ray{index}" for index in range(len(robot.ray_angles))]
        kinds = {
            "angle": Kind("ray", rays, (-360, 360), mirrored=-1),
            "reach": Kind("ray", rays, (1e-4, 1000)),
            SWITCH: Kind("ray", rays, (0, 1)),
            # The wheels are under the body.
            "wheelbase": Kind("part", ["the robot"], (1e-4, max(2 * robot.radius, robot.wheelbase))),
        }
        self.body, self.robot, self._period = Body(entries, kinds), robot, period
        """`robot` has the numbers that are set for good, and the file's own where they evolve."""
        fixed = {name: entry for name, entry in entries.items() if entry.range and entry.range[0] == entry.range[1]}
        if fixed:
            body = Body(fixed, kinds)
            self.robot = self._robot(body, body.low)
        self.usual = self._rows(Body({}, {}), np.empty((1, 0)))[0]
        """That robot's row of `shapes`."""
        self._rays_evolve = any(trait.evolves and trait.kind != "wheelbase" for trait in self.body.traits)

    def shaped(self, values: Array) -> Robot:
        return self._robot(self.body, values)

    @property
    def sight(self) -> float:
        """How far from its centre any body can see."""
        reach = np.maximum(self.body.numbers("reach", self.body.high[None], self.robot.reaches), self.robot.reaches)
        return float(reach.max()) + self.robot.radius

    def shapes(self, bodies: Array, yardstick: bool) -> Array:
        """(body, row) float32 for the compiled trial: the turn for a difference in wheel speeds, then the rays.

        With `yardstick`, rays that evolve are followed by the file's own. `proximity` goes by those, as a blind
        robot would otherwise be the best at keeping clear.
        """
        rows = self._rows(self.body, bodies)
        if not (yardstick and self._rays_evolve):
            return rows
        return np.hstack([rows, np.tile(self.usual[1:], (len(rows), 1))])

    def sensors(self, bodies: Array | None) -> Array:
        """(body,) How many are switched on."""
        _, reaches, _ = _numbers(self.body, self.body.low[None] if bodies is None else bodies, self.robot)
        return np.count_nonzero(reaches, axis=1) + len(self.robot.light_angles) + self.robot.goal_sensor

    def _robot(self, body: Body, values: Array) -> Robot:
        angles, reaches, (wheelbase,) = (numbers[0].tolist() for numbers in _numbers(body, values[None], self.robot))
        return self.robot.model_copy(update={"ray_angles": angles, "ray_range": reaches, "wheelbase": wheelbase})

    def _rows(self, body: Body, values: Array) -> Array:
        angles, reaches, wheelbase = _numbers(body, values, self.robot)
        dx, dy, rim = self.robot.aimed(angles)
        on = reaches > 0
        reaches = np.where(on, reaches, 1)
        rays = np.stack([dx, dy, (1 + rim / reaches) * on, 1 / reaches], axis=2).reshape(len(values), -1)
        return np.hstack([np.float32(self._period) / wheelbase.astype(np.float32), rays], dtype=np.float32)


def _numbers(body: Body, values: Array, robot: Robot) -> tuple[Array, Array, Array]:
    """(body, part) angles, reaches with 0 for off, and the wheelbase."""
    reaches = body.numbers("reach", values, robot.reaches) * body.numbers(SWITCH, values, np.ones(len(robot.reaches)))
    return (
        body.numbers("angle", values, robot.ray_angles),
        reaches,
        body.numbers("wheelbase", values, [robot.wheelbase]),
    )
