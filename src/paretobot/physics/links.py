"""Contacts between the robot's own links.

Those between spheres and capsules can be simulated. All others are only detected, at every step. Three tests, each
finer and rarer than the last, keep that cheap: spheres round two bodies, then boxes round them, then for each two
geoms a plane that was between them when their distance was last measured. Only in a lane where that plane no longer
parts them is the distance measured again.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import each_lane, loop, when
from paretobot.lanes.functions import clip
from paretobot.lanes.memory import Buffer, rows
from paretobot.lanes.tables import Records, Table
from paretobot.lanes.values import Index, Kind, Mask, Number, converted, equal, maximum, minimum, negated, where
from paretobot.physics.contacts import Contact, Touch, contact_at
from paretobot.physics.distance import furthest_point, separation
from paretobot.physics.hulls import Hulls
from paretobot.physics.model import Model
from paretobot.physics.pairs import Pair, margin_of, material_of
from paretobot.physics.shapes import CAPSULE, ELLIPSOID, MESH, SPHERE, Shape, shape_of
from paretobot.physics.spatial import TINY, Frame, length, normalised, vector, zeros

_SLACK = 1e-5
"""Added to each bounding box, for rounding."""
# The rows that describe a parting plane.
_NORMAL, _ANCHOR, _OFFSET, _PLANE_ROWS = slice(0, 3), slice(3, 6), 6, 7
_UNKNOWN = 1e30


class _Bounds(NamedTuple):
    """A box in a body's frame that holds its geoms and their margins, and the sphere round that."""

    centre: Array
    box: Array
    radius: Number


class _BodyPair(NamedTuple):
    first: Index
    second: Index
    spans: Array
    """(list, 2) Where its pairs of geoms start and stop, in the list of each way to treat them."""


class _GeomPair(NamedTuple):
    first: Index
    second: Index
    margin: Number


def is_round(model: Model, pair: Pair) -> bool:
    return {model.geom_type[pair.first], model.geom_type[pair.second]} <= {SPHERE, CAPSULE}


class Links:
    def __init__(self, model: Model, pairs: list[Pair], hulls: Hulls, simulate: bool, fresh: Mask) -> None:
        """Without `simulate`, even round contacts are only detected. The `fresh` lanes forget their planes."""
        self._model, self._hulls = model, hulls

        def bodies(pair: Pair) -> tuple[int, int]:
            return int(model.geom_bodyid[pair.first]), int(model.geom_bodyid[pair.second])

        pairs = [pair if bodies(pair)[0] < bodies(pair)[1] else Pair(*pair[1::-1], pair.listed) for pair in pairs]
        pairs.sort(key=bodies)
        geoms = sorted({geom for pair in pairs for geom in pair[:2]})
        shapes = {geom: shape_of(model, geom) for geom in geoms}
        self._shapes = Table(list(shapes.values()))
        margin = max(0.0, *(margin_of(model, pair) for pair in pairs)) / 2 + _SLACK
        owned = [[shape for shape in shapes.values() if shape.body == body] for body in range(model.nbody)]
        self._bounds = [_bounds(own, margin) for own in owned]
        self._bounds_table = Table(self._bounds)

        # The first list is of the pairs to detect. Each other has those to simulate that are of one form.
        materials = {pair: material_of(model, pair) for pair in pairs if simulate and is_round(model, pair)}
        forms = [None, *{material.form: None for material in materials.values()}]
        lists = [[p for p in pairs if (materials[p].form if p in materials else None) == form] for form in forms]
        self._geom_pairs = [
            Table([_GeomPair(geoms.index(p.first), geoms.index(p.second), margin_of(model, p)) for p in some])
            for some in lists
        ]
        self._materials = [Table([materials[pair] for pair in some]) for some in lists[1:]]
        keys = [list(map(bodies, some)) for some in lists]
        self._body_pairs = Table(
            [
                _BodyPair(*key, np.array([(bisect_left(some, key), bisect_right(some, key)) for some in keys]))
                for key in dict.fromkeys(map(bodies, pairs))
            ]
        )
        self._planes = rows(_PLANE_ROWS * len(lists[0]))
        for lane in each_lane(fresh):
            for index in loop(0, len(lists[0])):
                self._planes.lane(lane)[_PLANE_ROWS * index + _OFFSET] = _UNKNOWN

    def contacts(
        self, frames: Table[Frame], velocities: Table[Array], active: Mask
    ) -> tuple[list[Records[Contact]], Mask]:
        """The contacts to simulate, and the lanes in which others touch."""
        contacts: list[Records[Contact]] = [Records() for _ in self._materials]
        touched = rows(1)
        touched[0] = 0.0
        for pair, second, near in self._near_bodies(frames, active):
            for index in loop(*pair.spans[0]) if len(self._geom_pairs[0]) else ():
                self._detect(index, second, near & (touched[0] < 1), touched)
            for number, (found, materials) in enumerate(zip(contacts, self._materials, strict=True), 1):
                for index in loop(*pair.spans[number]):
                    for touch in self._round_touch(self._geom_pairs[number][index], frames[pair.first], second, near):
                        bodies = [pair.second, pair.first]
                        found.append(
                            contact_at(self._model, touch, bodies, materials[index], velocities), len(materials)
                        )
        return contacts, touched[0] > 0

    def _near_bodies(self, frames: Table[Frame], active: Mask) -> Iterator[tuple[_BodyPair, Frame, Mask]]:
        """Each pair whose boxes may overlap, the second's frame in the first's, and the lanes where that is so."""
        centres = Table([frames[body].point(bounds.centre) for body, bounds in enumerate(self._bounds)])
        for index in loop(0, len(self._body_pairs)):
            pair = self._body_pairs[index]
            one, other = self._bounds_table[pair.first], self._bounds_table[pair.second]
            between = centres[pair.second] - centres[pair.first]
            with when(close := active & (between @ between < (one.radius + other.radius) ** 2)):
                first = frames[pair.first].rotation
                turned, between = first.T @ frames[pair.second].rotation, between @ first
                with when(near := close & negated(_boxes_apart(one.box, other.box, turned, between))):
                    yield pair, Frame(one.centre + between - turned @ other.centre, turned), near

    def _detect(self, index: Index, second_frame: Frame, near: Mask, touched: Buffer) -> None:
        """The plane is fixed to the first body, so only the second shape can cross it.

        A mesh reaches no further along a direction than it did along the anchor, plus what its box reaches along the
        difference between the two. For a shape that its box describes exactly, the anchor is 0.
        """
        pair, plane = self._geom_pairs[0][index], self._planes.at(_PLANE_ROWS * index)
        shape, normal = self._shapes[pair.second], plane[_NORMAL]
        facing = normal @ second_frame.rotation
        gap = normal @ second_frame.position + facing @ shape.centre - plane[_OFFSET]
        gap = gap - shape.reach(facing @ shape.axes - plane[_ANCHOR])
        with when(doubtful := near & negated((plane[_OFFSET] < _UNKNOWN / 2) & (gap > 0))):
            given = rows(12)
            given[:12] = [*second_frame.position, *second_frame.rotation.ravel()]
            for lane in each_lane(doubtful):
                numbers = np.array([converted(number, Kind.DOUBLE) for number in given.lane(lane)[:12]])
                apart = self._measure(pair, lane, Frame(numbers[:3], numbers[3:].reshape(3, 3)), plane.lane(lane))
                touched.lane(lane)[0] = where(apart, 0.0, 1.0)

    def _measure(self, pair: _GeomPair, lane: Index, second_frame: Frame, plane: Buffer) -> Mask:
        """Whether two geoms are apart in one lane. It renews their plane."""
        first, second = self._shapes.of_lane(lane, pair.first), self._shapes.of_lane(lane, pair.second)
        centre, axes = second_frame.point(second.centre), second_frame.rotation @ second.axes
        reach = first.radius + second.radius + pair.margin
        points: list[Array] = []

        def difference(direction: Array) -> Array:
            points.append(first.centre + first.axes @ furthest_point(first, direction @ first.axes, self._hulls))
            points.append(axes @ furthest_point(second, -(direction @ axes), self._hulls))
            return centre + points[1] - points[0]

        def keep(direction: Array) -> None:
            boxed = equal(second.kind, MESH) | equal(second.kind, ELLIPSOID)
            plane[_NORMAL], plane[_ANCHOR] = direction, where(boxed, direction @ axes, 0.0)
            plane[_OFFSET] = reach + direction @ points[0] - where(boxed, direction @ points[1], 0.0)

        guess = where(plane[_OFFSET] < _UNKNOWN / 2, plane[_NORMAL], centre - first.centre)
        return separation(difference, guess, reach, keep)

    def _round_touch(self, pair: _GeomPair, first_frame: Frame, second_frame: Frame, near: Mask) -> Iterator[Touch]:
        """Of two capsules, either of which may be a sphere. It is given inside a branch, as `Ground` gives its own."""
        first, second = self._shapes[pair.first], self._shapes[pair.second]
        axes = first.axes[:, 2], second_frame.rotation @ second.axes[:, 2]
        start, between = _nearest_on_segments(second_frame.point(second.centre) - first.centre, axes, first, second)
        with when(touching := near & (between @ between < (first.radius + second.radius + pair.margin) ** 2)):
            normal, depth = normalised(between), length(between) - first.radius - second.radius
            point = first_frame.point(first.centre + start + normal * (first.radius + depth * 0.5))
            normal = first_frame.rotation @ normal
            # MuJoCo's choice of tangent, which turns a pyramid.
            across = where(abs(normal[1]) < 0.5, vector(0.0, 1.0, 0.0), vector(0.0, 0.0, 1.0))
            tangent = normalised(across - normal * (normal @ across))
            yield Touch(point, normal, tangent, where(touching, depth - pair.margin, 0.0))


def _bounds(shapes: list[Shape], margin: float) -> _Bounds:
    if not shapes:
        return _Bounds(zeros(3), zeros(3), 0.0)
    reaches = [vector(*map(shape.reach, shape.axes)) + (shape.radius + margin) for shape in shapes]
    lows, highs = ([s.centre + sign * reach for s, reach in zip(shapes, reaches, strict=True)] for sign in (-1, 1))
    low, high = reduce(np.frompyfunc(minimum, 2, 1), lows), reduce(np.frompyfunc(maximum, 2, 1), highs)
    return _Bounds((low + high) * 0.5, (high - low) * 0.5, length(high - low) * 0.5)


def _boxes_apart(first: Array, second: Array, turned: Array, between: Array) -> Mask:
    """True only if they are. It tries one direction, from a few steps toward their nearest points."""

    def within(point: Array, box: Array) -> Array:
        return vector(*(clip(part, -half, half) for part, half in zip(point, box, strict=True)))

    on_second = between + turned @ within((within(between, first) - between) @ turned, second)
    direction = on_second - within(on_second, first)
    return direction @ between > first @ abs(direction) + second @ abs(direction @ turned)


def _nearest_on_segments(offset: Array, axes: tuple[Array, Array], first: Shape, second: Shape) -> tuple[Array, Array]:
    """From the first's centre to its point nearest the second, whose centre is at `offset`; and from there across."""
    cosine, halves = axes[0] @ axes[1], (first.box[2], second.box[2])
    square_on = axes[0] - axes[1] * cosine
    along_first = clip(square_on @ offset / maximum(square_on @ square_on, TINY), -halves[0], halves[0])
    along_second = clip(along_first * cosine - axes[1] @ offset, -halves[1], halves[1])
    start = axes[0] * clip(along_second * cosine + axes[0] @ offset, -halves[0], halves[0])
    return start, offset + axes[1] * along_second - start
