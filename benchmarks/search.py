"""Search against pymoo and published results: python benchmarks/search.py [SECTION]...

Seeds start at 100, as those below were used in designing `auto`; and at 300 for `deceptive-maze`, whose budget
was set with those below.
"""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import mujoco
import numpy as np
import pybullet_data
from timing import main, row

import paretobot as pb
from paretobot.analysis.indicators import hypervolume, reference_point
from paretobot.core.words import counted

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
        point = reference_point(
            objectives, np.concatenate([r.front.scores for r in first.runs + second.runs]), reference
        )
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
    race("half-cheetah", {}, 4, "total_steps", 6_000_000, 0.5, 100)


def plain_scores(name, model, act, noise=0.0, rng=None):
    """The benchmark's two sums, from a plain mj_step loop."""
    data, swims = mujoco.MjData(model), name == "swimmer"
    if noise:
        data.qpos += rng.uniform(-noise, noise, model.nq)
        data.qvel += rng.uniform(-noise, noise, model.nv) if swims else rng.normal(0, noise, model.nv)
    substeps, run, thrift = 4 if swims else 5, 0.0, 0.0
    act.reset()
    for _ in range(500):
        before = data.qpos[0]
        data.ctrl[:] = np.clip(act(np.concatenate([data.qpos[2 if swims else 1 :], data.qvel])), -1, 1)
        mujoco.mj_step(model, data, substeps)
        speed, effort = (data.qpos[0] - before) / (substeps * model.opt.timestep), np.square(data.ctrl).sum()
        run += speed if swims else min(speed, 4) + 1
        thrift += 0.3 - 0.15 * effort if swims else 5 - effort
        if not swims and abs(data.qpos[2]) >= np.radians(50):
            break
    return run, thrift


def control(name, seeds=3):
    """One seed at a time, on every core. Start noise is Gymnasium's, averaged over three episodes."""
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        with tempfile.TemporaryDirectory() as folder:
            study = pb.run(name, seeds=[seed], out=folder, quiet=True)
        (run,), problem, rng = study.runs, study.experiment.problem(), np.random.default_rng(0)
        rows = np.argsort(run.front.scores[:, 0])[np.unique(np.linspace(0, run.front.size - 1, 100).astype(int))]
        actors = [problem.actor(genome) for genome in problem.space.unpack(run.front.genomes[rows])]
        plain = np.array([plain_scores(name, problem.task.model, act) for act in actors])
        noisy = np.mean(
            [[plain_scores(name, problem.task.model, act, 0.1, rng) for act in actors] for _ in range(3)], 0
        )
        whole, some, shaken = (
            hypervolume(study.experiment.objectives, s, np.zeros(2)) for s in (run.front.scores, plain, noisy)
        )
        row(
            f"`{name}`, seed {seed}",
            f"{whole:.4g} in {run.progress.seconds:.1f} s; {run.front.size:,} solutions",
        )
        gap = np.abs(plain - run.front.scores[rows]).max()
        row(
            f"{counted(len(rows), 'solution')} along that front, in a plain loop",
            f"{some:.4g}, scores within {gap:.1g}; with start noise {shaken:.4g}",
        )


def swimmer():
    control("swimmer")


def cheetah():
    control("half-cheetah")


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
    main(maze, quadruped, walker, cheetah_race, swimmer, cheetah, preferred, deceptive)
