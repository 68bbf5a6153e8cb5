"""The `[task.noise]` table, and the episodes that it makes."""

from typing import Literal, get_args

import numpy as np
from pydantic import Field

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.ports import Ports
from paretobot.core.settings import Settings

MAX_DRAWS = 200_000_000
Purpose = Literal["search", "unseen", "retest", "confirmation", "probes"]


class Noise(Settings):
    """Each is a standard deviation. Every genome meets the same draws."""

    episodes: int = Field(3, ge=1, le=1000)
    """How many times each trial is run, with new draws, if there is any noise."""
    sensors: float = Field(0.0, ge=0, le=10)
    """Added to each reading at each step, as a fraction of the sense's scale."""
    motors: float = Field(0.0, ge=0, le=10)
    """Added to each command at each step, as a fraction of the motor's range."""
    starts: float = Field(0.0, ge=0, le=10)
    """Of the start pose: radians for headings and joints, and radii for a wheeled robot's position."""

    @property
    def present(self) -> bool:
        return any(value for name, value in self if name != "episodes")


class Episodes:
    """The random numbers behind one set of episodes. Each use has a stream of its own."""

    def __init__(self, seed: int = 0, kind: Purpose = "search") -> None:
        self._key = (seed, get_args(Purpose).index(kind))

    def for_probes(self) -> "Episodes":
        return Episodes(self._key[0], "probes")

    def stream(self, use: str) -> np.random.Generator:
        return np.random.default_rng([*self._key, *use.encode()])

    def noise(self, noise: Noise, ports: Ports, trials: int, steps: int) -> tuple[Array, Array]:
        """What to add to the senses, and to the motors' commands. What the robot is told to do has no noise."""
        scales = np.array([sense.scale * (index not in ports.commands) for index, sense in enumerate(ports.senses)])
        ranges = np.array([motor.high - motor.low for motor in ports.motors])
        return (
            self._per_step("sensors", noise.sensors * scales, steps, trials),
            self._per_step("motors", noise.motors * ranges, steps, trials),
        )

    def _per_step(self, use: str, deviations: Array, steps: int, trials: int) -> Array:
        """(step, trial, feature) float32, or no steps if there is no noise. A longer trial starts the same."""
        steps = steps if deviations.any() else 0
        if steps * trials * len(deviations) > MAX_DRAWS:
            raise ParetobotError(f"That much noise takes more than {MAX_DRAWS:,} draws. Use fewer steps or episodes.")
        draws = self.stream(use).standard_normal((steps, trials, len(deviations)), np.float32)
        return draws * deviations.astype(np.float32)
