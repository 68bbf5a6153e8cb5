"""The settings of one run, checked and complete, and the objects that they describe."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from paretobot.controllers import CONTROLLERS, Controller
from paretobot.core.arrays import Array
from paretobot.core.conditions import Condition
from paretobot.core.errors import ParetobotError, unknown
from paretobot.core.files import Files, Written
from paretobot.core.registry import Registry
from paretobot.core.settings import Settings
from paretobot.evaluation.probing import Probes
from paretobot.evaluation.problem import Problem
from paretobot.experiments.dotted_keys import Table
from paretobot.experiments.earlier import earlier_genomes
from paretobot.objectives import OBJECTIVES, Objective
from paretobot.objectives.rewards import part_of_reward
from paretobot.objectives.sizes import body_trait
from paretobot.search import ALGORITHMS, Algorithm, Search
from paretobot.tasks import LATE_FALL, TASKS, Task
from paretobot.tasks.body import SWITCH, Entry, read_entries
from paretobot.tasks.noise import Episodes, Purpose
from paretobot.usercode import data
from paretobot.usercode.blame import blaming_users
from paretobot.usercode.loading import load
from paretobot.usercode.references import is_code, refer, shown

MAX_POPULATION_GENES = 100_000_000

_PARTS: dict[str, tuple[Registry[Any], type[Settings]]] = {
    "task": (TASKS, Task),
    "controller": (CONTROLLERS, Controller),
    "algorithm": (ALGORITHMS, Algorithm),
}


def class_of_part(kind: str, name: Any, files: Files) -> tuple[str, type[Settings]]:
    """A task's, a controller's or an algorithm's name as settings hold it, and its class."""
    registry, base = _PARTS[kind]
    if not isinstance(name, str):
        raise ParetobotError(f"{kind}.name must be one of: {', '.join(registry.all)}.")
    if not is_code(name):
        return str(name), registry[str(name)]
    reference = refer(name, files)
    found = load(reference, files)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ParetobotError(f"{shown(reference)} must be a subclass of pb.{base.__name__}.")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise ParetobotError(f"{shown(reference)} must define {' and '.join(missing)}.")
    return reference, found


class Recipe:
    """Each part is read when it is first needed, so a replay runs none of the user's objectives or algorithms.

    `files` has the study's copies of files by digest, and gains those that are read for the first time.
    """

    def __init__(self, table: Table, files: Files) -> None:
        self._table, self._files = table, files
        self._resolved: Table = {}

    @cached_property
    def task(self) -> Task:
        return self._part("task")

    @cached_property
    def controller(self) -> Controller:
        return self._part("controller")

    @cached_property
    def algorithm(self) -> Algorithm:
        return self._part("algorithm")

    @cached_property
    def body(self) -> dict[str, Entry]:
        return read_entries(self._table["body"])

    @cached_property
    def _traits(self) -> dict[str, Objective]:
        """A measure for each of the body's genes. Only the robot itself can say which those are."""
        with self.running():
            traits = self.task.build(self._files, Episodes(), self.body).body.traits if self.body else []
        return {t.name: body_trait(t.name, column, t.kind == SWITCH) for column, t in enumerate(traits) if t.evolves}

    def usual_measures(self) -> list[str]:
        return [*self.task.usual_measures(), *self._traits]

    @cached_property
    def settings(self) -> Table:
        """Plain data with every default filled in, which makes the same recipe."""
        _ = self.task, self.controller, self.algorithm
        objectives, measures, constraints = self._goals
        goals: Table = {
            "objectives": list(objectives),
            "measures": list(measures),
            "constraints": list(map(str, constraints)),
        }
        goals |= {"start_from": str(digest)} if (digest := self._table.get("start_from")) else {}
        return goals | self._resolved | {"body": {name: entry.model_dump() for name, entry in self.body.items()}}

    @contextmanager
    def running(self) -> Iterator[None]:
        """For a block that may call users' code: it reads the study's data, and its errors show its own line."""
        with data.serving(self._files), blaming_users():
            yield

    def changed_code(self, problem: Problem) -> str | None:
        """The name of a piece of the user's code that its simulator runs, and that is not what the study began with."""
        now = [data.DataFile(name, digest, None) for name, digest in problem.task.code_digests().items()]
        return data.changed_between(data.listed(self._files), now)

    def problem(self, seed: int = 0, threads: int = 1) -> Problem:
        """On a noisy task, the seed fixes two sets of episodes: the problem's own, and those of its `unseen`."""
        objectives, measures, constraints = self._goals
        problem = self._build(Episodes(seed), threads, [*objectives.values()], [*measures.values()], constraints)
        if getattr(self.algorithm, "diversity", False):
            problem = problem.with_behaviours()
        if self.task.noisy:
            goals = problem.objectives, problem.measures, constraints
            problem.unseen = self._build(Episodes(seed, "unseen"), threads, *goals, problem.task.choices())
        return problem

    def unscored(self, seed: int) -> Problem:
        """The trials behind the scores that users see, with nothing to score them by."""
        return self._build(Episodes(seed, "unseen"), 1)

    def with_task(self, changes: Table) -> "Recipe":
        return Recipe(self.settings | {"task": self.settings["task"] | changes}, self._files) if changes else self

    def reference(self) -> "Recipe":
        """On the simulator that confirms its solutions."""
        return self.with_task(self.task.reference_settings())

    def with_choices_made(self) -> "Recipe":
        """With the values that the task chooses for the settings that were left to it."""
        return self.with_task(self.unscored(0).task.choices())

    def episode(self, evolved: Problem, episode: int, purpose: Purpose) -> Problem:
        """One fresh episode of this recipe's task, unscored, for the controllers of another problem."""
        with self.running():
            simulator = self.task.one_episode().build(self._files, Episodes(episode, purpose), self.body)
        ours, theirs = simulator.ports, evolved.task.ports
        if (len(ours.senses), len(ours.motors)) != (
            len(theirs.senses),
            len(theirs.motors),
        ) or ours.choices != theirs.choices:
            raise ParetobotError(
                f"The controllers have {len(theirs.senses)} senses and {len(theirs.motors)} motors, but the "
                f"changed task has {len(ours.senses)} and {len(ours.motors)}."
            )
        if (simulator.controllers, simulator.body.blocks) != (evolved.task.controllers, evolved.task.body.blocks):
            raise ParetobotError("The changed task needs other genes: another number of controllers, or another body.")
        return Problem(simulator, evolved.controller)

    def retest(self, evolved: Problem, episode: int, purpose: Purpose, threads: int, like: Problem | None) -> Problem:
        """An `episode` with its scores, and the measures that its task can record. A fall breaks a constraint.

        In a confirmation of a robot that can fall, one more measure says whether it falls late. `like` is another
        episode of the same retest, on which users' objectives have been tried already.
        """
        unscored = self.episode(evolved, episode, purpose)
        simulator, (objectives, measures, constraints) = unscored.task, self._goals
        watches_late_falls = purpose == "confirmation" and simulator.watch_for_late_falls()
        if like:
            return Problem(simulator, evolved.controller, like.objectives, like.measures, like.constraints, threads)
        bounded = [constraint.name for constraint in constraints]
        kept = {m.name: m for m in measures.values() if m.name in bounded or set(m.needs) <= set(unscored.channels)}
        if simulator.early_is_bad:
            kept["survived"], constraints = OBJECTIVES["survived"], [*constraints, Condition.parse("survived")]
        if watches_late_falls:
            kept[LATE_FALL] = Objective(LATE_FALL, lambda trace: trace[LATE_FALL], (LATE_FALL,))
        return Problem(simulator, evolved.controller, [*objectives.values()], [*kept.values()], constraints, threads)

    def search(self, problem: Problem, seed: int, probes: Probes | None = None) -> Search:
        """`probes` keeps count of those that it makes."""
        if self.algorithm.population * problem.space.size > MAX_POPULATION_GENES:
            raise ParetobotError(
                f"algorithm.population: {self.algorithm.population:,} genomes of {problem.space.size:,} genes "
                f"pass the limit of {MAX_POPULATION_GENES:,} genes in all."
            )
        rng = np.random.default_rng(seed)
        with self.running():
            if problem.can_probe:
                return self.algorithm.start_with_probes(problem.space, problem.signs, rng, probes or Probes(problem))
            return self.algorithm.start(problem.space, problem.signs, rng)

    def first_genomes(self, problem: Problem) -> Array:
        """(n, genes) Another study's solutions to start from, or none."""
        if not (digest := self._table.get("start_from")):
            return problem.sample(0)
        if digest not in self._files:
            raise ParetobotError("start_from is no setting to write. Give the study to `paretobot run` with --from.")
        if self.algorithm.finite:
            raise ParetobotError(
                f"{shown(self.settings['algorithm']['name'])} tries every genome, so it needs no start."
            )
        return earlier_genomes(self._files[digest], problem, self.settings["controller"]["name"])

    def _build(
        self,
        episodes: Episodes,
        threads: int,
        objectives: Sequence[Objective] = (),
        measures: Sequence[Objective] = (),
        constraints: Sequence[Condition] = (),
        choices: Table | None = None,
    ) -> Problem:
        with self.running():
            simulator = self.task.with_choices(choices or {}).build(self._files, episodes, self.body)
            return Problem(
                simulator, self.controller.build(simulator.ports), objectives, measures, constraints, threads
            )

    def _part(self, kind: str) -> Any:
        if not isinstance(self._table[kind], dict):
            raise ParetobotError(f"{kind} must be a table, or the name of one of: {', '.join(_PARTS[kind][0].all)}.")
        settings = dict(self._table[kind])
        name, chosen = class_of_part(kind, settings.pop("name", None), self._files)
        for key in settings.keys() - chosen.model_fields.keys():
            raise ParetobotError(f"{kind} {shown(name)}: {unknown('setting', key, chosen.model_fields)}")
        part = chosen.parse(settings, kind, self._files)
        self._resolved[kind] = {"name": name, **part.model_dump(mode="json")}
        return part

    @cached_property
    def _goals(self) -> tuple[dict[str, Objective], dict[str, Objective], list[Condition]]:
        """Objectives and measures by their references. What a constraint bounds is a measure, if not more."""
        objectives = dict(map(self._quantity, self._table["objectives"]))
        for objective in objectives.values():
            if objective.maximise is None:
                raise ParetobotError(
                    f"Is more {objective.name} better, or less? Put @pb.objective(maximise=True) or "
                    "@pb.objective(maximise=False) above it."
                )
        listed = self._table.get("measures")
        measures = dict(map(self._quantity, self.usual_measures() if listed is None else listed))
        constraints = []
        for given in self._table.get("constraints", []):
            condition = Condition.parse(given) if isinstance(given, str) else Condition(given, "!=", 0.0)
            if condition.name not in [quantity.name for quantity in (objectives | measures).values()]:
                subject = Written.like(given, condition.name) if isinstance(given, str) else given
                reference, quantity = self._quantity(subject)
                measures[reference] = quantity
                condition = condition._replace(name=quantity.name)
            if isinstance(condition.bound, str):
                raise ParetobotError(f"constraints: {condition.name} must be compared with a number, true or false.")
            constraints.append(condition)
        measures = {reference: measure for reference, measure in measures.items() if reference not in objectives}
        names = ["id", "seed", *(quantity.name for quantity in (objectives | measures).values())]
        for name in {name for name in names if names.count(name) > 1}:
            raise ParetobotError(f"Two columns of the results would be called {name}. Rename one.")
        return objectives, measures, constraints

    def _quantity(self, given: Any) -> tuple[str, Objective]:
        if not is_code(given):
            if given.startswith("body.") and self.body:
                if given not in self._traits:
                    raise unknown("gene of the body", given, self._traits)
                return str(given), self._traits[given]
            part = re.fullmatch(r"reward([0-9]{1,3})", given)
            return str(given), part_of_reward(int(part[1])) if part else OBJECTIVES[given]
        reference = refer(given, self._files)
        found, name = load(reference, self._files), shown(reference)
        if isinstance(found, type) or not callable(found):
            raise ParetobotError(f"{name} must be a function of a trace.")
        return reference, replace(found, name=name) if isinstance(found, Objective) else Objective(
            name, found, trusted=False
        )
