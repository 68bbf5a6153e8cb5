"""What all of MuJoCo's soft constraints have in common.

A constraint has a few rows, each a direction in which it resists. It wants a reference acceleration in each, and the
residual is the true acceleration less that. Its force is a function of the residual.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.values import Index, Number, minimum, where
from paretobot.physics.model import Model

Stiffness = Callable[[Array], Array]
"""From a small change in the residual to the force that it takes away."""


class End(NamedTuple):
    """A body or a degree of freedom that a constraint acts on."""

    on_body: bool
    part: Index
    jacobian: Array
    """(row, 6) for a body, and (row, 1) for a degree of freedom."""


class Point(NamedTuple):
    """A guess at a constraint's state."""

    residual: Array
    applied: Array
    """The force that gave that residual, or zeros in the first guess of all."""


class Constraint(Protocol):
    @property
    def reference(self) -> Array: ...

    @property
    def damper(self) -> Number:
        """How much the reference falls for each unit of speed."""

    def ends(self) -> list[End]: ...

    def force(self, residual: Array, applied: Array | None = None) -> tuple[Array, Stiffness]:
        """Both are exactly 0 in a lane where the constraint is not in effect.

        Given the force that was `applied`, the stiffness may be one that finds the solution sooner than the true one.
        """

    def foreseen(self, point: Point) -> Array:
        """The residual at which to make its force linear next."""

    def mobility(self) -> Array:
        """About the acceleration that a unit of each row's force gives."""


class Softness(NamedTuple):
    """MuJoCo's solref and solimp, as its manual's section "Solver parameters" reads them."""

    spring: Number
    damper: Number
    first: Number
    """The impedance with no violation."""
    last: Number
    """The impedance at the violation 1 / `per_width`, and past it."""
    per_width: Number
    midpoint: Number
    power: int

    def at(self, violation: Number) -> tuple[Number, Number]:
        """The stiffness for a unit of mobility, and the reference acceleration at rest."""
        x, bend = minimum(abs(violation) * self.per_width, 1.0), self.power - 1
        early, late = x**self.power / self.midpoint**bend, 1 - (1 - x) ** self.power / (1 - self.midpoint) ** bend
        impedance = self.first + (self.last - self.first) * where(x < self.midpoint, early, late)
        return impedance / (1 - impedance), -self.spring * impedance * violation


def softness(model: Model, solref: Array, solimp: Array) -> Softness:
    first, last, midpoint = np.clip(solimp[[0, 1, 3]], mujoco.mjMINIMP, mujoco.mjMAXIMP).tolist()
    if solref[0] > 0:
        safe = not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_REFSAFE.value
        time = max(solref[0], 2 * model.opt.timestep * safe)
        spring, damper = 1 / (last * time * solref[1]) ** 2, 2 / (last * time)
    else:
        spring, damper = -solref[0] / last**2, -solref[1] / last
    if solimp[2] <= mujoco.mjMINVAL:
        first = last = (first + last) / 2
    per_width = 1 / max(solimp[2], mujoco.mjMINVAL)
    return Softness(float(spring), float(damper), first, last, per_width, midpoint, max(1, int(solimp[4])))
