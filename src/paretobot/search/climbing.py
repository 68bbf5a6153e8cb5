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
from paretobot.search.strategy import weighted

_PAIRS, _ROUNDS, _CHECKS = 128, 16, 128
"""A generation has `_ROUNDS` steps of `_PAIRS` pairs each, and then tries `_CHECKS` mixes as they are."""
_DEVIATION, _STEP, _APART = 0.4, 0.1, 0.5
"""The first two are in the genes' own scales. The last is the step that parts the means, as a share of the second."""
_SLOWING = 400
"""After this many steps, a step is half as long."""
_NARROWING = 0.5
"""The deviation shrinks as this power of the step."""
_MOMENTUM, _MEMORY = 0.9, 0.99
_DECAY, _DECAY_APART = 0.002, 0.02
"""How far a step draws the means to the middle of the genes' ranges, and to each other, for each unit of its length."""
_OUTLIER = 3.0
"""A pair counts at most this many times as much as the median one."""
_AVERAGED = 0.05
"""Candidates come from the average of the means over about this last share of the steps."""
_LEAST_SPREAD = 0.25
"""Of a scaled sense. One that hardly varies while a robot stands would otherwise get huge weights."""
_BROKEN, _MARGIN = 0.02, 0.1
"""A constraint's penalty grows while more than this share of episodes break it, and begins this near to its bound."""
_PENALTIES, _PENALTY_RATE = (0.1, 5.0), 0.2
_START = 64


class Climb(Search):
    saved = (
        *("population", "steps", "means", "averages", "momenta", "sizes"),
        *("differences", "penalties", "centres", "spreads"),
    )

    def __init__(self, size: int, space: Space, objectives: int, rng: np.random.Generator, probe: Probe) -> None:
        super().__init__(space, rng)
        self._size, self._objectives, self._probe = size, objectives, probe
        self._middle = np.where(space.bounded, (space.low + space.high) / 2, 0).astype(float)
        self.steps = np.array(0)
        self.means = self.averages = np.empty((0, space.size))
        """(1 + objective, genes) What all the means share, and how each one differs from that."""
        self.momenta, self.sizes = np.zeros((1 + objectives, space.size)), np.zeros((1 + objectives, 1))
        self.differences = np.empty(0)
        """(objective + constraint,) By how much the two of a pair usually differ. It makes them comparable."""
        self.penalties = np.empty((objectives, 0))
        """(objective, constraint) The weight of each constraint, at each strategy."""
        self.centres, self.spreads = np.empty((2, 0))
        """(sense,) Of what the controllers sense."""

    def ask(self) -> Array:
        if not len(self.means):
            # Large random weights make a robot fall at once, which says nothing. These have every size.
            genomes = self.space.sample(max(self._size, _START * _PAIRS // 128 // 4), self.rng)
            return self.space.valid(self._middle + (genomes - self._middle) * np.linspace(0, 1, len(genomes))[:, None] ** 2)
        self._check()
        for _ in range(_ROUNDS):
            self._step()
        return self.space.valid(self._mixed(self.averages, self._mixes(self._size)))

    def tell(self, genomes: Array, feedback: Feedback) -> None:
        self.population = genomes
        if not len(self.means):
            costs = np.nan_to_num(feedback.costs, nan=np.inf).argsort(axis=0).argsort(axis=0) / len(genomes)
            first = genomes[weighted(costs, feedback.violations, np.ones(self._objectives)).argmin()]
            self.means = self.averages = np.vstack([first, np.zeros((self._objectives, len(first)))])

    def _mixes(self, count: int) -> Array:
        """(count, objective) shares that add up to 1. Some are one strategy's alone, as the ends need their own."""
        shares = self.rng.exponential(size=(count, self._objectives))
        if self._objectives == 2:
            shares[:, 0] = (np.arange(count) + self.rng.random(count)) / count
            shares[:, 1] = 1 - shares[:, 0]
        shares = np.maximum(shares / shares.sum(axis=1, keepdims=True) - 0.2 / self._objectives, 0)
        return shares / shares.sum(axis=1, keepdims=True)

    def _mixed(self, means: Array, mixes: Array) -> Array:
        return means[0] + np.einsum("ns,sg->ng", mixes - 1 / self._objectives, means[1:])

    def _check(self) -> None:
        """Learn what the controllers sense, and how often they break each constraint."""
        mixes = self._mixes(_CHECKS)
        genomes, draws = self.space.valid(self._mixed(self.means, mixes)), self.rng.random(_CHECKS)
        broken = ~(self._probe.scores(genomes, draws)[1] <= 0)
        centres, spreads = self._probe.senses(genomes[::8], draws[::8])
        if not self.steps:
            self.centres, self.spreads = centres, spreads
            self.penalties = np.ones((self._objectives, broken.shape[1]))
        self.centres, self.spreads = 0.7 * self.centres + 0.3 * centres, 0.7 * self.spreads + 0.3 * spreads
        rates = np.einsum("ns,nc->sc", mixes**2, broken) / (mixes**2).sum(axis=0)[:, None]
        self.rates = rates
        self.penalties = np.clip(self.penalties * np.exp(_PENALTY_RATE * np.tanh(rates / _BROKEN - 1)), *_PENALTIES)

    def _in_genes(self, steps: Array) -> Array:
        """Steps are taken as if every sense had a mean of 0 and a deviation of 1. The genome has plain weights."""
        steps, (genes, senses, biases) = steps * self.space.scales, self._probe.inputs
        steps[:, genes] /= np.maximum(self.spreads, _LEAST_SPREAD)[senses] / _WHITE
        for bias in np.unique(biases[biases >= 0]):
            own = biases == bias
            steps[:, bias] -= np.einsum("ng,g->n", steps[:, genes[own]], self.centres[senses[own]])
        return steps

    def _step(self) -> None:
        slowed, self.steps = 1 / (1 + self.steps / _SLOWING), self.steps + 1
        mixes, draws = self._mixes(_PAIRS), self.rng.standard_normal((_PAIRS, self.space.size), np.float32)
        centres, moves = self._mixed(self.means, mixes), self._in_genes(draws * (_DEVIATION * slowed**_NARROWING))
        genomes = self.space.valid(np.stack([centres + moves, centres - moves], axis=1).reshape(2 * _PAIRS, -1))
        gains = self._gains(*self._probe.scores(genomes, self.rng.random(_PAIRS).repeat(2)), mixes)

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
        failed = ~np.isfinite(values).all(axis=1) | np.isnan(costs).any(axis=1)
        values[(failed[::2] | failed[1::2]).repeat(2)] = 0
        differences = np.abs(values[1::2] - values[::2])
        # A fall would swamp a mean, and a constraint that is seldom broken has a median of 0.
        medians = np.median(differences, axis=0)
        differences = np.where(medians > 0, medians, differences.mean(axis=0))
        self.differences = 0.9 * self.differences + 0.1 * differences if self.steps > 1 else differences
        values[:, self._objectives :] = np.maximum(values[:, self._objectives :] + _MARGIN, 0)
        weights = np.hstack([mixes, np.einsum("ns,sc->nc", mixes, self.penalties)])
        gains = ((values[1::2] - values[::2]) / np.maximum(self.differences, 1e-12) * weights).sum(axis=1)
        gains /= weights.sum(axis=1)
        gains = np.clip(gains / (np.median(np.abs(gains)) or np.abs(gains).mean() or 1), -_OUTLIER, _OUTLIER)
        return gains + _OUTLIER * (failed[1::2].astype(float) - failed[::2])
_WHITE = 0.3
