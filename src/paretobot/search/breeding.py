"""`auto`'s usual search.

It keeps every non-dominated solution, and breeds most from those that alone add the most hypervolume
and have had the fewest children. It breeds no genome twice. The more
real genes there are, the more of each generation goes to an evolution strategy that starts from such a parent.
"""

from itertools import islice

import moocore
import numpy as np

from paretobot.core.arrays import Array, State, spans
from paretobot.core.genome import Space
from paretobot.search import Feedback
from paretobot.search.pool import Elitist
from paretobot.search.ranking import crowding, firsts, neighbours, rank
from paretobot.search.strategy import Strategy, boxed, weighted

_RANDOM_START = 96
_FEWEST, _FEWEST_DIVERSE, _MOST = 10, 100, 2000
"""Parents to keep."""
_REMEMBERED = 2**17
_MARGIN = 0.5
"""How far past the front's range its reference point lies. A wide margin favours the extremes."""
_CROSSOVER, _NEIGHBOURS, _FLIPS, _LINE = 0.3, 10, 1.5, 0.3
_HALF_SHARE_GENES = 50
"""With this many real genes, the evolution strategy gets half of each generation."""
_STRATEGY_STEP = 0.3
_ATTEMPTS, _SPARE = 8, 3
"""Breeding makes `_SPARE` times the children that are wanted, as many will have been tried before."""
_FRONT_PER_CHILD = 8
_GREED = 1.5
"""The power of its merit by which a parent is chosen."""


class Breeding(Elitist):
    saved = (*Elitist.saved, "merits", "children", "reference")

    def __init__(self, size: int, space: Space, objectives: int, rng: np.random.Generator) -> None:
        super().__init__(space, objectives, rng)
        self.size = size
        self.merits, self.children = np.empty(0), np.empty(0)
        self.reference = np.empty(0)
        self._strategy = Strategy(*[np.empty(0)] * 4)
        self._draws = np.empty((0, space.size))
        self.asked = 0
        self._seen: dict[int, None] = {}
        self._reals = int(np.count_nonzero(space.scales))
        self._salts = np.random.default_rng(0).integers(2**63, size=space.size, dtype=np.uint64) * 2 + 1

    def state(self) -> State:
        own = {"asked": np.array(self.asked), "seen": np.array(list(self._seen), np.uint64)}
        return super().state() | own | {f"strategy.{name}": array for name, array in self._strategy._asdict().items()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.asked, self._seen = int(state["asked"]), dict.fromkeys(state["seen"].tolist())
        self._strategy = Strategy(*(state[f"strategy.{name}"] for name in Strategy._fields))

    def ask(self) -> Array:
        random = self.asked < _RANDOM_START
        size = max(self.size, len(self.population) // _FRONT_PER_CHILD)
        self.asked += size
        sampled = 0 if random else int(size * self._reals / (self._reals + _HALF_SHARE_GENES)) // 2 * 2
        self._draws, batches = self._draws[:0], []
        if sampled >= 4:
            self._strategy = self._restarted() if self._strategy.stalled else self._strategy
            self._draws = self._strategy.draws(sampled, self.rng)
            batches.append(self.space.valid(self._strategy.mean + self._draws * self._strategy.deviations))
        for attempt in range(_ATTEMPTS + 1):
            wanted = size - sum(map(len, batches))
            if not wanted:
                break
            # Half way, the parents' surroundings are used up. At the end, perhaps the whole space is.
            if random or 2 * attempt > _ATTEMPTS:
                fresh = self.space.sample(wanted, self.rng)
                batches.append(fresh if attempt == _ATTEMPTS else fresh[self._unseen(fresh, wanted)])
                continue
            odds = self.merits**_GREED / (1 + self.children)
            mothers = self.rng.choice(len(odds), wanted * (1 if self._reals else _SPARE), p=odds / odds.sum())
            fresh = self._bred(mothers)
            rows = self._unseen(fresh, wanted)
            self.children += np.bincount(mothers[: rows[-1] + 1 if len(rows) == wanted else None], minlength=len(odds))
            batches.append(fresh[rows])
        return np.concatenate(batches)

    def _unseen(self, genomes: Array, wanted: int) -> list[int]:
        """The first rows that have not been asked for, which from now on have."""
        words, rows = genomes.view(np.uint32).astype(np.uint64), []
        for row, key in enumerate(((words ^ words >> 16) * self._salts).sum(axis=1).tolist()):
            if key not in self._seen:
                self._seen[key] = None
                rows.append(row)
                if len(rows) == wanted:
                    break
        if len(self._seen) > _REMEMBERED:
            self._seen = dict.fromkeys(islice(self._seen, _REMEMBERED // 2, None))
        return rows

    def _bred(self, mothers: Array) -> Array:
        rng, space, count = self.rng, self.space, len(mothers)
        places = rng.integers(min(_NEIGHBOURS + 1, len(self.costs)), size=count)
        fathers = neighbours(_scaled(self.costs)[0], mothers, places)
        mother, father, shape = self.population[mothers], self.population[fathers], (count, space.size)

        children = np.where((rng.random((count, 1)) < _CROSSOVER) & (rng.random(shape) < 0.5), father, mother)
        if bits := np.count_nonzero(space.is_bit):
            # Among reals, a flip is a far larger change than a step.
            flips = space.is_bit & (rng.random(shape) < _FLIPS / bits / (3 if self._reals else 1))
            children = np.where(flips, 1 - children, children)
        if self._reals:
            # No one size suits every stage: steps span two powers of ten, and touch from one gene to all.
            share = self._reals ** -rng.random((count, 1))
            size = 10 ** rng.uniform(-2, 0, (count, 1)) * share**-0.25
            children = children + rng.normal(size=shape) * (rng.random(shape) < share) * size * space.scales
            along = _LINE * rng.normal(size=(count, 1)) * (rng.random((count, 1)) < 0.5)
            children += along * (father - mother) * ~space.is_bit
        return space.valid(children)

    def _restarted(self) -> Strategy:
        """From the best compromise at first, and then from any parent, pushing on where that one is good.

        Weights follow the front as it stands, and so keep it the shape that it is. Where the reference point is known,
        every other start goes for the largest single box instead.
        """
        (scaled, ranges), first = _scaled(self.costs), not len(self._strategy.mean)
        step = _STRATEGY_STEP * (1 if first else 10 ** self.rng.uniform(-0.7, 0))
        if len(self.reference) and (first or len(self._strategy.weights)):
            parent, weights = int(boxed(self.costs, self.violations, self.reference).argmin()), np.empty(0)
        else:
            best = int(weighted(scaled, self.violations, np.ones(len(ranges))).argmin())
            parent = best if first else self.rng.choice(len(scaled), p=self.merits / self.merits.sum())
            weights = (1.1 - scaled[parent]) / ranges
        return Strategy(self.population[parent].astype(float), step * self.space.scales, weights, np.array([np.inf, 0]))

    def tell(self, genomes: Array, feedback: Feedback) -> None:
        super().tell(genomes, feedback)
        self.reference = self.reference if feedback.reference is None else feedback.reference
        if count := len(self._draws):
            costs, violations = feedback.costs[:count], feedback.violations[:count]
            moved = self._strategy.after(self._draws, costs, violations, self.reference)
            self._strategy = moved._replace(mean=self.space.valid(moved.mean).astype(float))

    def survivors(self, costs: Array, violations: Array) -> Array:
        ranks = rank(costs, violations)
        # Of equals the newest stays, so that the search drifts across plateaus.
        distinct = firsts(costs[::-1], violations[::-1])[::-1]
        best = np.flatnonzero((ranks == 0) & distinct)
        merits = np.where(ranks > 0, 0.3 / len(best) / np.maximum(ranks, 1) ** 2, 0)
        merits[best] = _contributions(costs[best]) if violations[best[0]] == 0 else 1 / len(best)
        # Diversity is measured against those kept, so it needs more of them.
        fewest = _FEWEST_DIVERSE if costs.shape[1] > self.costs.shape[1] else _FEWEST
        kept = np.lexsort((-merits, ranks, ~distinct))[: np.clip(len(best), fewest, _MOST)]
        self.merits = merits[kept] + 1e-12
        self.children = np.append(self.children, np.zeros(len(costs) - len(self.children)))[kept]
        return kept


def _scaled(costs: Array) -> tuple[Array, Array]:
    """From 0 to 1 in each objective, and the ranges that were divided by."""
    # NumPy reduces along a contiguous axis many times faster.
    costs = np.asfortranarray(np.where(np.isnan(costs), 0, costs))
    ranges = spans(costs)
    return (costs - costs.min(axis=0)) / ranges, ranges


def _contributions(front: Array) -> Array:
    """Shares of the hypervolume that each point alone adds; past three objectives, of crowding, which costs less."""
    count, objectives = front.shape
    if count == 1:
        return np.ones(1)
    if objectives <= 3:
        gains = moocore.hv_contributions(_scaled(front)[0], ref=np.full(objectives, 1 + _MARGIN))
    else:
        gains = np.minimum(crowding(front, np.zeros(count, np.int64)), objectives)
    return (gains + 1e-15) / (gains + 1e-15).sum()
