"""Search against pymoo: python benchmarks/search.py [SECTION]...

Seeds start at 100, as those below were used in designing `auto`; and at 300 for `deceptive-maze`, whose budget
was set with those below.
"""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pybullet_data
from timing import main, row

import paretobot as pb
from paretobot.analysis.indicators import hypervolume, reference_point

FIRST_SEED = 100
HELD_OUT = Path(pybullet_data.getDataPath()) / "mini_cheetah/mini_cheetah.urdf"


@contextmanager
def study_of(name, changes, seeds, first=FIRST_SEED):
    with tempfile.TemporaryDirectory() as folder:
        yield pb.run(name, changes, seeds=range(first, first + seeds), out=folder, quiet=True)


def median_volume(study, part, point):
    """Of the fronts after that part of each run's evaluations."""
    ends = [
        np.searchsorted(run.evaluations_by_generation, part * run.progress.evaluations, "right") for run in study.runs
    ]
    fronts = [run.front_at(max(1, end)).scores for run, end in zip(study.runs, ends, strict=True)]
    return np.median([hypervolume(study.experiment.objectives, front, point) for front in fronts])


def race(name, changes, seeds, limit, budget, share, population, reference=None):
    """Both are credited with everything that they evaluate. Times are the runs' own, with one run on each core."""
    peer = {"algorithm": {"name": "pymoo:nsga2", "population": population}, f"budget.{limit}": budget}
    ours = {"algorithm": {"name": "auto", "population": 32}, f"budget.{limit}": int(budget * share)}
    with study_of(name, changes | ours, seeds) as first, study_of(name, changes | peer, seeds) as second:
        objectives = first.experiment.objectives
        scores = np.concatenate([run.front.scores for run in first.runs + second.runs])
        point = reference_point(objectives, scores) if reference is None else np.array(reference, float)
        volumes = [
            [hypervolume(objectives, run.front.scores, point) for run in study.runs] for study in (first, second)
        ]
        times = [np.median([run.progress.seconds for run in study.runs]) for study in (first, second)]
        reached = next(
            (part for part in np.arange(1, 21) / 20 if median_volume(first, part, point) >= np.median(volumes[1])), None
        )
    spreads = [f"{np.median(some):.4g} ({min(some):.4g} to {max(some):.4g})" for some in volumes]
    when = f"level at {reached * share:.0%} of the budget, {reached * times[0]:.1f} s" if reached else "not level"
    what = f"`{name}`, {seeds} seeds, {share:.0%} of {budget:,} {limit}, from {tuple(point.tolist())}"
    row(what, f"{spreads[0]} against {spreads[1]}; {times[0]:.1f} s against {times[1]:.1f} s; {when}")


def maze():
    race("looping-maze-3", {}, 40, "evaluations", 50_000, 0.25, 100)


def quadruped():
    race("quadruped", {}, 10, "evaluations", 3000, 0.5, 30, [0, 16])


def walker():
    race("blind-walker", {"task.robot": HELD_OUT}, 8, "evaluations", 3000, 0.5, 40)


def cheetah_race():
    race("half-cheetah", {"controller.spread": 0.3}, 4, "total_steps", 6_000_000, 0.5, 100)


def preferred():
    for name in ("looping-maze-preferred", "looping-maze-3"):
        with study_of(name, {}, 10) as study:
            flags = [
                run.population.measures[np.unique(run.population.scores, axis=0, return_index=True)[1], 0]
                for run in study.runs
            ]
        shares, counts = [flag.mean() for flag in flags], [flag.sum() for flag in flags]
        result = f"median {np.median(shares):.0%} (least {min(shares):.0%}) preferred; {np.median(counts):.0f} of them"
        row(f"`{name}`, distinct scores of 10 final populations", result)


def deceptive():
    for diversity in (True, False):
        with study_of("deceptive-maze", {"algorithm.diversity": diversity}, 10, first=300) as study:
            row(
                f"`deceptive-maze`, diversity = {str(diversity).lower()}",
                f"{study.front().reached_goal.sum()} of 10 seeds reach the goal",
            )


if __name__ == "__main__":
    main(maze, quadruped, walker, cheetah_race, preferred, deceptive)
