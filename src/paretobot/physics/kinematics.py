"""Where each body is and how it moves, from the joints' positions and velocities."""

from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.physics.model import Model
from paretobot.physics.spatial import (
    Frame,
    cross,
    identity,
    motion_cross,
    quaternion_about,
    quaternion_product,
    rotation,
    rotation_about,
    tidied,
    vector,
    zeros,
)


class Motion(NamedTuple):
    """Positions are relative to `origin`, which follows the base, so that float32 resolves them finely."""

    qpos: Array
    qvel: Array
    origin: Array
    frames: list[Frame]
    """Of each body, as are the next two."""
    velocities: list[Array]
    drifts: list[Array]
    """The spatial acceleration that it would have if no joint accelerated."""
    axes: list[Array]
    """For each degree of freedom, the spatial velocity that one unit of its speed gives."""


def kinematics(model: Model, qpos: Array, qvel: Array) -> Motion:
    frames, velocities, drifts = [Frame(zeros(3), identity())], [zeros(6)], [zeros(6)]
    axes: list[Array] = []
    origin = None
    for body in range(1, model.nbody):
        parent = model.body_parentid[body]
        position = frames[parent].point(model.body_pos[body])
        turned = tidied(frames[parent].rotation @ rotation(model.body_quat[body]))
        velocity, drift = velocities[parent], drifts[parent]
        in_world = not model.body_weldid[parent]
        for joint in model.joints_of(body):
            at, axis = model.jnt_qposadr[joint], tidied(model.jnt_axis[joint])
            if model.is_free(joint):
                position, turned = qpos[at : at + 3], rotation(qpos[at + 3 : at + 7])
            elif model.is_slide(joint):
                position = position + turned @ axis * (qpos[at] - model.qpos0[at])
            # The origin goes where the first body has got to when it stops sliding.
            if in_world and not (model.is_slide(joint) and joint < model.joints_of(body)[-1]):
                origin, position = (position, zeros(3)) if origin is None else (origin, position - origin)
                in_world = False

            if model.is_free(joint):
                groups = [[_sliding(unit) for unit in identity()], [_turning(unit, position) for unit in turned.T]]
            elif model.is_slide(joint):
                groups = [[_sliding(turned @ axis)]]
            else:
                anchor = position + turned @ model.jnt_pos[joint]
                groups = [[_turning(turned @ axis, anchor)]]
                turned = turned @ rotation_about(axis, qpos[at] - model.qpos0[at])
                position = anchor - turned @ model.jnt_pos[joint]
            for group in groups:
                own = qvel[len(axes) : len(axes) + len(group)] @ np.array(group)
                velocity, drift = velocity + own, drift + motion_cross(velocity, own)
                axes += group
        frames.append(Frame(position, turned))
        velocities.append(velocity)
        drifts.append(drift)
    assert origin is not None
    for body in set(range(model.nbody)) - set(model.moving):
        frames[body] = frames[body]._replace(position=frames[body].position - origin)
    return Motion(qpos, qvel, origin, frames, velocities, drifts, axes)


def _sliding(direction: Array) -> Array:
    return vector(*zeros(3), *direction)


def _turning(direction: Array, anchor: Array) -> Array:
    return vector(*direction, *cross(anchor, direction))


def quaternions(model: Model, qpos: Array) -> list[Array]:
    """Each body's orientation, as MuJoCo reports it. The step itself needs only matrices."""
    found = [vector(1.0, 0.0, 0.0, 0.0)]
    for body in range(1, model.nbody):
        quaternion = quaternion_product(found[model.body_parentid[body]], tidied(model.body_quat[body]))
        for joint in model.joints_of(body):
            at = model.jnt_qposadr[joint]
            if model.is_free(joint):
                quaternion = qpos[at + 3 : at + 7]
            elif not model.is_slide(joint):
                turn = quaternion_about(model.jnt_axis[joint], qpos[at] - model.qpos0[at])
                quaternion = quaternion_product(quaternion, turn)
        found.append(quaternion)
    return found
