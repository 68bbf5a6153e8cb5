"""When one experiment continues another's study, and what the study then holds."""

import json
from dataclasses import replace
from functools import reduce
from typing import Any

from paretobot.core.errors import ParetobotError
from paretobot.core.words import shortened
from paretobot.experiments import budget, stored_document, sweep
from paretobot.experiments.budget import Limits
from paretobot.experiments.document import Document
from paretobot.experiments.dotted_keys import PARTS, flatten
from paretobot.experiments.experiment import Experiment
from paretobot.experiments.top_level import require_few_enough_runs
from paretobot.experiments.variants import Variant, settings_key, shared_columns
from paretobot.usercode import data
from paretobot.usercode.references import is_code, shown, what_changed


def difference(stored: Experiment, asked: Experiment) -> str | None:
    """What `asked` changes, other than seeds, budget, reference point and sweep values."""
    if changed := data.changed_between(data.listed(stored.files), data.listed(asked.files)):
        return f"{changed}, which your code depends on, has changed"
    if asked.variants is stored.variants:
        return None
    for axis in sorted(set(stored.axes) ^ set(asked.axes)):
        return f"{axis} is swept {'there but not here' if axis in stored.axes else 'here but not there'}"
    asked = _as_stored(stored, asked)
    try:
        variants = asked.variants + _stored_variants_as_asked(stored, asked)
    except ParetobotError as error:
        return f"the settings here do not fit the runs there: {error}".removesuffix(".")
    by_title = {variant.title: variant for variant in stored.variants}
    for variant in variants:
        twin = by_title.get(variant.title)
        if twin and twin.settings != variant.settings:
            there, here = flatten(twin.settings), flatten(variant.settings)
            for key in (key for key in there | here if there.get(key) != here.get(key)):
                return _in_words(key, there.get(key), here.get(key), stored.files | asked.files)
    return None


def _in_words(key: str, there: Any, here: Any, files: dict[str, Any]) -> str:
    if key == "start_from":
        return "it did not start from the same solutions (--from)"
    pairs = zip(*(value if isinstance(value, list) else [value] for value in (there, here)), strict=False)
    for old, new in pairs:
        if (
            old != new
            and all(isinstance(name, str) and "@" in name for name in (old, new))
            and shown(old) == shown(new)
        ):
            return f"{key}: {what_changed(old, new, files)}"
    return f"{key} is {_brief(there)} there and {_brief(here)} here"


def _brief(value: Any) -> str:
    return "not set" if value is None else shortened(json.dumps(value, ensure_ascii=False), 50)


def _stored_variants_as_asked(stored: Experiment, asked: Experiment) -> list[Variant]:
    """A few of the study's combinations, resolved with the settings of `asked`.

    A new combination has no twin in the study to be compared with. These stand in: with those that have a twin, they
    cover each label that the two experiments share, and each kind of task, controller and algorithm in the study.
    """
    stored_titles, asked_titles = ({variant.title for variant in one.variants} for one in (stored, asked))
    if asked_titles <= stored_titles:
        return []
    shared = {pair for variant in asked.variants for pair in variant.labels.items()}
    covered: set[tuple[str, Any]] = set()
    wanted = []
    for variant in sorted(stored.variants, key=lambda variant: variant.title not in asked_titles):
        traits = shared.intersection(variant.labels.items()) | {(p, variant.settings[p]["name"]) for p in PARTS}
        if not traits <= covered and variant.title not in asked_titles:
            wanted.append(variant.labels)
        covered |= traits
    if not wanted:
        return []
    from paretobot.experiments.resolver import resolve

    document = _joined_document(stored, asked)
    document = replace(document, table=document.table | {"measures": asked.variants[0].settings["measures"]})
    combinations = sweep.combinations_labelled(document.axes, wanted)
    variants = resolve(document, combinations, stored.variants[0].budgets, is_whole=False).variants
    return _as_stored(stored, replace(asked, variants=variants)).variants


def _joined_document(stored: Experiment, asked: Experiment) -> Document:
    return asked.document().with_choices_of(stored.document())


def _as_stored(stored: Experiment, asked: Experiment) -> Experiment:
    """`asked`, with the study's own choices wherever both left one open, and with the study's own keys.

    So a study keeps its engine, whatever would be chosen today, and the usual measures that all its tasks share.
    """
    measures = asked.variants[0].settings["measures"]
    if _leaves_measures_open(stored, asked) and set(stored.variants[0].settings["measures"]) < set(measures):
        measures, asked = stored.variants[0].settings["measures"], replace(asked, measures=stored.measures)
    by_title, variants = {variant.title: variant for variant in stored.variants}, []
    for variant in asked.variants:
        twin = by_title.get(variant.title)
        chosen = {name: twin.settings["task"][name] for name in twin.automatic} if twin else stored.pinned
        kept = {name: value for name, value in chosen.items() if name in variant.automatic}
        settings = variant.settings | {"task": variant.settings["task"] | kept, "measures": measures}
        if twin and settings == twin.settings:
            variant = replace(twin, budgets=variant.budgets)
        elif settings != variant.settings:
            variant = replace(variant, key=settings_key(settings), settings=settings)
            if kept and not twin:
                confirmable = variant.noisy or bool(asked.recipe(variant).task.reference_settings())
                variant = replace(variant, confirmable=confirmable, engine=stored.variants[0].engine)
        variants.append(variant)
    return replace(asked, variants=variants)


def _leaves_measures_open(stored: Experiment, asked: Experiment) -> bool:
    tables = [one.written.get("table", {"measures": []}) for one in (stored, asked)]
    same_constraints = stored.variants[0].settings["constraints"] == asked.variants[0].settings["constraints"]
    return bool(stored.axes) and same_constraints and all(table.get("measures") is None for table in tables)


def extended(stored: Experiment, asked: Experiment, *, may_lower: bool) -> Experiment:
    """The runs of both, which must have no `difference`.

    Each gets the longer budget; or, if it `may_lower`, the one that is asked for.
    """
    seeds, reference = sorted({*stored.seeds, *asked.seeds}), asked.reference or stored.reference
    if asked.variants is stored.variants:
        require_few_enough_runs(len(seeds) * len(stored.variants))
        return replace(stored, seeds=seeds, reference=reference, files=stored.files | asked.files)
    asked = _as_stored(stored, asked)
    offers = {variant.key: variant.budgets for variant in asked.variants}
    variants = {variant.key: variant for variant in stored.variants}
    variants |= {variant.key: variant for variant in asked.variants if variant.key not in variants}
    require_few_enough_runs(len(seeds) * len(variants))
    owed = asked.budgets if may_lower and asked.budgets else reduce(budget.extended, asked.budgets, stored.budgets)

    def budgets_of(variant: Variant) -> list[Limits]:
        if may_lower:
            return offers.get(variant.key) or asked.budgets or variant.budgets
        return reduce(budget.extended, offers.get(variant.key, []) + owed, variant.budgets)

    has_document = "table" in asked.written
    return replace(
        stored,
        seeds=seeds,
        objectives=shared_columns(stored.objectives, asked.objectives),
        measures=shared_columns(stored.measures, asked.measures),
        variants=[replace(variant, budgets=budgets_of(variant)) for variant in variants.values()],
        budgets=owed,
        reference=reference,
        notes=list(dict.fromkeys(stored.notes + asked.notes)),
        files=stored.files | asked.files,
        written=stored_document.to_plain(_joined_document(stored, asked)) if has_document else stored.written,
        request=asked.request,
    )


def with_reachable_budgets(experiment: Experiment, stored: Experiment | None) -> Experiment:
    """No run is owed more evaluations than its algorithm has genomes to ask for."""
    from paretobot.search import ALGORITHMS

    before = {variant.key: variant.budgets for variant in stored.variants} if stored else {}

    def reachable(variant: Variant) -> Variant:
        name = variant.settings["algorithm"]["name"]
        if not (before.get(variant.key) != variant.budgets if is_code(name) else ALGORITHMS[name].finite):
            return variant
        recipe = experiment.recipe(variant)
        capped = budget.capped(variant.budgets, recipe.search(recipe.problem(), seed=0).most_evaluations)
        return replace(variant, budgets=reduce(budget.extended, capped, []))

    return replace(experiment, variants=list(map(reachable, experiment.variants)))
