"""Contacts with the ground. Each kind of shape gets the same few points as it does on a plane in MuJoCo.

A shape's points come deepest first. So the lanes share a short list of contacts even when each rests on another corner.

On terrain, the points are those for the plane under the shape's centre, and each meets the triangle under itself.
MuJoCo collides a shape with every triangle near it, so the two agree over a trial, and not step for step.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import each_lane, loop, when
from paretobot.lanes.memory import rows
from paretobot.lanes.tables import Records, Table
from paretobot.lanes.values import Index, Mask, Number, where
from paretobot.physics.contacts import Contact, Touch, contact_at, is_elliptic
from paretobot.physics.hulls import Hulls
from paretobot.physics.model import Model
from paretobot.physics.pairs import Material, Pair, material_of
from paretobot.physics.shapes import BOX, CAPSULE, CYLINDER, ELLIPSOID, MESH, SPHERE, Shape, shape_of
from paretobot.physics.spatial import Frame, cross, length, vector
from paretobot.physics.terrain import Surface

_UP, _ACROSS = vector(0.0, 0.0, 1.0), vector(0.0, 1.0, 0.0)
_UPRIGHT = 1e-7
"""An axis whose tilt has a smaller sine than this has no direction over the ground."""
_FAR_ABOVE = 1e6
_ON_THE_GROUND = 2e-6
"""Many files put a robot exactly on the ground. Float32 cannot tell which side of it a point this near is on."""


class _Candidate(NamedTuple):
    """A shape that can touch the ground."""

    shape: Shape
    material: Material
    geom: Index
    level: Number
    """The ground's height in the world."""
    tie: Number
    """The distance of a point that starts on the ground. Only its sign matters."""


class _Found(NamedTuple):
    candidate: Index
    touch: Touch


class Ground:
    def __init__(self, model: Model, pairs: list[Pair], hulls: Hulls, placed: Mask, surface: Surface | None) -> None:
        """`placed` is set in the lanes whose robot has just been put down, at rest."""
        self._model, self._hulls, self._doubt = model, hulls, rows(1)
        self._surface = surface
        self._doubt[0] = where(placed, _ON_THE_GROUND, 0.0)
        at_rest = mujoco.MjData(model.compiled)
        mujoco.mj_kinematics(model.compiled, at_rest)
        groups: dict[tuple[int, int], list[_Candidate]] = {}
        for pair in sorted(pairs, key=lambda pair: model.geom_type[pair.second]):
            material, level = material_of(model, pair), model.geom_pos[pair.first, 2]
            gap = (
                _FAR_ABOVE if surface else mujoco.mj_geomDistance(model.compiled, at_rest, *pair[:2], _FAR_ABOVE, None)
            )
            gap -= material.margin
            tie = float(gap) if abs(gap) < _ON_THE_GROUND else 0.0
            candidate = _Candidate(shape_of(model, pair.second, hulls), material, pair.second, level, tie)
            groups.setdefault(material.form, []).append(candidate)
        self._groups = [(group, Table(group)) for group in groups.values()]
        self.touching = rows(model.ngeom)
        """For each geom of those pairs, 1 where it touches and otherwise 0, as of the last call of `contacts`."""

    def contacts(
        self, origin: Array, frames: Table[Frame], velocities: Table[Array], active: Mask
    ) -> Iterator[Records[Contact]]:
        touches = self._touches_on_terrain if self._surface else self._touches
        for group, candidates in self._groups:
            found: Records[_Found] = Records()
            kinds = [candidate.shape.kind for candidate in group]
            for kind in dict.fromkeys(kinds):
                first, count = kinds.index(kind), kinds.count(kind)
                of_kind = Table(group[first : first + count])
                for index in loop(0, count):
                    for touch in touches(of_kind[index], origin, frames, active):
                        found.append(_Found(first + index, touch), times=count)
            contacts: Records[Contact] = Records()
            for (index, touch), _ in found:
                candidate = candidates[index]
                contact = contact_at(self._model, touch, [candidate.shape.body], candidate.material, velocities)
                contacts.append(contact, times=found.capacity)
            yield contacts
        self._doubt[0] = 0.0

    def _touches(self, candidate: _Candidate, origin: Array, frames: Table[Frame], active: Mask) -> Iterator[Touch]:
        """Each is given inside a branch that is taken only if that point touches in some lane."""
        shape, margin = candidate.shape, candidate.material.margin
        frame = frames[shape.body]
        height = frame.position[2] + frame.rotation[2] @ shape.centre + (origin[2] - candidate.level) - margin
        doubt = self._doubt[0]
        near = active & (height - doubt <= shape.reach(frame.rotation[2] @ shape.axes) + shape.radius)
        self.touching[candidate.geom] = 0.0
        with when(near):
            centre, axes = frame.point(shape.centre), frame.rotation @ shape.axes
            along_axis = shape.kind == CAPSULE and not is_elliptic(self._model)
            tangent = _heading(axes[:, 2], _ACROSS) if along_axis else _ACROSS
            if shape.kind == MESH:
                offsets = self._mesh_points(shape, axes, height - doubt, near)
            else:
                offsets = _POINTS[shape.kind](shape, axes)
            for place, offset in enumerate(offsets):
                distance = where(abs(height + offset[2]) < doubt, candidate.tie, height + offset[2])
                touching = near & (distance < 0)
                if place == 0:
                    # A shape that is exactly on the ground feels no force, but MuJoCo's sensors count it.
                    self.touching[candidate.geom] = where(near & (distance <= 0), 1.0, 0.0)
                with when(touching):
                    halfway = centre + offset - _UP * ((distance + margin) * 0.5)
                    yield Touch(where(touching, halfway, 0.0), _UP, tangent, where(touching, distance, 0.0))

    def _touches_on_terrain(
        self, candidate: _Candidate, origin: Array, frames: Table[Frame], active: Mask
    ) -> Iterator[Touch]:
        surface, shape, margin = self._surface, candidate.shape, candidate.material.margin
        assert surface
        frame = frames[shape.body]
        centre, over_level = frame.point(shape.centre), origin[2] - surface.level - margin
        ground, upward = surface.at(*(origin + centre)[:2])
        reach = shape.reach(frame.rotation[2] @ shape.axes) + shape.radius
        # The ground may rise this much under the shape's ends.
        rise = surface.steepest * (length(shape.box) + shape.disc + shape.radius)
        near = active & (centre[2] + over_level - ground <= reach + rise)
        self.touching[candidate.geom] = 0.0
        with when(near):
            across = _along_ground(upward)
            tilt = np.array([cross(across, upward), across, upward])
            axes = tilt @ (frame.rotation @ shape.axes)
            is_mesh = shape.kind == MESH
            for offset in (
                self._mesh_points(shape, axes, -_FAR_ABOVE, near) if is_mesh else _POINTS[shape.kind](shape, axes)
            ):
                # A round shape's distance is that of a point on its axis, less the radius.
                inner = centre if shape.kind == SPHERE else centre + (offset + _UP * shape.radius) @ tilt
                height, normal = (ground, upward) if shape.kind == SPHERE else surface.at(*(origin + inner)[:2])
                distance = (inner[2] + over_level - height) * normal[2] - shape.radius
                touching = near & (distance < 0)
                with when(touching):
                    self.touching[candidate.geom] = where(touching, 1.0, self.touching[candidate.geom])
                    halfway = inner - normal * (shape.radius + (distance + margin) * 0.5)
                    normal = where(touching, normal, _UP)
                    yield Touch(
                        where(touching, halfway, 0.0), normal, _along_ground(normal), where(touching, distance, 0.0)
                    )

    def _mesh_points(self, shape: Shape, axes: Array, height: Number, near: Mask) -> list[Array]:
        """The lowest vertex, and three more of a face that it belongs to."""
        given, points, hulls = rows(10), rows(12), self._hulls
        given[:10] = [*axes.ravel(), height]
        points[:12] = [0.0, 0.0, _FAR_ABOVE] * 4
        for lane in each_lane(near):
            own_axes, own_points = given.lane(lane)[:9].reshape(3, 3), points.lane(lane)
            lowest = hulls.furthest(shape.mesh, -own_axes[2])
            own_points[:3] = offset = own_axes @ hulls.point(lowest)
            with when(given.lane(lane)[9] + offset[2] < 0):
                for place, corner in enumerate(hulls.resting_corners(lowest, own_axes), 1):
                    with when(corner >= 0):
                        own_points.at(3 * place)[:3] = own_axes @ hulls.point(corner)
        return list(points[:12].reshape(4, 3))


def _along_ground(normal: Array) -> Array:
    """The direction on the ground that has no part along the world's x axis."""
    return vector(0.0, normal[2], -normal[1]) * (1 / length(normal[1:]))


def _heading(axis: Array, otherwise: Array) -> Array:
    """The direction of an axis over the ground."""
    tilt = length(axis[:2])
    return where(tilt > _UPRIGHT, vector(*axis[:2] * (1 / tilt), 0.0), otherwise)


def _downward(axis: Array, half_length: Number) -> Array:
    return axis * where(axis[2] > 0, -half_length, half_length)


def _sphere_points(shape: Shape, axes: Array) -> list[Array]:
    """Like the others, it gives points from the shape's centre, in the world's axes."""
    return [_UP * -shape.radius]


def _capsule_points(shape: Shape, axes: Array) -> list[Array]:
    end = _downward(axes[:, 2], shape.box[2])
    return [end - _UP * shape.radius, -end - _UP * shape.radius]


def _ellipsoid_points(shape: Shape, axes: Array) -> list[Array]:
    half_axes = axes * shape.box
    return [half_axes @ half_axes[2] * (-1 / length(half_axes[2]))]


def _cylinder_points(shape: Shape, axes: Array) -> list[Array]:
    """The lowest point of each rim, and two that make a triangle with the lower rim's."""
    axis = _downward(axes[:, 2], 1.0)
    heading = _heading(axis, -axes[:, 0])
    rim = vector(*heading[:2] * axis[2], -(heading[:2] @ axis[:2])) * shape.disc
    end, side = axis * shape.box[2], cross(rim, axis) * (math.sqrt(3) / 2)
    return [end + rim, rim - end, end - rim * 0.5 + side, end - rim * 0.5 - side]


def _box_points(shape: Shape, axes: Array) -> list[Array]:
    """The four corners that are below the centre."""
    edges = [_downward(axis, half) for axis, half in zip(axes.T, shape.box, strict=True)]
    for one, other in ((0, 1), (1, 2), (0, 1)):
        swap = edges[one][2] < edges[other][2]
        edges[one], edges[other] = where(swap, edges[other], edges[one]), where(swap, edges[one], edges[other])
    flattest, middle, steepest = edges
    fourth = steepest - middle - flattest
    lowest = steepest + middle + flattest
    return [lowest, lowest - flattest * 2, lowest - middle * 2, where(fourth[2] < 0, fourth, -fourth)]


_POINTS = {
    SPHERE: _sphere_points,
    CAPSULE: _capsule_points,
    ELLIPSOID: _ellipsoid_points,
    CYLINDER: _cylinder_points,
    BOX: _box_points,
}
