"""A pymoo algorithm behind `ask` and `tell`, with pymoo's own operators and defaults for bits and for reals."""

import functools
import importlib
from copy import deepcopy
from typing import Any

import numpy as np
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.mutation.pm import PM
from pymoo.util.ref_dirs import get_reference_directions

from paretobot.core.arrays import Array
from paretobot.core.genome import Space
from paretobot.search import Feedback, Search

# pymoo has no failed solution, so one is a very bad solution.
_AWFUL = 1e12


def _by_kind(space: Space, for_bits: Any, for_reals: Any, genes: Array, **options: Any) -> Array:
    """Apply one operator to the bits and another to the reals."""
    result = genes.copy()
    for columns, operator, kind in [(space.is_bit, for_bits, bool), (~space.is_bit, for_reals, float)]:
        if columns.any():
            part = Problem(n_var=int(columns.sum()), xl=space.low[columns], xu=space.high[columns])
            result[..., columns] = operator._do(part, genes[..., columns].astype(kind), **options)
    return result


class _Crossover(Crossover):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(2, 2, prob=0.9)

    def _do(self, problem: Any, genes: Array, **options: Any) -> Array:
        return _by_kind(problem.space, UniformCrossover(), SBX(eta=15), genes, **options)


class _Mutation(Mutation):  # type: ignore[misc]
    def _do(self, problem: Any, genes: Array, **options: Any) -> Array:
        rate = 1 / problem.n_var
        return _by_kind(problem.space, BitflipMutation(prob_var=rate), PM(prob_var=rate, eta=20), genes, **options)


@functools.lru_cache(maxsize=16)
def _reference_directions(objectives: int, count: int) -> Array:
    """They take seconds to spread, and are the same for every run."""
    return get_reference_directions("energy", objectives, count, seed=0)


class PymooRun(Search):
    def __init__(
        self, module: str, name: str, directed: bool, size: int, space: Space, objectives: int, rng: np.random.Generator
    ) -> None:
        super().__init__(space, rng)
        first = np.clip(space.sample(size, rng), space.low, space.high).astype(float)
        options: dict[str, Any] = {"sampling": first, "crossover": _Crossover(), "mutation": _Mutation()}
        if directed:
            options["ref_dirs"] = _reference_directions(objectives, max(size, objectives))
        else:
            options["pop_size"] = size
        # MOEA/D takes neither constraints nor a choice about duplicates.
        self._constrained = module != "moead"
        options |= {"eliminate_duplicates": False} if self._constrained else {}
        problem = Problem(
            n_var=space.size, n_obj=objectives, n_ieq_constr=int(self._constrained), xl=space.low, xu=space.high
        )
        problem.space = space
        # pymoo's default operators are objects that all its runs share, and SPEA2's remembers what it has seen.
        self._algorithm = deepcopy(getattr(importlib.import_module(f"pymoo.algorithms.moo.{module}"), name)(**options))
        self._algorithm.setup(problem, termination=NoTermination(), seed=int(rng.integers(2**32)))
        self._asked = Population()

    def ask(self) -> Array:
        with np.errstate(all="ignore"):
            self._asked = self._algorithm.ask()
        return self.space.valid(self._asked.get("X"))

    def tell(self, genomes: Array, feedback: Feedback) -> None:
        costs, violations = np.nan_to_num(feedback.costs, nan=_AWFUL), np.minimum(feedback.violations, _AWFUL)[:, None]
        if not len(self.population):
            # Another study's solutions may have taken the place of the first that it asked for.
            self._asked.set(X=genomes.astype(float))
        if self._constrained:
            # NSGA-III and SMS-EMOA break a tie between violations with an unseeded generator, so they get no ties.
            self._asked.set(F=costs, G=violations * (1 + 1e-6 * self.rng.random(violations.shape)))
        else:
            self._asked.set(F=costs + _AWFUL**0.5 * (violations + (violations > 0)))
        with np.errstate(all="ignore"):
            self._algorithm.tell(infills=self._asked)
        self.population = self.space.valid(self._algorithm.pop.get("X"))
