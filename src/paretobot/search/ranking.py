"""Which solutions are better, and which are lonelier."""

import moocore
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.compiled import kernel


def rank(costs: Array, violations: Array) -> Array:
    """(n,) Pareto ranks from 0. Infeasible solutions follow every feasible one, the least violation first."""
    if not violations.any():
        return moocore.pareto_rank(costs).astype(np.int64)
    feasible = violations == 0
    ranks = np.zeros(len(costs), np.int64)
    first = 0
    if feasible.any():
        ranks[feasible] = moocore.pareto_rank(costs[feasible])
        first = ranks.max() + 1
    ranks[~feasible] = first + np.unique(violations[~feasible], return_inverse=True)[1]
    return ranks


def firsts(costs: Array, violations: Array) -> Array:
    """(n,) True for the first solution of each distinct outcome."""
    table = np.column_stack([np.nan_to_num(costs), violations])
    order = np.lexsort(table.T)
    first = np.ones(len(order), bool)
    first[order[1:]] = (table[order[1:]] != table[order[:-1]]).any(axis=1)
    return first


def crowding(costs: Array, ranks: Array) -> Array:
    """(n,) Deb's crowding distance within each rank: infinite at a rank's extremes.

    An objective in which a rank has no finite spread adds nothing.
    """
    by_objective = np.ascontiguousarray(costs.T)
    return _crowding(by_objective, by_objective.argsort(axis=1, kind="stable"), ranks)


@kernel
def _crowding(costs: Array, orders: Array, ranks: Array) -> Array:
    """One pass an objective serves every rank: walking up the order, each rank remembers its last member."""
    count = len(ranks)
    distance = np.zeros(count)
    lowest, highest, previous = np.zeros(count), np.zeros(count), np.full(count, -1)
    for objective in range(len(costs)):
        cost, order = costs[objective], orders[objective]
        for index in order[::-1]:
            lowest[ranks[index]] = cost[index]
            previous[ranks[index]] = -1
        for index in order:
            highest[ranks[index]] = cost[index]
        for index in order:
            level = ranks[index]
            spread, before = highest[level] - lowest[level], previous[level]
            if not 0 < spread < np.inf:
                continue
            if before < 0:
                distance[index] = np.inf
            else:
                gap = (cost[index] - cost[before]) / spread
                distance[index] += gap
                distance[before] += gap
            previous[level] = index
        for last in previous:
            if last >= 0:
                distance[last] = np.inf
    return distance


def neighbours(points: Array, around: Array, places: Array) -> Array:
    """For each index in `around`, that of the point in that place by distance from it: 0 is the nearest."""
    centres, rows = np.unique(around, return_inverse=True)
    return _nearest(np.ascontiguousarray(points.T), centres, int(places.max()) + 1)[rows, places]


@kernel
def _nearest(points: Array, centres: Array, count: int) -> Array:
    """(centre, count) indices into (axis, point) points, the nearest first."""
    found = np.zeros((len(centres), count), np.int64)
    squares, least = np.empty(points.shape[1]), np.empty(count)
    for row, centre in enumerate(centres):
        squares[:], least[:] = 0, np.inf
        for axis in range(len(points)):
            along, middle = points[axis], points[axis, centre]
            for point in range(len(squares)):
                squares[point] += (along[point] - middle) ** 2
        for point, square in enumerate(squares):
            if square < least[count - 1]:
                place = count - 1
                while place and square < least[place - 1]:
                    least[place], found[row, place] = least[place - 1], found[row, place - 1]
                    place -= 1
                least[place], found[row, place] = square, point
    return found
