"""Constraints that join two bodies or two joints, and so cannot be written as the inertia of one.

They change the mass matrix by only a few ranks. The method of conjugate gradients, with the factors of the rest as its
preconditioner, therefore takes as many rounds as they have rows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import Variable, loop
from paretobot.lanes.memory import Buffer
from paretobot.lanes.values import Kind, where
from paretobot.physics.articulated import Factors, solve
from paretobot.physics.constraints import Constraint, Point
from paretobot.physics.model import Model
from paretobot.physics.spatial import zeros
from paretobot.physics.system import System

_MAX_ROUNDS = 60
_TOLERANCE = 1e-5
"""In m/s or rad/s, after one step."""
COUPLING_ARRAYS = 3
# What is kept in each constraint's rows: the force that is still missing; and for the direction of search, the force
# that makes it and the acceleration that it is.
_MISSING, _PUSH, _MOVE = range(COUPLING_ARRAYS)


class Linearised(NamedTuple):
    constraint: Constraint
    start: Point
    """Where its force is taken to be linear."""
    notes: Buffer

    def note(self, array: int) -> Array:
        return self.notes.at(array * len(self.start.residual))[: len(self.start.residual)]

    def set_note(self, array: int, numbers: Array) -> None:
        self.notes.at(array * len(self.start.residual))[:] = numbers

    def supplied(self) -> Array:
        """The force that a unit of the direction of search takes off what is missing."""
        return self.note(_PUSH) + self.constraint.force(*self.start)[1](self.note(_MOVE))


def with_couplings(
    model: Model,
    axes: list[Array],
    factors: Factors,
    system: System,
    couplings: Callable[[], Iterator[Linearised]],
    without: Array,
) -> Array:
    """The joints' accelerations, from what they are `without` the couplings, which the system must hold at first."""
    for each in couplings():
        force, stiffness = each.constraint.force(*each.start)
        reached = system.along(each.constraint) - each.constraint.reference
        each.set_note(_MISSING, force - stiffness(reached - each.start.residual))
        for array in (_PUSH, _MOVE):
            each.set_note(array, zeros(len(force)))

    small = (_TOLERANCE / model.opt.timestep) ** 2 / float(np.max(model.compiled.dof_invweight0))
    answer, direction = Variable(without), Variable(zeros(model.nv))
    last_size, going = Variable(np.inf), Variable(True, Kind.BOOL)
    for _ in loop(0, _MAX_ROUNDS, going):
        system.clear_pushes()
        for each in couplings():
            system.push(each.constraint, each.note(_MISSING))
        response = solve(model, axes, factors, system.pushes())
        system.accelerate(response)
        size, curvature = Variable(0.0), Variable(0.0)
        for each in couplings():
            size.value += each.note(_MISSING) @ system.along(each.constraint)
        going.value &= size.value > small

        kept = where(going.value, size.value / last_size.value, 0.0)
        direction.value, last_size.value = response.joints + direction.value * kept, size.value
        for each in couplings():
            each.set_note(_PUSH, each.note(_MISSING) + each.note(_PUSH) * kept)
            each.set_note(_MOVE, system.along(each.constraint) + each.note(_MOVE) * kept)
            curvature.value += each.note(_MOVE) @ each.supplied()
        going.value &= curvature.value > 0
        stride = where(going.value, size.value / curvature.value, 0.0)
        answer.value += direction.value * stride
        for each in couplings():
            each.set_note(_MISSING, each.note(_MISSING) - each.supplied() * stride)
    return answer.value
