"""Probes: genomes that are tried on one episode each, to show a search which way to go."""

from functools import cached_property

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.genome import Inputs
from paretobot.evaluation.problem import Problem


class Probes:
    """The `Probe` that one run's search is given. It counts what they cost."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._trials = self._steps = 0

    @cached_property
    def inputs(self) -> Inputs:
        return self._problem.controller.inputs()

    def scores(self, genomes: Array, draws: Array) -> tuple[Array, Array]:
        problem = self._problem
        rows = problem.probed_rows(genomes, self._episodes(draws))
        scores, _, steps, _ = problem.outcome(rows)
        self._count(steps)
        return scores * problem.signs, problem.excesses(rows)

    def senses(self, genomes: Array, draws: Array) -> tuple[Array, Array]:
        task, genotype = self._problem.task, self._problem.genotype
        policy, bodies, episodes = genotype.policy(genomes), genotype.bodies(genomes), self._episodes(draws)
        trace = self._problem.prober.run_episodes(policy, bodies, episodes, ["observation"], task.steps, 1)
        self._count(trace["length"])
        centres, scales = np.array([(sense.centre, sense.scale) for sense in task.ports.senses]).reshape(-1, 2).T
        seen = (trace["observation"][trace.alive] - centres) / scales
        seen = seen if len(seen) else np.zeros((1, len(scales)))
        return seen.mean(axis=0), seen.std(axis=0)

    def take_cost(self) -> tuple[int, int]:
        """The evaluations and the control steps since it was last called. An evaluation is a genome's many trials."""
        cost = -(-self._trials // self._problem.task.trials), self._steps
        self._trials = self._steps = 0
        return cost

    def _count(self, steps: Array) -> None:
        self._trials += len(steps)
        self._steps += int(steps.sum())

    def _episodes(self, draws: Array) -> Array:
        return (draws[:, None] * self._problem.prober.episode_count).astype(np.int64)
