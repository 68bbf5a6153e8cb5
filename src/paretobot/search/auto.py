"""The default search, which chooses its method from the form of the problem. docs/search.md gives the reasons."""

import numpy as np
from pydantic import Field

from paretobot.core.arrays import Array, State
from paretobot.core.genome import Space
from paretobot.search import ALGORITHMS, MAX_POPULATION, Algorithm, Feedback, Probe, Search
from paretobot.search.breeding import Breeding
from paretobot.search.climbing import Climb
from paretobot.search.race import Race
from paretobot.search.strategy import boxed

_MANY_GENES = 100
_MOST_RACED_OBJECTIVES = 4
_BRED_FIRST = 10_000
"""Evaluations before a race. One generation of that takes thousands, so a small budget is better spent on breeding."""


@ALGORITHMS.add("auto")
class Auto(Algorithm):
    """Breeds from the front by hypervolume, with evolution strategies for real genes. The default."""

    population: int = Field(32, ge=4, le=MAX_POPULATION)
    """Genomes in a generation, or an eighth of the front if that is more: ranking it then costs little a genome.
    A search by probes has sizes of its own."""
    diversity: bool = False
    """Also reward a robot for ending its trials where others do not. This steers the search, and is no score."""

    def start(self, space: Space, signs: Array, rng: np.random.Generator) -> Breeding:
        return Breeding(self.population, space, len(signs), rng)

    def start_with_probes(self, space: Space, signs: Array, rng: np.random.Generator, probe: Probe) -> Search:
        if not (space.is_bit.any() or self.diversity):
            if 0 < len(probe.reference) <= _MOST_RACED_OBJECTIVES and not probe.has_constraints:
                return BreedingThenRace(self.start(space, signs, rng), probe)
            if probe.has_scenarios and space.size >= _MANY_GENES:
                return Climb(space, len(signs), rng, probe)
        return self.start(space, signs, rng)


class BreedingThenRace(Search):
    """The race's first start is the bred solution with the largest box."""

    revision = 3
    saved = ()

    def __init__(self, breeding: Breeding, probe: Probe) -> None:
        super().__init__(breeding.space, breeding.rng)
        self._now: Search = breeding
        self._probe = probe

    def state(self) -> State:
        return self._now.state() | {"racing": np.array(isinstance(self._now, Race))}

    def restore(self, state: State) -> None:
        if state["racing"]:
            self._now = Race(self.space, self.rng, self._probe)
        self._now.restore(state)

    def ask(self) -> Array:
        if isinstance(bred := self._now, Breeding) and bred.asked >= _BRED_FIRST:
            best = boxed(bred.costs, bred.violations, self._probe.reference).argmin()
            self._now = Race(self.space, self.rng, self._probe, bred.population[best])
        return self._now.ask()

    def tell(self, genomes: Array, feedback: Feedback) -> None:
        self._now.tell(genomes, feedback)
        self.population = self._now.population
