"""From a document to the checked, complete settings of each combination.

Every experiment comes this way, be it from a file, from overrides or from a stored study.
"""

import json
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from paretobot.core.errors import ParetobotError
from paretobot.core.files import Files, noting_inputs
from paretobot.core.settings import Settings
from paretobot.core.words import shortened
from paretobot.evaluation.problem import Problem
from paretobot.experiments import budget
from paretobot.experiments.budget import Budget, Limits
from paretobot.experiments.document import Document
from paretobot.experiments.dotted_keys import PARTS, Table, combined, is_under, value_at, without
from paretobot.experiments.recipe import Recipe, class_of_part
from paretobot.experiments.sweep import Combination
from paretobot.experiments.top_level import TopLevel
from paretobot.experiments.variants import Column, Variant, problem_key, runs_users_code, settings_key, shared_columns
from paretobot.usercode import data
from paretobot.usercode.loading import forget
from paretobot.usercode.references import shown

_PROBLEMS_KEPT = 16


class Resolved(NamedTuple):
    variants: list[Variant]
    objectives: list[Column]
    measures: list[Column]
    notes: list[str]


def resolve(
    document: Document, combinations: Sequence[Combination], owed: list[Limits], *, is_whole: bool = True
) -> Resolved:
    """The document's `files` gain all that is read.

    `owed` are budgets for every run, in place of the document's own. `is_whole` says whether these are all the
    combinations that were asked for: if not, a setting may fit none of them.
    """
    forget()
    files, top = document.files, dict(TopLevel.parse(document.table, ""))
    with noting_inputs(files), data.watching(files, document.folder):
        tables = [combined(top, combination.changes) for combination in combinations]
        tables, notes = _without_misfits(tables, top, document, is_whole)
        builder = _Builder(files)
        variants = [
            builder.variant(combination.labels, table, _budgets(table, combination, owed))
            for combination, table in zip(combinations, _with_shared_measures(tables, files), strict=True)
        ]
    _require_distinct(variants)
    count, columns = len(top["objectives"]), builder.columns
    for axis in document.axes.keys() & {"id", "seed", *(column.name for column in columns)}:
        raise ParetobotError(f"sweep.{axis}: that name is taken by a column of the results.")
    return Resolved(variants, columns[:count], columns[count:], [*notes, *builder.notes, *data.describe(files)])


def _without_misfits(
    tables: list[Table], shared: Table, document: Document, is_whole: bool
) -> tuple[list[Table], list[str]]:
    """Each table less those of the `shared` settings that its parts do not have, with a sentence on each.

    A setting that fits no combination stays, for its part to refuse.
    """
    classes: dict[tuple[str, str], type[Settings]] = {}

    def takes(part: str, table: Table, key: str) -> bool:
        name = table.get("name")
        if (part, repr(name)) not in classes:
            classes[part, repr(name)] = class_of_part(part, name, document.files)[1]
        return classes[part, repr(name)].takes(key, table)

    def was_for_another(part: str, key: str) -> bool:
        names = document.written_for.get(f"{part}.{key}", [])
        return any(key in class_of_part(part, name, document.files)[1].model_fields for name in names)

    tables, notes = list(tables), []
    for part, key in [(p, k) for p in PARTS for k in shared[p] if k != "name"]:
        misfits = [
            n for n, table in enumerate(tables) if isinstance(table[part], dict) and not takes(part, table[part], key)
        ]
        # A value that the sweep itself gives is never left out.
        misfits = [n for n in misfits if tables[n][part].get(key) is shared[part][key]]
        if misfits and (len(misfits) < len(tables) or not is_whole or was_for_another(part, key)):
            names = ", ".join(dict.fromkeys(shown(str(tables[n][part]["name"])) for n in misfits))
            notes.append(f"{part}.{key} is left out of the runs with {shortened(names)} that have no such setting.")
            for n in misfits:
                tables[n] = without(tables[n], f"{part}.{key}")
    return tables, notes


def _with_shared_measures(tables: list[Table], files: Files) -> list[Table]:
    """All combinations have the same columns: of the usual measures, those that all their tasks have."""
    tasks = {repr([table["task"], table["body"]]): table for table in tables}
    if len(tasks) == 1 or tables[0]["measures"] is not None:
        return tables
    usual = [Recipe(table, files).usual_measures() for table in tasks.values()]
    shared = [name for name in usual[0] if all(name in names for names in usual)]
    return [table | {"measures": shared} for table in tables]


def _budgets(table: Table, combination: Combination, owed: list[Limits]) -> list[Limits]:
    if owed and not any(is_under(key, "budget") for key in combination.changes):
        return owed
    return reduce(budget.extended, owed, [Budget.parse(table["budget"], "budget").limits()])


class _Builder:
    """Checks settings by building what they describe."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._problems: dict[str, Problem] = {}
        self.columns: list[Column] = []
        """The objectives and then the measures."""
        self.notes: dict[str, None] = {}

    def variant(self, labels: Table, table: Table, budgets: list[Limits]) -> Variant:
        recipe = Recipe(table, self._files)
        problem = self._problem(recipe)
        search = recipe.search(problem, seed=0)
        if len(recipe.first_genomes(problem)):
            self.notes["It starts from another study's solutions."] = None
        choices = problem.task.choices()
        recipe = recipe.with_task(choices)
        # A number is labelled as its setting holds it, so that 1 and 1.0 are one value.
        held = {axis: value_at(recipe.settings, axis) for axis in labels}
        labels = {axis: held[axis] if isinstance(held[axis], int | float) else labels[axis] for axis in labels}
        return Variant(
            settings_key(recipe.settings),
            json.loads(json.dumps(labels)),
            recipe.settings,
            budget.capped(budgets, search.most_evaluations),
            noisy=recipe.task.noisy,
            resumable=search.saved is not None,
            confirmable=recipe.task.noisy or bool(recipe.task.reference_settings()),
            automatic=list(choices),
            engine=problem.task.engine(),
        )

    def _problem(self, recipe: Recipe) -> Problem:
        key = problem_key(recipe.settings)
        if key in self._problems:
            return self._problems[key]
        problem = self._problems[key] = recipe.problem()
        for old in list(self._problems)[:-_PROBLEMS_KEPT]:
            del self._problems[old]
        if runs_users_code(recipe.settings):
            # A short trial shows which data the code reads.
            with recipe.running():
                problem.trace(problem.sample(1, seed=0), [], steps=2)
        for name, digest in problem.task.code_digests().items():
            data.add(self._files, data.DataFile(name, digest, None))
        found = [
            Column(o.name, o.maximise, o.unit, o.worst, o.flag, o.whole) for o in problem.objectives + problem.measures
        ]
        self.columns = shared_columns(self.columns or found, found)
        self.notes |= dict.fromkeys(problem.task.notes)
        return problem


def _require_distinct(variants: list[Variant]) -> None:
    """No two may be the same runs, or look it."""
    seen: dict[str, Variant] = {}
    for variant in variants:
        for what, key in {"settings, budgets aside": variant.key, "labels": variant.title}.items():
            if seen.setdefault(key, variant) is not variant:
                raise ParetobotError(f"sweep: ({seen[key].title}) and ({variant.title}) have the same {what}.")
