"""All that firmware, or another simulation of the robot's own file, must match."""

import math
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from paretobot.tasks.mujoco.anatomy import driven_joints, has_one_axis
from paretobot.tasks.mujoco.motors import kind_of, own_torque_limit
from paretobot.tasks.mujoco.readings import Reading
from paretobot.tasks.mujoco.rig import Rig

if TYPE_CHECKING:
    from paretobot.tasks.mujoco import Mujoco


def setup_of(rig: Rig, task: "Mujoco", senses: list[Reading]) -> dict[str, Any]:
    """docs/hardware.md has the meaning of each key."""
    model, timestep = rig.model, float(rig.model.opt.timestep)
    physics = {
        "timestep": timestep,
        "integrator": mujoco.mjtIntegrator(model.opt.integrator).name.removeprefix("mjINT_").lower(),
        "qpos": rig.start,
        "qvel": rig.start_speeds,
        "act": rig.start_activations,
    }
    unchanged: dict[str, Any] = {"floor": None, "couplings": [], "frictions": {}, "inertias": {}, "edits": None}
    return {
        "delay": round(task.motors.delay / timestep) * timestep,
        "added_delay": round(task.noise.delay / timestep) * timestep,
        "clock_period": task.clock_period if any(reading.block == "clock" for reading in senses) else None,
        "start_pose": {model.joint(joint).name: rig.start[model.jnt_qposadr[joint]] for joint in rig.joints},
        "motors": [_motor(rig, actuator) for actuator in range(model.nu)],
        "simulation": physics | unchanged | rig.remarks.changes,
    }


def _motor(rig: Rig, actuator: int) -> dict[str, Any]:
    """Gains are at the joint, and None where it has none."""
    model, joint, kind = rig.model, driven_joints(rig.model)[actuator], kind_of(rig.model, actuator)
    gear, found = model.actuator_gear[actuator, 0], {"kind": kind, "rest": rig.rest[actuator]}
    if joint < 0 or not has_one_axis(model, joint):
        return found
    dof, (_, spring, damper) = model.jnt_dofadr[joint], np.abs(model.actuator_biasprm[actuator, :3]) * gear**2
    own_damping = [model.actuator_damping[actuator], *model.actuator_dampingpoly[actuator]]
    is_affine = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
    is_filtered = model.actuator_actnum[actuator] > 0
    limits = {"max_torque": own_torque_limit(model, joint), "max_speed": rig.drives.top_speeds[actuator]}
    return found | {
        "joint": model.joint(joint).name,
        "gear": gear * model.actuator_gainprm[actuator, 0] if kind == "torque" else gear,
        "stiffness": spring if kind in ("position", "integrated velocity") else None,
        "damping": damper if is_affine else None,
        **{key: limit if math.isfinite(limit) else None for key, limit in limits.items()},
        "joint_damping": np.add(
            [model.dof_damping[dof], *model.dof_dampingpoly[dof]], np.multiply(own_damping, gear**2)
        ),
        "armature": model.dof_armature[dof] + model.actuator_armature[actuator] * gear**2,
        "joint_friction": model.dof_frictionloss[dof],
        "time_constant": model.actuator_dynprm[actuator, 0] if kind == "position" and is_filtered else None,
        "own_delay": model.actuator_delay[actuator] or None,
    }
