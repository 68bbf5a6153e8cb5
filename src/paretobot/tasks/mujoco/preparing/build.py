"""How a robot is built: whether it has legs, how long they are, and which joints mirror each other."""

import math
from collections.abc import Iterator

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.words import rounded
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Joint, Model
from paretobot.tasks.mujoco.preparing.job import Job
from paretobot.tasks.mujoco.rig import Build, Instruments

_BELLY_CLEARANCE = 0.05
"""A robot has legs if its feet hold its base off the ground by this share of its length."""
_LEG_LENGTHS_A_SECOND, _FROUDE, _BIPED = 3.6, 0.36, 0.25
"""The usual top speed is the lower of two: so many leg lengths a second, and the root of `_FROUDE` times g times
that length. Both give 1 m/s for a Unitree A1. A biped gets a share of it."""
_NEAR, _ALIGNED, _ALIKE = 0.01, 0.99, 0.1
"""Twins are this share of the robot's length from each other's mirror image. The cosine between their axes is this
large, and the masses that they move differ by at most this share."""
_TOO_FAST = 5
_MIRROR = np.array([1, -1, 1])


def build_of(job: Job, model: Model, base: int, joints: list[int], start: Array, instruments: Instruments) -> Build:
    """Forward is the base's x axis, as in ROS; or the world's, if the base's points up or down."""
    turned = anatomy.posed(model, start).xmat[base].reshape(3, 3)
    ahead = turned[:, 0] * [1, 1, 0] if abs(turned[2, 0]) < 0.9 else np.array([1.0, 0, 0])
    length, feet = anatomy.length_of(model, base, start), [foot.body for foot in instruments.feet.values()]
    leg_length = job.choice("leg_length", lambda: _leg_length(model, base, start, feet, length))
    top_speed = job.choice("top_speed", lambda: _top_speed(leg_length or length / 6, len(feet)))
    anchors, axes = _joint_frames(model, base, start)
    names = {model.joint(joint).name: joint for joint in joints}
    twins = job.choice("twins", lambda: _twins(model, names, anchors, axes, length))
    mirror = {
        names[one]: (names[other], round(_mirrored_axis(model, names[one], axes) @ axes[names[other]]))
        for one, other in twins.items()
        if twins.keys() == names.keys()
    }
    # A hinge whose axis is across the robot, or a slide whose axis is not, keeps a leg in its own plane.
    across, hinges = np.abs(axes[joints, 1]), model.jnt_type[joints] == Joint.mjJNT_HINGE.value
    sidesteps = job.choice("sidesteps", lambda: bool(np.where(hinges, across < _ALIGNED, across > 1 - _ALIGNED).any()))
    commands = job.task.commands
    if commands and commands.kind == "speeds":
        job.remarks.doubts.extend(
            _doubts(commands.forward or top_speed, top_speed, leg_length, axes[joints], bool(mirror))
        )
    top_speed = (commands and commands.forward) or top_speed
    return Build(ahead @ turned / np.linalg.norm(ahead), length, leg_length, top_speed, sidesteps, mirror)


def _doubts(asked: float, usual: float, leg_length: float, axes: Array, is_symmetric: bool) -> Iterator[str]:
    """What makes it unlikely that the robot can follow a joystick."""
    if not leg_length:
        yield "It has no legs that hold its base off the ground. For an arm, use reach."
    elif not is_symmetric and (np.abs(axes[:, 0]) > _ALIGNED).sum() > len(axes) / 2:
        yield "Most of its joints turn about its base's x axis, which is taken to point forward. Turn it in its file."
    if asked > _TOO_FAST * usual:
        yield f"task.commands.forward is {asked:g} m/s, where about {usual:g} suits its size."


def _leg_length(model: Model, base: int, start: Array, feet: list[int], length: float) -> float:
    """The height of the base over the feet, or 0 for a robot that has no legs to stand on."""
    soles = np.concatenate([np.empty(0, int), *(anatomy.welded_geoms(model, foot) for foot in feet)])
    if len(feet) < 2 or not len(soles) or anatomy.height_address(model, base) is None:
        return 0.0
    lowest, belly = anatomy.lowest_point(model, start, soles), anatomy.welded_geoms(model, base)
    height = anatomy.posed(model, start).xipos[base, 2] - lowest
    clearance = anatomy.lowest_point(model, start, belly) - lowest if len(belly) else height
    return rounded(height, 3) if clearance > _BELLY_CLEARANCE * length else 0.0


def _top_speed(leg_length: float, feet: int) -> float:
    speed = rounded(min(_LEG_LENGTHS_A_SECOND * leg_length, math.sqrt(_FROUDE * 9.81 * leg_length)), 1)
    return speed * (_BIPED if feet == 2 else 1)


def _joint_frames(model: Model, base: int, start: Array) -> tuple[Array, Array]:
    """(joint, 3) Each one's anchor and axis, in the base's frame."""
    data = anatomy.posed(model, start)
    turned = data.xmat[base].reshape(3, 3)
    return (data.xanchor - data.xpos[base]) @ turned, data.xaxis @ turned


def _mirrored_axis(model: Model, joint: int, axes: Array) -> Array:
    """A mirror reverses the sense of a rotation."""
    return axes[joint] * _MIRROR * (-1 if int(model.jnt_type[joint]) == Joint.mjJNT_HINGE else 1)


def _twins(model: Model, joints: dict[str, int], anchors: Array, axes: Array, length: float) -> dict[str, str]:
    """Each joint's image in the base's x-z plane, which may be itself. Empty unless all have one and some are pairs."""

    def distance(one: int, other: int) -> float:
        masses = model.body_subtreemass[model.jnt_bodyid[[one, other]]]
        is_alike = model.jnt_type[one] == model.jnt_type[other] and np.ptp(masses) <= _ALIKE * masses.max()
        if not is_alike or abs(_mirrored_axis(model, one, axes) @ axes[other]) < _ALIGNED:
            return math.inf
        apart = anchors[one] * _MIRROR - anchors[other]
        # An anchor may lie anywhere along its axis, so that distance only breaks ties.
        across = np.linalg.norm(np.cross(apart, axes[other]))
        # The two legs of a planar model lie in one plane, where each is as near to its own image as to the other's.
        own = _NEAR**2 * length * (model.jnt_bodyid[one] == model.jnt_bodyid[other])
        return float(np.linalg.norm(apart)) + own if across <= _NEAR * length else math.inf

    twins = {}
    for name, joint in joints.items():
        nearest, twins[name] = min((distance(joint, number), other) for other, number in joints.items())
        if nearest == math.inf:
            return {}
    is_mutual = all(twins[other] == name for name, other in twins.items())
    return twins if is_mutual and any(name != other for name, other in twins.items()) else {}
