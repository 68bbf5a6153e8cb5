"""Runs batches of genomes: in chunks, on threads, and never the same genome twice."""

import functools
import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.trace import Ending, Trace
from paretobot.evaluation.cache import Cache
from paretobot.evaluation.genotype import Genotype
from paretobot.evaluation.independence import require_independent
from paretobot.objectives import Objective
from paretobot.tasks import Prober, Simulator
from paretobot.usercode.blame import blaming_users

_CHECKS = 3
"""A user's objective is checked for independence on this many of the first batches in which its values differ.
A batch with only two values says little, and counts a tenth."""


class Evaluation(NamedTuple):
    """A genome fails if a trial breaks down or a score is not finite. It then has NaN for all but its steps."""

    steps: Array
    """(n,) The control steps that its trials took."""
    scores: Array
    """(n, objectives)"""
    measures: Array
    """(n, measures)"""
    behaviours: Array
    """(n, numbers) Where its trials ended, or no numbers if that was not asked for."""


class ProbePlan(NamedTuple):
    """How to run some probes."""

    prober: Prober
    episodes: Array
    """(genome, 1)"""
    last_step: int


def trace_of(
    task: Simulator,
    genotype: Genotype,
    genomes: Array,
    channels: Collection[str],
    steps: int,
    threads: int,
    probed: ProbePlan | None = None,
) -> Trace:
    """Of one batch of valid genomes."""
    policy, bodies = genotype.policy(genomes), genotype.bodies(genomes)
    if probed:
        trace = probed.prober.run_episodes(policy, bodies, probed.episodes, channels, steps, threads, probed.last_step)
    else:
        trace = task.run(policy, bodies, channels, steps, threads)
    if asked := {*channels}.intersection(genotype.channels):
        trace.arrays |= genotype.arrays(genomes, asked)
    return trace


def channels_of(objectives: Sequence[Objective]) -> set[str]:
    return {name for objective in objectives for name in objective.needs}


class Evaluator:
    """An evaluation is remembered and stored as one row of numbers for each genome. `named` takes the rows apart."""

    def __init__(
        self,
        task: Simulator,
        genotype: Genotype,
        objectives: Sequence[Objective],
        measures: Sequence[Objective],
        behaviours: bool = False,
    ) -> None:
        self._task, self._genotype, self._columns = task, genotype, (*objectives, *measures)
        self._channels = channels_of(self._columns) | ({"end"} if behaviours else set())
        self._first_measure, self._first_behaviour = 1 + len(objectives), 1 + len(self._columns)
        ends = task.robots * task.trials * task.channels["end"].width if behaviours else 0
        self._width = self._first_behaviour + ends
        self._cache = Cache(genotype.space.size, self._width)
        self._checks_left = {index: float(_CHECKS) for index, column in enumerate(self._columns, 1) if column.from_user}

    def named(self, rows: Array) -> Evaluation:
        """Views of the rows."""
        measures, behaviours = self._first_measure, self._first_behaviour
        return Evaluation(rows[:, 0], rows[:, 1:measures], rows[:, measures:behaviours], rows[:, behaviours:])

    def rows(self, genomes: Array, threads: int) -> Array:
        """For valid genomes. Only those that it does not remember are simulated."""
        return self._cache.fetch(self._genotype.canonical(genomes), functools.partial(self.simulated, threads=threads))

    def remember(self, genomes: Array, rows: Array) -> None:
        self._cache.put(self._genotype.canonical(genomes), rows)

    def simulated(self, genomes: Array, threads: int, probed: ProbePlan | None = None) -> Array:
        """Their rows, without looking for them in its memory or adding them to it."""
        # A probe is one trial, where a genome has several.
        more = self._task.trials if probed else 1
        size, share = self._task.batch_size(self._channels) * more, self._task.thread_share * more
        if share:
            size = min(size, max(share, -(-len(genomes) // threads)))
        parts = [slice(start, start + size) for start in range(0, len(genomes), size)]
        chunks = [(genomes[part], probed and probed._replace(episodes=probed.episodes[part])) for part in parts]
        if len(chunks) == 1:
            return self._simulated_chunk(genomes, probed, threads)
        if threads == 1 or not share:
            return np.vstack([self._simulated_chunk(*chunk, threads) for chunk in chunks])
        futures = [_pool(threads, os.getpid()).submit(self._simulated_chunk, *chunk, 1) for chunk in chunks]
        try:
            return np.vstack([future.result() for future in futures])
        finally:
            wait([future for future in futures if not future.cancel()])

    def _simulated_chunk(self, genomes: Array, probed: ProbePlan | None, threads: int) -> Array:
        if len(genomes) == 1 and self._task.interleaves_genomes:
            return self._simulated_chunk(np.vstack([genomes, genomes]), None, threads)[:1]
        rows = np.empty((len(genomes), self._width))
        steps, scores, _, behaviours = self.named(rows)
        with blaming_users(), np.errstate(all="ignore"):
            trace = trace_of(self._task, self._genotype, genomes, self._channels, self._task.steps, threads, probed)
            trace.read_only()
            for index, column in enumerate(self._columns, 1):
                rows[:, index] = values = column(trace)
                if self._checks_left.get(index, 0) > 0 and (distinct := len(np.unique(values))) > 1:
                    self._checks_left[index] -= 1 if distinct > 2 else 0.1
                    require_independent(column, trace, values)
        steps[:] = trace["length"].reshape(len(rows), -1).sum(axis=1)
        if behaviours.size:
            behaviours[:] = trace["end"].reshape(len(rows), -1)
        if trace["ending"].max() == Ending.FAILED or not np.isfinite(scores).all():
            failed = (trace["ending"] == Ending.FAILED).reshape(len(rows), -1).any(axis=1)
            rows[failed | ~np.isfinite(scores).all(axis=1), 1:] = np.nan
        return rows


@functools.lru_cache(maxsize=4)
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept from batch to batch, as a small one takes only milliseconds. A forked `process` has none of its threads."""
    return ThreadPoolExecutor(threads)
