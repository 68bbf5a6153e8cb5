"""Sorting the runs of some studies into groups that differ only in their seeds."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from paretobot.core.errors import ParetobotError
from paretobot.experiments.dotted_keys import Table, flatten
from paretobot.store.results import Results, Run
from paretobot.usercode import data


@dataclass
class Group:
    name: str
    settings: Table
    """With, under `data`, the digest of each data file on which the studies disagree."""
    runs: dict[int, Run] = field(default_factory=dict)
    """By seed."""
    planned: set[int] = field(default_factory=set)
    folders: dict[str, None] = field(default_factory=dict)


def groups_of(studies: Sequence[Results]) -> tuple[list[Group], list[str]]:
    """The groups that have results, and notes on them.

    Folders with the same settings and data are pooled, but revisions of an algorithm never are. A seed that two
    folders hold is one run, and counts once.
    """
    folders = [study.folder.resolve() for study in studies]
    names_suffice = len({folder.name for folder in folders}) == len(set(folders))
    groups: dict[str, Group] = {}
    revisions: dict[str, dict[tuple[int, ...], dict[int, Run]]] = {}
    repeated = 0
    for study, folder, disputed in zip(studies, folders, _disputed_data(studies), strict=True):
        own = {}
        for variant in study.experiment.variants:
            settings = variant.settings | {"data": disputed} if disputed else variant.settings
            # A variant's own key is of its settings as an older format may have had them.
            key = json.dumps(settings, sort_keys=True) if len(studies) > 1 else variant.key
            own[variant.key], group = key, groups.setdefault(key, Group(variant.short_title, settings))
            group.planned.update(study.experiment.seeds)
            group.folders[folder.name if names_suffice else str(study.folder)] = None
        for run in study.runs:
            runs = revisions.setdefault(own[run.variant.key], {}).setdefault(run.revisions, {})
            repeated += run.seed in runs
            if run.seed not in runs or run.progress.evaluations > runs[run.seed].progress.evaluations:
                runs[run.seed] = run
    _name_apart(list(groups.values()))

    notes = [f"{repeated:,} run(s) are in more than one folder, and count once."] if repeated else []
    unfinished, started = {}, []
    for key, group in groups.items():
        parts = revisions.get(key, {})
        finished = {seed for runs in parts.values() for seed, run in runs.items() if run.finished}
        unfinished[group.name] = len(group.planned - finished)
        started += [_of_revisions(group, used if len(parts) > 1 else (), parts[used]) for used in sorted(parts)]
    if behind := [name for name, count in unfinished.items() if count]:
        notes.append(f"{sum(unfinished.values()):,} run(s) are unfinished, in: {listed(behind)}.")
    if not started:
        raise ParetobotError("There are no results to compare yet.")
    return started, notes


def _of_revisions(group: Group, revisions: tuple[int, ...], runs: dict[int, Run]) -> Group:
    """With those runs, and any `revisions` of their algorithm in its name."""
    label = f"revision {' then '.join(map(str, revisions))}" if revisions else ""
    return replace(group, name=", ".join(filter(None, [group.name, label])), runs=runs)


def _disputed_data(studies: Sequence[Results]) -> list[dict[str, str]]:
    """For each study, the digests of those of its data files that another study lacks, or has with other contents."""
    lists = [data.listed(study.experiment.files) for study in studies]
    digests = [{entry.digest for entry in own} for own in lists]

    def is_disputed(entry: data.DataFile) -> bool:
        return any(entry.digest not in known for known in digests) or any(
            data.changed_between(other, [entry]) for other in lists
        )

    return [{entry.name: entry.digest for entry in own if is_disputed(entry)} for own in lists]


def _name_apart(groups: list[Group]) -> None:
    """A group is named after its labels in a sweep, and after its folders if the groups' differ."""
    same_folders = len({tuple(group.folders) for group in groups}) == 1
    for group in groups:
        if not (group.name and same_folders):
            group.name = ": ".join(filter(None, [" + ".join(group.folders), group.name]))
    # Folders can share a sweep's labels and still differ in something else.
    uses = Counter(group.name for group in groups)
    for number, group in enumerate(groups, 1):
        if uses[group.name] > 1:
            group.name += f" ({number})"


def listed(names: list[str]) -> str:
    return "; ".join(names[:4]) + (f"; and {len(names) - 4:,} more" if len(names) > 4 else "")


def differing_settings(groups: Sequence[Group]) -> dict[str, list[Any]]:
    """Each setting that is not the same in every group, with its value in each."""
    first = groups[0].settings
    tables = {key: None for group in groups for key in group.settings if group.settings[key] != first.get(key)}
    tables |= {key: None for key in first if any(key not in group.settings for group in groups)}
    flat = [flatten({key: group.settings[key] for key in tables if group.settings.get(key)}) for group in groups]
    if "body" in tables:
        flat = [settings | {"body": list(group.settings["body"])} for settings, group in zip(flat, groups, strict=True)]
    differing = {}
    for key in dict.fromkeys(key for settings in flat for key in settings):
        # That a group lacks a line of the body is said once, and not for each key of that line.
        values = [settings.get(key) for settings in flat if key in settings or not key.startswith("body.")]
        if any(value != values[0] for value in values):
            differing[key] = [settings.get(key) for settings in flat]
    # What was chosen for a task follows from its other settings, so it is worth showing only if they are the same.
    given = {key: values for key, values in differing.items() if not key.startswith("task.chosen.")}
    return given if any(key.startswith("task.") for key in given) else differing
