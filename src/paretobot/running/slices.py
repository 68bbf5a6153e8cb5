"""A run advances in slices: its state goes in, and its state comes out a little later."""

import time
from dataclasses import dataclass, replace
from threading import Event, local

import numpy as np

from paretobot.core.arrays import Array, State
from paretobot.core.errors import ParetobotError
from paretobot.core.files import Files
from paretobot.evaluation.probing import Probes
from paretobot.evaluation.problem import Problem
from paretobot.experiments.budget import Progress, share_spent
from paretobot.experiments.recipe import Recipe
from paretobot.experiments.variants import Variant
from paretobot.running.archive import Archive
from paretobot.search import Feedback
from paretobot.store.arrays import StoredArrays, to_bytes
from paretobot.store.database import Checkpoint
from paretobot.store.installation import processor
from paretobot.store.results import REVISIONS, revisions_in
from paretobot.store.solutions import Solutions
from paretobot.usercode.references import is_code

SLICE_SECONDS = 1.0
"""A slice ends with the generation that passes this, so a killed run loses little more."""
# One unlucky first generation of a small population is no reason to give up.
_FAILURES_TO_GIVE_UP = 100
_last = local()


@dataclass(frozen=True)
class Job:
    """All that a worker needs for the next slice of one run."""

    variant: Variant
    seed: int
    files: Files
    progress: Progress
    state: bytes | None
    threads: int = 1


def advance(job: Job, stop: Event | None = None) -> Checkpoint:
    """Run at least one generation. How a run is cut into slices has no effect on what it finds."""
    recipe, problem = prepare(job)
    with recipe.running():
        return _advance(job, recipe, problem, stop)


def _advance(job: Job, recipe: Recipe, problem: Problem, stop: Event | None) -> Checkpoint:
    probes = Probes(problem)
    search = recipe.search(problem, job.seed, probes)
    state = StoredArrays(job.state) if job.state else None
    revisions, earlier = (search.revision,) if state is None else revisions_in(state), None
    if state is None:
        earlier = recipe.first_genomes(problem)
    elif revisions[-1] == search.revision:
        search.restore({key.removeprefix("search."): state[key] for key in state if key.startswith("search.")})
    else:
        revisions, earlier = (*revisions, search.revision), _stored_genomes(problem, state)
    archive, is_users = Archive(problem, state), is_code(job.variant.settings["algorithm"]["name"])

    progress, started, updated = replace(job.progress), time.perf_counter(), 0.0
    while True:
        genomes = problem.space.within_bounds(search.ask()).copy() if is_users else search.ask()
        if not len(genomes):
            raise ParetobotError("The algorithm asked for no genomes.")
        if earlier is not None:
            genomes, earlier = _with_earlier(genomes, earlier), None
        rows = problem.rows(genomes)
        scores, violations, steps, behaviours = problem.outcome(rows)
        feedback = Feedback(scores * problem.signs, violations, behaviours, problem.reference)
        search.tell(genomes.copy() if is_users else genomes, feedback)

        elapsed = time.perf_counter() - started
        progress.generations += 1
        probe_evaluations, probe_failures, probe_steps = probes.take_cost()
        progress.evaluations += len(genomes) + probe_evaluations
        progress.total_steps += int(steps.sum()) + probe_steps
        progress.failures += int(np.count_nonzero(np.isnan(scores[:, 0]))) + probe_failures
        progress.seconds = job.progress.seconds + elapsed
        archive.add(genomes, rows, progress)
        finished = share_spent(job.variant.budgets, progress) == 1
        if progress.failures == progress.evaluations and (finished or progress.failures >= _FAILURES_TO_GIVE_UP):
            raise ParetobotError(f"All {progress.failures} genomes failed: {problem.why_failed(genomes[0])}.")
        if not progress.total_steps and progress.evaluations >= 100 * _FAILURES_TO_GIVE_UP:
            raise ParetobotError(f"All {progress.evaluations:,} genomes ended their trials before the first step.")
        if finished or (stop and stop.is_set()) or (elapsed > SLICE_SECONDS and job.variant.resumable):
            break
        if elapsed > updated + SLICE_SECONDS:
            archive.update_front()
            updated = elapsed

    kept, history = archive.close(problem.space.checked(search.population) if len(search.population) else genomes)
    saved: State = {f"search.{key}": array for key, array in search.state().items()}
    saved[REVISIONS] = np.array(revisions)
    history["seconds"] = np.array(progress.seconds)
    first = job.progress.generations + 1
    return Checkpoint(
        job.variant.key, job.seed, progress, to_bytes(kept | saved), first, to_bytes(history), processor()
    )


def _stored_genomes(problem: Problem, state: StoredArrays) -> Array:
    """Those of a run's front, in order along it; or of its last population, if nothing has been feasible."""
    stored = Solutions.of(state, "front")
    stored = stored if stored.size else Solutions.of(state, "population")
    return problem.space.unpack(stored.genomes[stored.scores[:, 0].argsort(kind="stable")])


def _with_earlier(asked: Array, earlier: Array) -> Array:
    """A first generation, with as many earlier solutions as fit, from all along its front."""
    count = min(len(asked), len(earlier))
    return np.vstack([earlier[np.linspace(0, len(earlier) - 1, count).round().astype(int)], asked[count:]])


def prepare(job: Job) -> tuple[Recipe, Problem]:
    """A thread keeps its last problem for its next slice, and with it the scores that it remembers."""
    variant = job.variant
    if getattr(_last, "files", None) is not job.files:
        _last.files, _last.variant, _last.key = job.files, None, None
    if _last.variant != variant.key:
        _last.recipe, _last.variant = Recipe(variant.settings, job.files), variant.key
    key = variant.problem_key, job.seed if _last.recipe.task.noisy else None
    if _last.key != key:
        problem = _last.recipe.problem(job.seed)
        if changed := _last.recipe.changed_code(problem):
            raise ParetobotError(f"{changed} has changed since the study began.")
        _last.problem, _last.key = problem, key
    _last.problem.threads = _last.problem.unseen.threads = job.threads
    return _last.recipe, _last.problem
