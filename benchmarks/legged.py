"""The `mujoco` engine against bare physics and a Python loop, and gaits: python benchmarks/legged.py [SECTION]..."""

import tempfile
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pybullet_data
from mujoco.batch import Batch
from timing import MENAGERIE, fastest, main, paretobot, row, walker_on

import paretobot as pb

GYMNASIUM, PYBULLET = Path(gymnasium.__file__).parent / "envs/mujoco/assets", Path(pybullet_data.getDataPath())
ROBOTS = [
    GYMNASIUM / "ant.xml",
    GYMNASIUM / "half_cheetah.xml",
    PYBULLET / "quadruped/spirit40.urdf",
    PYBULLET / "a1/a1.urdf",
    *MENAGERIE.values(),
]
REPEATS = 15


def python_loop(model, genomes):
    """What a user of MuJoCo would write, with senses as fresh as paretobot's and no second pass of the solver."""
    data, distances = mujoco.MjData(model), []
    for genome in genomes.astype(float):
        into, out = genome[:180].reshape(15, 12), genome[180:300].reshape(8, 15) * genome[300:]
        mujoco.mj_resetData(model, data)
        for _ in range(500):
            mujoco.mj_step1(model, data)
            senses = data.sensordata.copy()
            senses[8:] = senses[8:] > 0
            data.ctrl[:] = 8 / (1 + np.exp(-out @ (1 / (1 + np.exp(-into @ senses))))) - 4
            mujoco.mj_step2(model, data)
        distances.append(np.hypot(*data.qpos[:2]))
    return distances


def evaluation():
    experiment = pb.Experiment.load("quadruped", {"task.engine": "mujoco"})
    problem = experiment.problem(threads=1)
    genomes, model = problem.sample(30, seed=0), problem.task.model
    controls = problem.trace(genomes, ["action"], 500)["action"][:, 0].astype(float)
    batch = Batch(model, 30, 1)
    # A problem that has met the genomes would not simulate them again. Each has met others, as in a run.
    problems = [experiment.problem(threads=1) for _ in range(REPEATS)]
    for fresh in problems:
        fresh.evaluate(problem.sample(30, seed=1))

    def physics():
        batch.reset()
        batch.rollout(500, controls, record=())

    calls = lambda: problems.pop().evaluate(genomes), physics, lambda: python_loop(model, genomes)
    ours, bare, loop = (1e6 * seconds / (30 * 500) for seconds in fastest(*calls, repeats=REPEATS))
    row(
        "`evaluate` against physics alone, one core",
        f"{ours:.1f} µs a step against {bare:.1f}: {bare / ours:.0%} of its speed",
    )
    row("Against a Python loop over `mj_step`", f"{loop:.1f} µs a step: {loop / ours:.2f}x")


def distance():
    with tempfile.TemporaryDirectory() as folder:
        best = pb.run("quadruped", seeds=10, out=folder, quiet=True).front().groupby("seed").distance.max()
    row("Best distance of `quadruped`, 10 seeds", f"median {best.median():.2f} m, {best.min():.2f} to {best.max():.2f}")


def walkers():
    """The whole command, with its own budget. The gait is the furthest that passed its confirmation."""
    for robot in ROBOTS:
        with tempfile.TemporaryDirectory() as folder:
            sets = [word for key, value in walker_on(robot).items() for word in ("--set", f"{key}={value}")]
            seconds = paretobot("run", "blind-walker", *sets, "--out", folder).seconds
            best = pb.Study(folder).pick(best="distance")
        result = f"{best.distance_confirmed:.1f} m, {best.body_lengths:.1f} body lengths, {best.confirmation}"
        row(f"`blind-walker` on `{robot.parent.name}/{robot.name}`", f"{seconds:.0f} s; {result}")


if __name__ == "__main__":
    main(evaluation, distance, walkers)
