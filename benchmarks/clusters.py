"""A Dask cluster against local jobs, and kills at random moments: python benchmarks/clusters.py [SECTION]..."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from timing import main, paretobot, row

import paretobot as pb
from paretobot.store.database import transaction

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from clustering import cluster
from driving import cli, sets
from killing import killed_until_done, results

STUDIES = {
    "`looping-maze`, 100 seeds": ("looping-maze", {"seeds": 100}),
    "`looping-maze-team`, 16 seeds": ("looping-maze-team", {"seeds": 16}),
    "`blind-walker`, 4 seeds": ("blind-walker", {"seeds": 4, "budget.evaluations": 2000}),
}
KILLS = 200


def speed():
    """Whole commands. The workers are running already, and have loaded the libraries in an earlier study."""
    with cluster(2) as there:
        for what, (name, changes) in STUDIES.items():
            paretobot("run", name, "--seeds", 4, "--set", "budget.generations=20", "--scheduler", there.address)
            with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
                local = paretobot("run", name, *sets(changes), "--jobs", 2, "--out", one).seconds
                remote = paretobot("run", name, *sets(changes), "--scheduler", there.address, "--out", other).seconds
                same = "the same fronts" if results(one) == results(other) else "OTHER FRONTS"
            row(
                f"{what}: two workers against two jobs",
                f"{remote:.1f} s against {local:.1f} s: {local / remote:.0%}; {same}",
            )


def feeding():
    """Every slice passes through the study's process and the scheduler, so the busier of the two is the limit."""
    with cluster(2) as there:
        scheduler = psutil.Process(there.scheduler.pid)
        for what, (name, changes) in STUDIES.items():
            figures = []
            # The difference between a study and one twice its size leaves out what is paid only once.
            for seeds in (1, changes["seeds"] // 4, changes["seeds"] // 2):
                with tempfile.TemporaryDirectory() as folder:
                    before = time.process_time(), sum(scheduler.cpu_times()[:2])
                    study = pb.run(name, changes, seeds=seeds, out=folder, executor=there.address, quiet=True)
                    spent = np.subtract((time.process_time(), sum(scheduler.cpu_times()[:2])), before)
                    with transaction(Path(folder)) as store:
                        slices = sum(len(store.history(run, sys.maxsize)) for run in store.progress())
                figures.append([*spent, sum(run.progress.seconds for run in study.runs), slices])
            *spent, work, slices = np.subtract(figures[2], figures[1])
            own, theirs = 1000 * np.array(spent) / slices
            result = f"{work / slices:.2f} s of work; {own:.0f} ms here, {theirs:.0f} ms in the scheduler"
            row(f"{what}: a slice", f"{result}; about {work / max(spent):.0f} workers")


def kills():
    """Each study is killed again and again until it ends. Moments are uniform over start-up, slices and commits."""
    studies = [
        ["looping-maze", "--seeds", 30, "--set", "budget.generations=400"],
        ["looping-maze-team", "--seeds", 4, "--set", "budget.evaluations=30000"],
        ["quadruped-body", "--seeds", 3, "--set", "budget.evaluations=500"],
        ["e-puck-avoid", "--seeds", 3, "--set", "budget.evaluations=6000"],
    ]
    rng, landed, rounds, identical = np.random.default_rng(0), 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        expected = []
        for index, words in enumerate(studies):
            cli("run", *words, "--jobs", 1, "--out", Path(folder, f"whole{index}"))
            expected.append(results(Path(folder, f"whole{index}")))
        while landed < KILLS:
            index, out = rounds % len(studies), Path(folder, f"killed{rounds}")
            landed += killed_until_done(
                ["run", *studies[index], "--jobs", 2], out, rng.uniform(0.1, 2.6, KILLS - landed)
            )
            rounds, identical = rounds + 1, identical + (results(out) == expected[index])
    row(f"{landed} kills of {rounds} studies", f"{identical} ended in the identical front; no process was left")


if __name__ == "__main__":
    main(speed, feeding, kills)
