"""The size of a controller, and of a body."""

from functools import partial

from paretobot.core.arrays import Array
from paretobot.core.trace import Trace
from paretobot.objectives import Objective, built_in


@built_in("hidden_units", maximise=False, whole=True)
def hidden_units(trace: Trace) -> Array:
    """How many hidden units are switched on."""
    return trace["hidden_units"]


@built_in("connections", maximise=False, whole=True)
def connections(trace: Trace) -> Array:
    """How many links join units that are switched on."""
    return trace["connections"]


@built_in("mass", maximise=False, unit="kg")
def mass(trace: Trace) -> Array:
    """What a jointed robot weighs, before any noise."""
    return trace["mass"][:, 0]


@built_in("sensors", maximise=False, whole=True)
def sensors(trace: Trace) -> Array:
    """How many of a wheeled robot's sensors are switched on."""
    return trace["sensors"][:, 0]


def body_trait(name: str, column: int, whole: bool) -> Objective:
    return Objective(name, partial(_trait, column), ("body",), whole=whole, team=True)


def _trait(column: int, trace: Trace) -> Array:
    return trace["body"][:, 0, column]
