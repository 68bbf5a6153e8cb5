"""A robot that is ready to run. `preparing` makes one from its file."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from paretobot.core.arrays import Array
from paretobot.core.ports import Motor
from paretobot.physics.terrain import Surface
from paretobot.tasks.mujoco.anatomy import Model, Spec

OURS = "paretobot "
"""How the names of the parts that are added to a model begin."""
GYRO, SELF_CONTACT, TERRAIN = f"{OURS}gyro", f"{OURS}self contact", f"{OURS}terrain"
TOP_SPEED = f"{OURS}top speed of "
"""With a joint's name, a custom number by which an exported model keeps that limit."""


class Foot(NamedTuple):
    """All but the last two are the numbers of sensors."""

    contact: int
    force: int
    place: int
    velocity: int
    body: int
    clearance: float
    """The height of its `place` when it is on the ground."""


class Instruments(NamedTuple):
    """The sensors behind the channels, by the name of what each watches."""

    feet: dict[str, Foot]
    touches: dict[str, int]
    """For the links that are no part of a foot."""
    sites: dict[str, int]
    own_count: int
    """How many sensors the file had. They come first."""
    tip: int
    """The one that says where the tip is, or -1 if there are no targets."""


class Build(NamedTuple):
    forward: Array
    """(3,) In the base's frame."""
    length: float
    """Its greatest horizontal extent."""
    leg_length: float
    """0 if it has no legs."""
    top_speed: float
    sidesteps: bool
    mirror: dict[int, tuple[int, int]]
    """For each joint: its twin, and 1 or -1 for the way that this turns. Empty if the robot is not symmetric."""


class Drives(NamedTuple):
    """What the model does not say of its motors."""

    keyed: Array
    """(motor,) The keyframe's command, or NaN."""
    top_speeds: Array
    """(motor,) Of its joint, or infinity."""
    slowed: list[int]
    """The degrees of freedom whose cubic damping stands for their motors' torque falling with speed."""


class Remarks(NamedTuple):
    notes: list[str]
    """What was added, changed or ignored."""
    doubts: list[str]
    corrections: list[str]
    """What the first rules got wrong about this file, and no setting brings back."""
    chosen: dict[str, Any]
    """The task's `chosen`, complete."""
    changes: dict[str, Any]
    """What a program must do to the file to get this model, its motors aside."""


@dataclass(frozen=True)
class Rig:
    spec: Spec
    model: Model
    base: int
    joints: list[int]
    """The hinges and slides that are the robot's own, and do not just hold it in a plane."""
    start: Array
    """The first qpos."""
    start_speeds: Array
    """The first qvel."""
    start_activations: Array
    """The first act."""
    motors: tuple[Motor, ...]
    rest: Array
    """(motor,) The commands in force until the first action arrives."""
    drives: Drives
    instruments: Instruments
    substeps: int
    """Physics steps in a control step."""
    remarks: Remarks
    build: Build
    surface: Surface | None
    """The terrain, if it has any."""
