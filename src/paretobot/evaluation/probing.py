"""Probes: genomes that are tried on one episode each, to show a search which way to go."""

from functools import cached_property

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.genome import Inputs
from paretobot.evaluation.evaluator import ProbePlan, trace_of
from paretobot.evaluation.problem import Problem
from paretobot.search import Draft, Trials


class Probes:
    """The `Probe` that one run's search is given. It counts what they cost."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.has_constraints = problem, bool(problem.constraints)
        self.has_scenarios, self.seconds = problem.task.has_scenarios, problem.task.steps * problem.task.ports.period
        self.reference = np.empty(0) if problem.reference is None else problem.reference
        self._trials = self._steps = self._scored = self._failed = 0

    @cached_property
    def inputs(self) -> Inputs:
        return self._problem.controller.inputs()

    def trials(self, genomes: Array, draws: Array, draft: Draft | None = None) -> Trials:
        problem, (genomes, probed) = self._problem, self._checked(genomes, draws, draft)
        rows = problem.probed_rows(genomes, probed)
        scores, _, steps, _ = problem.outcome(rows)
        self._count(steps)
        self._scored, self._failed = self._scored + len(rows), self._failed + int(np.isnan(scores[:, 0]).sum())
        return Trials(scores * problem.signs, problem.excesses(rows), steps / probed.last_step, int(steps.sum()))

    def senses(self, genomes: Array, draws: Array, draft: Draft | None = None) -> tuple[Array, Array]:
        task, (genomes, probed) = self._problem.task, self._checked(genomes, draws, draft)
        trace = trace_of(task, self._problem.genotype, genomes, ["observation"], task.steps, 1, probed)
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

    def _checked(self, genomes: Array, draws: Array, draft: Draft | None) -> tuple[Array, ProbePlan]:
        """The genomes, and how to run them. Compiled code would read past its tables for a bad draw."""
        genomes, draws = self._problem.space.within_bounds(genomes), np.asarray(draws, float)
        if not len(genomes) or draws.shape != (len(genomes),) or not ((draws >= 0) & (draws <= 1)).all():
            raise ParetobotError("A probe takes some genomes, and for each a draw from 0 to 1.")
        task, prober = self._problem.task, self._problem.drafter if draft and draft.coarse else self._problem.prober
        steps = task.steps
        if draft and not any(objective.from_user for objective in self._problem.objectives):
            steps = int(np.clip(np.ceil(draft.seconds / task.ports.period), 1, steps))
        episodes = np.minimum(draws[:, None] * prober.episode_count, prober.episode_count - 1).astype(np.int64)
        return genomes, ProbePlan(prober, episodes, steps)
