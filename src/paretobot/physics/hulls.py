"""The convex hulls of meshes, as tables that one lane at a time can walk."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import Variable, loop, repeat_while, when
from paretobot.lanes.memory import constants
from paretobot.lanes.values import Index, Kind, Number, converted, equal, maximum, minimum, negated, where
from paretobot.physics.spatial import cross, length

_CELLS = 17
"""Along each axis of the grid of directions, whose furthest vertices are known."""
NO_VERTEX = -1


def hull_vertices(model: Any, mesh: int) -> Array:
    """Their indices among the mesh's vertices."""
    graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
    return graph[2 + graph[0] : 2 + 2 * graph[0]]


def hull_box(model: Any, mesh: int) -> tuple[Array, Array]:
    """The centre and the half sizes of the box round it."""
    points = model.mesh_vert[model.mesh_vertadr[mesh] + hull_vertices(model, mesh)].astype(float)
    return (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2


class _Lists:
    """A list of whole numbers for each vertex."""

    def __init__(self, lists: list[list[int]]) -> None:
        self._items = constants([*itertools.chain(*lists)], np.int32)
        self._firsts = constants(np.cumsum([0, *map(len, lists)]), np.int32)

    def of(self, vertex: Index) -> Iterator[Index]:
        return (self._items[place] for place in loop(self._firsts[vertex], self._firsts[vertex + 1]))


class Hulls:
    """Vertices are numbered through all the meshes, and measured from the centre of their own mesh's box."""

    def __init__(self, model: Any, meshes: Iterable[int], stretched: bool) -> None:
        self._stretched = stretched
        directions = np.array(list(itertools.product(np.linspace(-1, 1, _CELLS), repeat=3)))
        outer = np.abs(directions).max(axis=1) == 1
        self.places = {mesh: place for place, mesh in enumerate(meshes)}
        """The number by which each of the model's meshes is known here."""
        starts = np.zeros((len(self.places), len(directions)), int)
        points, normals, corners, neighbours, substitutes, faces = ([] for _ in range(6))  # type: ignore[var-annotated]
        for mesh, place in self.places.items():
            graph, first, own = model.mesh_graph[model.mesh_graphadr[mesh] :], len(points), hull_vertices(model, mesh)
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
            edges = graph[2 + 2 * len(own) :][: len(own) + 3 * graph[1]].tolist()
            numbers = {vertex: number for number, vertex in enumerate(own.tolist(), first)}
            points += list(centred := vertices[own] - hull_box(model, mesh)[0])
            starts[place, outer] = [first + (centred @ direction).argmax() for direction in directions[outer]]
            neighbours += [[first + n for n in edges[at : edges.index(-1, at)]] for at in graph[2 : 2 + len(own)]]
            for vertex in numbers:
                faces.append([])
                substitutes.append([])
                for normal, outline in _faces_at(model, mesh, vertex):
                    if vertex in outline:
                        faces[-1].append(len(normals))
                        normals.append(normal)
                        others = _other_corners(vertices, outline, vertex, normal)
                        corners.append([numbers[corner] for corner in others] + [NO_VERTEX] * (3 - len(others)))
                    else:
                        substitutes[-1] += [numbers[corner] for corner in outline]
        self._points, self._starts = constants(points, np.float32), constants(starts, np.int32)
        self._normals, self._corners = constants(normals, np.float32), constants(corners, np.int32)
        self._neighbours, self._substitutes, self._faces = map(_Lists, (neighbours, substitutes, faces))

    def point(self, vertex: Index) -> Array:
        return self._points.at(3 * vertex)[:3]

    def furthest(self, mesh: Index, direction: Array) -> Index:
        """The vertex that lies furthest in a direction. On a convex hull, climbing along edges always finds it."""
        direction = np.array([converted(part, Kind.FLOAT) for part in direction])
        scale = (_CELLS - 1) / 2 / maximum(maximum(abs(direction[0]), abs(direction[1])), abs(direction[2]))
        cell = mesh
        for part in direction:
            cell = cell * _CELLS + converted(_within_grid(part * scale + _CELLS / 2), Kind.INT)
        best, came_from = Variable(self._starts[cell], Kind.INT), Variable(NO_VERTEX, Kind.INT)
        reach = Variable(self.point(best.value) @ direction)

        def take_further(candidates: Iterator[Index]) -> None:
            for vertex in candidates:
                own = self.point(vertex) @ direction
                best.value, reach.value = where(own > reach.value, vertex, best.value), maximum(reach.value, own)

        with repeat_while(lambda: negated(equal(best.value, came_from.value))):
            came_from.value = best.value
            take_further(self._neighbours.of(best.value))
        # MuJoCo merges faces that are nearly in one plane. For a vertex inside one, it takes the best of the outline.
        reach.value = -np.inf
        take_further(self._substitutes.of(best.value))
        return best.value

    def resting_corners(self, vertex: Index, axes: Array) -> Array:
        """Three more vertices of the face at this one that points most nearly down, if the mesh has these axes."""
        # A stretched face's normal follows the cofactors of the axes, and not the axes themselves.
        if self._stretched:
            axes = np.array([cross(axes[:, i - 2], axes[:, i - 1]) for i in range(3)]).T
        chosen, lowest = Variable(NO_VERTEX, Kind.INT), Variable(2.0)
        for face in self._faces.of(vertex):
            normal = axes @ self._normals.at(3 * face)[:3]
            rise = normal[2] / length(normal) if self._stretched else normal[2]
            chosen.value, lowest.value = where(rise < lowest.value, face, chosen.value), minimum(lowest.value, rise)
        corners = Variable([NO_VERTEX] * 3, Kind.INT)
        with when(chosen.value >= 0):
            corners.value = self._corners.at(3 * chosen.value)[:3]
        return corners.value


def _within_grid(place: Number) -> Number:
    """In this order of operands, a NaN gives 0."""
    return minimum(maximum(0.0, place), _CELLS - 1.0)


def _faces_at(model: Any, mesh: int, vertex: int) -> Iterator[tuple[Array, list[int]]]:
    """The normal and the outline of each face that a vertex belongs to."""
    row = model.mesh_vertadr[mesh] + vertex
    for face in (
        model.mesh_polyadr[mesh] + model.mesh_polymap[model.mesh_polymapadr[row] :][: model.mesh_polymapnum[row]]
    ):
        outline = model.mesh_polyvert[model.mesh_polyvertadr[face] :][: model.mesh_polyvertnum[face]]
        yield model.mesh_polynormal[face], outline.tolist()


def _other_corners(vertices: Array, outline: list[int], vertex: int, normal: Array) -> list[int]:
    """Up to three more corners that MuJoCo stands a face on. Each moves along the outline while their area grows."""
    outline = outline[outline.index(vertex) :] + outline[: outline.index(vertex)]
    if len(outline) <= 4:
        return outline[1:]
    spokes = vertices[outline] - vertices[vertex]
    crosses = (np.cross(spokes[:, None], spokes) @ normal).tolist()
    corners = [1, 2, 3]

    def area(b: int, c: int, d: int) -> float:
        return abs(crosses[b][c] + crosses[c][d])

    def advanced(which: int) -> bool:
        moved = [(corner + (place == which)) % len(outline) for place, corner in enumerate(corners)]
        if grows := area(*moved) > area(*corners):
            corners[:] = moved
        return grows

    while advanced(2):
        for which in (1, 0):
            while advanced(which):
                pass
    return [outline[corner] for corner in corners]
