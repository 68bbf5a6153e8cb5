"""`steer`, `walker`, `reach` and `--from`, as they come. docs/steering.md has the results.

    python benchmarks/steering.py [flat rough biped walkers arm warm held_out]

Studies are kept in runs/steering, so the benchmark resumes. Set SEEDS to run others than 10, 11 and 12.
"""

import os
from pathlib import Path

import moocore
import numpy as np
import pybullet_data
from timing import MENAGERIE, main, row

import paretobot as pb
from paretobot.analysis.verdicts import PASSED, verdicts
from paretobot.objectives import OBJECTIVES
from paretobot.store.retests import stored_confirmation

PYBULLET = Path(pybullet_data.getDataPath())
ROBOTS = MENAGERIE | {
    "A1": PYBULLET / "a1/a1.urdf",
    "hexapod": "hexapod",
    "Spirit 40": PYBULLET / "quadruped/spirit40.urdf",
    "iiwa": PYBULLET / "kuka_iiwa/model.urdf",
}
SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "10 11 12").split()]
ROUGH = {"task.terrain.bumps": 0.025, "task.terrain.slope": 10}
EPISODES, SECONDS, NEW_EPISODES = 100, 20, 1_000_000
HARDSHIPS = {"friction": 0.2, "gains": 0.2, "mass": 0.1, "delay": 0.02}


def evolved(experiment, robot, seed, changes=None, label="", **options):
    folder = Path("runs/steering", f"{experiment} {robot} {label} {seed}")
    overrides = {"task.robot": ROBOTS[robot]} | (changes or {})
    return pb.run(experiment, overrides, out=folder, seeds=[seed], quiet=True, **options)


def tested(study, seconds=SECONDS, **changes):
    """The study's problem on new episodes, in MuJoCo unless `changes` say otherwise."""
    recipe = study.experiment.recipe(study.experiment.variants[0])
    task = recipe.settings["task"]
    noise = task["noise"] | HARDSHIPS | {"episodes": EPISODES}
    changes = {"engine": "mujoco", "steps": round(seconds / task["control_period"]), "noise": noise} | changes
    return recipe.with_task(changes).problem(NEW_EPISODES, threads=2)


def genome_of(study, solution_id):
    return study.genome(solution_id)[None]


def scores(problem, genome, *names):
    """The share of episodes that it lasts, and each of the named scores."""
    needed = {channel for name in names for channel in OBJECTIVES[name].needs}
    trace = problem.trace(genome, needed, problem.task.steps)
    return [np.mean(trace["ending"] == 0), *(OBJECTIVES[name](trace)[0] for name in names)]


def power_span(study, top_speed):
    """From the least to the most, of solutions that meet the errors. Lanes find those two, and MuJoCo scores them."""
    lanes, mujoco, names = tested(study, engine="lanes"), tested(study), ("speed_error", "turn_error", "power")

    def meets(found):
        return found[1] < top_speed / 10 and found[2] < 0.15

    genomes = [genome_of(study, solution) for solution in study.front().id]
    found = [(scores(lanes, genome, *names), genome) for genome in genomes]
    good = [genome for own, genome in sorted(found, key=lambda pair: pair[0][3]) if meets(own)]
    confirmed = (
        next((own[3] for genome in order if meets(own := scores(mujoco, genome, *names))), np.nan)
        for order in (good, good[::-1])
    )
    least, most = confirmed
    return most / least - 1


def steering(robot, changes=None, label="", span=False):
    for seed in SEEDS:
        study = evolved("steer", robot, seed, changes, label)
        genome, problem = genome_of(study, study.pick().id), tested(study)
        up, speed, turn, lift, power = scores(problem, genome, "speed_error", "turn_error", "foot_lift", "power")
        top_speed = problem.task.rig.build.top_speed
        result = f"{study.runs[0].progress.seconds:.0f} s | {up:.0%} up | {speed:.3f} of {top_speed:g} m/s"
        result += f" | {turn:.3f} rad/s | {100 * lift:.1f} cm | {power:.3g} W"
        if span:
            result += f" | power spans {power_span(study, top_speed):.0%}"
        if seed == SEEDS[0]:
            up, speed = scores(tested(study, timestep=None), genome, "speed_error")
            result += f" | with the file's physics step: {up:.0%} up, {speed:.3f} m/s"
        row(f"`steer` on {robot} {label}, seed {seed}", result)


def flat():
    for robot in ("A1", "Go1", "hexapod"):
        steering(robot, span=robot != "hexapod")


def rough():
    for robot in ("A1", "Go1"):
        steering(robot, ROUGH, "rough")


def biped():
    steering("OP3", {"task.commands.forward": 0.25})


def walkers():
    for robot in ("A1", "Go1", "hexapod", "OP3"):
        for seed in SEEDS:
            study = evolved("walker", robot, seed)
            study.retest(name="confirmation", quiet=True)
            found = verdicts(study, stored_confirmation(study), study.front().id.to_numpy(str))
            up, veer, distance = scores(tested(study), genome_of(study, study.pick().id), "veer", "distance")
            row(
                f"`walker` on {robot}, seed {seed}",
                f"{study.runs[0].progress.seconds:.0f} s | {np.sum(found == PASSED)} of {len(found)} pass"
                f" | {up:.0%} up | {veer:.1f}° | {distance / SECONDS:.2f} m/s",
            )


def arm():
    for seed in SEEDS:
        study = evolved("reach", "iiwa", seed)
        problem = tested(study, seconds=21)
        trace = problem.trace(genome_of(study, study.pick().id), ["to_target", "target_steps"], problem.task.steps)
        each = trace["target_steps"][0, 0]
        misses = np.linalg.norm(trace["to_target"][0, :, each - 1 :: each], axis=-1)
        misses = np.where(trace.alive[0, :, each - 1 :: each], misses, np.inf)
        most = np.quantile(misses, 0.9, method="higher")
        row(
            f"`reach` on iiwa, seed {seed}",
            f"{study.runs[0].progress.seconds:.0f} s | first targets {100 * np.median(misses[:, 0]):.1f} cm"
            f" | seven in a row {100 * np.median(misses):.1f} cm | nine in ten within {100 * most:.1f} cm",
        )


def first_to_stay_up(study):
    """The evaluations until its front had a solution that lasts 95% of the episodes."""
    run, problem = study.runs[0], tested(study)
    solutions = run.ever_on_front
    for index in np.flatnonzero(solutions.violations == 0)[solutions.entered[solutions.violations == 0].argsort()]:
        if scores(problem, problem.space.unpack(solutions.genomes[[index]]))[0] >= 0.95:
            return run.evaluations_by_generation[solutions.entered[index] - 1]
    return np.nan


def warm():
    """With half the budget, from the flat ground's study. Hypervolumes are from a tenth past both fronts' worst."""
    half = ROUGH | {"budget.total_steps": pb.Experiment.load("steer").budgets[0]["total_steps"] // 2}
    for seed in SEEDS:
        warmed = evolved("steer", "A1", seed, half, "warm", start_from=evolved("steer", "A1", seed))
        studies = warmed, evolved("steer", "A1", seed, ROUGH, "rough")
        fronts = [study.front()[["tracking_error", "power"]].to_numpy() for study in studies]
        volumes = [moocore.hypervolume(front, ref=1.1 * np.vstack(fronts).max(axis=0)) for front in fronts]
        up, speed = scores(tested(warmed), genome_of(warmed, warmed.pick().id), "speed_error")
        row(
            f"`--from` on A1, seed {seed}",
            f"{up:.0%} up | {speed:.3f} m/s | {volumes[0] / volumes[1]:.0%} of a new start's hypervolume"
            f" | 95% stay up after {first_to_stay_up(warmed) / first_to_stay_up(studies[1]):.0%} of its steps",
        )


def held_out():
    steering("Spirit 40")


if __name__ == "__main__":
    main(flat, rough, biped, walkers, arm, warm, held_out)
