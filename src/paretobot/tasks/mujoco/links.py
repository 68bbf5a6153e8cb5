"""Stretching one link of a robot, with all that it carries."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.tasks.mujoco.anatomy import Geom, Model, Spec, outline, rotation

Edit = tuple[Any, str, Any]
"""An element of a spec, one of its attributes, and that attribute's value for each body."""
Change = tuple[str, int, Array]
"""A field of a compiled model, an index into it, and that entry's value for each body."""

_NEAR = 1e-6


class Link:
    """A link grows from its joint: along its length, and across that. Its density stays, unless its mass is set.

    Making one writes the compiled values of its contents into the spec, so that it does not matter how the file
    gave them: with fromto, in frames, or through defaults.
    """

    def __init__(self, spec: Spec, model: Model, index: int, is_base: bool) -> None:
        self._body = body = spec.body(model.body(index).name)
        self._anchor = _anchor(model, index)
        self._mass, self._centre = model.body_mass[index], model.body_ipos[index]
        axes, moments = rotation(model.body_iquat[index]), model.body_inertia[index]
        self._spread = axes @ np.diag(moments.sum() / 2 - moments) @ axes.T
        """The second moment of its mass about its centre, which a linear map transforms simply."""

        children = np.flatnonzero(model.body_parentid == index).tolist()
        hinges = [model.body_pos[c] + rotation(model.body_quat[c]) @ _anchor(model, c) for c in children]
        # A child that is welded on, such as a camera, says less of where a link points than the next joint does.
        leading = [hinge for child, hinge in zip(children, hinges, strict=True) if _has_joints(model, child)]
        ends = [] if is_base else [*sorted(leading, key=lambda at: -np.linalg.norm(at - self._anchor)), self._centre]
        ways = [end - self._anchor for end in ends if np.linalg.norm(end - self._anchor) > _NEAR]
        way = ways[0] / np.linalg.norm(ways[0]) if ways else axes[:, moments.argmin()]
        self._along = np.outer(way, way)

        self._carried: list[tuple[Any, Array, Array]] = []
        """Each element, its position, and the point of it that moves with the link's material."""
        self._sized: list[tuple[Any, Array, Array, int]] = []
        """Each plain geom, its size, its axes, and its type."""
        self._hulls: list[tuple[Any, Array, int]] = []
        """Each mesh that `replace_meshes` made, its points and its geom."""
        frame = body.add_frame()
        for child, hinge in zip(children, hinges, strict=True):
            part = spec.body(model.body(child).name)
            self._carry(part, frame, model.body_pos[child], model.body_quat[child], hinge)
        for joint in body.joints[1:]:
            compiled = model.joint(joint.name)
            if joint.frame:
                joint.set_frame(frame)
            joint.axis = compiled.axis
            self._carried.append((joint, compiled.pos.copy(), compiled.pos.copy()))
        ties = [tie for tie in spec.equalities if tie.type == mujoco.mjtEq.mjEQ_CONNECT and tie.name1 == body.name]
        self._ties = [(tie, np.array(tie.data)) for tie in ties if tie.objtype == mujoco.mjtObj.mjOBJ_BODY]
        for site in body.sites:
            compiled = model.site(site.name)
            self._carry(site, frame, compiled.pos, compiled.quat)
            site.fromto[0], site.size = np.nan, compiled.size
        for geom in body.geoms:
            self._add_geom(spec, model, geom, frame)

    def _carry(self, part: Any, frame: Any, place: Array, quat: Array, point: Array | None = None) -> None:
        if part.frame:
            part.set_frame(frame)
        part.pos, part.quat, part.alt.type = place, quat, mujoco.mjtOrientation.mjORIENTATION_QUAT
        self._carried.append((part, place.copy(), (place if point is None else point).copy()))

    def _add_geom(self, spec: Spec, model: Model, geom: Any, frame: Any) -> None:
        compiled = model.geom(geom.name)
        if compiled.type[0] == Geom.mjGEOM_MESH:
            mesh = spec.mesh(geom.meshname)
            self._hulls.append((mesh, np.reshape(mesh.uservert, (-1, 3)), compiled.id))
            return
        geom.fromto[0], geom.meshname, geom.size = np.nan, "", compiled.size
        self._carry(geom, frame, compiled.pos, compiled.quat)
        self._sized.append((geom, compiled.size.copy(), rotation(compiled.quat), int(compiled.type[0])))

    def _stretch(self, length: Array, size: Array) -> Array:
        return length[:, None, None] * self._along + size[:, None, None] * (np.eye(3) - self._along)

    def mesh_edits(self, length: Array, size: Array) -> Iterator[Edit]:
        for mesh, points, _ in self._hulls:
            moved = self._anchor + np.einsum("nij,pj->npi", self._stretch(length, size), points - self._anchor)
            yield mesh, "uservert", moved.reshape(len(moved), -1).tolist()

    def mesh_changes(self, length: Array, size: Array) -> Iterator[Change]:
        """The same for lanes, which stretch a mesh as they use it."""
        for _, _, geom in self._hulls:
            yield "geom_stretch", geom, (stretch := self._stretch(length, size))
            yield "geom_shift", geom, self._anchor - (stretch * self._anchor).sum(axis=2)

    def edits(self, length: Array, size: Array, mass: Array) -> Iterator[Edit]:
        """Of all but its meshes. Each argument is (body,) factors."""
        stretch = self._stretch(length, size)

        def shift(point: Array) -> Array:
            return ((stretch - np.eye(3)) * (point - self._anchor)).sum(axis=2)

        for part, place, point in self._carried:
            yield part, "pos", place + shift(point)
        for tie, data in self._ties:
            yield tie, "data", data + np.pad(shift(data[:3]), [(0, 0), (0, len(data) - 3)])
        for geom, usual, axes, kind in self._sized:
            factors = np.linalg.norm(np.einsum("nij,jk->nik", stretch, axes), axis=1)
            if kind == Geom.mjGEOM_SPHERE:
                factors[:, 0] = size
            elif kind in (Geom.mjGEOM_CAPSULE, Geom.mjGEOM_CYLINDER):
                factors[:, 0], factors[:, 1] = np.sqrt(factors[:, 0] * factors[:, 1]), factors[:, 2]
            yield geom, "size", usual * factors

        heavier = length * size * size * mass
        spread = heavier[:, None, None] * np.einsum("nij,jk,nlk->nil", stretch, self._spread, stretch)
        inertia = np.trace(spread, axis1=1, axis2=2)[:, None, None] * np.eye(3) - spread
        moments, axes = np.linalg.eigh(inertia)
        # A flat plate is at the limit of what is possible, and rounding must not take it past.
        moments[:, 2] = np.minimum(moments[:, 2], moments[:, 0] + moments[:, 1])
        axes[:, :, 2] *= np.sign(np.linalg.det(axes))[:, None]
        quats = np.empty((len(axes), 4))
        for quat, matrix in zip(quats, axes, strict=True):
            mujoco.mju_mat2Quat(quat, matrix.ravel())
        yield self._body, "mass", self._mass * heavier
        yield self._body, "ipos", self._centre + shift(self._centre)
        yield self._body, "iquat", quats
        yield self._body, "inertia", moments


def replace_meshes(spec: Spec, model: Model, links: Array) -> None:
    """Replace each of the links' meshes with a few points of its hull, in its link's frame.

    Every body is compiled, and a real robot's meshes would take a hundred times as long as its trial. They collide
    as their hulls in any case.
    """
    for index in np.flatnonzero(np.isin(model.geom_bodyid, links) & (model.geom_type == Geom.mjGEOM_MESH.value)):
        geom = spec.geom(model.geom(index).name)
        mesh = spec.add_mesh(name=f"hull of {geom.name}", uservert=outline(model, int(index)).ravel().tolist())
        mesh.scale, mesh.inertia = [1, 1, 1], mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
        if geom.frame:
            geom.set_frame(geom.parent.add_frame())
        geom.meshname, geom.pos, geom.quat = mesh.name, [0, 0, 0], [1, 0, 0, 0]
        geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    # This also drops the meshes that are no longer used.
    spec.discard_visual()


def _has_joints(model: Model, body: int) -> bool:
    children = np.flatnonzero(model.body_parentid == body).tolist()
    return bool(model.body_jntnum[body]) or any(_has_joints(model, child) for child in children)


def _anchor(model: Model, body: int) -> Array:
    """Where a body is joined to its parent, in its own frame."""
    return model.jnt_pos[model.body_jntadr[body]].copy() if model.body_jntnum[body] else np.zeros(3)
