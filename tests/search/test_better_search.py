"""auto, rnsga2, diversity, exhaustive search, pymoo and the control benchmark."""

import moocore
import numpy as np
import pytest
from driving import cli, csv_of, run_small

import paretobot as pb
from paretobot.core.genome import Bits, Reals, Space
from paretobot.experiments.true_fronts import FRONTS, read_front
from paretobot.papers.exact import COLUMNS, OBJECTIVES, Sieve
from paretobot.running import slices
from paretobot.search import ALGORITHMS, Feedback
from paretobot.search.exhaustive import numbered_genomes
from paretobot.search.pool import diversity
from paretobot.search.ranking import neighbours
from paretobot.search.rnsga2 import preference
from paretobot.search.strategy import boxed

TINY = {"task.robot.ray_angles": [-45, 0, 45], "controller.hidden": 0, "task.steps": 200}


def searched(name, space, costs_of, evaluations, **settings):
    search = ALGORITHMS[name](**settings).start(
        space, np.ones(costs_of(space.sample(1, np.random.default_rng())).shape[1]), np.random.default_rng(0)
    )
    asked = []
    while sum(map(len, asked)) < evaluations:
        asked.append(search.ask())
        search.tell(asked[-1], Feedback(costs_of(asked[-1]).astype(float), np.zeros(len(asked[-1]))))
    return search, np.concatenate(asked)


def test_auto_never_asks_twice_and_finds_a_whole_front_of_bits():
    def leading_ones_trailing_zeros(bits):
        return -np.column_stack(
            [np.cumprod(bits, axis=1).sum(axis=1), np.cumprod(1 - bits[:, ::-1], axis=1).sum(axis=1)]
        )

    search, asked = searched("auto", Space(Bits("b", 16)), leading_ones_trailing_zeros, 5000)
    assert len(np.unique(asked, axis=0)) == len(asked)
    assert sorted(-search.costs[:, 0]) == list(range(17))


@pytest.mark.parametrize("objectives", [1, 2, 5])
def test_auto_beats_nsga2_on_many_reals(objectives):
    def distances(x):
        return np.square(x[:, None] - 1 - np.eye(objectives, 100)).sum(axis=2)

    space = Space(Reals.normal("x", 100, 1))
    ours, theirs = (
        distances(searched(name, space, distances, 4000)[1]).sum(axis=1).min() for name in ("auto", "nsga2")
    )
    assert ours < theirs / 2


def test_a_box_is_its_hypervolume_and_past_the_reference_nearer_is_better():
    costs = np.array([[-2, -3], [-1, -5.0], [1, -9], [2, -9], [-9, -9]])
    values = boxed(costs, np.array([0, 0, 0, 0, 0.1]), np.zeros(2))
    assert np.exp(-values[:2]) == pytest.approx([6, 5])
    assert values.argsort().tolist() == [0, 1, 2, 3, 4]


def test_neighbours_agree_with_sorting():
    points, rng = np.random.default_rng(0).random((50, 3)), np.random.default_rng(1)
    around, places = rng.integers(50, size=200), rng.integers(11, size=200)
    order = np.linalg.norm(points[around, None] - points, axis=2).argsort(axis=1)
    assert np.array_equal(neighbours(points, around, places), order[np.arange(200), places])


def test_preference_by_hand():
    costs = np.array([[0, 100], [5, 50], [5.1, 49], [7, 30], [10, 0], [np.nan] * 2])
    places = preference(costs, np.array([0, 0, 0, 0, 0, 1]), np.array([[4.0, 50], [10, -10]]), epsilon=0.05)
    assert places[:5].tolist() == [3, 0, 1 + 6, 1, 0]


def test_rnsga2_takes_points_in_the_objectives_own_units():
    final = pb.run("looping-maze-preferred", jobs=1, quiet=True).front(final_population=True)
    assert final.preferred.mean() >= 0.9
    assert len(final) >= 10
    assert (
        "each of 3 objectives"
        in cli("check", "looping-maze-preferred", "--set", "algorithm.reference_points=[[1, 1]]").err
    )


def test_diversity_by_hand():
    behaviours = np.array([[0, 0], [3, 4], [0, 0], [np.nan, np.nan]])
    assert diversity(behaviours) == pytest.approx([2.5, 5, 2.5, np.nan], nan_ok=True)


def test_diversity_steers_the_search_and_stays_off_the_front():
    front = pb.run("deceptive-maze", {"sweep.algorithm.diversity": [True, False]}, seeds=2, jobs=1, quiet=True).front()
    assert list(front.columns) == ["id", "seed", "algorithm.diversity", "goal_gap", "reached_goal"]
    assert front.reached_goal.tolist() == [True, True, False, False]


@pytest.mark.parametrize("name", ["deceptive-maze", "blind-walker", "half-cheetah"])
def test_auto_resumes_exactly(monkeypatch, name):
    changes = {"constraints": [], "budget.generations": 12, "task.steps": 30}
    run_small(name, changes, out="whole")
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    run_small(name, changes, out="parts")
    assert csv_of("parts") == csv_of("whole")


@pytest.mark.parametrize("name", COLUMNS)
def test_exhaustive_search_and_the_sieve_find_the_true_front(monkeypatch, name):
    problem = pb.Experiment.load(name, TINY).problem()
    true = moocore.filter_dominated(problem.evaluate(numbered_genomes(np.arange(1024), 10)), maximise=True)
    study = pb.run(name, TINY | {"algorithm.name": "exhaustive"}, jobs=1, quiet=True)
    assert (study.runs[0].progress.evaluations, study.unfinished) == (1024, 0)
    monkeypatch.setattr("paretobot.papers.exact._CHUNK", 32)
    sieve = Sieve(TINY)
    sieve.run(threads=2)
    assert (
        sorted(true.tolist()) == sorted(study.runs[0].front.scores.tolist()) == sorted(sieve.fronts[name][1].tolist())
    )
    assert (
        "at most 32 bits"
        in cli("check", name, "--set", "algorithm.name=exhaustive", "--set", "controller.hidden=2").err
    )


@pytest.mark.parametrize("name", COLUMNS)
def test_the_shipped_fronts_score_as_stated_and_no_search_beats_them(name):
    genomes, columns = read_front(name)
    assert list(columns) == [OBJECTIVES[column] for column in COLUMNS[name]]
    true = np.column_stack(list(columns.values()))
    assert np.mean(np.abs(pb.Experiment.load(name).problem().evaluate(genomes) - true).max(axis=1) < 1e-4) > 0.99
    study = pb.run(name, {"algorithm.name": "auto", "budget.evaluations": 30_000}, jobs=1, quiet=True)
    assert all((true >= scores - 1e-4).all(axis=1).any() for scores in study.runs[0].front.scores)
    assert 0.9 < pb.compare(study).groups.share_of_exact[0] <= 1
    assert "share_of_exact" not in pb.compare(run_small(name, out="shorter")).groups
    assert len(FRONTS) == 2


@pytest.mark.parametrize("algorithm", ["nsga3", "moead", "smsemoa"])
def test_pymoos_algorithms_improve_on_their_start_within_constraints(algorithm):
    study = run_small(
        "phototaxis",
        {"algorithm.name": f"pymoo:{algorithm}", "constraints": ["avoid >= 0.5"], "budget.generations": 15},
    )
    assert study.front().light.max() > study.front(generation=1).light.max()
    assert study.front().avoid.min() >= 0.5
