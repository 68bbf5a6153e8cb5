"""Every command and call, on each task and controller, and at ten times each size.

    python benchmarks/everywhere.py [SECTION]...

Everything runs on one core. A cell of `sizes` has seconds and peak megabytes, of a whole process.
"""

import sys
import tempfile
import time
from pathlib import Path

from timing import main, paretobot, row

import paretobot as pb
from paretobot.controllers import CONTROLLERS

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from driving import sets

CART = {"task.name": "gymnasium", "task.env": "Pendulum-v1", "task.episodes": 1, "objectives": "reward,smoothness"}
TASKS = {
    "wheeled": ("looping-maze", {"budget.generations": 100}),
    "team": ("looping-maze-team", {"budget.evaluations": 3200}),
    "mujoco": ("quadruped", {"budget.generations": 3}),
    "body": ("quadruped-body", {"budget.generations": 3}),
    "gymnasium": ("quadruped", CART | {"budget.generations": 3}),
}


def command_times(name, changes, which=None):
    with tempfile.TemporaryDirectory() as folder:
        study, done = Path(folder, "study"), {}
        done["run"] = paretobot("run", name, *sets(changes), "--out", study, cores=1)
        best = pb.Study(study).pick().id
        commands = {
            "check": ["check", name, *sets(changes)],
            "front": ["front", study, "--format", "csv"],
            "pick": ["pick", study],
            "report": ["report", study],
            "replay": ["replay", study, best],
            "compare": ["compare", study],
            "retest": ["retest", study, "--episodes", 2, "--set", "task.steps=100"],
            "export": ["export", study, best, "--out", "brain.h"],
        }
        done |= {key: paretobot(*words, cores=1) for key, words in commands.items() if key in (which or commands)}
        return done, len(pb.Study(study).front())


def commands():
    row("Seconds", "run | check | front | pick | report | replay | compare | retest | export")
    for task, (name, changes) in TASKS.items():
        row(task, " | ".join(f"{done.seconds:.1f}" for done in command_times(name, changes)[0].values()))
    row("`list`, `init`", " | ".join(f"{paretobot(*words).seconds:.1f}" for words in (["list"], ["init", "walker"])))


def calls():
    """In one process, after a first round that loads the libraries."""
    from paretobot.core.settings import Typed

    row("Milliseconds", "load | evaluate 100 | run | front | pick | replay | act 1000 | export | retest | compare")
    for warm, (task, (name, changes)) in enumerate([*list(TASKS.items())[:1], *TASKS.items()]):
        for controller in CONTROLLERS.all if warm else ["mlp"]:
            given = {key: Typed(value) for key, value in changes.items()} | {"controller.name": controller}
            with tempfile.TemporaryDirectory() as folder:
                times = []

                def timed(call, *arguments, times=times, **options):
                    started = time.perf_counter()
                    result = call(*arguments, **options)
                    times.append(f"{1000 * (time.perf_counter() - started):.0f}")
                    return result

                problem = (experiment := timed(pb.Experiment.load, name, given)).problem(threads=1)
                timed(problem.evaluate, problem.sample(100, seed=0))
                study = timed(pb.run, experiment, out=folder, jobs=1, quiet=True)
                timed(study.front)
                best = timed(study.pick).id
                senses = timed(study.replay, best)["observation"]
                timed(list, map(study.controller(best), [senses.reshape(-1, senses.shape[-1])[0]] * 1000))
                timed(study.export, best, Path(folder, "brain.h"))
                timed(study.retest, {"task.steps": 100}, episodes=2, quiet=True)
                timed(pb.compare, study)
            if warm:
                row(f"{task}, `{controller}`", " | ".join(times))


def snake(folder, links):
    path = Path(folder, f"snake{links}.xml")
    link = '<body pos=".1 0 0"><joint axis="0 {} {}" range="-60 60"/>'
    link += '<geom type="capsule" fromto="0 0 0 .1 0 0" size=".02"/>'
    chain = "".join(link.format(index % 2, 1 - index % 2) for index in range(links)) + "</body>" * links
    path.write_text(f'<mujoco><worldbody><body><geom size=".02"/>{chain}</body></worldbody></mujoco>')
    return path


def sizes():
    maze, legs = {"budget.generations": 50}, {"budget.generations": 2, "constraints": "[]"}
    auto, real = maze | {"algorithm.name": "auto"}, {"controller.name": "mlp", "controller.hidden": 0}
    with tempfile.TemporaryDirectory() as folder:
        cases = {
            "population, `nsga2`": ("looping-maze-3", maze, "algorithm.population", 1000, 10_000),
            "population, `auto`": ("looping-maze-3", auto, "algorithm.population", 1000, 10_000),
            "population, `rnsga2`": ("looping-maze-preferred", maze, "algorithm.population", 300, 3000),
            "population, diversity": (
                "deceptive-maze",
                {"budget.generations": 10},
                "algorithm.population",
                1000,
                10_000,
            ),
            "population, legged": ("quadruped", legs, "algorithm.population", 30, 300),
            "steps, wheeled": ("looping-maze", maze, "task.steps", 200, 2000),
            "steps, legged": ("quadruped", legs, "task.steps", 500, 5000),
            "seeds": ("looping-maze-3", maze, "seeds", 10, 100),
            "front": ("looping-maze-3", auto | real, "budget.generations", 200, 6000),
            "robots": ("looping-maze-team", maze | {"task.arena": "cluttered"}, "task.robots", 4, 40),
            "links": ("blind-walker", legs | {"task.steps": 50}, "task.robot", snake(folder, 4), snake(folder, 40)),
        }
        which = ["front", "pick", "report", "replay", "compare"]
        row("Size", " | ".join(["solutions", "run", *which]))
        for what, (name, changes, key, *values) in cases.items():
            for value in values:
                done, solutions = command_times(name, changes | {key: value}, which)
                cells = [f"{process.seconds:.1f} s, {process.megabytes:.0f}" for process in done.values()]
                row(f"{what}: {getattr(value, 'stem', value)}", " | ".join([f"{solutions:,}", *cells]))


def long_runs():
    for algorithm in ("nsga2", "auto"):
        for count in (100_000, 1_000_000, 2_000_000)[: 2 + (algorithm == "nsga2")]:
            changes = {"algorithm.name": algorithm, "controller.name": "mlp", "budget.evaluations": count}
            done = paretobot("run", "looping-maze", *sets(changes), cores=1)
            row(f"`{algorithm}`, {count:,} evaluations of an `mlp`", f"{done.seconds:.1f} s, {done.megabytes:.0f} MB")


if __name__ == "__main__":
    main(commands, calls, sizes, long_runs)
