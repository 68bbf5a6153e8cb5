"""How much each constraint weighs in an evolution strategy, where the objectives together weigh 1.

A penalty grows while its constraint is broken in more than a few scenarios, and fades while it is not. Constraints are
taken up in their order: one waits while an earlier one is mostly broken, so a robot learns to go before it learns to
lift its feet. There is a set of penalties at each end of the front, and one in its middle.

`rates` are the (place, constraint) shares of scenarios that break each.
"""

import numpy as np

from paretobot.core.arrays import Array

MARGIN = 0.1
"""A penalty begins this share of its bound before the constraint is broken."""
_FEW, _MOSTLY = 0.015, 0.5
_LEAST, _USUAL, _URGENT, _MOST = 0.1, 0.3, 1.5, 5.0
_PACE = 0.3


def nearness(mixes: Array) -> Array:
    """(mix, objective) -> (mix, place) How much each set of penalties counts for a mix. The middle's is the last."""
    least = mixes.min(axis=1, keepdims=True)
    return np.hstack([mixes - least, least * mixes.shape[1]])


def first_penalties(rates: Array) -> Array:
    return np.where((rates > _MOSTLY) & ~_waits(rates), _URGENT, _USUAL)


def adapted_penalties(penalties: Array, rates: Array) -> Array:
    growth = np.where(_waits(rates), -1, np.tanh(rates / _FEW - 1))
    return np.clip(penalties * np.exp(_PACE * growth), _LEAST, _MOST)


def _waits(rates: Array) -> Array:
    mostly = rates > _MOSTLY
    return np.cumsum(mostly, axis=1) > mostly
