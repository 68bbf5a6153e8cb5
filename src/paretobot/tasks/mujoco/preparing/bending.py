"""Bending limbs that a file has straight, as a straight limb cannot get shorter at once, and cannot get longer."""

import math

import numpy as np

from paretobot.core.arrays import Array
from paretobot.physics.sensors import subtree
from paretobot.tasks.mujoco.anatomy import (
    Joint,
    Model,
    limb_ends,
    limb_joints,
    longest_limb_end,
    lowest_point,
    posed,
    welded_geoms,
)
from paretobot.tasks.mujoco.preparing.stance import stands_on_two, within_limits

_STRAIGHT = 0.95
"""An arm is straight if its end is this share of its joints' path from its first joint."""
_BESIDE_ELBOW = 0.3
"""The shoulder and the wrist bend by this share of the elbow's angle."""


def crouching(model: Model, base: int, qpos: Array, bend: float) -> Array:
    """With a biped's straight knees bent forward by that angle, and its feet as they were. Others stay as they are."""
    data, qpos = posed(model, qpos), qpos.copy()
    ends = sorted(limb_ends(model, base), key=lambda end: lowest_point(model, qpos, welded_geoms(model, end)))
    if len(ends) < 2 or (len(ends) > 2 and not stands_on_two(model, base, qpos)):
        return qpos
    across = data.xaxis @ data.xmat[base, 1::3]
    pitching = [joint for joint in _hinges(model, base) if abs(across[joint]) > 0.99]
    legs = [sorted(j for j in pitching if subtree(model, model.jnt_bodyid[j])[end]) for end in ends[:2]]
    if any(len(leg) != 3 for leg in legs):
        return qpos
    for leg in legs:
        bones = np.diff(data.xanchor[leg], axis=0)
        thigh, shin = np.linalg.norm(bones, axis=1)
        if bones[0] @ bones[1] > math.cos(bend / 2) * thigh * shin:
            # The thigh swings forward just enough to keep the ankle under the hip.
            swing = math.atan2(shin * math.sin(bend), thigh + shin * math.cos(bend))
            qpos[model.jnt_qposadr[leg]] += (np.sign(across[leg]) * [-swing, bend, swing - bend]).round(4)
    return within_limits(model, base, qpos)


def with_elbow_bent(model: Model, base: int, qpos: Array, bend: float) -> Array:
    """A straight arm bent at the joint nearest its middle, toward the world's x axis if its limits allow that."""
    data, qpos, end = posed(model, qpos), qpos.copy(), longest_limb_end(model, base)
    joints = np.array(sorted(j for j in _hinges(model, base) if subtree(model, model.jnt_bodyid[j])[end]), int)
    path = np.vstack([data.xanchor[joints], data.xipos[end]])
    line, bones = path[-1] - path[0], np.linalg.norm(np.diff(path, axis=0), axis=1)
    joints = joints[np.abs(data.xaxis[joints] @ line) < 0.1 * np.linalg.norm(line)]
    if len(joints) < 2 or np.linalg.norm(line) < _STRAIGHT * bones.sum():
        return qpos
    elbow = joints[1:][np.linalg.norm(data.xanchor[joints[1:]] - (path[0] + line / 2), axis=1).argmin()]
    way = 1.0 if np.cross(data.xaxis[elbow], line)[0] >= 0 else -1.0
    room = np.abs(model.jnt_range[elbow] - qpos[model.jnt_qposadr[elbow]])
    if model.jnt_limited[elbow] and room[int(way > 0)] < min(bend, room[int(way < 0)]):
        way = -way
    shares = np.where(joints == elbow, 1, _BESIDE_ELBOW) * np.round(data.xaxis[joints] @ data.xaxis[elbow])
    qpos[model.jnt_qposadr[joints]] += (way * bend * shares).round(4)
    return within_limits(model, base, qpos)


def _hinges(model: Model, base: int) -> list[int]:
    return [joint for joint in limb_joints(model, base) if model.jnt_type[joint] == Joint.mjJNT_HINGE]
