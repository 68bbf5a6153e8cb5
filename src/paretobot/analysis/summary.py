"""A study in a few lines."""

import numpy as np

from paretobot.analysis.quality import Quality
from paretobot.analysis.robustness import mean_over_episodes
from paretobot.analysis.verdicts import FAILED, how_much_held, is_confirmable, verdicts_of_tested
from paretobot.core.arrays import Array
from paretobot.core.conditions import Condition
from paretobot.core.words import counted, told_apart
from paretobot.experiments.variants import Column
from paretobot.store.results import Results, Run, ids_of, non_dominated
from paretobot.store.retests import CONFIRMATION, Retest, stored_confirmation

ADVICE_IF_EMPTY = "Give it a larger budget, or loosen the constraints."

Lines = list[tuple[str, str]]


def summary(results: Results) -> str:
    runs = results.runs
    evaluations = sum(run.progress.evaluations for run in runs)
    failures = sum(run.progress.failures for run in runs)
    head = f"{results.experiment.name}: {counted(len(runs), 'run')}, {counted(evaluations, 'evaluation')}"
    head += f" ({failures:,} failed)" if failures else ""
    head += f", {counted(unfinished, 'run')} unfinished" if (unfinished := results.unfinished) else ""
    if len(results.processors) > 1:
        head += f"\n  It ran on {' and '.join(results.processors)}, so another run of it may differ."
    if changed := sum(len(run.revisions) > 1 for run in runs):
        head += f"\n  {counted(changed, 'run')} went on from the solutions of another revision of the algorithm."
    if remark := nothing_feasible(results):
        head += f"\n  {remark}"
    if not any(run.front.size for run in runs):
        return head

    scores = np.concatenate([run.front.scores for run in runs])
    front = counted(len(scores), "solution")
    if len(runs) > 1:
        front += f", {non_dominated(scores * results.signs).sum():,} of them best across runs"
    quality, confirmation = Quality([results]), stored_confirmation(results)
    is_noisy = any(run.variant.noisy for run in runs)
    if is_noisy and confirmation and len(rows := confirmation.rows_of(ids_of(results.select()))[1]):
        whose = "their" if len(rows) == len(scores) else f"the {len(rows):,} tested ones'"
        front += f"; below are {whose} means over {confirmation.episodes} new episodes, passed or not"
        lines = _fresh_lines(results, confirmation, quality)
        if len(quality.objectives) > 1:
            lines.append(("", f"{_volumes(quality)} by the front's own scores, as in `compare` and the report"))
    else:
        lines = _ranges(results, np.hstack([scores, np.concatenate([run.front.measures for run in runs])]))
        if len(quality.objectives) > 1:
            lines.append((quality.title, _volumes(quality)))
    if len(quality.groups) > 1 and quality.volumes.any():
        lines.append(("best median", quality.groups[quality.ranking[0]].name))
    lines.insert(0, ("front", front))
    if is_confirmable(results):
        lines += zip([CONFIRMATION, "", ""], how_much_held(results, confirmation), strict=False)
    width, notes = max(len(name) for name, _ in lines), [f"  {note}" for note in quality.on_evaluations]
    return "\n".join([head, *(f"  {name:<{width}}  {text}" for name, text in lines), *notes])


def nothing_feasible(results: Results) -> str:
    """A sentence or two on the runs whose fronts are empty, with their nearest miss; or nothing."""
    empty = [run for run in results.runs if not run.front.size]
    return f"{counted(len(empty), 'run')} found nothing feasible.{_nearest_miss(results, empty)}" if empty else ""


def nearest_to_feasible(results: Results, runs: list[Run]) -> tuple[Run, dict[str, Array]]:
    """Of their last populations, the solution that breaks its constraints least, as a table of one row."""
    run = min(runs, key=lambda run: run.population.violations.min())
    return run, results.columns([(run, run.population.take(run.population.violations.argsort()[:1]))])


def _nearest_miss(results: Results, runs: list[Run]) -> str:
    run, row = nearest_to_feasible(results, runs)
    conditions = [Condition.parse(text) for text in run.variant.settings["constraints"]]
    missed = [f"{c.name} {row[c.name][0]:.4g} (needs {c})" for c in conditions if c.shortfall(row[c.name])[0]]
    return f" The nearest, {row['id'][0]}, has {', '.join(missed)}." if missed else ""


def _ranges(results: Results, values: Array, episodes: int = 1) -> Lines:
    """`values` is (solution, objectives and measures): the means of that many episodes."""

    def text(column: Column, numbers: Array) -> str:
        if not column.flag:
            ends = dict.fromkeys(told_apart([np.fmin.reduce(numbers), np.fmax.reduce(numbers)]))
            return f"{' to '.join(ends)} {column.unit}".strip()
        always = f"{np.sum(numbers == 1):,} ({np.mean(numbers == 1):.0%})"
        return (
            always if episodes == 1 else f"{always} in every episode; {np.nan_to_num(numbers).mean():.1%} of episodes"
        )

    columns = results.experiment.objectives + results.experiment.measures
    return [(column.name, text(column, numbers)) for column, numbers in zip(columns, values.T, strict=True)]


def _spread(volumes: Array) -> str:
    median, low, high = told_apart([np.median(volumes), volumes.min(), volumes.max()])
    return f"{median} median, {low} to {high}," if len(volumes) > 1 else median


def _volumes(quality: Quality) -> str:
    point = ", ".join(f"{value:.12g}" for value in quality.reference)
    text = f"{_spread(quality.volumes)} from {'the derived point ' if quality.is_derived else ''}({point})"
    return f"{text}, after {quality.evaluations:,} evaluations" if quality.is_cut else text


def _fresh_lines(results: Results, confirmation: Retest, quality: Quality) -> Lines:
    """With noise, a front's own scores are those that were lucky. The confirmation's episodes chose nothing."""
    selection = results.select()
    places, rows = confirmation.rows_of(ids := ids_of(selection))
    scores, measures = (mean_over_episodes(confirmation.arrays[name][rows]) for name in ("scores", "measures"))
    lines = _ranges(results, np.hstack([scores, measures]), confirmation.episodes)
    if len(quality.objectives) > 1:
        held = verdicts_of_tested(confirmation)[rows] != FAILED
        if len(rows) == len(ids):
            owners = np.repeat(np.arange(len(selection)), [front.size for _, front in selection])[places]
            fronts = [scores[held & (owners == run)] for run in range(len(selection))]
        else:
            fronts = [scores[held]]
        together = ", pooled over runs" if len(fronts) < len(selection) else ""
        lines.append((quality.title, f"{_spread(quality.hypervolumes(fronts))} for those that passed{together}"))
    return lines
