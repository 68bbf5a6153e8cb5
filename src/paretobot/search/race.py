"""`auto`'s long search of a jointed robot's weights, where hypervolume has a known reference point.

Which gait a start settles on is largely chance, and decides how far it gets. So up to half of the control steps go to
new starts, the challengers, most of which are dropped early, as in successive halving. The rest go
to the holders: the lineages that hold the front.

Nothing here reads the budget, so a run that is extended is the run that a longer budget would have made.
"""

import math

import moocore
import numpy as np

from paretobot.core.arrays import Array, State
from paretobot.core.genome import Space
from paretobot.search import Draft, Feedback, Probe, Search
from paretobot.search.lineage import Lineage, homes

_CHALLENGER_STEPS, _HOLDER_STEPS = 50, 25
"""In a generation."""
_RUNGS = (250, 500, 1000, 2000)
"""After these steps, a challenger goes on only if its box is among the best third of those that others had then."""
_PATIENCE = 5
"""After this many challengers in a row have failed to take the lead, they get a third of the steps, and so on."""
_LEADING = 0.7
"""The holder with the largest box gets this share of the holders' generations. The rest go by hypervolume."""
_MOST_HOLDERS = 6
_REPEATS, _JITTER = 4, 1e-3
"""The knee is a candidate this many times, each changed by this share of a gene's scale, so that luck averages out."""
_CANDIDATES = 16
"""Of a holder in a generation, for each objective but the first."""
_CHECK_STEPS, _CHECKS, _TRUSTED = 250, 16, 0.98
"""A holder leaves coarse physics when its box on the true physics is clearly below this share of its box on that."""


class Race(Search):
    saved = ("population", "shares", "rungs", "failures")

    def __init__(self, space: Space, rng: np.random.Generator, probe: Probe, first: Array | None = None) -> None:
        """`first` is a genome for the first challenger to begin with."""
        super().__init__(space, rng)
        self._probe, self._objectives = probe, len(probe.reference)
        self._lineages = [Lineage.starting(space, self._objectives, rng, first)]
        """The holders, and then the challenger."""
        self._turn = self._lineages[0]
        self.shares = np.zeros(2)
        """The control steps that count against the holders, and against the challengers."""
        self.rungs = np.empty((0, 2))
        """The steps and the box of each lineage at each rung that it has reached."""
        self.failures = np.array(0)

    def state(self) -> State:
        parts = enumerate(lineage.state() for lineage in self._lineages)
        return super().state() | {f"{number}.{name}": array for number, part in parts for name, array in part.items()}

    def restore(self, state: State) -> None:
        super().restore(state)
        parts: dict[int, State] = {}
        for key, array in state.items():
            number, _, name = key.partition(".")
            if name:
                parts.setdefault(int(number), {})[name] = array
        self._lineages = [Lineage.restored(parts[number]) for number in sorted(parts)]

    def ask(self) -> Array:
        *holders, challenger = self._lineages
        if holders and self.shares[0] <= self.shares[1]:
            self._turn = lineage = self._chosen(holders)
            lineage.widen()
            spent = [lineage.advance(_HOLDER_STEPS, self.space, self._probe, self.rng), 0.0]
            if lineage.schedule.coarse and not lineage.schedule.steps % _CHECK_STEPS and self._is_misled(lineage):
                lineage.schedule.leave_coarse_physics()
        else:
            self._turn = lineage = challenger
            steps = lineage.advance(_CHALLENGER_STEPS, self.space, self._probe, self.rng)
            spent = [0.0, steps * (1 + int(self.failures) / _PATIENCE)]
        self.shares = self.shares + spent
        self.population = self.space.valid(self._candidates(lineage.averages))
        return self.population

    def _chosen(self, holders: list[Lineage]) -> Lineage:
        odds = _contributions(holders) + 1e-300
        odds = (1 - _LEADING) * (odds / odds.sum())
        odds[np.argmax([lineage.box for lineage in holders])] += _LEADING
        return holders[self.rng.choice(len(holders), p=odds)]

    def _jittered(self, genome: Array, count: int) -> Array:
        return genome + self.rng.normal(0, _JITTER, (count, self.space.size)) * self.space.scales

    def _sides(self, costs: Array) -> Array:
        return np.fmax(self._probe.reference - costs, 0)

    def _is_misled(self, lineage: Lineage) -> bool:
        knees, draws = self.space.valid(self._jittered(lineage.averages[0], _CHECKS)), self.rng.random(_CHECKS)
        true, coarse = (
            self._sides(self._probe.trials(knees, draws, Draft(math.inf, coarse)).costs).prod(axis=1)
            for coarse in (False, True)
        )
        shortfalls = _TRUSTED * coarse - true
        return bool(shortfalls.mean() > 2.5 * shortfalls.std() / math.sqrt(_CHECKS))

    def _candidates(self, means: Array) -> Array:
        """The knee's repeats, the flanks, and then mixes of neighbours."""
        knees = self._jittered(means[0], _REPEATS)
        if len(means) == 1:
            return knees
        places, count = homes(self._objectives), _CANDIDATES * (self._objectives - 1) - _REPEATS - len(means) + 1
        places = places - places.mean(axis=1, keepdims=True)
        ones, others = self.rng.integers(len(means), size=(2, count))
        points = places[ones] + self.rng.random((count, 1)) * (places[others] - places[ones])
        nearest = np.linalg.norm(points[:, None] - places, axis=2).argsort(axis=1, kind="stable")[:, : self._objectives]
        shares = self.rng.dirichlet(np.ones(self._objectives), count)
        return np.vstack([knees, means[1:], np.einsum("nk,nkg->ng", shares, means[nearest])])

    def tell(self, genomes: Array, feedback: Feedback) -> None:
        lineage, sides = self._turn, self._sides(feedback.costs)
        lineage.note_sides(sides[:_REPEATS], sides[_REPEATS:][: len(lineage.means) - 1])
        if (steps := lineage.schedule.steps) in _RUNGS:
            earlier = self.rungs[self.rungs[:, 0] == steps, 1]
            self.rungs = np.vstack([self.rungs, [steps, lineage.box]])
            if lineage is self._lineages[-1]:
                self._judge(lineage, earlier)

    def _judge(self, challenger: Lineage, earlier: Array) -> None:
        """At a rung it goes on, or makes way for another. It then becomes a holder if it adds to the front."""
        leads = all(challenger.box > holder.box for holder in self._lineages[:-1])
        is_promising = (earlier >= challenger.box).sum() <= len(earlier) / 3
        if is_promising and not leads and challenger.schedule.steps < _RUNGS[-1]:
            return
        self.failures = np.array(0 if leads else self.failures + 1)
        merits = _contributions(self._lineages)
        merits[np.argmax([lineage.box for lineage in self._lineages])] = np.inf
        kept = [self._lineages[i] for i in np.argsort(-merits, kind="stable")[:_MOST_HOLDERS] if merits[i] > 0]
        self._lineages = [*kept, Lineage.starting(self.space, self._objectives, self.rng)]


def _contributions(lineages: list[Lineage]) -> Array:
    """The hypervolume that each alone adds."""

    def volume(some: list[Lineage]) -> float:
        sides = np.vstack([np.zeros(lineages[0].sides.shape[1]), *(lineage.sides for lineage in some)])
        return moocore.hypervolume(sides, ref=0, maximise=True)

    whole = volume(lineages)
    return np.array([max(whole - volume([each for each in lineages if each is not one]), 0) for one in lineages])
