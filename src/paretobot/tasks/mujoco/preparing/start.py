"""How the robot is mounted, and the state in which it starts."""

from typing import NamedTuple

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError, unknown
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Joint, Model, Spec
from paretobot.tasks.mujoco.preparing.bending import crouching, with_elbow_bent
from paretobot.tasks.mujoco.preparing.ground import CLEARANCE, ground_level
from paretobot.tasks.mujoco.preparing.inertias import compiled
from paretobot.tasks.mujoco.preparing.job import Job, listed
from paretobot.tasks.mujoco.preparing.stance import standing, within_limits
from paretobot.tasks.mujoco.rig import OURS

_SLIGHT = 0.1
"""In radians. A file that has its own ground keeps a start that is this near to a stance."""


class Keyframe(NamedTuple):
    """Each is by the name of a joint or an actuator, as later edits move their places."""

    positions: dict[str, Array]
    speeds: dict[str, Array]
    commands: dict[str, float]
    activations: dict[str, Array]


def take_keyframe(job: Job) -> Keyframe | None:
    """`home`, or else the first. The spec loses its keyframes, whose sizes would not fit the finished model."""
    if not job.spec.keys:
        return None
    model = compiled(whole := job.spec.copy())
    keys = [
        key
        for key in map(model.key, range(model.nkey))
        if key.name
        or (key.qpos != model.qpos0).any()
        or (not job.by_first_rules and (key.ctrl.any() or key.qvel.any()))
    ]
    for written in list(job.spec.keys):
        job.spec.delete(written)
    if not keys:
        return None
    key = next((key for key in keys if key.name == "home"), keys[0])
    job.say(f"It starts in its keyframe {key.name or key.id}.")
    for body in np.flatnonzero(model.body_mocapid >= 0):
        place, mocap = model.body_mocapid[body], job.spec.body(model.body(body).name)
        if not np.array_equal(key.mpos.reshape(-1, 3)[place], model.body_pos[body]):
            job.corrected("ignored where the keyframe puts mocap bodies")
        _put(job.spec, mocap, key.mpos.reshape(-1, 3)[place], key.mquat.reshape(-1, 4)[place])
    joints = [model.joint(joint).name for joint in range(model.njnt)]
    actuators = [model.actuator(actuator).name for actuator in range(model.nactuator)]
    positions = dict(zip(joints, np.split(key.qpos.copy(), model.jnt_qposadr[1:]), strict=True))
    if job.by_first_rules:
        return Keyframe(positions, {}, {}, {})
    given = whole.keys[key.id]
    # MuJoCo fills in zeros for what a keyframe leaves out, which would pull a servo away from the pose.
    commands = dict(zip(actuators, key.ctrl.tolist(), strict=False)) if np.any(given.ctrl) else {}
    states = zip(actuators, model.actuator_actadr, model.actuator_actnum, strict=True)
    activations = {name: key.act[at : at + count].copy() for name, at, count in states} if np.any(given.act) else {}
    speeds = dict(zip(joints, np.split(key.qvel.copy(), model.jnt_dofadr[1:]), strict=True))
    return Keyframe(positions, speeds, commands, activations)


def _put(spec: Spec, body: Spec, position: Array, quaternion: Array) -> None:
    """In the world's own frame."""
    body.pos, body.quat, body.alt.type = position, quaternion, mujoco.mjtOrientation.mjORIENTATION_QUAT
    if body.frame:
        body.set_frame(spec.worldbody.add_frame())


def root_of(spec: Spec) -> Spec:
    """As `anatomy.base_of` finds it in a model."""
    return max(
        spec.worldbody.bodies, key=lambda b: sum(0.99 if j.type == Joint.mjJNT_FREE else 1 for j in b.find_all("joint"))
    )


def mount(job: Job, key: Keyframe | None) -> bool:
    """Free the base, or bolt it down. Returns whether it was freed.

    This comes before any compile, which would fuse a fixed base into the world.
    """
    spec, root = job.spec, root_of(job.spec)
    # A planar model has root joints of its own, which may be on a body that hangs from an empty one.
    carrier = root
    while not (carrier.joints or carrier.geoms) and len(carrier.bodies) == 1:
        carrier = carrier.bodies[0]
    free = [joint for joint in carrier.joints if joint.type == Joint.mjJNT_FREE]
    has_root_joints = bool(root.joints or len(carrier.joints) > 1 or free)
    if job.task.base == "fixed":
        driven = {actuator.target for actuator in spec.actuators}
        planar = [joint for joint in carrier.joints if joint.name not in driven] if len(carrier.joints) > 1 else []
        if free and key:
            _put(spec, carrier, *np.split(key.positions[free[0].name], [3]))
        for joint in free or planar:
            spec.delete(joint)
        spec.compiler.fusestatic = False
        job.say(f"Its base, {root.name}, is fixed.")
        job.changed(base={"body": root.name, "change": "fixed" if free or planar else None})
        return False
    if has_root_joints and not free and job.task.base == "free":
        names = listed(joint.name for joint in carrier.joints)
        raise ParetobotError(
            f"task.base: {carrier.name} is joined to the world by {names}. Remove those from its file."
        )
    if not has_root_joints:
        if key:
            job.corrected("took the keyframe's joint angles for the base's position")
        root.add_freejoint(name=f"{OURS}base")
        job.say(f'Freed the base, {root.name}; task.base = "fixed" bolts it down.')
    job.changed(base={"body": root.name, "change": None if has_root_joints else "freed"})
    return not has_root_joints


def start_pose(job: Job, model: Model, base: int, key: Keyframe | None, *, must_place: bool) -> Array:
    """The first qpos. A robot that has its own ground and base stays at its own height, unless its pose changes."""
    start = by_joint(model, model.qpos0, model.jnt_qposadr, key.positions if key else {})
    given, is_own = {} if isinstance(job.task.pose, str) else job.task.pose, job.task.pose == "own"
    is_free = anatomy.is_free(model, base)
    joints = {model.joint(joint).name: joint for joint in anatomy.one_axis_joints(model, base)}

    def found() -> dict[str, float]:
        qpos = standing(model, base, job.by_first_rules)
        if job.task.bend:
            qpos = (crouching if is_free else with_elbow_bent)(model, base, qpos, job.task.bend)
        if is_free and not must_place and np.abs(qpos - start).max() < _SLIGHT:
            return {}
        angles = {name: float(qpos[model.jnt_qposadr[joint]]) for name, joint in joints.items()}
        return {name: angle for name, angle in angles.items() if angle != start[model.jnt_qposadr[joints[name]]]}

    may_find = (
        (must_place and is_free) if job.by_first_rules or job.is_preset else (is_free or job.task.base == "fixed")
    )
    pose = job.choice("pose", found) if given is None and not key and may_find else given
    if pose and given is None:
        angles = listed(f"{name} {angle:.2f}" for name, angle in pose.items())
        job.say(f"Found a start pose, in place of which task.pose sets another: {angles}.")
    for name, angle in (pose or {}).items():
        if name not in joints:
            raise ParetobotError(f"task.pose: {unknown('joint', name, joints)}")
        start[model.jnt_qposadr[joints[name]]] = angle
    start = start if given is None or is_own else within_limits(model, base, start)
    if cut := [name for name, angle in (given or {}).items() if start[model.jnt_qposadr[joints[name]]] != angle]:
        job.say(f"task.pose is in radians, and is past the limits of {listed(cut)}, which start at their limits.")
    if not (key or job.by_first_rules):
        anatomy.follow_couplings(model, start)
    if is_free and (must_place or pose):
        level = ground_level(model, base, start) or 0.0
        solid = anatomy.shape_of(model, anatomy.bodies_of(model, base))
        lift = level + CLEARANCE - anatomy.lowest_point(model, start, solid)
        start[model.jnt_qposadr[model.body_jntadr[base]] + 2] += lift
        if level:
            job.corrected("set it down at a height of 0, and not on its ground")
        job.say("Set it on the ground.")
    return start


def by_joint(model: Model, usual: Array, addresses: Array, given: dict[str, Array]) -> Array:
    """`usual`, with the numbers that are given for some joints in their places."""
    values = usual.copy()
    for joint, at in enumerate(addresses):
        own = given.get(model.joint(joint).name, ())
        values[at : at + len(own)] = own
    return values
