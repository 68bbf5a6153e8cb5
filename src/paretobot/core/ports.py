"""What a robot offers a controller: its senses, its motors and its clock."""

from dataclasses import dataclass

import numpy as np

from paretobot.core.arrays import Array


@dataclass(frozen=True)
class Sense:
    """One input. A network sees `(value - centre) / scale`."""

    name: str
    unit: str = ""
    centre: float = 0.0
    scale: float = 1.0
    bounds: tuple[float, float] | None = None
    """Its range, if that is known, and is not `centre` give or take `scale`."""
    about: str = ""
    """What its name and unit do not say."""


@dataclass(frozen=True)
class Motor:
    """One output, which takes commands from `low` to `high`."""

    name: str
    unit: str
    low: float
    high: float


@dataclass(frozen=True)
class Mirror:
    """A robot's left-right symmetry. In its mirror image, each scaled sense or command is its twin's times a sign."""

    senses: tuple[tuple[int, int], ...]
    """For each: its twin's index, and 1 or -1."""
    motors: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Ports:
    senses: tuple[Sense, ...]
    motors: tuple[Motor, ...]
    period: float
    """Seconds between two actions."""
    choices: tuple[tuple[int, int], ...] = ()
    """For discrete actions: the first value and the number of values of each. Every value has a motor."""
    commands: tuple[int, ...] = ()
    """Which of the senses say what the robot is to do."""
    mirror: Mirror | None = None

    def decided(self, outputs: Array) -> Array:
        """(n, motors) -> the actions: of each choice, the value whose motor is highest; (n,) for one choice."""
        if not self.choices:
            return outputs
        groups = np.split(outputs, np.cumsum([count for _, count in self.choices])[:-1], axis=1)
        chosen = [first + group.argmax(axis=1) for (first, _), group in zip(self.choices, groups, strict=True)]
        return chosen[0] if len(chosen) == 1 else np.column_stack(chosen)
