"""From a robot's file to a model that can be run: add what it lacks, mend what is safe to, and say so."""

import copy
import math
import threading
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError, unknown
from paretobot.core.files import Files
from paretobot.core.ports import Motor
from paretobot.physics.pairs import colliding_pairs
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Geom, Joint, Model, Spec
from paretobot.tasks.mujoco.log import silenced_compiler
from paretobot.tasks.mujoco.motors import fit_motors, motor_ports
from paretobot.tasks.mujoco.stance import standing, within_limits

if TYPE_CHECKING:
    from paretobot.tasks.mujoco import Mujoco

GYRO, SELF_CONTACT = "paretobot gyro", "paretobot self contact"
_URDF_TIMESTEP = 0.004
_MAX_SUBSTEPS = 10_000
_Object, _Sensor = mujoco.mjtObj, mujoco.mjtSensor


@dataclass(frozen=True)
class Rig:
    spec: Spec
    model: Model
    base: int
    start: Array
    """The first qpos."""
    motors: tuple[Motor, ...]
    rest: Array
    """(motor,) The commands in force until the first action arrives."""
    feet: dict[str, int]
    """Each foot's contact sensor."""
    own_sensors: int
    """How many of the sensors the file had."""
    substeps: int
    """Physics steps in a control step."""
    notes: list[str]


_MAX_KEPT = 2
_prepared: dict[str, Rig] = {}
_preparing = threading.Lock()


def prepare(task: "Mujoco", files: Files) -> Rig:
    """The last few are kept, as finding a stance takes longer than many trials, and each episode needs the same."""
    key = task.model_dump_json(exclude={"noise", "engine", "steps"})
    with _preparing:
        if key not in _prepared:
            if len(_prepared) >= _MAX_KEPT:
                del _prepared[next(iter(_prepared))]
            spec = task.robot.parsed(files)
            try:
                with silenced_compiler():
                    _prepared[key] = _rig(spec, task, is_urdf=b"<robot" in files[task.robot.xml])
            except ValueError as error:
                raise task.robot.rejected(error) from None
        return replace(_prepared[key], model=copy.copy(_prepared[key].model), spec=_prepared[key].spec.copy())


def _rig(spec: Spec, task: "Mujoco", is_urdf: bool) -> Rig:
    notes: list[str] = []
    if not any(joint.type != Joint.mjJNT_FREE for joint in spec.joints):
        raise ParetobotError("It has no joints, so there is nothing to control.")
    _name_everything(spec)
    _drop_textures(spec)
    # Before any compile, which would fuse a fixed base into the world.
    freed = _free_the_base(spec, notes)
    model = _mended(spec, notes)
    base = anatomy.base_of(model)
    base_name, own_sensors = model.body(base).name, model.nsensor
    grounded = _has_ground(model)
    if (freed or not grounded) and not len(anatomy.solid_geoms(model, anatomy.bodies_of(model, base))):
        raise ParetobotError("It has no collision shapes, so it would fall through the floor.")
    if not grounded:
        spec.worldbody.add_geom(type=Geom.mjGEOM_PLANE, size=[0, 0, 1], contype=1, conaffinity=0xFFFF, condim=3)
        notes.append("Added a floor.")

    start = _start(model, base, task.pose, place=freed or not grounded, notes=notes)
    _excuse_overlaps(spec, model, start, task.self_contact == "end", notes)
    feet = _add_sensors(spec, model, base, task, notes)
    if task.self_contact == "end":
        robot = (_Object.mjOBJ_XBODY, model.body(model.body_rootid[base]).name)
        _add_contact_sensor(spec, SELF_CONTACT, robot, robot)
    fit_motors(spec, model, base, task.motors, notes)
    longest = task.timestep or (_URDF_TIMESTEP if is_urdf else spec.option.timestep)
    substeps = math.ceil((task.control_period or longest) / longest - 1e-9)
    if substeps > _MAX_SUBSTEPS:
        raise ParetobotError(f"A control step would take more than {_MAX_SUBSTEPS:,} physics steps.")
    spec.option.timestep = (task.control_period or longest) / substeps
    # Without its automatic reset, MuJoCo crashes the process when a simulation diverges.
    spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)

    model = spec.compile()
    if task.self_contact == "end" and model.njnt > 2 and not colliding_pairs(model)[1]:
        notes.append("Its file lets none of its links collide with each other, so no trial ends for that.")
    sensors = {foot: model.sensor(sensor).id for foot, sensor in feet.items()}
    motors, rest = motor_ports(model, start, task.motors.span)
    return Rig(spec, model, model.body(base_name).id, start, motors, rest, sensors, own_sensors, substeps, notes)


def _name_everything(spec: Spec) -> None:
    """Edits find things by name, as indices change between compiles."""
    kinds = {"body": spec.bodies, "joint": spec.joints, "geom": spec.geoms, "site": spec.sites, "sensor": spec.sensors}
    for kind, parts in kinds.items():
        taken = {part.name for part in parts}
        for index, part in enumerate(parts):
            name = f"{kind}{index}"
            part.name = part.name or (f"unnamed {name}" if name in taken else name)


def _drop_textures(spec: Spec) -> None:
    """They have no effect on physics, so a study need not copy them."""
    from_files = {texture.name: texture for texture in spec.textures if texture.file or any(texture.cubefiles)}
    for material in spec.materials:
        material.textures = ["" if name in from_files else name for name in material.textures]
    for texture in from_files.values():
        spec.delete(texture)


def _free_the_base(spec: Spec, notes: list[str]) -> bool:
    root = max(spec.worldbody.bodies, key=lambda body: len(body.find_all("joint")))
    # A planar model has root joints of its own, which may be on a body that hangs from an empty one.
    carrier = root
    while not (carrier.joints or carrier.geoms) and len(carrier.bodies) == 1:
        carrier = carrier.bodies[0]
    if root.joints or len(carrier.joints) > 1 or any(joint.type == Joint.mjJNT_FREE for joint in carrier.joints):
        return False
    root.add_freejoint(name="paretobot base")
    notes.append(f"Freed the base, {root.name}.")
    return True


def _mended(spec: Spec, notes: list[str]) -> Model:
    """Compile, trying each safe remedy when MuJoCo names its fault."""
    remedies: dict[str, tuple[dict[str, float], str]] = {
        "A + B >= C": ({"balanceinertia": True}, "Evened out inertias that no real body could have."),
        "mass and inertia of moving bodies": (
            {"boundmass": 1e-3, "boundinertia": 1e-6},
            "Gave a gram to moving links that had no mass.",
        ),
    }
    while True:
        try:
            return spec.compile()
        except ValueError as error:
            fault = next((fault for fault in remedies if fault in str(error)), None)
            if fault is None:
                raise
            options, note = remedies.pop(fault)
            for option, value in options.items():
                setattr(spec.compiler, option, value)
            notes.append(note)


def _has_ground(model: Model) -> bool:
    """A swimmer's floor is only for show, but it needs no other."""
    fixed = np.flatnonzero(model.body_weldid == 0)
    return Geom.mjGEOM_PLANE in model.geom_type or len(anatomy.solid_geoms(model, fixed)) > 0


def _start(model: Model, base: int, pose: dict[str, float] | None, place: bool, notes: list[str]) -> Array:
    """A model that has its own ground and base is taken to know how to start."""
    start = model.qpos0.copy()
    keys = [key for key in map(model.key, range(model.nkey)) if key.name or not np.array_equal(key.qpos, start)]
    if keys:
        key = next((key for key in keys if key.name == "home"), keys[0])
        start = key.qpos.copy()
        notes.append(f"It starts in its keyframe {key.name or key.id}.")
    joints = {model.joint(joint).name: joint for joint in anatomy.limb_joints(model, base)}
    for name, angle in (pose or {}).items():
        if name not in joints:
            raise ParetobotError(f"task.pose: {unknown('joint', name, joints)}")
        start[model.jnt_qposadr[joints[name]]] = angle
    start = start if pose is None else within_limits(model, base, start)
    root = model.body_jntadr[base]
    if (place or pose) and model.jnt_type[root] == Joint.mjJNT_FREE:
        if not keys and pose is None:
            start = standing(model, base)
            if not np.array_equal(start, model.qpos0):
                notes.append("Found a start pose; task.pose sets another.")
        solid = anatomy.shape_of(model, anatomy.bodies_of(model, base))
        start[model.jnt_qposadr[root] + 2] += 1e-3 - anatomy.lowest_point(model, start, solid)
        notes.append("Set it on the ground.")
    return start


def _excuse_overlaps(spec: Spec, model: Model, start: Array, margins: bool, notes: list[str]) -> None:
    """Links that overlap at rest would fight each other all trial long, or end every trial at once."""
    pairs = anatomy.overlaps(model, start, margins)
    for first, second in pairs:
        spec.add_exclude(bodyname1=model.body(first).name, bodyname2=model.body(second).name)
    if len(pairs):
        notes.append(f"Turned off collisions within {len(pairs)} pairs of links that overlap at rest.")


def _add_contact_sensor(spec: Spec, name: str, one: tuple[Any, str], other: tuple[Any, str]) -> None:
    """It counts the contacts between two objects, each given by type and name. An XBODY has all that it carries."""
    sensor = spec.add_sensor(name=name, type=_Sensor.mjSENS_CONTACT, intprm=[1, 0, 1])
    (sensor.objtype, sensor.objname), (sensor.reftype, sensor.refname) = one, other


def _add_sensors(spec: Spec, model: Model, base: int, task: "Mujoco", notes: list[str]) -> dict[str, str]:
    """Returns the name of each foot's sensor."""
    is_body = np.isin(model.sensor_objtype, [_Object.mjOBJ_BODY, _Object.mjOBJ_XBODY])
    counts = (model.sensor_type == _Sensor.mjSENS_CONTACT) & (model.sensor_intprm[:, 0] == 1) & is_body
    sensed = {model.body(model.sensor_objid[s]).name: model.sensor(s).name for s in np.flatnonzero(counts)}
    ends = [model.body(end).name for end in anatomy.limb_ends(model, base)]
    feet = task.feet if task.feet is not None else list(sensed) or ends
    bodies = [body.name for body in spec.bodies[1:]]
    for foot in feet:
        if foot not in bodies:
            raise ParetobotError(f"task.feet: {unknown('body', foot, bodies)}")
        if foot not in sensed:
            _add_contact_sensor(spec, f"paretobot {foot}", (_Object.mjOBJ_XBODY, foot), (_Object.mjOBJ_BODY, "world"))
    if added := [foot for foot in feet if foot not in sensed]:
        notes.append(f"Added contact sensors to its feet: {', '.join(added)}.")
    # A robot that paretobot exported has one already.
    if ("gyro" in (task.senses or []) or (task.senses is None and not model.nsensor)) and not spec.sensor(GYRO):
        spec.body(model.body(base).name).add_site(name=GYRO)
        spec.add_sensor(name=GYRO, type=_Sensor.mjSENS_GYRO, objtype=_Object.mjOBJ_SITE, objname=GYRO)
    return {foot: sensed.get(foot, f"paretobot {foot}") for foot in feet}
