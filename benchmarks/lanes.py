"""Lanes against MuJoCo itself, on one core: python benchmarks/lanes.py [SECTION]...

Set MENAGERIE to a checkout of MuJoCo Menagerie to include its Go1 and OP3.
"""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np
import pybullet_data
from timing import MENAGERIE, main, paretobot, row, timed, walker_on

import paretobot as pb
from paretobot.analysis.verdicts import PASSED, confirmed_scores, verdicts
from paretobot.lanes.compiler import processor
from paretobot.store.retests import stored_confirmation

PYBULLET = Path(pybullet_data.getDataPath())
FILES = {"a1.urdf": PYBULLET / "a1/a1.urdf", "mini_cheetah.urdf": PYBULLET / "mini_cheetah/mini_cheetah.urdf"}
ROBOTS = {name: (name, {}) for name in ("quadruped", "hexapod", "swimmer", "half-cheetah")}
for name in ("swimmer", "half-cheetah"):
    ROBOTS[name] = name, {"controller": {"name": "mlp", "hidden": 0, "spread": 0.3}}
ROBOTS |= {name: ("blind-walker", walker_on(path)) for name, path in (FILES | MENAGERIE).items()}
NOISE = {"episodes": 2, "sensors": 0.02, "motors": 0.02, "starts": 0.02, "mass": 0.1, "friction": 0.2}
BODY = {"links": {"sets": "length", "range": [0.98, 1.02]}}
ENGINES = "lanes", "mujoco"
GENOMES, EVALUATIONS, SEED = 256, 10_000, 7
_folder = tempfile.TemporaryDirectory()


@functools.cache
def study(name):
    experiment, changes = ROBOTS[name]
    changes = changes | {"budget.evaluations": EVALUATIONS}
    return pb.run(experiment, changes, seeds=[SEED], out=Path(_folder.name, name), quiet=True)


def evolved(name):
    """The last to reach the run's front. Teo's quadruped has few, so mutated copies make up the number."""
    space, ever = study(name).experiment.problem().space, study(name).runs[0].ever_on_front
    genomes = space.unpack(ever.genomes[np.argsort(ever.entered)[-GENOMES:]])
    copies = np.resize(genomes, (GENOMES - len(genomes), space.size))
    copies = copies + 0.01 * space.scales * np.random.default_rng(0).normal(size=copies.shape)
    return np.vstack([genomes, space.valid(copies)])


def race(name, more, controllers):
    """The seconds that `evaluate` takes on each engine.

    They take turns, so that a busy moment favours neither: MuJoCo scores a quarter of the genomes, and then lanes score
    them all. Each call has a new problem, which remembers no scores.
    """
    experiments = [pb.Experiment.load(ROBOTS[name][0], ROBOTS[name][1] | more | {"task.engine": e}) for e in ENGINES]
    genomes = experiments[0].problem().sample(GENOMES, seed=1)
    if controllers is not None:
        genomes[:, : controllers.shape[1]] = controllers

    def seconds(experiment, some):
        problem = experiment.problem(threads=1)
        problem.evaluate(problem.sample(1, seed=2))
        started = time.perf_counter()
        problem.evaluate(some)
        return time.perf_counter() - started

    turns = [(seconds(experiments[0], genomes), seconds(experiments[1], part)) for part in np.split(genomes, 4)]
    return np.mean(turns, axis=0) * [1, len(turns)]


def evaluation():
    print("| Robot | A genome in lanes | On MuJoCo | Evolved | Random | With noise | With evolving bodies |")
    ratios = []
    for name in ROBOTS:
        genomes = evolved(name)
        cases = [({}, genomes), ({}, None), ({"task.noise": NOISE}, genomes), ({"body": BODY}, genomes)]
        times = [race(name, *case) for case in cases]
        ratios.append([mujoco / lanes for lanes, mujoco in times])
        each = [f"{1e3 * seconds / GENOMES:.3g} ms" for seconds in times[0]]
        row(name, " | ".join(each + [f"{ratio:.0f}x" for ratio in ratios[-1]]))
    row("Geometric mean", " | ".join(["", "", *(f"{mean:.0f}x" for mean in np.exp(np.log(ratios).mean(axis=0)))]))


def agreement():
    """Every solution of each front, and not only those that its run confirmed."""
    print("| Robot | Solutions | Median difference in distance | 90th percentile | Passed, of those confirmed |")
    for name in ROBOTS:
        stored, objective = stored_confirmation(study(name)), study(name).experiment.objectives[0].name
        front = study(name).front().set_index("id")[objective]
        if study(name).runs[0].variant.noisy:
            front, confirmed = front[stored.ids], confirmed_scores(stored, stored.ids)[:, 0]
        else:
            confirmed = study(name).retest({"task.engine": "mujoco"}, quiet=True)[f"{objective}_mean"].to_numpy()
        median, high = np.quantile(np.abs(confirmed / front.to_numpy() - 1), [0.5, 0.9])
        passed = f"{np.sum(verdicts(study(name), stored, stored.ids) == PASSED)} of {len(stored.ids)}"
        row(name, f"{len(front)} | {median:.2%} | {high:.1%} | {passed}")


def whole_run():
    words = ["run", "blind-walker", "--set", f"task.robot={FILES['a1.urdf']}", "--seed", SEED]
    seconds = {}
    for engine in ENGINES:
        own = [*words, "--set", f"task.engine={'auto' if engine == 'lanes' else engine}"]
        paretobot(*own, "--set", "budget.evaluations=100")
        seconds[engine] = paretobot(*own, "--set", "budget.evaluations=50000", cores=1).seconds
    lanes, mujoco = seconds.values()
    row(
        "`run blind-walker` of 50,000 evaluations on `a1.urdf`",
        f"{lanes:.1f} s against {mujoco:.0f} s: {mujoco / lanes:.1f}x",
    )
    both = paretobot(*words, "--set", "budget.evaluations=50000", cores=2).seconds
    row("The same in lanes on two cores", f"{both:.1f} s")


_CHOOSE = """
import sys, time
import paretobot as pb
from paretobot.tasks.noise import Episodes
experiment = pb.Experiment.load(sys.argv[1], {"task.engine": "mujoco"} | eval(sys.argv[2]))
task = experiment.recipe(experiment.variants[0]).task.model_copy(update={"engine": "auto"})
simulator = task.build(experiment.files, Episodes(), {})
started = time.perf_counter()
assert simulator.lanes
print(time.perf_counter() - started)
"""


def first_run():
    """What lanes add to the start: compiling or loading, and the comparison."""
    print("| Robot | First time | Later | Peak memory of a first `run` |")
    for name, (experiment, changes) in ROBOTS.items():
        changes = {key: str(value) if isinstance(value, Path) else value for key, value in changes.items()}
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as another:
            first, later = (timed("-c", _CHOOSE, experiment, changes, env={"PARETOBOT_CACHE": cache}) for _ in range(2))
            sets = [word for key, value in changes.items() for word in ("--set", f"{key}={value}")]
            run = paretobot(
                "run", experiment, *sets, "--set", "budget.evaluations=1000", env={"PARETOBOT_CACHE": another}
            )
        row(name, f"{float(first.output):.1f} s | {float(later.output):.2f} s | {run.megabytes:.0f} MB")


if __name__ == "__main__":
    print(f"{processor().width} lanes, for {processor().name}")
    main(evaluation, agreement, whole_run, first_run)
