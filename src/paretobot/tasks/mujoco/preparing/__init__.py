"""From a robot's file to a model that can be run: add what it lacks, mend what is safe to, and say so."""

import copy
import math
import threading
from dataclasses import replace

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.files import Files
from paretobot.physics.pairs import colliding_pairs
from paretobot.tasks.mujoco import Mujoco, anatomy
from paretobot.tasks.mujoco.anatomy import Joint, Model, Spec
from paretobot.tasks.mujoco.log import silenced, silenced_compiler
from paretobot.tasks.mujoco.motors import motor_ports, resting_activations
from paretobot.tasks.mujoco.preparing import ground, inertias, urdf
from paretobot.tasks.mujoco.preparing.build import build_of
from paretobot.tasks.mujoco.preparing.edits import apply_edits
from paretobot.tasks.mujoco.preparing.job import Job, listed
from paretobot.tasks.mujoco.preparing.sensors import add_sensors
from paretobot.tasks.mujoco.preparing.servos import Fitter
from paretobot.tasks.mujoco.preparing.start import Keyframe, by_joint, mount, root_of, start_pose, take_keyframe
from paretobot.tasks.mujoco.preparing.terrain import add_terrain
from paretobot.tasks.mujoco.rig import Drives, Rig

_URDF_TIMESTEP = 0.004
_FLUSH = 1e-5
_MAX_SUBSTEPS = 10_000
_MAX_KEPT = 4
_prepared: dict[str, Rig] = {}
_preparing = threading.Lock()


def prepare(task: Mujoco, files: Files) -> Rig:
    """The last few are kept, as finding a stance takes longer than many trials, and each episode needs the same."""
    key = task.model_dump_json(exclude={"noise", "engine", "steps"})
    with _preparing:
        if key not in _prepared:
            if len(_prepared) >= _MAX_KEPT:
                del _prepared[next(iter(_prepared))]
            spec, text = task.robot.parsed(files), files[task.robot.xml]
            try:
                with silenced_compiler(), silenced():
                    _prepared[key] = _rig(Job(spec, task), text if b"<robot" in text else None)
            except ValueError as error:
                raise task.robot.rejected(error) from None
        return replace(_prepared[key], model=copy.copy(_prepared[key].model), spec=_prepared[key].spec.copy())


def _rig(job: Job, urdf_text: bytes | None) -> Rig:
    spec, task = job.spec, job.task
    if not any(joint.type != Joint.mjJNT_FREE for joint in spec.joints):
        raise ParetobotError("It has no joints, so there is nothing to control.")
    _name_everything(spec)
    _drop_textures(spec)
    speed_limits = urdf.read_the_rest(job, urdf_text) if urdf_text and not job.by_first_rules else {}
    named = [*(task.feet or ()), *([task.tip] if task.tip else [])]
    if any(spec.body(link) and not spec.body(link).joints for link in named):
        # The link would otherwise become a part of the one that carries it.
        spec.compiler.fusestatic = False
    key = take_keyframe(job)
    freed = mount(job, key)
    if task.edits:
        apply_edits(job, task.edits)
    ground.merge_scenery(job, root_name := root_of(spec).name)
    model = inertias.mended(job)
    base = model.body(root_name).id if task.base == "fixed" else anatomy.base_of(model)
    base_name = model.body(base).name

    keyed = by_joint(model, model.qpos0, model.jnt_qposadr, key.positions if key else {})
    needs_floor = task.base != "fixed" and ground.ground_level(model, base, keyed) is None
    # A robot that cannot fall can do with any scenery.
    needs_floor &= anatomy.height_address(model, base) is not None or not len(ground.scenery(model, base))
    if (freed or needs_floor) and not len(anatomy.solid_geoms(model, anatomy.bodies_of(model, base))):
        raise ParetobotError("It has no collision shapes, so it would fall through the floor.")
    if needs_floor:
        ground.add_floor(job, model, base, keyed)
    start = start_pose(job, model, base, key, must_place=freed or needs_floor)
    _excuse_overlaps(job, model, start)
    find_instruments = add_sensors(job, model, base, start)
    fitter = Fitter(job, model, base, anatomy.limb_joints(model, base, not job.by_first_rules), speed_limits)
    fitter.fit(start)
    substeps = _set_timestep(job, _URDF_TIMESTEP if urdf_text else spec.option.timestep)
    # Without its automatic reset, MuJoCo crashes the process when a simulation diverges.
    spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)

    model = spec.compile()
    base = model.body(base_name).id
    if task.pushes and not anatomy.is_free(model, base):
        raise ParetobotError("task.pushes needs a robot with a free base.")
    if surface := add_terrain(job, model, base, start, task.terrain) if task.terrain else None:
        model = spec.compile()
    if task.self_contact == "end" and model.njnt > 2 and not colliding_pairs(model)[1]:
        job.say("Its file lets none of its links collide with each other, so no trial ends for that.")
    # The keyframe's commands go with its own pose and gears.
    drives = _drives(model, fitter, None if task.pose not in (None, {}, "own") or task.motors.gear else key)
    motors, rest = motor_ports(model, start, task.motors.span, drives.keyed)
    activations = resting_activations(model, start, rest)
    if activations.any():
        job.corrected("started its actuators' own states at 0")
    for name, values in key.activations.items() if key else ():
        if spec.actuator(name) and model.actuator(name).actnum[0] == len(values):
            activations[model.actuator(name).actadr[0] :][: len(values)] = values
    speeds = by_joint(model, np.zeros(model.nv), model.jnt_dofadr, key.speeds if key else {})
    joints, instruments = anatomy.limb_joints(model, base, not job.by_first_rules), find_instruments(model)
    build = build_of(job, model, base, joints, start, instruments)
    return Rig(
        spec,
        model,
        base,
        joints,
        start,
        speeds,
        activations,
        motors,
        rest,
        drives,
        instruments,
        substeps,
        job.remarks,
        build,
        surface,
    )


def _name_everything(spec: Spec) -> None:
    """Edits find things by name, as indices change between compiles. An actuator is called after its joint."""
    kinds = {"body": spec.bodies, "joint": spec.joints, "geom": spec.geoms, "site": spec.sites, "sensor": spec.sensors}
    for kind, parts in kinds.items():
        taken = {part.name for part in parts}
        for index, part in enumerate(parts):
            name = f"{kind}{index}"
            part.name = part.name or (f"unnamed {name}" if name in taken else name)
    on_joints = (mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    for index, actuator in enumerate(spec.actuators):
        name = actuator.target if actuator.trntype in on_joints else f"motor{index}"
        actuator.name = actuator.name or (f"{name} {index}" if spec.actuator(name) else name)


def _drop_textures(spec: Spec) -> None:
    """They have no effect on physics, so a study need not copy them."""
    from_files = {texture.name: texture for texture in spec.textures if texture.file or any(texture.cubefiles)}
    for material in spec.materials:
        material.textures = ["" if name in from_files else name for name in material.textures]
    for texture in from_files.values():
        spec.delete(texture)


def _excuse_overlaps(job: Job, model: Model, start: Array) -> None:
    """Links that overlap at rest would fight each other all trial long, or end every trial at once."""
    # MuJoCo lets a link collide with a parent that is bolted down, and the first often sits flush on its base.
    found = anatomy.overlaps(model, start, job.task.self_contact == "end", _FLUSH if job.task.base == "fixed" else 0)
    pairs = [[model.body(body).name for body in pair] for pair in found]
    for first, second in pairs:
        job.spec.add_exclude(bodyname1=first, bodyname2=second)
    job.changed(never_collide=pairs)
    if pairs:
        job.say(f"Turned off collisions between links that overlap at rest: {listed(map(' and '.join, pairs))}.")


def _set_timestep(job: Job, usual: float) -> int:
    """Returns the physics steps in a control step."""
    task, option = job.task, job.spec.option
    longest = task.timestep or usual
    substeps = math.ceil((task.control_period or longest) / longest - 1e-9)
    if substeps > _MAX_SUBSTEPS:
        raise ParetobotError(f"A control step would take more than {_MAX_SUBSTEPS:,} physics steps.")
    own, option.timestep = option.timestep, (task.control_period or longest) / substeps
    if not math.isclose(own, option.timestep):
        job.say(f"Physics steps are {option.timestep * 1000:.3g} ms.")
    return substeps


def _drives(model: Model, fitter: Fitter, key: Keyframe | None) -> Drives:
    names = [model.actuator(actuator).name for actuator in range(model.nactuator)]
    joints = [model.joint(joint).name if joint >= 0 else "" for joint in anatomy.driven_joints(model)]
    commands = {name: value for name, value in key.commands.items() if name in fitter.untouched} if key else {}
    return Drives(
        np.array([commands.get(name, np.nan) for name in names]),
        np.array([fitter.top_speeds.get(joint, np.inf) for joint in joints]),
        sorted(int(model.joint(joint).dofadr[0]) for joint in fitter.slowed),
    )
