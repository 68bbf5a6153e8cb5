import numpy as np
import pytest
import wheeled_oracle as oracle
from hypothesis import given
from hypothesis import strategies as st

import paretobot as pb

ALL = ["move_forward", "move", "forward", "avoid", "nolfi_floreano", "preferred"]
CHECK_VALUES = {
    "111111111111111111111111111111": [0.07576, 0.07576, 0.07833, 0.03361, 0],
    "000000000000000000000000000000": [0.07169, 0.07169, 0.66167, 0.21821, 0],
    "110001111110001111101110000101": [0.41047, 0.74749, 0.52708, 0.36611, 1],
    "111000010110001110101110010100": [0.22909, 0.48184, 0.47670, 0.52942, 1],
}


def load(**changes):
    overrides = {"objectives": ALL} | {f"task.{key}": value for key, value in changes.items()}
    experiment = pb.Experiment.load("looping-maze", overrides)
    return experiment.problem(), experiment.variants[0].settings["task"]


def share_agreeing(problem, task, genomes):
    expected = [oracle.scores(genome, task) for genome in genomes]
    return np.mean(np.abs(problem.evaluate(genomes) - expected).max(axis=1) < 1e-3)


def scattered_arena(rng, walls, posts, side):
    corners = rng.uniform(-side, side, (walls, 2))
    arena = {
        "walls": np.hstack([corners, corners + rng.uniform(-0.2, 0.2, (walls, 2))]).tolist(),
        "posts": np.column_stack([rng.uniform(-side, side, (posts, 2)), rng.uniform(0.01, 0.08, posts)]).tolist(),
        "centre": [0.0, 0.0],
    }
    poses = rng.uniform([-side, -side, -180], [side, side, 180], (200, 3))
    arena["starts"] = [p for p in poses.tolist() if oracle.clearance(complex(*p[:2]), arena) > 0.04][:2]
    return {"name": "looping"} | arena


@pytest.mark.parametrize(("bits", "expected"), CHECK_VALUES.items())
def test_check_values(bits, expected):
    problem, _ = load()
    scores = problem.evaluate([[int(bit) for bit in bits]])[0]
    assert scores[[0, 1, 2, 3, 5]] == pytest.approx(expected, abs=1e-5)


def test_random_genomes_agree_with_the_oracle():
    problem, task = load()
    assert share_agreeing(problem, task, problem.sample(400, seed=1)) >= 0.99


def test_evolved_genomes_agree_with_the_oracle():
    study = pb.run("looping-maze-3", {"budget.generations": 60}, jobs=1, quiet=True)
    problem, task = load()
    genomes = problem.space.unpack(study.runs[0].front.genomes)[:200]
    assert len(genomes) == 200
    assert share_agreeing(problem, task, genomes) >= 0.99


@pytest.mark.parametrize("collision", ["end", "block"])
@pytest.mark.parametrize(("walls", "posts", "side"), [(6, 2, 0.3), (0, 5, 0.3), (90, 20, 1.0)])
def test_any_arena_and_ray_layout_agrees_with_the_oracle(collision, walls, posts, side):
    robot = {
        "name": "katada",
        "min_speed": -0.04,
        "wheelbase": 0.04,
        "ray_angles": [0, 20, -20, 170, 95],
        "ray_range": [0.2, 0.05, 0.1, 0.1, 0.15],
        "ray_origins": [[0.02, 0], [0.01, 0.015], [0.01, 0.015], [0, 0], [-0.02, 0.01]],
    }
    arena = scattered_arena(np.random.default_rng(walls), walls, posts, side)
    problem, task = load(robot=robot, arena=arena, collision=collision, steps=80)
    assert share_agreeing(problem, task, problem.sample(30, seed=2)) >= 0.93


@given(seed=st.integers(0, 2**32), heading=st.sampled_from([0, 45, 90, 135, -45, 180]))
def test_readings_everywhere_along_a_path(seed, heading):
    arena = scattered_arena(np.random.default_rng(seed), 40, 10, 0.8)
    arena["starts"] = [[*arena["starts"][0][:2], heading]]
    problem, task = load(arena=arena, collision="block", steps=40)
    trace = problem.replay(problem.sample(1, seed)[0])
    poses = zip(trace["x"][0].tolist(), trace["y"][0].tolist(), trace["heading"][0].tolist(), strict=True)
    expected = [oracle.readings(complex(x, y), turn, task["robot"], task["arena"]) for x, y, turn in poses]
    assert trace["observation"][0] == pytest.approx(np.array(expected), abs=2e-3)


def test_a_ray_into_a_corner_hits_and_one_along_a_wall_does_not():
    arena = {"name": "looping", "posts": [], "starts": [[0.13, 0.13, 45]]}
    problem, _ = load(arena=arena)
    assert problem.replay(np.ones(30))["observation"][0, 0, 3] == pytest.approx(1 - (0.07 * 2**0.5 - 0.0275) / 0.1)
    problem, _ = load(arena=arena | {"walls": [[0.2, 0.2, 0.3, 0.3]]})
    assert not problem.replay(np.ones(30))["observation"][0, 0].any()


@pytest.mark.parametrize("collision", ["end", "block"])
@pytest.mark.parametrize("speed", [0.1, 0.7, 5, 100])
def test_full_speed_never_passes_a_thin_wall(collision, speed):
    problem, _ = load(collision=collision, robot={"name": "katada", "max_speed": speed})
    for genome in [np.ones(30), *problem.sample(10, seed=0)]:
        trace = problem.replay(genome)
        places = np.vstack([np.stack([trace["x"], trace["y"]], -1)[trace.alive], trace["end"]])
        assert np.abs(places).max() < 0.2 - 0.0275 + 1e-6
        assert np.hypot(*places.T).min() > 0.05 + 0.0275 - 1e-6


def test_a_blocked_robot_runs_on_and_a_crashed_one_records_zeros():
    blocked, crashed = (load(collision=rule)[0].replay(np.ones(30)) for rule in ("block", "end"))
    assert (blocked["length"] == 200).all()
    assert (blocked["collided"].argmax(axis=1) == crashed["length"]).all()
    assert (crashed["ending"] == 1).all()
    for name in ("x", "heading", "observation", "action"):
        assert not crashed[name][~crashed.alive].any()


def test_an_empty_arena_is_open_ground():
    problem, _ = load(arena={"name": "looping", "walls": [], "posts": []})
    assert problem.evaluate(np.ones((1, 30)))[0, 3] == 1
