"""Reading a study. Nothing here runs a simulator, or any code that the study names."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import moocore
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.experiments.budget import Progress, share_spent
from paretobot.experiments.variants import Variant
from paretobot.store.arrays import StoredArrays
from paretobot.store.database import RunKey, Store, transaction
from paretobot.store.solutions import Solutions, solution_ids
from paretobot.store.writing import MovedError, Writer, locked

REVISIONS = "revisions"


def revisions_in(state: Mapping[str, Array]) -> tuple[int, ...]:
    """Those of its algorithm that a run has used, in order. Format 1 stored none, and had only the first."""
    return tuple(state[REVISIONS].tolist()) if REVISIONS in state else (1,)


@contextmanager
def _reading(folder: Path, identity: str | None) -> Iterator[Store]:
    with transaction(folder) as store:
        if not store.is_the_study(identity):
            raise MovedError(folder)
        yield store


@dataclass
class _Histories:
    """Those of all a study's runs are read together, when the first is needed."""

    folder: Path
    identity: str | None

    @cached_property
    def slices(self) -> dict[RunKey, dict[int, bytes]]:
        with _reading(self.folder, self.identity) as store:
            return store.histories()


@dataclass(frozen=True)
class Run:
    """One seed of one variant, as it stood when the study was opened."""

    variant: Variant
    seed: int
    progress: Progress
    signs: Array
    processors: list[str]
    """The types that it ran on. Only the same type is sure to repeat it."""
    state: Mapping[str, Array] = field(repr=False)
    histories: _Histories = field(repr=False)

    @cached_property
    def archive(self) -> Solutions:
        """The non-dominated set by the search's own scores."""
        return Solutions.of(self.state, "front")

    @cached_property
    def population(self) -> Solutions:
        return Solutions.of(self.state, "population")

    @cached_property
    def revisions(self) -> tuple[int, ...]:
        return revisions_in(self.state)

    @property
    def sizes_tried(self) -> Array:
        """How many genomes it evaluated with 0, 1, 2 ... hidden units."""
        return self.state["sizes_tried"]

    @cached_property
    def finished(self) -> bool:
        return share_spent(self.variant.budgets, self.progress) == 1

    @cached_property
    def front(self) -> Solutions:
        """On a noisy task, some of the archive turn out to be dominated, or infeasible, on the unseen episodes."""
        return self.best_of(self.archive) if self.variant.noisy else self.archive

    def best_of(self, solutions: Solutions) -> Solutions:
        """Those that are feasible and non-dominated by the scores that users see."""
        feasible = solutions.take(solutions.violations == 0)
        return feasible.take(non_dominated(feasible.scores * self.signs))

    @cached_property
    def _slices(self) -> list[StoredArrays]:
        saved = self.histories.slices[self.variant.key, self.seed]
        return [StoredArrays(blob) for last, blob in saved.items() if last <= self.progress.generations]

    @cached_property
    def evaluations_by_generation(self) -> Array:
        """(generations,) How many had been made when each generation ended."""
        return np.concatenate([arrays["log"][:, 1] for arrays in self._slices])

    @cached_property
    def steps_by_generation(self) -> Array:
        """(generations,) The same for control steps."""
        return np.concatenate([arrays["log"][:, 2] for arrays in self._slices])

    @cached_property
    def seconds_by_slice(self) -> tuple[Array, Array]:
        """The generations after which it was saved, and its time by then. Format 1 did not store that."""
        timed = [arrays for arrays in self._slices if "seconds" in arrays]
        return np.array([arrays["log"][-1, 0] for arrays in timed]), np.array([arrays["seconds"] for arrays in timed])

    @cached_property
    def ever_on_front(self) -> Solutions:
        return Solutions.joined([*(Solutions.of(arrays, "retired") for arrays in self._slices), self.archive])

    def front_at(self, generation: int) -> Solutions:
        if generation >= self.progress.generations:
            return self.front
        ever = self.ever_on_front
        return self.best_of(ever.take((ever.entered <= generation) & (generation < ever.left)))

    def scores_at(self, generation: int) -> Array:
        """Those of `front_at`, in any order. Without noise, it needs to read far less."""
        if self.variant.noisy or generation >= self.progress.generations:
            return self.front_at(generation).scores
        parts = [self.archive.scores[self.archive.entered <= generation]]
        for arrays in self._slices:
            then = (arrays["retired.entered"] <= generation) & (generation < arrays["retired.left"])
            parts.append(arrays["retired.scores"][then])
        return np.concatenate(parts)

    @cached_property
    def sorted_front(self) -> Solutions:
        return self.in_order(self.front)

    def in_order(self, solutions: Solutions) -> Solutions:
        """The best in the first objective first."""
        return solutions.take(np.lexsort((solutions.scores * self.signs).T[::-1]))

    def ids(self, solutions: Solutions) -> Array:
        return solution_ids([(self.variant.key, self.seed, solutions)])


Selection = list[tuple[Run, Solutions]]


def ids_of(selection: Selection) -> Array:
    return solution_ids((run.variant.key, run.seed, solutions) for run, solutions in selection)


def subset(selection: Selection, chosen: Array) -> Selection:
    """`chosen` is true or false for each solution, in order. Every run stays, even if it is left with none."""
    parts = np.split(chosen, np.cumsum([solutions.size for _, solutions in selection])[:-1])
    return [(run, solutions.take(part)) for (run, solutions), part in zip(selection, parts, strict=True)]


class Results:
    """A snapshot of a study's folder, which may still be running."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._home = self.folder.absolute()
        with transaction(self.folder) as store:
            experiment, self._identity = store.experiment(), store.identity()
            if experiment is None:
                raise ParetobotError(f"The study in {folder} never started. Run its experiment again.")
            self.experiment = experiment
            self.versions, processors, saved = store.versions(), store.processors(), store.runs()
        self.signs = np.array([column.sign for column in experiment.objectives])
        """Scores times these are costs: less is better."""
        self.runs: list[Run] = []
        """Those that have saved anything, by variant and then by seed."""
        histories = _Histories(self._home, self._identity)
        for variant in experiment.variants:
            for seed in experiment.seeds:
                if (key := (variant.key, seed)) in saved:
                    progress, state = saved.pop(key)
                    self.runs.append(
                        Run(variant, seed, progress, self.signs, processors[key], StoredArrays(state), histories)
                    )

    def reading(self) -> AbstractContextManager[Store]:
        """A view of the study as it is now."""
        return _reading(self._home, self._identity)

    def locked(self) -> AbstractContextManager[Writer]:
        return locked(self._home, self._identity)

    @property
    def processors(self) -> list[str]:
        return sorted({name for run in self.runs for name in run.processors})

    @property
    def unfinished(self) -> int:
        """How many of the study's runs have not spent their budget."""
        planned = len(self.experiment.variants) * len(self.experiment.seeds)
        return planned - sum(run.finished for run in self.runs)

    def select(
        self, *, merged: bool = False, final_population: bool = False, generation: int | None = None
    ) -> Selection:
        """Each run's front, best in the first objective first."""
        if generation is not None and (final_population or generation < 1):
            raise ParetobotError("generation counts from 1, and cannot be combined with final_population.")
        if not self.runs:
            raise ParetobotError(f"The study in {self.folder} has no results yet.")
        if final_population:
            fronts = [run.in_order(run.best_of(run.population)) for run in self.runs]
        else:
            fronts = [run.in_order(run.front_at(generation)) if generation else run.sorted_front for run in self.runs]
        selection = list(zip(self.runs, fronts, strict=True))
        if merged:
            return subset(selection, non_dominated(np.concatenate([front.scores for front in fronts]) * self.signs))
        return selection

    def columns(self, selection: Selection) -> dict[str, Array]:
        """The table that users see: id, seed, swept settings, objectives and measures."""
        sizes = [front.size for _, front in selection]
        table = {
            "id": ids_of(selection),
            "seed": np.repeat([run.seed for run, _ in selection], sizes),
        }
        for axis in self.experiment.axes:
            labels = [run.variant.labels[axis] for run, _ in selection]
            table[axis] = np.repeat(np.array(labels, object if str in map(type, labels) else None), sizes)
        scores, measures = zip(*((front.scores, front.measures) for _, front in selection), strict=True)
        values = np.hstack([np.concatenate(scores), np.concatenate(measures)])
        for column, numbers in zip(self.experiment.objectives + self.experiment.measures, values.T, strict=True):
            table[column.name] = column.typed(numbers)
        return table

    def find(self, solution_id: str) -> tuple[Run, Solutions]:
        """The run that holds a solution, and the solution alone."""
        if not isinstance(solution_id, str):
            raise ParetobotError(f"Give a solution's id, as in row.id; got a {type(solution_id).__name__}.")
        wanted = solution_id.strip().lower()
        for place in (lambda run: run.front, lambda run: run.population, lambda run: run.ever_on_front):
            selection = [(run, place(run)) for run in self.runs]
            starts = np.cumsum([0, *(solutions.size for _, solutions in selection)])
            for row in np.flatnonzero(ids_of(selection) == wanted):
                owner = np.searchsorted(starts, row, "right") - 1
                run, solutions = selection[owner]
                return run, solutions.take(np.array([row - starts[owner]]))
        raise ParetobotError(f"There is no solution {solution_id!r} in {self.folder}. `paretobot front` lists them.")


def non_dominated(costs: Array, ties: bool = False) -> Array:
    """(n,) True for the first solution of each non-dominated cost, or with `ties` for every one."""
    return moocore.is_nondominated(costs, keep_weakly=ties) if len(costs) else np.zeros(0, bool)
