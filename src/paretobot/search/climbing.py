"""`auto`'s search of many real genes on a task with many scenarios: evolution strategies that share their probes.

There is one strategy for each objective. A mix of their means is a genome too, and is rewarded by the same mix of the
objectives, so the mixes trace a front. Each opposite pair of probes tries one mix on one new scenario. What it shows
moves all the means alike, and also moves them apart, so no skill has to be learned twice. The gradient's estimate is
that of Salimans et al. (arXiv:1703.03864), and the step is Adam's (Kingma and Ba, ICLR 2015).

Nothing here reads the budget, so a run that is extended is the run that a longer budget would have made.
"""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.genome import Space
from paretobot.search import Feedback, Probe, Search
from paretobot.search.penalties import MARGIN, adapted_penalties, first_penalties, nearness
from paretobot.search.strategy import weighted
from paretobot.search.whitening import whitened

_STEPS, _PAIRS = 32, 64
"""A generation takes this many steps, each of which has this many pairs of probes."""
_CANDIDATES, _CHECKS, _WATCHED = 8, 48, 16
"""It then checks some mixes on this many scenarios each, and watches the senses in a few."""
_DEVIATION, _STEP = 0.3, 0.05
"""At first, in each gene's own scale."""
_SLOWING = 500
"""After this many steps, a step is half as long. The deviation shrinks as the root of that."""
_ALIKE = 0.7
"""Two solutions can be mixed if they are this much nearer to each other than to the middle of the genes' ranges."""
_APART = 0.5
"""The length of the step that parts the means, as a share of the one that they take together."""
_MOMENTUM, _MEMORY = 0.7, 0.99
_DECAY, _DECAY_APART = 0.01, 0.02
"""How far a step draws the means to the middle of the genes' ranges, and to each other, for each unit of its length."""
_OUTLIER = 3.0
"""A pair counts at most this many times as much as the median one."""
_AVERAGED = 0.05
"""Candidates come from the average of the means over about this last share of the steps."""
_LEAST_SPREAD = 0.04
_FIRST_SPREAD = 0.1
"""A share of a random genome's. Large random weights make a robot fall at once, which says nothing."""
_PURE = 0.2
"""About this share of mixes are one strategy alone, as the ends of the front need probes of their own."""


class Climb(Search):
    revision = 2
    saved = ("population", "steps", "means", "averages", "momenta", "sizes", "differences", "penalties", "senses")

    def __init__(self, space: Space, objectives: int, rng: np.random.Generator, probe: Probe) -> None:
        super().__init__(space, rng)
        self._objectives, self._probe = objectives, probe
        self._middle = np.where(space.bounded, (space.low + space.high) / 2, 0).astype(float)
        self.steps = np.array(0)
        self.means = self.averages = np.empty((0, space.size))
        """(1 + objective, genes) What all the means share, and then how each one differs from that."""
        self.momenta, self.sizes = np.zeros((1 + objectives, space.size)), np.zeros((1 + objectives, 1))
        self.differences = np.empty(0)
        """(objective + constraint,) By how much the two of a pair usually differ. It makes them comparable."""
        self.penalties = np.empty((objectives + 1, 0))
        """(place, constraint)"""
        self.senses = np.empty((2, 0))
        """(2, sense) The means and the standard deviations of what the controllers sense."""

    def ask(self) -> Array:
        if not len(self.means):
            offsets = self.space.sample(_CANDIDATES, self.rng) - self._middle
            self.population = self.space.valid(self._middle + offsets * _FIRST_SPREAD)
            return self.population
        if not self.steps:
            self._most_reliable()
        for _ in range(_STEPS):
            self._step()
        return self._most_reliable()

    def tell(self, genomes: Array, feedback: Feedback) -> None:
        if not len(self.means):
            self._begin(genomes, feedback)
        self.population = genomes

    def _begin(self, genomes: Array, feedback: Feedback) -> None:
        """From the best of the first generation; or from the ends of another study's front, if that is given."""
        is_given = (genomes != self.population).any(axis=1)
        rows = is_given if is_given.any() else ~is_given
        genomes, costs = genomes[rows], np.nan_to_num(feedback.costs[rows], nan=np.inf)
        ranks = costs.argsort(axis=0).argsort(axis=0) / len(genomes)
        # Of equals, the one whose worst rank is best is the best compromise.
        first = genomes[weighted(ranks**2, feedback.violations[rows], np.ones(self._objectives)).argmin()]
        self.means = np.vstack([first, np.zeros((self._objectives, len(first)))])
        if is_given.any():
            apart, far = (np.linalg.norm((genomes - to) / self.space.scales, axis=1) for to in (first, self._middle))
            alike = apart <= _ALIKE * far
            ends = genomes[alike][costs[alike].argmin(axis=0)].astype(float)
            self.means = np.vstack([ends.mean(axis=0), ends - ends.mean(axis=0)])
        self.averages = self.means

    def _mixes(self, count: int) -> Array:
        """(count, objective) shares that add up to 1. Those of two objectives are spread evenly."""
        if self._objectives == 2:
            along = (np.arange(count) + self.rng.random(count)) / count
            shares = np.column_stack([along, 1 - along])
        else:
            shares = self.rng.dirichlet(np.ones(self._objectives), count)
        shares = np.maximum(shares - _PURE / self._objectives, 0)
        return shares / shares.sum(axis=1, keepdims=True)

    def _mixed(self, means: Array, mixes: Array) -> Array:
        # Not a matrix product, whose rounding can depend on the number of threads.
        return means[0] + np.einsum("ns,sg->ng", mixes - 1 / self._objectives, means[1:])

    def _most_reliable(self) -> Array:
        """Of some mixes, those that break a constraint in the fewest scenarios. That also updates what it knows."""
        mixes = self._mixes(_CANDIDATES)
        candidates = self.space.valid(self._mixed(self.averages, mixes))
        genomes, draws = candidates.repeat(_CHECKS, axis=0), self.rng.random(_CANDIDATES * _CHECKS)
        broken = ~(self._probe.trials(genomes, draws).excesses <= 0).reshape(_CANDIDATES, _CHECKS, -1)
        near = nearness(mixes) ** 2 + 1e-9
        rates = np.einsum("ns,nc->sc", near / near.sum(axis=0), broken.mean(axis=1))
        watched = slice(None, None, len(genomes) // _WATCHED)
        senses = np.array(self._probe.senses(genomes[watched], draws[watched]))
        if self.steps:
            self.penalties, self.senses = adapted_penalties(self.penalties, rates), 0.7 * self.senses + 0.3 * senses
        else:
            self.penalties, self.senses = first_penalties(rates), senses
        failures = broken.any(axis=2).sum(axis=1)
        return candidates[failures == failures.min()]

    def _in_genes(self, steps: Array) -> Array:
        return whitened(steps * self.space.scales, self._probe.inputs, self.senses, _LEAST_SPREAD)

    def _step(self) -> None:
        slowed, self.steps = 1 / (1 + self.steps / _SLOWING), self.steps + 1
        mixes, draws = self._mixes(_PAIRS), self.rng.standard_normal((_PAIRS, self.space.size), np.float32)
        centres, moves = self._mixed(self.means, mixes), self._in_genes(draws * (_DEVIATION * np.sqrt(slowed)))
        genomes = self.space.valid(np.stack([centres + moves, centres - moves], axis=1).reshape(2 * _PAIRS, -1))
        gains = self._gains(*self._probe.trials(genomes, self.rng.random(_PAIRS).repeat(2))[:2], mixes)

        shares = np.column_stack([np.ones(_PAIRS), mixes - 1 / self._objectives])
        gradients = np.einsum("ns,ng->sg", shares * gains[:, None], draws) / _PAIRS
        self.momenta = _MOMENTUM * self.momenta + (1 - _MOMENTUM) * gradients
        self.sizes = _MEMORY * self.sizes + (1 - _MEMORY) * np.square(gradients).mean(axis=1, keepdims=True)
        steps = self.momenta / (1 - _MOMENTUM**self.steps) / np.sqrt(self.sizes / (1 - _MEMORY**self.steps) + 1e-30)
        steps[1:] *= _APART
        pulls = np.vstack([_DECAY * (self.means[0] - self._middle), _DECAY_APART * self.means[1:]])
        self.means = self.means + _STEP * slowed * (self._in_genes(steps) - pulls)
        self.means[0] = self.space.valid(self.means[0])
        self.averages = self.averages + (self.means - self.averages) / (1 + _AVERAGED * self.steps)

    def _gains(self, costs: Array, excesses: Array, mixes: Array) -> Array:
        """(pair,) By how much the first of each pair is the better. One that has no score loses outright."""
        values = np.hstack([costs, excesses])
        failed = ~np.isfinite(values).all(axis=1)
        values[(failed[::2] | failed[1::2]).repeat(2)] = 0
        differences = _usual(np.abs(values[1::2] - values[::2]))
        self.differences = 0.9 * self.differences + 0.1 * differences if self.steps > 1 else differences
        values[:, self._objectives :] = np.maximum(values[:, self._objectives :] + MARGIN, 0)
        weights = np.hstack([mixes, np.einsum("ns,sc->nc", nearness(mixes), self.penalties)])
        gains = np.average((values[1::2] - values[::2]) / np.maximum(self.differences, 1e-12), 1, weights)
        gains = np.clip(gains / max(_usual(np.abs(gains)), 1e-12), -_OUTLIER, _OUTLIER)
        return gains + _OUTLIER * (failed[1::2].astype(float) - failed[::2])


def _usual(sizes: Array) -> Array:
    """Along the first axis. A fall would swamp a mean, but what seldom happens has a median of 0."""
    medians = np.median(sizes, axis=0)
    return np.where(medians > 0, medians, sizes.mean(axis=0))
