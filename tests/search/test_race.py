"""`auto`'s race: on problems whose fronts are known, and on a robot."""

import moocore
import numpy as np
import pytest
from driving import csv_of
from hypothesis import given
from hypothesis import strategies as st

import paretobot as pb
from paretobot.core.genome import Inputs, Reals, Space
from paretobot.evaluation.probing import Probes
from paretobot.search import Draft, Feedback, Trials, auto, covariance, race
from paretobot.search.breeding import Breeding
from paretobot.search.race import Race

GENES = 12
SPACE = Space(Reals.normal("weights", GENES, 0.3))


class Sphere:
    """The first genes choose a direction, and the rest a length of at most 1. So the front is a part of a sphere."""

    inputs, seconds, has_scenarios, has_constraints = Inputs(*np.empty((3, 0), int)), 1.0, False, False

    def __init__(self, objectives=2):
        self.reference = np.zeros(objectives)

    def length(self, rest, draft):
        return 1 / (1 + np.square(rest - 0.5).sum(axis=1))

    def trials(self, genomes, draws=None, draft=None):
        count = len(self.reference)
        ways = np.exp(np.tanh(genomes[:, :count].astype(float)) * 3)
        sides = ways / np.linalg.norm(ways, axis=1, keepdims=True) * self.length(genomes[:, count:], draft)[:, None]
        return Trials(-sides, np.empty((len(genomes), 0)), np.ones(len(genomes)), len(genomes))

    def senses(self, genomes, draws, draft):
        return np.empty(0), np.empty(0)


def raced(probe, generations, first=None):
    """The scores of all its candidates."""
    search, found = Race(SPACE, np.random.default_rng(0), probe, first), []
    for _ in range(generations):
        genomes = search.ask()
        search.tell(genomes, Feedback(costs := probe.trials(genomes).costs, np.zeros(len(genomes))))
        found.append(-costs)
    return np.nan_to_num(np.vstack(found))


@pytest.fixture
def short_rungs(monkeypatch):
    monkeypatch.setattr(race, "_RUNGS", (50, 100))
    monkeypatch.setattr(race, "_CHECK_STEPS", 50)


@pytest.mark.parametrize(("objectives", "whole", "share"), [(1, 1, 0.99), (2, np.pi / 4, 0.96), (3, np.pi / 6, 0.85)])
def test_it_covers_the_true_front(short_rungs, objectives, whole, share):
    assert share * whole < moocore.hypervolume(raced(Sphere(objectives), 20), ref=0, maximise=True) <= whole


def test_a_challenger_replaces_a_first_start_that_is_stuck_on_a_lower_peak(short_rungs):
    class TwoPeaks(Sphere):
        def length(self, rest, draft):
            return np.maximum(super().length(rest, draft), 0.5 / (1 + np.square(rest + 9).sum(axis=1)))

    lengths = np.linalg.norm(raced(TwoPeaks(), 8, first=np.append([0, 0], np.full(GENES - 2, -9.0))), axis=1)
    assert lengths[:4] == pytest.approx(0.5, abs=0.02)
    assert lengths.max() > 0.97


@pytest.mark.parametrize("error", [0.0, 0.15])
def test_it_leaves_coarse_physics_only_if_that_misleads(short_rungs, error):
    class Biased(Sphere):
        true_probes = 0

        def length(self, rest, draft):
            self.true_probes += len(rest) * bool(draft and not draft.coarse)
            return super().length(rest - error * bool(draft and draft.coarse), draft)

    assert np.linalg.norm(raced(probe := Biased(), 14), axis=1).max() > 0.97
    assert (probe.true_probes > 1000) == bool(error)


def test_probes_that_fail_lose(short_rungs):
    class Cliff(Sphere):
        def length(self, rest, draft):
            return np.where(rest[:, 0] > 0.3, np.nan, super().length(rest, draft))

    assert np.linalg.norm(raced(Cliff(), 8)[-4:], axis=1).min() > 0.7


def test_a_robot_that_could_stand_for_its_reward_learns_to_go():
    class Stander(Sphere):
        """Trials last while the genes are near 0. The first gene earns more than lasting does, but shortens them."""

        def trials(self, genomes, draws=None, draft=None):
            lasted = 0.3 / (1 + np.square(genomes[:, 1:]).sum(axis=1) + 0.5 * np.abs(genomes[:, 0]))
            sides = np.repeat((lasted * (1 + 0.4 * np.tanh(genomes[:, 0])))[:, None], 2, axis=1)
            self.last = genomes
            return Trials(-sides.astype(float), np.empty((len(genomes), 0)), lasted, len(genomes))

    raced(probe := Stander(), 2, first=np.zeros(GENES))
    assert probe.last[:, 0].min() > 0.2


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 2**32 - 1))
def test_a_shape_is_applied_as_a_matrix_product(count, genes, seed):
    rng = np.random.default_rng(seed)
    draws, shape = rng.standard_normal((count, genes), np.float32), rng.standard_normal((genes, genes), np.float32)
    assert covariance.shaped(draws, shape) == pytest.approx(draws.astype(float) @ shape, abs=1e-4)


def test_a_shape_narrows_across_a_valley_and_keeps_its_size():
    rng, across, shape = np.random.default_rng(0), np.full(6, 6**-0.5), covariance.round_shape(6)
    for _ in range(40):
        steps = covariance.shaped(draws := rng.standard_normal((30, 6), np.float32), shape)
        ranks = (-np.abs(steps @ across)).argsort().argsort()
        shape = covariance.adapted(shape, draws, steps, ranks - ranks.mean())
    assert np.linalg.norm(shape @ across) < 0.2
    assert np.square(shape).sum() == pytest.approx(6)


BRIEF = {"task.steps": 25}


def test_a_draft_is_the_start_of_a_trial_and_a_coarse_one_is_near_that():
    problem = pb.Experiment.load("hopper", BRIEF).problem()
    genomes, draws = problem.sample(16, seed=0) * np.float32(0.1), np.zeros(16)
    short = -pb.Experiment.load("hopper", {"task.steps": 10}).problem().evaluate(genomes)
    exact, coarse = (Probes(problem).trials(genomes, draws, Draft(0.1, coarse)) for coarse in (False, True))
    assert exact.costs == pytest.approx(short, abs=1e-5)
    assert (exact.steps, exact.lasted.min()) == (160, 1)
    assert 0 < np.abs(coarse.costs - short).max() < 0.3 * np.ptp(short, axis=0).max()


def test_a_draft_is_whole_for_a_users_objective_which_may_read_the_last_step():
    @pb.objective(maximise=True, worst=0)
    def last_height(trace):
        return trace["z"][..., -1]

    problem = pb.Experiment.load("hopper", BRIEF | {"objectives": ["hopper.run", last_height]}).problem()
    genomes = problem.sample(4, seed=0) * np.float32(0.1)
    assert np.array_equal(
        Probes(problem).trials(genomes, np.zeros(4), Draft(0.1, False)).costs, -problem.evaluate(genomes)
    )


def test_a_race_improves_on_breeding_and_one_that_is_extended_is_the_longer_run(monkeypatch, short_rungs):
    monkeypatch.setattr(auto, "_BRED_FIRST", 64)
    whole = pb.run("hopper", BRIEF | {"budget": {"generations": 5}}, out="whole", jobs=1, quiet=True)
    pb.run("hopper", BRIEF | {"budget": {"generations": 2}}, out="parts", jobs=1, quiet=True)
    for generations in (4, 5):
        pb.run("parts", {"budget.generations": generations}, jobs=1, quiet=True)
    assert csv_of("parts") == csv_of("whole")
    (run,) = whole.runs
    bred, last = (moocore.hypervolume(run.scores_at(generation), ref=0, maximise=True) for generation in (2, 5))
    assert last > 1.3 * bred
    assert run.steps_by_generation[-1] == run.progress.total_steps > 3 * 6000 * 20
    assert [figures[-1] for figures in run.seconds_by_slice] == [5, run.progress.seconds]


@pytest.mark.parametrize(
    ("changes", "races"),
    [
        ({}, True),
        ({"constraints": ["run >= 0"]}, False),
        ({"objectives": ["hopper.run", "energy"]}, False),
        ({"controller.switches": True}, False),
    ],
)
def test_a_race_needs_a_reference_point_real_genes_and_no_constraints(changes, races):
    experiment = pb.Experiment.load("hopper", BRIEF | changes)
    search = experiment.recipe(experiment.variants[0]).search(experiment.problem(), 0)
    assert isinstance(search, auto.BreedingThenRace if races else Breeding)
