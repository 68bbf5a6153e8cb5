"""The distance between two convex shapes in one lane, by the algorithm of Gilbert, Johnson and Keerthi (1988).

The shapes touch if the set of differences between their points holds the origin. A simplex of such differences moves
toward the origin: its nearest point bounds the distance from above, and the gap along that direction from below.
"""

from collections.abc import Callable

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import Variable, loop, when
from paretobot.lanes.functions import clip
from paretobot.lanes.memory import Buffer, shared
from paretobot.lanes.values import Index, Kind, Mask, Number, equal, maximum, where
from paretobot.physics.hulls import Hulls
from paretobot.physics.shapes import ELLIPSOID, MESH, Shape
from paretobot.physics.spatial import TINY, cross, length, normalised, vector

_MAX_ROUNDS = 40
_NEAR_ENOUGH = 0.25
"""A gap of this share of the true one will do: it is wanted only to rule out a contact for some steps to come."""
_TOUCHING = 1e-8
_NONE = -1


def furthest_point(shape: Shape, direction: Array, hulls: Hulls) -> Array:
    """Its point that is furthest in a direction, leaving out the radius. Both are in its own axes."""
    corner = vector(*(where(part < 0, -half, half) for part, half in zip(direction, shape.box, strict=True)))
    point = Variable(corner + vector(*normalised(direction[:2]) * shape.disc, 0.0), Kind.DOUBLE)
    with when(equal(shape.kind, ELLIPSOID)):
        point.value = normalised(direction * shape.box) * shape.box
    with when(equal(shape.kind, MESH)):
        point.value = hulls.point(hulls.furthest(shape.mesh, direction))
    return point.value


def separation(difference: Callable[[Array], tuple[Array, Array]], guess: Array, reach: Number, best: Buffer) -> Mask:
    """Whether two shapes are further apart than `reach`.

    `difference` takes a unit direction from the first toward the second. It gives the difference between their points
    that is least along it, and some notes. `best` gets the notes of the direction that shows the widest gap.
    """
    simplex, size = shared(9, np.float64), Variable(0, Kind.INT)
    nearest, widest = Variable(guess, Kind.DOUBLE), Variable(-np.inf, Kind.DOUBLE)
    searching = Variable(True, Kind.BOOL)
    for _ in loop(0, _MAX_ROUNDS, searching):
        direction = normalised(nearest.value)
        newest, notes = difference(direction)
        with when(direction @ newest - reach > widest.value):
            widest.value = direction @ newest - reach
            best[:] = notes
        nearest.value = _moved_on(simplex, size, newest)
        at_most = length(nearest.value) - reach
        searching.value = (at_most > _TOUCHING) & (widest.value < _NEAR_ENOUGH * at_most)
    return widest.value > 0


def _moved_on(simplex: Buffer, size: Variable, newest: Array) -> Array:
    """Add a point to the simplex, keep only the corners of its part nearest the origin, and return that nearest point.

    The new point is always one of those corners, so only the edges and triangles that have it are tried.
    """
    count, nearest = size.value, Variable(newest, Kind.DOUBLE)
    kept = Variable([_NONE, _NONE], Kind.INT)

    def corner(index: Index) -> Array:
        return simplex.at(3 * index)[:3]

    def offer(point: Array, valid: Mask, corners: list[Index]) -> None:
        with when(valid & (point @ point < nearest.value @ nearest.value)):
            nearest.value, kept.value = point, corners

    for one in loop(0, count):
        edge = corner(one) - newest
        offer(newest + edge * clip(-(newest @ edge) / maximum(edge @ edge, TINY), 0.0, 1.0), True, [one, _NONE])
        for other in loop(0, one):
            side = corner(other) - newest
            normal = cross(edge, side)
            area = normal @ normal
            shares = cross(side, newest) @ normal, cross(newest, edge) @ normal
            inside = (shares[0] > 0) & (shares[1] > 0) & (shares[0] + shares[1] < area)
            offer(normal * (normal @ newest / area), inside, [one, other])
    with when(equal(count, 3)):
        first, second, third = (corner(index) for index in range(3))
        volumes = [newest @ cross(a, b) for a, b in ((first, second), (second, third), (third, first))]
        whole = -(first @ cross(second, third))
        holds_origin = (volumes[0] * whole > 0) & (volumes[1] * whole > 0) & (volumes[2] * whole > 0)
        nearest.value = where(holds_origin, 0.0, nearest.value)

    one, other = kept.value
    simplex[:9] = [*newest, *corner(maximum(one, 0)), *corner(maximum(other, 0))]
    size.value = where(one < 0, 1, where(other < 0, 2, 3))
    return nearest.value
