"""Probes: genomes that are tried on one episode each, to show a search which way to go."""

from functools import cached_property

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.genome import Inputs
from paretobot.evaluation.problem import Problem


class Probes:
    """The `Probe` that one run's search is given. It counts what they cost."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._trials = self._steps = self._scored = self._failed = 0

    @cached_property
    def inputs(self) -> Inputs:
        return self._problem.controller.inputs()

    def scores(self, genomes: Array, draws: Array) -> tuple[Array, Array]:
        problem = self._problem
        rows = problem.probed_rows(*self._checked(genomes, draws))
        scores, _, steps, _ = problem.outcome(rows)
        self._count(steps)
        self._scored, self._failed = self._scored + len(rows), self._failed + int(np.isnan(scores[:, 0]).sum())
        return scores * problem.signs, problem.excesses(rows)

    def senses(self, genomes: Array, draws: Array) -> tuple[Array, Array]:
        task, genotype = self._problem.task, self._problem.genotype
        genomes, episodes = self._checked(genomes, draws)
        policy, bodies = genotype.policy(genomes), genotype.bodies(genomes)
        trace = self._problem.prober.run_episodes(policy, bodies, episodes, ["observation"], task.steps, 1)
        self._count(trace["length"])
        centres, scales = np.array([(sense.centre, sense.scale) for sense in task.ports.senses]).reshape(-1, 2).T
        seen = (trace["observation"][trace.alive] - centres) / scales
        seen = seen if len(seen) else np.zeros((1, len(scales)))
        return seen.mean(axis=0), seen.std(axis=0)

    def take_cost(self) -> tuple[int, int, int]:
        """The evaluations, those that failed, and the control steps, since it was last called.

        An evaluation is as many probes as a genome has trials.
        """
        evaluations = -(-self._trials // self._problem.task.trials)
        cost = evaluations, evaluations * self._failed // max(self._scored, 1), self._steps
        self._trials = self._steps = self._scored = self._failed = 0
        return cost

    def _count(self, steps: Array) -> None:
        self._trials += len(steps)
        self._steps += int(steps.sum())

    def _checked(self, genomes: Array, draws: Array) -> tuple[Array, Array]:
        """The genomes, and their (genome, 1) episodes. Compiled code would read past its tables for a bad draw."""
        genomes, draws = self._problem.space.within_bounds(genomes), np.asarray(draws, float)
        if not len(genomes) or draws.shape != (len(genomes),) or not ((draws >= 0) & (draws <= 1)).all():
            raise ParetobotError("A probe takes some genomes, and for each a draw from 0 to 1.")
        count = self._problem.prober.episode_count
        return genomes, np.minimum(draws[:, None] * count, count - 1).astype(np.int64)
