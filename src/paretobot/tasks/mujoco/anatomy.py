"""Reading a robot's parts off its model."""

import copy
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array

Model = Any
Data = Any
Spec = Any
Geom, Joint = mujoco.mjtGeom, mujoco.mjtJoint


def name_of(model: Model, kind: str, index: int) -> str:
    """An object's name, or one made from its index."""
    return getattr(model, kind)(index).name or f"{kind}{index}"


def base_of(model: Model) -> int:
    """The first body that moves, in the tree with the most joints, free ones last."""
    roots = model.body_rootid[model.jnt_bodyid]
    counts = np.bincount(roots, np.where(model.jnt_type == Joint.mjJNT_FREE.value, 0.99, 1))
    return int(model.jnt_bodyid[roots == counts.argmax()][0])


def is_free(model: Model, base: int) -> bool:
    return model.body_jntnum[base] > 0 and int(model.jnt_type[model.body_jntadr[base]]) == Joint.mjJNT_FREE


def height_address(model: Model, base: int) -> int | None:
    """The entry of qpos that lifts the whole robot, if it has one."""
    for joint in np.flatnonzero(model.jnt_bodyid == base):
        if model.jnt_type[joint] == Joint.mjJNT_FREE:
            return int(model.jnt_qposadr[joint]) + 2
        if model.jnt_type[joint] == Joint.mjJNT_SLIDE and model.jnt_axis[joint, 2] == 1:
            return int(model.jnt_qposadr[joint])
    return None


def bodies_of(model: Model, base: int) -> Array:
    return np.flatnonzero(model.body_rootid == model.body_rootid[base])


def has_one_axis(model: Model, joint: int) -> bool:
    # MuJoCo's enums are never equal to NumPy's integers when they are on the left.
    return int(model.jnt_type[joint]) in (Joint.mjJNT_HINGE, Joint.mjJNT_SLIDE)


def one_axis_joints(model: Model, base: int) -> list[int]:
    """All the robot's hinges and slides."""
    on_robot = np.flatnonzero(np.isin(model.jnt_bodyid, bodies_of(model, base))).tolist()
    return [joint for joint in on_robot if has_one_axis(model, joint)]


def limb_joints(model: Model, base: int, at_base: bool = True) -> list[int]:
    """The robot's own hinges and slides, in the order of the motors that drive them.

    Those of the base only hold it in a plane, unless a motor drives them or there is just one. `at_base` admits those.
    """
    all_driven = driven_joints(model)
    joints = [
        joint
        for joint in one_axis_joints(model, base)
        if model.jnt_bodyid[joint] != base or (at_base and (joint in all_driven or model.body_jntnum[base] == 1))
    ]
    return list(dict.fromkeys([joint for joint in all_driven if joint in joints] + joints))


def couplings(model: Model) -> dict[int, tuple[int, Array]]:
    """For each joint that follows another: that one, and the polynomial's coefficients from the constant up."""
    coupled = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT.value) & model.eq_active0 & (model.eq_obj2id >= 0)
    return {int(model.eq_obj1id[e]): (int(model.eq_obj2id[e]), model.eq_data[e, :5]) for e in np.flatnonzero(coupled)}


def follow_couplings(model: Model, qpos: Array) -> None:
    """Put each joint that follows another where that one has it."""
    coupled = couplings(model)
    # A follower may lead another.
    for _ in coupled:
        for follower, (leader, coefficients) in coupled.items():
            own, led = model.jnt_qposadr[[follower, leader]]
            qpos[own] = model.qpos0[own] + np.polyval(coefficients[::-1], qpos[led] - model.qpos0[led])


def set_inertia(body: Spec, compiled: Any, inertia: Array) -> None:
    """Give a spec's body that inertia, and the mass, the centre and the axes that it was compiled to."""
    body.explicitinertial, body.mass, body.inertia = True, compiled.mass[0], inertia
    body.ipos, body.iquat, body.fullinertia[0] = compiled.ipos, compiled.iquat, np.nan
    body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT


def driven_joints(model: Model) -> list[int]:
    """For each actuator, its joint, or -1."""
    on_joint = np.isin(model.actuator_trntype, [mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT])
    return np.where(on_joint, model.actuator_trnid[:, 0], -1).tolist()


def solid_geoms(model: Model, bodies: Array) -> Array:
    """The geoms of those bodies that can collide."""
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[np.concatenate([model.pair_geom1, model.pair_geom2])] = True
    return np.flatnonzero(np.isin(model.geom_bodyid, bodies) & collides)


def welded_geoms(model: Model, body: int) -> Array:
    """The solid geoms that move as one with a body."""
    welded = (model.body_weldid == model.body_weldid[body]) & (model.body_rootid == model.body_rootid[body])
    return solid_geoms(model, np.flatnonzero(welded))


def limb_ends(model: Model, base: int) -> list[int]:
    """The last jointed body of each limb, if it can touch anything."""
    jointed = [body for body in bodies_of(model, base) if model.body_jntnum[body] and body != base]
    parents = set(model.body_weldid[model.body_parentid[jointed]])
    return [int(body) for body in jointed if body not in parents and len(welded_geoms(model, body))]


def longest_limb_end(model: Model, base: int) -> int:
    """The last link of the chain that has the most joints."""
    joints = model.body_jntnum.copy()
    for body in range(1, model.nbody):
        joints[body] += joints[model.body_parentid[body]]
    return int(max(bodies_of(model, base), key=lambda link: (joints[link], link)))


def shape_of(model: Model, bodies: Array) -> Array:
    """The solid geoms of some bodies, or all their geoms if none is solid."""
    solid = solid_geoms(model, bodies)
    return solid if len(solid) else np.flatnonzero(np.isin(model.geom_bodyid, bodies))


def rotation(quat: Array) -> Array:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quat)
    return matrix.reshape(3, 3)


def _sphere(rings: int, around: int) -> Array:
    polar, turn = np.meshgrid(np.linspace(0, np.pi, rings), np.arange(around) * 2 * np.pi / around)
    points = np.stack([np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)], -1)
    return np.unique(points.reshape(-1, 3).round(9), axis=0)


_BALL = _sphere(7, 12)
_RING = _BALL[_BALL[:, 2] == 0]
_UP = np.array([0, 0, 1])


def outline(model: Model, geom: int) -> Array:
    """(point, 3) A few points whose convex hull stands for a geom, in the frame of its body."""
    kind, size = int(model.geom_type[geom]), model.geom_size[geom]
    if kind == Geom.mjGEOM_SPHERE:
        points = _BALL * size[0]
    elif kind == Geom.mjGEOM_ELLIPSOID:
        points = _BALL * size
    elif kind == Geom.mjGEOM_CAPSULE:
        cap = _sphere(5, 8)
        points = np.vstack([cap[cap[:, 2] * end >= 0] * size[0] + end * size[1] * _UP for end in (-1, 1)])
    elif kind == Geom.mjGEOM_CYLINDER:
        points = np.vstack([_RING * size[0] + end * size[1] * _UP for end in (-1, 1)])
    elif kind in (Geom.mjGEOM_MESH, Geom.mjGEOM_SDF):
        vertices = mesh_vertices(model, geom)
        scaled = vertices / np.maximum(np.ptp(vertices, axis=0), 1e-9)
        points = vertices[np.unique([(scaled @ direction).argmax() for direction in _BALL])]
    else:
        points = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * size
    return model.geom_pos[geom] + points @ rotation(model.geom_quat[geom]).T


def mesh_vertices(model: Model, geom: int) -> Array:
    mesh = model.geom_dataid[geom]
    return model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]


def placed(data: Data, body: int, points: Array) -> Array:
    """Points of a body, in the world."""
    return data.xpos[body] + points @ data.xmat[body].reshape(3, 3).T


def bounds(models: list[Model], data: Data, qpos: Array, geoms: Array) -> tuple[Array, Array]:
    """(model, 3) The least and the greatest corner of the box round some geoms, in models of one layout."""
    data.qpos[:] = qpos
    rows = []
    for model in models:
        mujoco.mj_kinematics(model, data)
        rows.append(np.hstack([data.geom_xpos, model.geom_size, data.geom_xmat]))
    places, sizes, turns = np.split(np.array(rows)[:, geoms], [3, 6], axis=2)
    turns, kinds = turns.reshape(*places.shape, 3), models[0].geom_type[geoms]
    meshes = {
        column: [mesh_vertices(model, geoms[column]) for model in models]
        for column in np.flatnonzero(kinds == Geom.mjGEOM_MESH.value).tolist()
    }
    return box_round(kinds, places, turns, sizes, meshes)


def box_round(kinds: Array, places: Array, turns: Array, sizes: Array, meshes: dict[int, Any]) -> tuple[Array, Array]:
    """As `bounds`, from (model, geom, ...) arrays. `meshes` has each model's vertices for the geoms that are meshes."""
    # How far each geom reaches from its centre along each axis of the world.
    sides, radius, tilt = np.abs(turns) * sizes[..., None, :], sizes[..., :1], np.abs(turns[..., 2])
    reaches = {
        Geom.mjGEOM_SPHERE: radius + 0 * tilt,
        Geom.mjGEOM_CAPSULE: radius + sizes[..., 1:2] * tilt,
        Geom.mjGEOM_CYLINDER: radius * np.hypot(turns[..., 0], turns[..., 1]) + sizes[..., 1:2] * tilt,
        Geom.mjGEOM_ELLIPSOID: np.linalg.norm(sides, axis=3),
    }
    reach = np.select([kinds[:, None] == kind.value for kind in reaches], list(reaches.values()), sides.sum(axis=3))
    low, high = places - reach, places + reach
    for column, vertices in meshes.items():
        for row, own in enumerate(vertices):
            points = places[row, column] + own @ turns[row, column].T
            low[row, column], high[row, column] = points.min(axis=0), points.max(axis=0)
    return low.min(axis=1), high.max(axis=1)


def lowest_point(model: Model, qpos: Array, geoms: Array) -> float:
    return float(bounds([model], mujoco.MjData(model), qpos, geoms)[0][0, 2])


def length_of(model: Model, base: int, qpos: Array) -> float:
    """The robot's greatest horizontal extent."""
    shapes = shape_of(model, bodies_of(model, base))
    low, high = bounds([model], mujoco.MjData(model), qpos, shapes) if len(shapes) else np.zeros((2, 1, 3))
    return float((high - low)[0, :2].max()) or float(model.stat.extent)


def overlaps(model: Model, qpos: Array, margins: bool = False, gap: float = 0.0) -> Array:
    """(pair, 2) The bodies of one robot that are nearer than `gap`, or with `margins` that have any contact."""
    if gap:
        model = copy.copy(model)
        model.geom_margin += gap
    contacts = posed(model, qpos).contact
    bodies = np.sort(model.geom_bodyid[contacts.geom[(contacts.dist < gap) | margins]], axis=1).reshape(-1, 2)
    return np.unique(bodies[model.body_rootid[bodies[:, 0]] == model.body_rootid[bodies[:, 1]]], axis=0)


def posed(model: Model, qpos: Array) -> Data:
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_fwdPosition(model, data)
    return data


def quaternion_addresses(model: Model) -> Array:
    """(joint, 4) The places in qpos of those of the free and ball joints."""
    free, ball = (model.jnt_type == kind.value for kind in (Joint.mjJNT_FREE, Joint.mjJNT_BALL))
    return (model.jnt_qposadr + 3 * free)[free | ball, None] + np.arange(4)
