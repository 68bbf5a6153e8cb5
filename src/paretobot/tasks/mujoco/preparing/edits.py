"""Making the changes that `task.edits` asks for."""

import math

import mujoco

from paretobot.core.errors import ParetobotError
from paretobot.tasks.mujoco import Edits, anatomy
from paretobot.tasks.mujoco.anatomy import Spec
from paretobot.tasks.mujoco.preparing import inertias
from paretobot.tasks.mujoco.preparing.job import Job, listed
from paretobot.tasks.mujoco.preparing.start import root_of


def apply_edits(job: Job, edits: Edits) -> None:
    spec, root = job.spec, root_of(job.spec)
    if edits.density is not None:
        links = [root, *root.find_all("body")]
        if given := [link.name for link in links if _has_own_mass(spec, link)]:
            raise ParetobotError(f"task.edits.density has no effect on {listed(given)}, whose masses its file gives.")
        for geom in root.find_all("geom"):
            geom.density = edits.density
    # The copy takes any mending that it needs to compile, which is done and reported later.
    model = inertias.mended(Job(spec.copy(), job.task))
    base = model.body(root.name).id if job.task.base == "fixed" else anatomy.base_of(model)
    joints = [model.joint(joint).name for joint in anatomy.limb_joints(model, base, True)]
    for joint in map(spec.joint, joints):
        if edits.joint_damping is not None:
            joint.damping[0] = edits.joint_damping
        if not edits.joint_limits:
            joint.limited, joint.range = False, [0, 0]
    for index, actuator in enumerate(spec.actuators):
        if not edits.joint_limits and actuator.inheritrange > 0 and actuator.target in joints:
            actuator.ctrlrange, actuator.inheritrange = model.actuator_ctrlrange[index], 0
    job.changed(edits=edits.model_dump() | {"joints": joints})


def _has_own_mass(spec: Spec, link: Spec) -> bool:
    is_stated = (
        link.explicitinertial and spec.compiler.inertiafromgeom != mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    )
    return is_stated or spec.compiler.settotalmass > 0 or any(not math.isnan(geom.mass) for geom in link.geoms)
