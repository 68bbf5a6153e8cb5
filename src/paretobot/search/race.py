"""`auto`'s long search of a jointed robot's weights, where hypervolume has a known reference point.

Which gait a start settles on is largely chance, and decides how far it gets. So half of the control steps go to new
starts, the challengers, most of which are dropped early (successive halving; Li et al., MLSys 2020). The rest go to the
lineages that hold the front.

Nothing here reads the budget, so a run that is extended is the run that a longer budget would have made.
"""

import moocore
import numpy as np

from paretobot.core.arrays import Array, State
from paretobot.core.genome import Space
from paretobot.search import Feedback, Probe, Search
from paretobot.search.lineage import Lineage, homes

_STEPS = 50
"""Of a challenger in a generation. A lineage with flanks takes half as many."""
_RUNGS = (400, 800, 1600, 3200)
"""After these steps, a challenger goes on only if its box is among the best third of those that others had then."""
_PATIENCE = 15
"""After this many challengers in a row have failed, they get half of their first share."""
_SHARE = 1.0
_LEADING = 0.7
"""Of the other generations, the lineage with the largest box gets this share. The rest go by hypervolume."""
_REPEATS, _JITTER = 4, 1e-3
"""The knee is a candidate this many times, each changed by this share of a gene's scale, so that luck averages out."""
_CANDIDATES = 16
_GAIN, _STALL = 1.005, 400
"""A lineage leaves drafts when its box has not grown by this factor in so many steps, or in a third of all its steps."""
_MOST_LINEAGES = 6


class Race(Search):
    saved = ("population", "costs", "results", "failures")

    def __init__(self, space: Space, rng: np.random.Generator, probe: Probe, first: Array | None = None) -> None:
        """`first` is a genome for the first challenger to begin with."""
        super().__init__(space, rng)
        self._probe, self._objectives = probe, len(probe.reference)
        self._lineages = [Lineage.starting(space, self._objectives, rng, first)]
        """The challenger comes last."""
        self.costs = np.zeros(2)
        """The control steps of the holders of the front, and of the challengers, as far as they count."""
        self.results = np.empty((0, 2))
        """The steps and the box of each challenger at each rung."""
        self.failures = np.array(0)
        self._turn = self._lineages[0]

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
        if holders and self.costs[0] <= self.costs[1]:
            self._turn = lineage = self._chosen(holders)
            lineage.widen()
            self.costs = self.costs + np.array([lineage.advance(_STEPS // 2, self.space, self._probe, self.rng), 0])
        else:
            self._turn = lineage = challenger
            cost = lineage.advance(_STEPS, self.space, self._probe, self.rng)
            self.costs = self.costs + np.array([0, cost * _SHARE * (1 + self.failures / _PATIENCE)])
        self.population = self.space.valid(self._candidates(lineage.averages))
        return self.population

    def _chosen(self, holders: list[Lineage]) -> Lineage:
        odds = _contributions(holders) + 1e-300
        odds = (1 - _LEADING) * odds / odds.sum()
        odds[np.argmax([lineage.box for lineage in holders])] += _LEADING
        return holders[self.rng.choice(len(holders), p=odds)]

    def _candidates(self, means: Array) -> Array:
        """The knee's repeats, the flanks, and then points between neighbours."""
        knees = means[0] + self.rng.normal(0, _JITTER, (_REPEATS, self.space.size)) * self.space.scales
        if len(means) == 1:
            return knees
        places, count = homes(self._objectives), _CANDIDATES * (self._objectives - 1) - _REPEATS - len(means) + 1
        places = places - places.mean(axis=1, keepdims=True)
        # A random point among the homes is a mix of the nearest few.
        ones, others = self.rng.integers(len(means), size=(2, count))
        points = places[ones] + self.rng.random((count, 1)) * (places[others] - places[ones])
        nearest = np.linalg.norm(points[:, None] - places, axis=2).argsort(axis=1)[:, : self._objectives]
        shares = self.rng.dirichlet(np.ones(self._objectives), count)
        return np.vstack([knees, means[1:], np.einsum("nk,nkg->ng", shares, means[nearest])])

    def tell(self, genomes: Array, feedback: Feedback) -> None:
        lineage = self._turn
        sides = np.maximum(np.nan_to_num(self._probe.reference - feedback.costs), 0)
        sides = np.vstack([sides[:_REPEATS].mean(axis=0), sides[_REPEATS:][: len(lineage.means) - 1]])
        lineage.sides = 0.6 * lineage.sides + 0.4 * sides if len(lineage.sides) else sides
        lineage.box = float(lineage.sides[0].prod())
        if lineage.box > lineage.record * _GAIN:
            lineage.record, lineage.record_steps = lineage.box, lineage.steps
        if lineage is self._lineages[-1]:
            self._judge(lineage)
        elif lineage.steps - lineage.record_steps > max(_STALL, lineage.steps / 3):
            lineage.drafts = False

    def _judge(self, challenger: Lineage) -> None:
        """At a rung it goes on, or makes way for another. It is kept if it then adds to the front."""
        if challenger.steps not in _RUNGS:
            return
        earlier = self.results[self.results[:, 0] == challenger.steps, 1]
        self.results = np.vstack([self.results, [challenger.steps, challenger.box]])
        leads = all(challenger.box > holder.box for holder in self._lineages[:-1])
        if not leads and challenger.steps < _RUNGS[-1] and (earlier > challenger.box).sum() <= len(earlier) / 3:
            return
        self.failures = np.array(0 if leads else self.failures + 1)
        merits = _contributions(self._lineages)
        merits[np.argmax([lineage.box for lineage in self._lineages])] = np.inf
        kept = [self._lineages[i] for i in np.argsort(-merits, kind="stable")[:_MOST_LINEAGES] if merits[i] > 0]
        self._lineages = [*kept, Lineage.starting(self.space, self._objectives, self.rng, None)]


def _contributions(lineages: list[Lineage]) -> Array:
    """The hypervolume that each alone adds."""

    def volume(some: list[Lineage]) -> float:
        sides = np.vstack([np.zeros(lineages[0].sides.shape[1]), *(lineage.sides for lineage in some)])
        return moocore.hypervolume(sides, ref=0, maximise=True)

    whole = volume(lineages)
    return np.array([max(whole - volume([each for each in lineages if each is not one]), 0) for one in lineages])
