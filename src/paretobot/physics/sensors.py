"""The model's own sensors. Those of forces and accelerations lag by one physics step, as they do in MuJoCo."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.functions import clip
from paretobot.lanes.memory import Buffer
from paretobot.lanes.values import maximum
from paretobot.physics.articulated import outward
from paretobot.physics.integrators import Forward
from paretobot.physics.kinematics import Motion, quaternions
from paretobot.physics.model import Model
from paretobot.physics.pairs import Pair, colliding_pairs
from paretobot.physics.spatial import Frame, at_point, cross, quaternion_product, rotation, vector, zeros

_Object = mujoco.mjtObj
_OF_JOINTS = ("jointpos", "jointvel", "actuatorpos", "actuatorvel", "actuatorfrc", "jointactfrc")
_AXES = ("framexaxis", "frameyaxis", "framezaxis")
_OF_FRAMES = ("framepos", "framequat", *_AXES, "framelinvel", "frameangvel", "velocimeter", "gyro", "accelerometer")
_OF_SUBTREES = ("subtreecom", "subtreelinvel")
_LAGGING = ("actuatorfrc", "jointactfrc", "accelerometer")
_FRAMES = (_Object.mjOBJ_SITE, _Object.mjOBJ_BODY, _Object.mjOBJ_XBODY)
_COUNT_ONLY = 1
"""The bit of a contact sensor's `data` that asks how many contacts there are."""


def kind_of(model: Any, sensor: int) -> str:
    return mujoco.mjtSensor(model.sensor_type[sensor]).name.removeprefix("mjSENS_").lower()


def is_lagging(model: Any, sensor: int) -> bool:
    return kind_of(model, sensor) in _LAGGING


def is_covered(model: Any, sensor: int, link_pairs: list[Pair]) -> bool:
    kind = kind_of(model, sensor)
    if model.sensor_history[sensor, 0]:
        return False
    if kind == "contact":
        counts = model.sensor_intprm[sensor, 0] == _COUNT_ONLY and model.sensor_dim[sensor] == 1
        return (
            counts
            and int(model.sensor_objtype[sensor]) != _Object.mjOBJ_SITE
            and not _watched(model, sensor, link_pairs)
        )
    if kind in _OF_FRAMES:
        return int(model.sensor_objtype[sensor]) in _FRAMES and model.sensor_refid[sensor] < 0
    return kind in _OF_JOINTS + _OF_SUBTREES


def state_sensor(model: Model, sensor: int, motion: Motion, on_ground: Buffer) -> Array:
    """The reading of one that does not lag. A contact sensor gives 0 or 1."""
    kind, part = kind_of(model, sensor), model.sensor_objid[sensor]
    if kind == "contact":
        pairs = _watched(model.compiled, sensor, colliding_pairs(model.compiled)[0])
        return vector(reduce(maximum, (on_ground[pair.second] for pair in pairs), 0.0))
    if kind in _OF_JOINTS:
        joint, gear = (part, 1.0) if "joint" in kind else (model.actuator_trnid[part, 0], model.actuator_gear[part, 0])
        moved = motion.qpos[model.jnt_qposadr[joint]] if kind.endswith("pos") else motion.qvel[model.jnt_dofadr[joint]]
        return _cut_off(model, sensor, vector(moved * gear))
    if kind == "subtreecom":
        return _cut_off(model, sensor, centre_of_mass(model, part, motion))
    if kind == "subtreelinvel":
        speed = _mean_by_mass(model, part, motion, lambda body, centre: at_point(motion.velocities[body], centre))
        return _cut_off(model, sensor, speed)
    body, frame, quaternion = _mounting(model, sensor, motion)
    spin, speed = motion.velocities[body][:3], at_point(motion.velocities[body], frame.position)
    if kind == "framequat":
        return quaternion_product(quaternions(model, motion.qpos)[body], quaternion)
    if kind in _AXES:
        return frame.rotation[:, _AXES.index(kind)]
    in_world = {"framepos": motion.origin + frame.position, "framelinvel": speed, "frameangvel": spin}
    return _cut_off(model, sensor, in_world.get(kind, (spin if kind == "gyro" else speed) @ frame.rotation))


def centre_of_mass(model: Model, root: int, motion: Motion) -> Array:
    """Of a body and all that it carries."""
    return motion.origin + _mean_by_mass(model, root, motion, lambda _, centre: centre)


def _mean_by_mass(model: Model, root: int, motion: Motion, value_at: Callable[[int, Array], Array]) -> Array:
    """Over a subtree, of what `value_at` gives for each body and its centre of mass."""
    bodies = np.flatnonzero(subtree(model.compiled, root))
    values = np.array([value_at(body, motion.frames[body].point(model.body_ipos[body])) for body in bodies.tolist()])
    return model.body_mass[bodies] @ values * (1 / sum(model.body_mass[bodies]))


def force_sensor(model: Model, sensor: int, forward: Forward) -> Array:
    """The reading of one that lags."""
    kind, part, motion = kind_of(model, sensor), model.sensor_objid[sensor], forward.motion
    if kind == "actuatorfrc":
        return _cut_off(model, sensor, vector(forward.actuation.forces[part]))
    if kind == "jointactfrc":
        return _cut_off(model, sensor, vector(forward.actuation.torques[model.jnt_dofadr[part]]))
    body, frame, _ = _mounting(model, sensor, motion)
    spatial = outward(model, motion.axes, lambda dof, _: forward.qacc[dof]).bodies.get(body, zeros(6))
    velocity = motion.velocities[body]
    turning = cross(velocity[:3], at_point(velocity, frame.position))
    felt = at_point(spatial + motion.drifts[body], frame.position) + turning - model.opt.gravity.astype(object)
    return _cut_off(model, sensor, felt @ frame.rotation)


def _mounting(model: Model, sensor: int, motion: Motion) -> tuple[int, Frame, Array]:
    """The body that carries it, its frame, and its quaternion in that body's frame."""
    kind, part = int(model.sensor_objtype[sensor]), model.sensor_objid[sensor]
    body, position, quaternion = part, zeros(3), vector(1.0, 0.0, 0.0, 0.0)
    if kind == _Object.mjOBJ_SITE:
        body, position, quaternion = model.site_bodyid[part], model.site_pos[part], model.site_quat[part]
    elif kind == _Object.mjOBJ_BODY:
        position, quaternion = model.body_ipos[part], model.body_iquat[part]
    carrier = motion.frames[body]
    return body, Frame(carrier.point(position), carrier.rotation @ rotation(quaternion)), quaternion


def _cut_off(model: Model, sensor: int, reading: Array) -> Array:
    most = model.sensor_cutoff[sensor]
    return vector(*(clip(part, -most, most) for part in reading)) if most > 0 else reading


def subtree(model: Any, root: int) -> Array:
    """(body,) Whether it is the root, or is carried by it."""
    inside = np.arange(model.nbody) == root
    for body in range(root + 1, model.nbody):
        inside[body] = inside[model.body_parentid[body]]
    return inside


def _watched(model: Any, sensor: int, pairs: list[Pair]) -> list[Pair]:
    """Those whose contacts a contact sensor counts."""

    def matching(kind: int, part: int) -> Array:
        if kind == _Object.mjOBJ_GEOM:
            return np.arange(model.ngeom) == part
        if kind == _Object.mjOBJ_XBODY:
            return subtree(model, part)[model.geom_bodyid]
        return model.geom_bodyid == part if kind == _Object.mjOBJ_BODY else np.ones(model.ngeom, bool)

    one = matching(int(model.sensor_objtype[sensor]), model.sensor_objid[sensor])
    other = matching(int(model.sensor_reftype[sensor]), model.sensor_refid[sensor])
    return [p for p in pairs if (one[p.first] and other[p.second]) or (one[p.second] and other[p.first])]
