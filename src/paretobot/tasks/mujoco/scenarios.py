"""The settings of what varies from episode to episode, besides noise."""

from typing import Literal

from pydantic import Field

from paretobot.core.settings import Settings


class Commands(Settings):
    """The `[task.commands]` table: what the robot is told to do. A command is its controller's last three senses."""

    kind: Literal["speeds", "target"] = "speeds"
    """Forward, sideways and turning speeds, as from a joystick; or a point for `task.tip` to reach."""
    forward: float | None = Field(None, gt=0, le=100)
    """The top speed, forward and back, in m/s. If not set, it follows from the length of the robot's legs."""
    sideways: float | None = Field(None, ge=0, le=100)
    """In m/s. If not set: 0.4 times the top speed, or 0 if no joint can move a foot sideways."""
    turning: float = Field(1.0, ge=0, le=100)
    """In rad/s."""
    standing: float = Field(0.1, ge=0, le=0.5)
    """The chance that a command of speeds is to stand still."""
    period: float = Field(2.0, gt=0, le=1e6)
    """Seconds between two commands."""


class Pushes(Settings):
    """The `[task.pushes]` table: level shoves at the base, from any side. Each lasts one control step."""

    speed: float | None = Field(None, ge=0, le=100)
    """The most that one changes the robot's velocity by, in m/s. Half the top speed if not set."""
    period: float = Field(3.0, gt=0, le=1e6)
    """There is one, at a random moment, in each period of this many seconds."""


class Terrain(Settings):
    """The `[task.terrain]` table: ground in place of the level floor. Each episode starts at another spot on it."""

    slope: float = Field(0.0, ge=0, le=45)
    """Of the hills that cover two thirds of it, in degrees."""
    bumps: float = Field(0.0, ge=0, le=10)
    """How far bumps go up and down, in m. They are two spacings apart."""
    steps: float = Field(0.0, ge=0, le=10)
    """The height of raised squares, in m. They are eight spacings wide, with edges of one."""
    spacing: float | None = Field(None, ge=1e-3, le=10)
    """Between the ground's points, in m. About a sixth of the robot's length if not set."""
