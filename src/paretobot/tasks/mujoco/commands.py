"""The commands that a robot is given, as senses and as random draws."""

from functools import cached_property

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.ports import Sense
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.log import silenced
from paretobot.tasks.mujoco.motors import kind_of
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.mujoco.scenarios import Commands
from paretobot.tasks.noise import Episodes

_SIDEWAYS = 0.4
_POSES, _FEWEST_TARGETS = 4000, 100


class Speeds:
    """Forward, sideways and turning. Each is drawn evenly between its top and minus that."""

    def __init__(self, rig: Rig, settings: Commands) -> None:
        forward, self._standing = rig.build.top_speed, settings.standing
        sideways = _SIDEWAYS * forward * rig.build.sidesteps if settings.sideways is None else settings.sideways
        self.tops = [forward, sideways, settings.turning]
        names = {
            "forward": "along the base's heading",
            "sideways": "to its left",
            "turning": "anticlockwise from above",
        }
        self.senses = [
            Sense(f"command {name}", unit, scale=top or 1.0, bounds=(-top, top), about=f"the speed asked for, {way}")
            for (name, way), unit, top in zip(names.items(), ("m/s", "m/s", "rad/s"), self.tops, strict=True)
        ]

    def draw(self, episodes: Episodes, slots: int, count: int) -> Array:
        """(slot, episode, 3) No two commands in a row are to stand still."""
        draws = episodes.stream("commands").random((slots, count, 4))
        stands = draws[..., 3] < self._standing
        stands[1:] &= ~stands[:-1]
        return np.where(stands[..., None], 0, (2 * draws[..., :3] - 1) * self.tops)


class Targets:
    """Where the tip is in random poses that the motors can hold, and in which nothing collides."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        low, high, middle = self._points.min(axis=0), self._points.max(axis=0), self._points.mean(axis=0)
        self.spread = float(np.sqrt(self._points.var(axis=0).sum()))
        """How far a target usually is from the middle of them all."""
        self.senses = [
            Sense(f"target {axis}", "m", float(centre), self.spread, (float(least), float(most)), "in the world")
            for axis, centre, least, most in zip("xyz", middle, low, high, strict=True)
        ]

    @cached_property
    def _points(self) -> Array:
        rig, model = self._rig, self._rig.model
        ranges = np.where(model.jnt_limited[:, None], model.jnt_range, [-np.pi, np.pi])
        driven = {joint: a for a, joint in enumerate(anatomy.driven_joints(model)) if joint in rig.joints}
        for joint, actuator in driven.items():
            if kind_of(model, actuator) == "position":
                ends = np.array([rig.motors[actuator].low, rig.motors[actuator].high])
                ranges[joint] = np.sort(ends / model.actuator_gear[actuator, 0])
        low, high = ranges[list(driven)].T
        poses = np.random.default_rng(0).uniform(low, high, (_POSES, len(driven)))
        with silenced():
            data, points = anatomy.posed(model, rig.start), []
            at_rest = {tuple(pair) for pair in data.contact.geom.tolist()}
            for pose in poses:
                data.qpos[model.jnt_qposadr[list(driven)]] = pose
                anatomy.follow_couplings(model, data.qpos)
                mujoco.mj_kinematics(model, data)
                mujoco.mj_collision(model, data)
                if at_rest.issuperset(map(tuple, data.contact.geom.tolist())):
                    points.append(data.site_xpos[model.sensor_objid[rig.instruments.tip]].copy())
        if len(points) < _FEWEST_TARGETS:
            raise ParetobotError("Nearly all its poses collide, so it has no targets. Set a smaller task.motors.span.")
        if np.ptp(points, axis=0).max() < 1e-6:
            raise ParetobotError("task.tip: no motor moves it, so it has no targets.")
        return np.array(points)

    def draw(self, episodes: Episodes, slots: int, count: int) -> Array:
        """(slot, episode, 3)"""
        draws = episodes.stream("commands").random((slots, count))
        return self._points[(draws * len(self._points)).astype(int)]


def commands_of(rig: Rig, settings: Commands | None) -> Speeds | Targets | None:
    if settings is None:
        return None
    return Speeds(rig, settings) if settings.kind == "speeds" else Targets(rig)
