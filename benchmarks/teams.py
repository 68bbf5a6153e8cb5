"""What teams and evolving bodies cost, and what they find: python benchmarks/teams.py [SECTION]..."""

import tempfile
from pathlib import Path

import numpy as np
import pybullet_data
from timing import fastest, main, row

import paretobot as pb

PYBULLET = Path(pybullet_data.getDataPath())
SEEDS = 10


def costs(cases, repeats):
    """Seconds a robot step of `evaluate`, for (experiment, genomes) cases. No problem has met its genomes before."""
    problems = [[experiment.problem(threads=1) for _ in range(repeats + 1)] for experiment, _ in cases]
    for fresh, (_, genomes) in zip(problems, cases, strict=True):
        for problem in fresh:
            problem.evaluate(problem.sample(min(len(genomes), 32), seed=1))
    steps = [own.pop().rows(genomes)[:, 0].sum() for own, (_, genomes) in zip(problems, cases, strict=True)]
    calls = [lambda own=own, some=case[1]: own.pop().evaluate(some) for own, case in zip(problems, cases, strict=True)]
    return np.array(fastest(*calls, repeats=repeats)) / steps


def teams():
    """The large arena is eight mazes with no walls between them, and four robots in each."""
    with tempfile.TemporaryDirectory() as folder:
        study = pb.run("looping-maze-team", {"budget.evaluations": 20_000}, out=folder, quiet=True)
    genomes = study.experiment.problem().space.unpack(study.runs[0].front.genomes)[:960]
    starts = np.array(study.experiment.variants[0].settings["task"]["arena"]["starts"])
    middles = [(0.4 * column, 0.4 * line, 0) for column in range(4) for line in range(2)]
    large = {
        "name": "looping",
        "walls": [[-0.2, -0.2, 1.4, -0.2], [1.4, -0.2, 1.4, 0.6], [1.4, 0.6, -0.2, 0.6], [-0.2, 0.6, -0.2, -0.2]],
        "posts": [[x, y, 0.05] for x, y, _ in middles],
        "starts": np.hstack([starts + middle for middle in middles]),
    }
    for collision in ("block", "end"):
        sizes = {"task.robots": 1}, {}, {"task.robots": 32, "task.arena": large}
        cases = [
            (pb.Experiment.load("looping-maze-team", size | {"task.collision": collision}), genomes) for size in sizes
        ]
        one, four, many = costs(cases, repeats=9)
        result = f"{one * 1e9:.1f} ns alone; {four / one:.2f}x in a team of 4; {many / one:.2f}x in one of 32"
        row(f"A robot step, `collision = {collision}`", result)


def bodies():
    """Other shapes make other contacts, and so other physics. Ranges this narrow leave only the cost of evolving."""
    near, whole = [0.999, 1.001], {"task.fall_angle": 180}
    legs = {"legs": {"sets": "length", "range": near}}
    rays = {
        "angle": {"sets": "angle", "of": "ray3", "range": [-0.1, 0.1]},
        "reach": {"sets": "reach", "range": [0.0999, 0.1]},
    }
    cases = {
        "`quadruped`, every link's length": ("quadruped", {}, legs, 256),
        "`blind-walker` on `a1.urdf`": ("blind-walker", whole | {"task.robot": PYBULLET / "a1/a1.urdf"}, legs, 256),
        "The same, where a fall ends a trial": ("blind-walker", {"task.robot": PYBULLET / "a1/a1.urdf"}, legs, 256),
        "`blind-walker` on `mini_cheetah.urdf`, whose links are meshes": (
            "blind-walker", whole | {"task.robot": PYBULLET / "mini_cheetah/mini_cheetah.urdf"}, legs, 256,
        ),
        "`looping-maze`, `move_forward` alone": ("looping-maze", {"objectives": ["move_forward"]}, rays, 2000),
        "`looping-maze`, whose `avoid` takes a second set of rays": ("looping-maze", {}, rays, 2000),
    }  # fmt: skip
    for what, (name, changes, body, count) in cases.items():
        fixed, evolving = (pb.Experiment.load(name, changes | {"body": table}) for table in ({}, body))
        genomes = evolving.problem().sample(count, seed=0)
        before, after = costs([(fixed, genomes[:, : fixed.problem().space.size]), (evolving, genomes)], repeats=7)
        row(f"Different bodies against one: {what}", f"{after / before - 1:+.0%}")


def team_search():
    """The reference point is the lone robot's, from the paper's ranges."""
    point = pb.Experiment.load("looping-maze-preferred").variants[0].settings["algorithm"]["reference_points"]
    algorithms = [
        {"label": "auto", "name": "auto"},
        {"label": "nsga2", "name": "nsga2"},
        {"label": "rnsga2", "name": "rnsga2", "reference_points": point},
    ]
    with tempfile.TemporaryDirectory() as folder:
        study = pb.run("looping-maze-team", {"sweep.algorithm": algorithms}, seeds=SEEDS, out=folder, quiet=True)
        print(pb.compare(study))
    front, final = study.front(), study.front(final_population=True)
    print(front.groupby("preferred")[["move", "forward", "avoid"]].quantile([0.025, 0.5, 0.975]).round(2))
    for name, shares in final.groupby(["algorithm", "seed"]).preferred.mean().groupby("algorithm"):
        found = front[front.algorithm == name].groupby("seed").preferred.any().sum()
        result = f"{found} of {SEEDS} runs; {shares.median():.0%} ({shares.min():.0%} to {shares.max():.0%})"
        row(f"`{name}`: finds a preferred team; preferred share of the final population's front", result)


def body_search():
    same = {"algorithm": {"name": "auto", "population": 32}, "budget.evaluations": 3000}
    cases = {
        "fixed": ("quadruped", same),
        "evolving": ("quadruped-body", same),
        "evolving, two objectives": ("quadruped-body", same | {"objectives": ["distance", "hidden_units"]}),
    }
    with tempfile.TemporaryDirectory() as folder:
        studies = [pb.run(*case, seeds=SEEDS, out=Path(folder, name), quiet=True) for name, case in cases.items()]
        print(pb.compare(*studies, reference=[0, 16]))
    for name, study in zip(cases, studies, strict=True):
        front = study.front()
        furthest = [
            front.distance.where(front.hidden_units <= most, 0).groupby(front.seed).max().median()
            for most in (1, 2, 3, 4, 15)
        ]
        row(f"{name}: median furthest with at most 1, 2, 3, 4, 15 units", ", ".join(f"{x:.2f}" for x in furthest))
        best = front.loc[front.groupby("seed").distance.idxmax()]
        print(best.select_dtypes("number").median().round(2).to_dict())


if __name__ == "__main__":
    main(teams, bodies, team_search, body_search)
