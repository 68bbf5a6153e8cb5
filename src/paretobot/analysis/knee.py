"""The best compromise on a front."""

import numpy as np

from paretobot.core.arrays import Array, spans


def knee(costs: Array) -> int:
    """Of a non-dominated set, the point that bulges furthest toward the ideal, with each objective scaled to 0 .. 1.

    With two objectives that is the one furthest from the line between the extremes. Where nothing bulges, as on
    a straight or hollow front, it is the point nearest the ideal.
    """
    scaled = (costs - costs.min(axis=0)) / spans(costs)
    sums = scaled.sum(axis=1)
    if sums.min() < sums[scaled.argmin(axis=0)].min() - 1e-9:
        return int(np.lexsort((np.square(scaled).sum(axis=1), sums.round(9)))[0])
    return int(np.square(scaled).sum(axis=1).argmin())
