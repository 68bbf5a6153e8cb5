"""`auto`'s search by probes: on a problem whose front is known, and on a robot."""

import numpy as np
import pytest
from driving import csv_of

import paretobot as pb
from paretobot.core.genome import Bits, Inputs, Reals, Space
from paretobot.evaluation.probing import Probes
from paretobot.search import ALGORITHMS, Feedback, Trials
from paretobot.search.climbing import Climb

GENES = 120
SPACE = Space(Reals.normal("weights", GENES, 1.0))
ENDS = np.random.default_rng(0).normal(size=GENES) + np.outer([-1, 1], np.arange(GENES) < 4)


class TwoBowls:
    """The squared distances to two points, so the front is the line between them. Scenarios add to both."""

    inputs, has_scenarios, reference = Inputs(*np.empty((3, 0), int)), True, ()

    def __init__(self, ceiling=None):
        self.ceiling = ceiling

    def trials(self, genomes, draws):
        costs = np.square(genomes[:, None] - ENDS).sum(axis=2) + 100 * draws[:, None]
        excesses = genomes[:, [5]] - ENDS[0, 5] - self.ceiling if self.ceiling else np.empty((len(genomes), 0))
        return Trials(costs, excesses, None, 0)

    def senses(self, genomes, draws):
        return np.empty(0), np.empty(0)


def climbed(probe, generations, seed=0):
    search = ALGORITHMS["auto"]().start_with_probes(SPACE, np.ones(2), np.random.default_rng(seed), probe)
    for _ in range(generations):
        genomes = search.ask()
        search.tell(genomes, Feedback(probe.trials(genomes, np.zeros(len(genomes)))[0], np.zeros(len(genomes))))
    return genomes


def test_it_spreads_along_the_true_front_though_scenarios_swamp_the_scores():
    genomes = climbed(TwoBowls(), 16)
    along = (genomes - ENDS[0]) @ (ENDS[1] - ENDS[0]) / 16
    assert np.abs(genomes - ENDS[0] - np.outer(along, ENDS[1] - ENDS[0])).max() < 0.1
    assert along.min() < 0.2
    assert along.max() > 0.8


def test_it_keeps_to_a_constraint_that_the_front_breaks():
    genomes = climbed(TwoBowls(ceiling=-1), 16)
    assert (genomes[:, 5] <= ENDS[0, 5] - 1).all()
    assert np.abs(genomes - ENDS[0])[:, 6:].max() < 0.3


def test_probes_that_fail_lose():
    class Cliff(TwoBowls):
        def trials(self, genomes, draws):
            costs, excesses, *_ = super().trials(genomes, draws)
            return Trials(np.where(genomes[:, [edge]] > ENDS[0, edge] - 0.5, np.nan, costs), excesses, None, 0)

    edge = ENDS[0].argmax()
    assert (climbed(Cliff(), 10)[:, edge] < ENDS[0, edge] - 0.5).all()


def test_whitening_finds_weights_on_senses_that_are_small_and_off_centre():
    """One unit must learn a line. The genome holds plain weights, as an export needs."""
    spreads, centres = np.where(np.arange(GENES - 1) % 2, 0.05, 2.0), np.full(GENES - 1, 1.0)
    seen = centres + spreads * np.random.default_rng(0).normal(size=(1000, GENES - 1))
    wanted = (seen - centres) @ (0.1 / spreads)

    class Line(TwoBowls):
        def __init__(self, whiten):
            senses = np.arange((GENES - 1) * whiten)
            self.inputs = Inputs(senses, senses, np.full(len(senses), GENES - 1))

        def trials(self, genomes, draws):
            errors = np.square(genomes[:, :-1] @ seen[:300].T + genomes[:, -1:] - wanted[:300]).mean(axis=1)
            return Trials(np.column_stack([errors, errors]), np.empty((len(genomes), 0)), None, 0)

        def senses(self, genomes, draws):
            return centres, spreads

    def error(whiten):
        return Line(whiten).trials(climbed(Line(whiten), 8), None)[0].min()

    assert error(whiten=True) < 0.1 * min(error(whiten=False), wanted.var())


@pytest.mark.parametrize("space", [Space(Reals("few", 30, 0, 1)), Space(Reals("many", 200, 0, 1), Bits("some", 3))])
def test_other_genomes_keep_the_search_that_they_have_without_probes(space):
    search = ALGORITHMS["auto"]().start_with_probes(space, np.ones(2), np.random.default_rng(0), TwoBowls())
    assert not isinstance(search, Climb)
    assert np.array_equal(search.ask(), ALGORITHMS["auto"]().start(space, np.ones(2), np.random.default_rng(0)).ask())


def test_an_arm_learns_and_a_run_that_is_extended_on_other_cores_is_the_longer_run():
    changes = {"task.steps": 25, "task.commands.period": 1.0, "task.noise.episodes": 16, "constraints": ["survived"]}
    whole = pb.run("reach", changes | {"budget.generations": 6}, out="whole", jobs=1, quiet=True)
    pb.run("reach", changes | {"budget.generations": 3}, out="parts", jobs=2, quiet=True)
    pb.run("parts", {"budget.generations": 6}, jobs=1, quiet=True)
    assert csv_of("parts") == csv_of("whole")
    assert whole.front().reach_error.min() < 0.6 * whole.front(generation=1).reach_error.min()
    progress = whole.runs[0].progress
    assert progress.total_steps > 5 * 32 * 128 * 20
    assert progress.evaluations == pytest.approx(progress.total_steps / 25 / 16, rel=0.2)


BRIEF_ARM = {"task.steps": 5, "task.noise.episodes": 3, "constraints": []}


@pytest.mark.parametrize(
    ("score", "probed"),
    [
        (lambda trace: trace["work"], True),
        (lambda trace: trace["work"].sum(axis=2).max(axis=1), True),
        (lambda trace: trace["work"].sum(axis=2).std(axis=1), False),
        (lambda trace: trace["work"].sum(axis=2).std(axis=1, ddof=1), False),
        (lambda trace: np.sort(trace["work"].sum(axis=2), axis=1)[:, -2], False),
    ],
)
def test_an_objective_that_needs_several_trials_gets_no_probes(score, probed):
    @pb.objective(maximise=False)
    def mine(trace):
        return score(trace)

    experiment = pb.Experiment.load("reach", BRIEF_ARM | {"objectives": ["reach_error", mine]})
    assert isinstance(experiment.recipe(experiment.variants[0]).search(experiment.problem(), 0), Climb) == probed


def test_a_run_in_which_everything_fails_stops_and_says_why():
    @pb.objective(maximise=False)
    def broken(trace):
        return trace["work"] * np.nan

    with pytest.raises(pb.ParetobotError, match="genomes failed: broken came out as NaN"):
        pb.run("reach", BRIEF_ARM | {"objectives": ["reach_error", broken]}, jobs=1, quiet=True)


def test_a_probes_draws_are_checked():
    problem = pb.Experiment.load("reach", BRIEF_ARM).problem()
    probes, genomes = Probes(problem), problem.sample(1, seed=0).repeat(3, axis=0)
    costs, *_ = probes.trials(genomes, np.array([0, 1, 1]))
    assert costs[0, 0] != costs[1, 0] == costs[2, 0]
    for draws in ([-0.9, 0.5, 0.5], [0.5], [np.nan] * 3):
        with pytest.raises(pb.ParetobotError, match="from 0 to 1"):
            probes.trials(genomes, np.array(draws))
