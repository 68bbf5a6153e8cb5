"""A separable natural evolution strategy (Schaul, Glasmachers and Schmidhuber, GECCO 2011) on one number.

It follows the average of many samples, and so climbs where single mutations only find lucky trials.
"""

import math
from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array

_PATIENCE = 20
"""Generations without a better median after which it has stalled."""
_PENALTY, _THINNEST = 1e6, 1e-9


class Strategy(NamedTuple):
    mean: Array
    """(genes,)"""
    deviations: Array
    """(genes,) 0 for the genes that it leaves alone."""
    weights: Array
    """(objectives,) Of a sum; or none, to enlarge the box between a solution and the reference point."""
    record: Array
    """The best median cost of a generation, and how many generations ago that was."""

    @property
    def stalled(self) -> bool:
        return not len(self.mean) or self.record[1] > _PATIENCE

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """(count, genes) steps in standard deviations, in opposite pairs."""
        half = rng.normal(size=(count // 2, len(self.mean)))
        return np.vstack([half, -half])

    def after(self, draws: Array, costs: Array, violations: Array, reference: Array) -> "Strategy":
        sums = weighted(costs, violations, self.weights) if len(self.weights) else boxed(costs, violations, reference)
        count, genes = len(draws), np.count_nonzero(self.deviations)
        utilities = np.maximum(0, math.log(count / 2 + 1) - np.log(np.arange(1, count + 1)))
        utilities, ranked = utilities / utilities.sum() - 1 / count, draws[sums.argsort(kind="stable")]
        rate = (3 + math.log(genes)) / (5 * math.sqrt(genes))
        median = np.median(sums)
        return Strategy(
            self.mean + self.deviations * (utilities[:, None] * ranked).sum(axis=0),
            self.deviations * np.exp(rate / 2 * (utilities[:, None] * (ranked**2 - 1)).sum(axis=0)),
            self.weights,
            np.array([median, 0] if median < self.record[0] else [self.record[0], self.record[1] + 1]),
        )


def weighted(costs: Array, violations: Array, weights: Array) -> Array:
    """(n,) One number to minimise, in which feasible beats infeasible."""
    return (np.nan_to_num(costs) * weights).sum(axis=1) + _PENALTY * np.minimum(violations, _PENALTY)


def boxed(costs: Array, violations: Array, reference: Array) -> Array:
    """(n,) Less for a solution that alone has more hypervolume. Past the reference point, nearer is better."""
    sides = reference - np.nan_to_num(costs)
    logs = np.log(np.maximum(sides, _THINNEST)) + np.minimum(sides, 0)
    return weighted(logs, violations, -np.ones(len(reference)))
