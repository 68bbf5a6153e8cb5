"""The acceleration that the constraints allow, by Newton's method on MuJoCo's convex cost.

Each round takes every constraint's force to be linear in the acceleration, and solves exactly. A constraint on one
body or joint is then just more inertia and force there, so a round is one pass of the articulated-body algorithm. If
the true forces at the solution are the linear ones, that is the answer. If not, the next round starts from the best
point on the way there.

Every point that a round starts from, but the first, is the acceleration that some constraint forces give. Keeping
those forces lets the search along the way leave out the mass matrix.

A lane that has settled keeps its starting point, so further rounds give it the very same answer.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import Variable, loop, when
from paretobot.lanes.memory import Buffer
from paretobot.lanes.tables import Records
from paretobot.lanes.values import Kind, Mask, Number, converted, maximum, where
from paretobot.physics.articulated import factor_and_solve, outward
from paretobot.physics.constraints import Constraint
from paretobot.physics.coupling import COUPLING_ARRAYS, Linearised, with_couplings
from paretobot.physics.dynamics import Forces, Inertias
from paretobot.physics.model import Model
from paretobot.physics.system import System

_MAX_ROUNDS, _MAX_SEARCHES = 50, 12
_TOLERANCE = 1e-5
"""In m/s or rad/s: what an error in a constraint's force may change in one step."""
_RELATIVE_TOLERANCE = 1e-4
_FLAT_ENOUGH = 0.05
"""A search ends where the cost's slope is this share of its slope at the start."""
_ARRAYS = 4
import os

_TOLERANCE = float(os.environ.get("TOL", _TOLERANCE))
_FLAT_ENOUGH = float(os.environ.get("FLAT", _FLAT_ENOUGH))
DEBUG = []


class _Progress:
    """Four arrays that the solver keeps for a constraint, with an entry for each of its rows."""

    def __init__(self, constraint: Constraint, notes: Buffer) -> None:
        self.constraint, self._notes, self.rows = constraint, notes, len(constraint.reference)

    def _point(self, number: int) -> tuple[Array, Array]:
        residual, force = self._notes.at(2 * number * self.rows)[: 2 * self.rows].reshape(2, -1)
        return residual, force

    @property
    def start(self) -> tuple[Array, Array]:
        """The residual that the round starts from, and the force that gives it."""
        return self._point(0)

    @start.setter
    def start(self, point: tuple[Array, Array]) -> None:
        self._notes[:] = np.concatenate(point)

    @property
    def goal(self) -> tuple[Array, Array]:
        """The same at the round's solution."""
        return self._point(1)

    @goal.setter
    def goal(self, point: tuple[Array, Array]) -> None:
        self._notes.at(2 * self.rows)[:] = np.concatenate(point)

    def linearised(self) -> Linearised:
        return Linearised(self.constraint, self.start[0], self._notes.at(_ARRAYS * self.rows))


def _each(lists: list[Records[Any]]) -> Iterator[_Progress]:
    for records in lists:
        for constraint, notes in records:
            yield _Progress(constraint, notes)


def constrained_acceleration(
    model: Model, axes: list[Array], inertias: Inertias, forces: Forces, lists: list[Records[Any]], guess: Array
) -> Array:
    """(dof,) Each of the lists holds constraints of one kind."""
    lists = [records for records in lists if records.capacity]
    if not lists:
        return factor_and_solve(model, axes, inertias, forces)[1].joints
    coupled = [records for records in lists if len(records.example.ends()) > 1]
    for records in lists:
        records.reserve_notes(len(records.example.reference) * (_ARRAYS + COUPLING_ARRAYS * (records in coupled)))
    system = System(model, axes, inertias, forces)
    system.accelerate(outward(model, axes, lambda dof, _: guess[dof]))
    for each in _each(lists):
        residual = system.along(each.constraint) - each.constraint.reference
        each.start = residual, residual * 0.0

    answer, unsettled = Variable(guess), Variable(True, Kind.BOOL)
    for round_number in loop(0, _MAX_ROUNDS, unsettled):
        for D in DEBUG:
            D[0] += 1.0
            D[1] += where(unsettled.value, 1.0, 0.0)
            D[2] += converted(sum(r.length for r in lists[:-2]), Kind.FLOAT)
        system.reset()
        for each in _each([records for records in lists if records not in coupled]):
            residual, constraint = each.start[0], each.constraint
            force, stiffness = constraint.force(residual)
            system.stiffen(*constraint.ends(), stiffness, force + stiffness(residual + constraint.reference))
        factors, solution = factor_and_solve(model, axes, *system.stiffened())
        system.accelerate(solution)
        answer.value = solution.joints
        if coupled:
            with when(sum(records.length for records in coupled) > 0):
                linearised = lambda: (each.linearised() for each in _each(coupled))  # noqa: E731
                answer.value = with_couplings(model, axes, factors, system, linearised, answer.value)
            system.accelerate(outward(model, axes, lambda dof, _: answer.value[dof]))

        error, slopes = _compare(model, system, lists)
        unsettled.value &= error > _TOLERANCE
        with when(unsettled.value):
            share = _search(lists, slopes, unsettled.value & (round_number > 0))
            for each in _each(lists):
                start, goal = np.array(each.start), np.array(each.goal)
                each.start = tuple(where(unsettled.value, goal + (start - goal) * (1 - share), start))
    return answer.value


def _compare(model: Model, system: System, lists: list[Records[Any]]) -> tuple[Number, Array]:
    """Note each constraint's goal, and return how far the linear forces there are from the true ones.

    Also the slopes that `_search` needs: of the cost at the start and at the goal, and of its smooth part at each.
    """
    error, slopes = Variable(0.0), Variable([0.0] * 4)
    for each in _each(lists):
        constraint, (residual, applied) = each.constraint, each.start
        force, stiffness = constraint.force(residual)
        reached = system.along(constraint) - constraint.reference
        change = reached - residual
        linear, true = force - stiffness(change), constraint.force(reached)[0]
        each.goal = reached, linear
        misses = abs(true - linear) - abs(true) * _RELATIVE_TOLERANCE
        error.value = maximum(error.value, misses @ constraint.mobility() * model.opt.timestep)
        slopes.value += np.array([applied - force, linear - true, applied, linear]) @ change
    return error.value, slopes.value


def _search(lists: list[Records[Any]], slopes: Array, wanted: Mask) -> Number:
    """The share of the way to the goal at which the cost is about least, by Newton's method within a bracket."""
    at_start, at_goal, smooth_at_start, smooth_at_goal = slopes
    enough = -_FLAT_ENOUGH * at_start
    searching = Variable(wanted & (at_goal > enough) & (enough > 0), Kind.BOOL)
    share = Variable(where(searching.value, at_start / (at_start - at_goal), 1.0))
    low, high = Variable(0.0), Variable(1.0)
    for _ in loop(0, _MAX_SEARCHES, searching):
        for D in DEBUG:
            D[3] += 1.0
        now, curvature = share.value, Variable(smooth_at_goal - smooth_at_start)
        slope = Variable(smooth_at_start + now * curvature.value)
        for each in _each(lists):
            residual = each.start[0]
            change = each.goal[0] - residual
            force, stiffness = each.constraint.force(residual + change * now)
            slope.value -= force @ change
            curvature.value += stiffness(change) @ change
        searching.value &= abs(slope.value) > enough
        low.value, high.value = where(slope.value < 0, now, low.value), where(slope.value < 0, high.value, now)
        guess = now - slope.value / curvature.value
        guess = where((guess > low.value) & (guess < high.value), guess, (low.value + high.value) * 0.5)
        share.value = where(searching.value, guess, now)
    return share.value
