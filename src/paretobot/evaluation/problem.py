"""A task, a controller and objectives: genomes in, scores out."""

import warnings
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paretobot.controllers import Encoding
from paretobot.core.arrays import Array
from paretobot.core.conditions import Condition
from paretobot.core.errors import ParetobotError
from paretobot.core.trace import Ending, Trace
from paretobot.evaluation.evaluator import Evaluator, ProbePlan, channels_of, trace_of
from paretobot.evaluation.genotype import SIZES, Genotype
from paretobot.evaluation.independence import require_independent, require_independent_on_noise
from paretobot.networks.brains import Actor
from paretobot.objectives import Objective
from paretobot.tasks import MAX_STEPS, Prober, Simulator
from paretobot.usercode.blame import blaming_users

MAX_GENES = 100_000
MAX_TRACE_BYTES = 2_000_000_000


class Outcome(NamedTuple):
    scores: Array
    """(n, objectives)"""
    violations: Array
    """(n,) 0 if feasible; the sum of the constraints' relative shortfalls if not; infinite if it failed."""
    steps: Array
    """(n,) The control steps that its trials took."""
    behaviours: Array | None
    """(n, numbers) Where its trials ended, if that was asked for."""


class Problem:
    """Scores keep their natural sign and unit. A genome that fails has NaN for every one."""

    def __init__(
        self,
        task: Simulator,
        controller: Encoding,
        objectives: Sequence[Objective] = (),
        measures: Sequence[Objective] = (),
        constraints: Sequence[Condition] = (),
        threads: int = 1,
    ) -> None:
        """Each constraint is on one of the objectives or measures."""
        self.task, self.controller, self.genotype = task, controller, Genotype(task, controller)
        self.space = self.genotype.space
        self.constraints, self.threads = tuple(constraints), threads
        self.unseen = self
        """The same problem on episodes that a search never meets. On a task with no noise, it is this one."""
        if not 1 <= self.space.size <= MAX_GENES:
            raise ParetobotError(f"A genome has {self.space.size:,} genes; it needs from 1 to {MAX_GENES:,}.")
        self.objectives, self.measures = (
            tuple(self._fitted(self._for_team(column)) for column in group) for group in (objectives, measures)
        )
        self.signs = np.array([-1.0 if objective.maximise else 1.0 for objective in objectives])
        """Scores times these are costs: less is better."""
        worst = [objective.worst for objective in objectives]
        self.reference = None if None in worst else np.array(worst, float) * self.signs
        """The costs from which hypervolume is measured, if every objective has a usual one."""
        flags = {column.name for column in self.objectives + self.measures if column.flag}
        for constraint in constraints:
            if constraint == Condition.parse(constraint.name) and constraint.name not in flags:
                raise ParetobotError(
                    f"{constraint.name} is a number, and not true or false. Bound it, as in: {constraint.name} >= 0"
                )
        self._check_size(channels_of(self.objectives + self.measures), task.steps)
        # Measures are only wanted for the few genomes that are kept, but not at the price of costly trials.
        self._scored_measures = self.measures if task.costly or constraints else ()
        self._evaluator = Evaluator(task, self.genotype, self.objectives, self._scored_measures)
        self._measurer = Evaluator(task, self.genotype, (), self.measures)

    def with_behaviours(self) -> "Problem":
        """The same problem, whose outcomes also say where each trial ended."""
        if "end" not in self.task.channels:
            raise ParetobotError("algorithm.diversity needs the channel 'end', which this task does not record.")
        problem = copy(self)
        problem.unseen = problem
        problem._evaluator = Evaluator(self.task, self.genotype, self.objectives, self._scored_measures, True)
        return problem

    def sample(self, count: int, seed: int | None = None) -> Array:
        """(count, genes) random genomes, drawn as a first population is."""
        return self.space.sample(count, np.random.default_rng(seed))

    def evaluate(self, genomes: ArrayLike) -> Array:
        """(n, genes) genomes -> (n, objectives) scores."""
        return self.outcome(self.rows(self.space.checked(genomes))).scores

    def measure(self, genomes: ArrayLike) -> Array:
        """(n, genes) genomes -> (n, measures) values, with 1 and 0 for true and false."""
        genomes = self.space.checked(genomes)
        if not (self.measures and len(genomes)):
            return np.empty((len(genomes), len(self.measures)))
        if self._scored_measures:
            return self._evaluator.named(self.rows(genomes)).measures
        return self._measurer.named(self._measurer.simulated(genomes, self.threads)).measures

    def replay(self, genome: ArrayLike, steps: int | None = None) -> Trace:
        """The trials that scored one genome, with every channel recorded; or longer or shorter ones."""
        steps = self.task.steps if steps is None else steps
        if not (isinstance(steps, int | np.integer) and 1 <= steps <= MAX_STEPS):
            raise ParetobotError(f"steps must be a whole number from 1 to {MAX_STEPS:,}; got {steps}.")
        self._check_size(self.task.channels, steps)
        with blaming_users():
            return self.trace(self.space.checked(np.asarray(genome)[None]), self.channels, steps).of_genome(0)

    def actor(self, genome: ArrayLike, robot: int | None = None) -> Actor:
        """One genome's controller, to call from your own loop. Name the `robot` if each of a team has its own."""
        genes = self.genotype.controller_of(self.space.checked(np.asarray(genome)[None])[0], robot)
        return Actor(self.controller.policy(genes[None]), self.task.ports)

    def embodied(self, genome: Array) -> Simulator:
        """The task with that genome's own body."""
        bodies = self.genotype.bodies(genome[None])
        return self.task if bodies is None else self.task.shaped(bodies[0])

    @property
    def channels(self) -> list[str]:
        """All that a trace can hold."""
        return [*self.task.channels, *self.genotype.channels]

    def rows(self, genomes: Array) -> Array:
        """All that is remembered of each valid genome, for `outcome` and `remember`."""
        return self._evaluator.rows(genomes, self.threads)

    def outcome(self, rows: Array) -> Outcome:
        steps, scores, _, behaviours = self._evaluator.named(rows)
        violations = np.zeros(len(rows))
        for constraint, values in self._constrained(rows):
            violations += constraint.shortfall(values) / constraint.scale
        violations[np.isnan(scores[:, 0])] = np.inf
        return Outcome(scores, violations, steps, behaviours if behaviours.shape[1] else None)

    def excesses(self, rows: Array) -> Array:
        """(n, constraints) How far past its bound each is, as a share of that. It is below 0 by any room to spare."""
        found = [constraint.excess(values) / constraint.scale for constraint, values in self._constrained(rows)]
        return np.reshape(found, (len(found), len(rows))).T

    def _constrained(self, rows: Array) -> list[tuple[Condition, Array]]:
        if not self.constraints:
            return []
        _, scores, measures, _ = self._evaluator.named(rows)
        names = (column.name for column in self.objectives + self.measures)
        values = dict(zip(names, [*scores.T, *measures.T], strict=True))
        return [(constraint, values[constraint.name]) for constraint in self.constraints]

    @cached_property
    def can_probe(self) -> bool:
        """Whether the task can be probed, and one trial is enough for each of a user's scores. A spread needs more."""
        own = [column for column in self.objectives + self._scored_measures if column.from_user]
        if not (self.task.can_probe and self.task.has_scenarios and own):
            return self.task.can_probe
        with blaming_users(), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            whole = self.trace(self.sample(5, seed=0), channels_of(own), self.task.steps)
            first = whole.with_arrays({name: array[:, :1] for name, array in whole.items()})
            return all(_says_as_much(column, first, whole) for column in own)

    @cached_property
    def prober(self) -> Prober:
        return self.task.for_probes()

    @cached_property
    def drafter(self) -> Prober:
        return self.task.for_drafts() or self.prober

    def probed_rows(self, genomes: Array, probed: ProbePlan) -> Array:
        """As `rows`, but nothing is remembered."""
        return self._evaluator.simulated(genomes, self.threads, probed)

    def remember(self, genomes: Array, rows: Array) -> None:
        """Take note of rows from another process, so as not to repeat their trials."""
        self._evaluator.remember(genomes, rows)

    def why_failed(self, genome: Array) -> str:
        trace = self.trace(genome[None], channels_of(self.objectives), self.task.steps)
        if (trace["ending"] == Ending.FAILED).any():
            return "the simulation diverged, or the controller gave NaN"
        with np.errstate(all="ignore"):
            broken = [objective.name for objective in self.objectives if not np.isfinite(objective(trace))]
        return f"{' and '.join(broken)} came out as NaN or infinite"

    def trace(self, genomes: Array, channels: Collection[str], steps: int) -> Trace:
        """The trace of a batch of valid genomes."""
        return trace_of(self.task, self.genotype, genomes, channels, steps, self.threads)

    def _for_team(self, objective: Objective) -> Objective:
        task = self.task
        averaged = task.controllers > 1 and not task.by_worst and not {*SIZES}.isdisjoint(objective.needs)
        return replace(objective, by_worst=task.by_worst, whole=objective.whole and not averaged)

    def _fitted(self, objective: Objective) -> Objective:
        """With the channels that it reads, which for a user's function a trial run shows."""
        for channel in objective.needs:
            if channel not in self.channels:
                raise ParetobotError(
                    f"{objective.name} needs the channel {channel!r}, which this task does not record."
                    + (" A team does: set task.robots." if channel == "teammate_distance" else "")
                )
        if objective.trusted:
            return objective
        self._check_size(self.task.channels, self.task.steps)
        # An axis that was summed by mistake must not pass for the genomes'.
        count = next(size for size in (2, 3, 5, 7) if size not in (self.task.robots, self.task.trials, self.task.steps))
        with blaming_users(), np.errstate(all="ignore"):
            trace = self.trace(self.sample(count, seed=0), self.channels, self.task.steps)
            objective = objective.tried_on(trace)
            trace = trace.with_arrays({name: trace[name] for name in ("length", "ending", *objective.needs)})
            require_independent(objective, trace, objective(trace))
            require_independent_on_noise(objective, trace)
            return objective

    def _check_size(self, channels: Collection[str], steps: int) -> None:
        if self.task.trace_bytes(channels, steps) * self.task.least_batch > MAX_TRACE_BYTES:
            raise ParetobotError(
                f"Recording {steps:,} steps would take more than the limit of "
                f"{MAX_TRACE_BYTES // 10**9} GB. Use fewer steps or trials."
            )


def _says_as_much(objective: Objective, one_trial: Trace, all_trials: Trace) -> bool:
    if np.ndim(objective.function(all_trials.as_team() if objective.team else all_trials)) > 1:
        return True
    try:
        return bool(np.ptp(objective(one_trial)) > 0 or not np.ptp(objective(all_trials)) > 0)
    except Exception:
        return False
