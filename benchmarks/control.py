"""Xu et al.'s seven control problems, as their built-ins come. docs/search.md has the results.

    python benchmarks/control.py [PROBLEM]...

Studies and their figures are kept in runs/control, so the benchmark resumes. Set SEEDS to run others than those below,
which had no part in designing the search. It ends with the table and the picture of all that is there.
"""

import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import moocore
import numpy as np
from timing import CORES, main

import paretobot as pb
from paretobot.analysis import confirmation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
from control_oracle import plain_model, plain_scores


class Published(NamedTuple):
    """Hyper-MORL's (IJCAI 2024), worked out again from the nine fronts a problem that its authors give."""

    median: float
    steps: int
    hours: float


PROBLEMS = {
    "swimmer": Published(3.07e4, 12_000_000, 1.5),
    "half-cheetah": Published(5.53e6, 30_000_000, 4.6),
    "walker2d": Published(5.44e6, 30_000_000, 5.0),
    "hopper": Published(2.07e7, 48_000_000, 7.3),
    "hopper-3": Published(3.64e10, 120_000_000, 14.6),
    "ant": Published(7.53e6, 48_000_000, 8.5),
    "humanoid": Published(4.49e7, 120_000_000, 24.7),
}
FOLDER = Path("runs/control")
SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "20 21 22").split()]
SLOW = ("ant", "humanoid")
"""These run only the first seed."""
EARLY_SECONDS, HUMANOID_EPISODES = 15, 3


def volume(scores):
    return moocore.hypervolume(np.vstack([np.zeros(scores.shape[1]), scores]), ref=0, maximise=True)


def chosen(scores, most):
    """The rows that stay when the one that adds the least hypervolume is dropped, again and again."""
    rows = np.flatnonzero((scores > 0).all(axis=1))
    while len(rows) > most:
        rows = np.delete(rows, moocore.hv_contributions(scores[rows], ref=0, maximise=True).argmin())
    return rows


def scored_plainly(name, genomes):
    """The humanoid's scores are means over new starts."""
    problem, model = pb.Experiment.load(name).problem(), plain_model(name)
    episodes = range(HUMANOID_EPISODES if name == "humanoid" else 1)
    return [
        np.mean([plain_scores(name, model, problem.actor(g), np.random.default_rng(e))[0] for e in episodes], axis=0)
        for g in genomes
    ]


def plain_volume(name, study, generation):
    """Of solutions that are chosen by the search's own scores, and only then scored again."""
    front, space = study.runs[0].front_at(generation), study.experiment.problem().space
    genomes = space.unpack(front.genomes[chosen(front.scores, 400 if name == "hopper-3" else 200)])
    with ProcessPoolExecutor(len(CORES), get_context("spawn")) as pool:
        parts = pool.map(scored_plainly, [name] * len(CORES), np.array_split(genomes, len(CORES)))
    return volume(np.array([scores for part in parts for scores in part]))


def figures_of(name, seed):
    """Run one seed, on every core. Its time is the search's own, without the confirmation that follows."""
    study = pb.run(name, seeds=[seed], out=FOLDER / f"{name}-{seed}", quiet=True)
    (run,) = study.runs
    steps, (ends, seconds) = run.steps_by_generation, run.seconds_by_slice
    shown = np.unique(np.searchsorted(seconds, np.geomspace(seconds[0], seconds[-1], 40)).clip(0, len(ends) - 1))
    figures = {
        "seconds": run.progress.seconds,
        "steps": run.progress.total_steps,
        "own": volume(run.front.scores),
        "plain": plain_volume(name, study, len(steps)),
        "at_published": plain_volume(name, study, np.searchsorted(steps, PROBLEMS[name].steps, "right")),
        "curve": [[seconds[at], volume(run.scores_at(ends[at]))] for at in shown],
    }
    if name == "half-cheetah":
        figures["early"] = plain_volume(name, study, ends[seconds <= EARLY_SECONDS][-1])
    return figures


def path_of(name, seed):
    """Where a run's figures are kept. If its built-in's budget grows, the run is extended and scored again."""
    budget = pb.Experiment.load(name).variants[0].budgets[0]["total_steps"]
    return FOLDER / f"{name}-{seed}-{budget // 10**6}M.json"


def section(name):
    def run():
        for seed in SEEDS[: 1 if name in SLOW else None]:
            if not (path := path_of(name, seed)).exists():
                path.write_text(json.dumps(figures_of(name, seed)))

    run.__name__ = name
    return run


def short(number):
    return f"{number:.2e}".replace("e+0", "e").replace("e+", "e")


def print_table(results):
    print("| Built-in | Hypervolume | By lanes | Time | Steps | At the published steps | Hyper-MORL |")
    print("|---" * 7 + "|")
    for name, runs in results.items():
        median = {key: np.median([run[key] for run in runs]) for key in runs[0].keys() - {"curve"}}
        plain, theirs = [run["plain"] for run in runs], PROBLEMS[name]
        spread = f" ({short(min(plain))} to {short(max(plain))})" if len(runs) > 1 else ""
        print(
            f"| `{name}` | {short(median['plain'])}{spread} | {short(median['own'])} | {median['seconds']:.0f} s "
            f"| {median['steps'] / 1e6:,.0f} million | {short(median['at_published'])} "
            f"| {short(theirs.median)}; {theirs.steps // 10**6} million steps; {theirs.hours} h |"
        )
    if early := [run["early"] for run in results.get("half-cheetah", [])]:
        print(f"\n`half-cheetah` after {EARLY_SECONDS} s: {short(np.median(early))}")


def draw(results):
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for colour, (name, runs) in enumerate(results.items()):
        for number, run in enumerate(runs):
            seconds, volumes = np.array(run["curve"]).T
            axes.plot(seconds, 100 * volumes / PROBLEMS[name].median, f"C{colour}", label=None if number else name)
            axes.plot(seconds[-1], 100 * run["plain"] / PROBLEMS[name].median, f"C{colour}o", markersize=5)
    axes.axhline(100, color="0.4", linestyle="--", linewidth=1)
    axes.set(xscale="log", xlabel=f"Seconds on {len(CORES)} cores", ylabel="Hypervolume, as % of Hyper-MORL's median")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(FOLDER / "control.png", dpi=110)


if __name__ == "__main__":
    # The plain loop does the work of a confirmation, so that need only test the knee and the extremes.
    confirmation.SHARE_OF_SEARCH = 0
    main(*map(section, PROBLEMS))
    paths = {name: [path_of(name, seed) for seed in SEEDS] for name in PROBLEMS}
    found = {name: [json.loads(path.read_text()) for path in own if path.exists()] for name, own in paths.items()}
    print_table(found := {name: runs for name, runs in found.items() if runs})
    draw(found)
