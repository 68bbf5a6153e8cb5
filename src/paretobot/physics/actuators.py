"""Motors and servos on single joints: force = gain * command + offset + spring * length + damper * speed."""

from typing import NamedTuple

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.functions import clip
from paretobot.lanes.values import Number, where
from paretobot.physics.model import Model
from paretobot.physics.spatial import zeros


class Actuation(NamedTuple):
    forces: Array
    """(actuator,) Before its gear."""
    torques: Array
    """(dof,)"""
    damping: Array
    """(dof,) How fast the torque falls as the joint's speed grows."""


def actuate(model: Model, qpos: Array, qvel: Array, commands: Array) -> Actuation:
    forces, torques, damping = zeros(model.nu), zeros(model.nv), zeros(model.nv)
    for actuator, command in enumerate(commands):
        joint, gear = model.actuator_trnid[actuator, 0], model.actuator_gear[actuator, 0]
        dof = model.jnt_dofadr[joint]
        affine = int(model.actuator_biastype[actuator]) == mujoco.mjtBias.mjBIAS_AFFINE
        offset, spring, damper = model.actuator_biasprm[actuator, :3] if affine else zeros(3)
        if model.actuator_ctrllimited[actuator]:
            command = clip(command, *model.actuator_ctrlrange[actuator])
        force = model.actuator_gainprm[actuator, 0] * command + offset
        force = force + spring * gear * qpos[model.jnt_qposadr[joint]] + damper * gear * qvel[dof]
        slope = -damper * gear * gear
        if model.actuator_forcelimited[actuator]:
            force, slope = _limited(force, slope, *model.actuator_forcerange[actuator])
        forces[actuator] = force
        torques[dof] += gear * force
        damping[dof] += slope
    for joint in np.flatnonzero(model.jnt_actfrclimited):
        dof = model.jnt_dofadr[joint]
        torques[dof], damping[dof] = _limited(torques[dof], damping[dof], *model.jnt_actfrcrange[joint])
    return Actuation(forces, torques, damping)


def _limited(force: Number, damping: Number, low: Number, high: Number) -> tuple[Number, Number]:
    """At its limit, a force no longer depends on the speed."""
    return clip(force, low, high), where((force > low) & (force < high), damping, 0.0)
