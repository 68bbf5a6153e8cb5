"""Confirming a front: new episodes that chose nothing, in the reference simulator."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from paretobot.analysis.knee import knee
from paretobot.core.arrays import Array, spans
from paretobot.core.errors import ParetobotError
from paretobot.core.words import counted
from paretobot.study.display import Display
from paretobot.study.migrations import CONFIRMATION
from paretobot.study.results import Results, Run, Selection, non_dominated
from paretobot.study.retests import Retest, scored_again, stored_confirmation
from paretobot.study.solutions import Solutions
from paretobot.study.store import locked, transaction

PASSED, UNTESTED, FAILED = VERDICTS = ("passed", "untested", "failed")
"""From the most trusted to the least."""
EPISODES = 20
"""For each solution, if the task has noise. Without any, one says it all."""
MAX_FAILURE_RATE = 0.1
"""A solution fails if more than this share of its episodes do."""
SHARE_OF_SEARCH = 0.2
FEWEST, MOST = 5, 500
"""Solutions to confirm, whatever the search took. The knee and the extremes always are."""


class ConfirmationWarning(UserWarning):
    """A solution that was exported has not passed its confirmation."""


def is_confirmable(results: Results) -> bool:
    return any(variant.confirmable for variant in results.experiment.variants)


def distrust_of(confirmation: Retest | None, ids: Array) -> Array:
    """(solution,) The place of each one's verdict in VERDICTS."""
    if confirmation is None:
        return np.ones(len(ids), np.uint8)
    failed = confirmation.ids[confirmation.failed.mean(axis=1) > MAX_FAILURE_RATE]
    return np.select([np.isin(ids, failed), np.isin(ids, confirmation.ids)], [2, 0], 1).astype(np.uint8)


def verdicts(confirmation: Retest | None, ids: Array) -> Array:
    return np.array(VERDICTS)[distrust_of(confirmation, ids)]


def confirm_front(results: Results, threads: int, display: Display) -> None:
    """Confirm as much of the fronts as the search has earned, and store that."""
    selection = [(run, front) for run, front in results.select() if run.variant.confirmable and front.size]
    if selection and (confirmation := _with(results, _planned(results, selection), threads, display)):
        _store(results, confirmation)


def confirm_solution(results: Results, run: Run, solution: Solutions, threads: int) -> Retest:
    """The study's confirmation, which then has this solution. It is stored unless the study is busy or read-only."""
    if confirmation := _with(results, [(run, solution)], threads, Display(quiet=True)):
        with suppress(ParetobotError):
            _store(results, confirmation)
    confirmation = confirmation or stored_confirmation(results)
    assert confirmation
    return confirmation


def _with(results: Results, wanted: Selection, threads: int, display: Display) -> Retest | None:
    """The stored confirmation with those solutions added, or None if it has them all."""
    stored = stored_confirmation(results)
    episodes = EPISODES if any(variant.noisy for variant in results.experiment.variants) else 1
    if stored and stored.scores.shape[1] != episodes:
        stored = None
    missing = [(run, some.take(verdicts(stored, run.ids(some)) == UNTESTED)) for run, some in wanted]
    missing = [(run, some) for run, some in missing if some.size]
    if not missing:
        return None
    variants = {run.variant.problem_key: run.variant for run, _ in missing}
    searched = {key: results.experiment.recipe(variant) for key, variant in variants.items()}
    recipes = {key: recipe.reference() for key, recipe in searched.items()}
    changes = {f"task.{k}": v for recipe in searched.values() for k, v in recipe.task.reference_settings().items()}
    display.say(f"Confirming {counted(sum(some.size for _, some in missing), 'solution')} {manner(changes, episodes)}.")
    outcomes = scored_again(results, missing, recipes, episodes, "confirmation", threads, display)
    if stored:
        changes |= stored.changes
        earlier = stored.ids, stored.scores, stored.failed, stored.fell_late
        outcomes = tuple(map(np.concatenate, zip(earlier, outcomes, strict=True)))
    return Retest(CONFIRMATION, changes, changes, *outcomes)


def manner(changes: dict[str, str], episodes: int) -> str:
    """How solutions are confirmed, as the end of a sentence."""
    where = ["in MuJoCo itself"] if changes else []
    return ", ".join(where + ([f"on {episodes} new episodes"] if episodes > 1 else []))


def _store(results: Results, confirmation: Retest) -> None:
    with locked(results.folder), transaction(results.folder, write=True) as store:
        store.put_retest(CONFIRMATION, confirmation.to_bytes(), {})


def _planned(results: Results, selection: Selection) -> Selection:
    """The solutions to confirm. They follow from the fronts and the steps searched, and never from the clock."""
    owners = np.repeat(np.arange(len(selection)), [front.size for _, front in selection])
    costs = np.concatenate([front.scores for _, front in selection]) * results.signs
    steps = np.concatenate([front.searched[:, 0] for _, front in selection])
    allowance = SHARE_OF_SEARCH * sum(run.progress.total_steps for run, _ in selection)
    chosen, prices, fewest = np.zeros(len(costs), bool), {}, max(FEWEST, 1 + costs.shape[1])
    for count, row in enumerate(_by_importance(costs)):
        variant = selection[owners[row]][0].variant
        if variant.problem_key not in prices:
            task = results.experiment.recipe(variant).task
            prices[variant.problem_key] = task.cost_of_confirming() * (EPISODES if variant.noisy else 1)
        allowance -= steps[row] * prices[variant.problem_key]
        if count >= MOST or (count >= fewest and allowance < 0):
            break
        chosen[row] = True
    parts = np.split(chosen, np.cumsum([front.size for _, front in selection])[:-1])
    return [(run, front.take(part)) for (run, front), part in zip(selection, parts, strict=True) if part.any()]


def _by_importance(costs: Array) -> Iterator[int]:
    """Every row. First the best across runs: the knee, the extremes, and then always the one in the widest gap."""
    is_best, scaled = non_dominated(costs), costs / spans(costs)
    best = np.flatnonzero(is_best)
    landmarks = dict.fromkeys([best[knee(costs[best])], *best[costs[best].argmin(axis=0)]])
    gaps, waiting = np.full(len(costs), np.inf), np.ones(len(costs), bool)

    def widest(among: Array) -> Iterator[int]:
        while (among & waiting).any():
            yield int(np.where(among & waiting, gaps, -1).argmax())

    for row in chain(landmarks, widest(is_best), widest(~is_best)):
        waiting[row] = False
        np.minimum(gaps, np.square(scaled - scaled[row]).sum(axis=1), out=gaps)
        yield int(row)


def confirmed_scores(confirmation: Retest, ids: Array) -> Array:
    """(solution, objective) The means over the episodes that have a score. All the ids must have been confirmed."""
    order = confirmation.ids.argsort()
    scores = confirmation.scores[order[np.searchsorted(confirmation.ids, ids, sorter=order)]]
    with np.errstate(invalid="ignore"):
        return np.nansum(scores, axis=1) / np.isfinite(scores).sum(axis=1)


def how_much_held(results: Results, confirmation: Retest | None) -> list[str]:
    """A few lines on the fronts' verdicts, and on how near the confirmed scores are to the shown ones."""
    table = results.columns(
        [(run, front) for run, front in results.select() if run.variant.confirmable] or results.select()
    )
    found = verdicts(confirmation, table["id"])
    tested = found != UNTESTED
    if confirmation is None or not tested.any():
        return ["none yet; `paretobot run` on the study's folder makes it"]
    late = np.isin(table["id"][found == FAILED], confirmation.ids[confirmation.fell_late.any(axis=1)]).sum()
    how = manner(confirmation.changes, confirmation.scores.shape[1])
    line = f"{np.sum(found == PASSED):,} of {tested.sum():,} passed {how}"
    line += f"; {late:,} fell only after the trial's end" if late else ""
    line += f"; {np.sum(~tested):,} untested" if not tested.all() else ""
    differences = []
    for objective, confirmed in zip(
        results.experiment.objectives, confirmed_scores(confirmation, table["id"][tested]).T, strict=True
    ):
        shown = table[objective.name][tested]
        usable = np.isfinite(confirmed) & (shown != 0)
        if usable.any():
            differences.append(f"{objective.name} {np.median(np.abs(confirmed[usable] / shown[usable] - 1)):.1%}")
    return [line, f"median difference from the scores shown: {', '.join(differences)}"][: 1 + bool(differences)]


def why_it_failed(confirmation: Retest, solution_id: str) -> str:
    (row,) = np.flatnonzero(confirmation.ids == solution_id)
    failed, late, episodes = (
        confirmation.failed[row].sum(),
        confirmation.fell_late[row].sum(),
        confirmation.failed.shape[1],
    )
    cause = "fell or touched itself after the trial's end" if late == failed else "broke a constraint, fell or crashed"
    times = f" in {failed} of them" if episodes > 1 else ""
    return f"{solution_id} failed its confirmation {manner(confirmation.changes, episodes)}: it {cause}{times}."
