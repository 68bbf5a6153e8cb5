"""Detecting contact between any two convex shapes at every step, cheaply.

Each lane keeps, for each pair, a plane that lay between them when their distance was last measured. While it still
does, they cannot touch. Only in a lane where it no longer does is the distance measured again.

The plane is fixed to the first shape's body, so only the second can cross it. A mesh reaches no further along a
direction than it did along the one last measured, its anchor, plus what its box reaches along their difference. A shape
that its box describes exactly has an anchor of 0.
"""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import each_lane, loop, when
from paretobot.lanes.memory import Buffer, rows
from paretobot.lanes.tables import Table
from paretobot.lanes.values import Index, Kind, Mask, converted, equal, negated, where
from paretobot.physics.distance import furthest_point, separation
from paretobot.physics.hulls import Hulls
from paretobot.physics.shapes import ELLIPSOID, MESH, Shape, ShapePair
from paretobot.physics.spatial import Frame

# The rows of a plane.
_NORMAL, _ANCHOR, _OFFSET, _ROWS = slice(0, 3), slice(3, 6), 6, 7
_UNKNOWN = 1e30


class PartingPlanes:
    def __init__(self, shapes: Table[Shape], pairs: list[ShapePair], hulls: Hulls, fresh: Mask) -> None:
        """The `fresh` lanes forget their planes, so that no trial depends on the one before it."""
        self._shapes, self._pairs, self._hulls = shapes, Table(pairs), hulls
        self._planes = rows(_ROWS * len(pairs))
        for lane in each_lane(fresh):
            for index in loop(0, len(pairs)):
                self._planes.lane(lane)[_ROWS * index + _OFFSET] = _UNKNOWN

    def detect(self, index: Index, second_frame: Frame, lanes: Mask, touched: Buffer) -> None:
        """Set the row `touched` to 1 in those lanes where a pair touches. The frame is relative to the first body."""
        pair, plane = self._pairs[index], self._planes.at(_ROWS * index)
        shape, normal = self._shapes[pair.second], plane[_NORMAL]
        facing = normal @ second_frame.rotation
        gap = normal @ second_frame.position + facing @ shape.centre - plane[_OFFSET]
        gap = gap - shape.reach(facing @ shape.axes - plane[_ANCHOR])
        with when(doubtful := lanes & (touched[0] < 1) & negated(_is_known(plane) & (gap > 0))):
            given = rows(12)
            given[:] = [*second_frame.position, *second_frame.rotation.ravel()]
            for lane in each_lane(doubtful):
                numbers = np.array([converted(number, Kind.DOUBLE) for number in given.lane(lane)[:12]])
                apart = self._measure(pair, lane, Frame(numbers[:3], numbers[3:].reshape(3, 3)), plane.lane(lane))
                touched.lane(lane)[0] = where(apart, 0.0, 1.0)

    def _measure(self, pair: ShapePair, lane: Index, second_frame: Frame, plane: Buffer) -> Mask:
        """Whether two shapes are apart in one lane. It renews their plane."""
        first, second = self._shapes.of_lane(lane, pair.first), self._shapes.of_lane(lane, pair.second)
        centre, axes = second_frame.point(second.centre), second_frame.rotation @ second.axes
        reach = first.radius + second.radius + pair.margin

        def difference(direction: Array) -> tuple[Array, Array]:
            on_first = first.centre + first.axes @ furthest_point(first, direction @ first.axes, self._hulls)
            on_second = axes @ furthest_point(second, -(direction @ axes), self._hulls)
            boxed = equal(second.kind, MESH) | equal(second.kind, ELLIPSOID)
            offset = reach + direction @ on_first - where(boxed, direction @ on_second, 0.0)
            return centre + on_second - on_first, np.array([*direction, *where(boxed, direction @ axes, 0.0), offset])

        guess = where(_is_known(plane), plane[_NORMAL], centre - first.centre)
        return separation(difference, guess, reach, plane)


def _is_known(plane: Buffer) -> Mask:
    return plane[_OFFSET] < _UNKNOWN / 2
