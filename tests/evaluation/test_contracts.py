"""What every registered part must do."""

import numpy as np
import pytest

import paretobot as pb
from paretobot.controllers import CONTROLLERS
from paretobot.core.genome import Bits, Reals, Space
from paretobot.experiments.document import EXPERIMENTS
from paretobot.objectives import OBJECTIVES
from paretobot.search import ALGORITHMS, Feedback
from paretobot.store.arrays import StoredArrays, to_bytes
from paretobot.tasks import TASKS

EXAMPLES = {
    "wheeled": ("looping-maze", {"task.arena.lights": [[0.1, 0.1]], "task.arena.goal": [-0.1, -0.1, 0.02]}),
    "mujoco": ("quadruped", {}),
    "gymnasium": ("quadruped", {"task.name": "gymnasium", "task.env": "Pendulum-v1", "objectives": ["reward"]}),
}
SPACES = {
    "bits": Space(Bits("b", 9)),
    "reals": Space(Reals("r", 25, -1, 3)),
    "mixed": Space(Reals("w", 3, spread=1), Bits("b", 4), Reals("r", 2, 0, 1)),
}


def problem_of(task, controller="sceann", threads=1, **overrides):
    source, changes = EXAMPLES[task]
    overrides = changes | {"controller.name": controller, "task.steps": 40} | overrides
    return pb.Experiment.load(source, overrides).problem(threads=threads)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_built_in_loads_and_scores(name):
    problem = pb.Experiment.load(name, {"task.steps": 20}).problem()
    assert np.isfinite(problem.evaluate(problem.sample(3, seed=0))).all()


@pytest.mark.parametrize("controller", CONTROLLERS.all)
@pytest.mark.parametrize("task", TASKS.all)
class TestEveryControllerOnEveryTask:
    def test_a_score_is_the_same_alone_in_any_batch_and_in_replay(self, task, controller):
        problem = problem_of(task, controller)
        genomes = problem.sample(70, seed=0)
        untouched = genomes.copy()
        scores = problem.evaluate(genomes)
        assert len(np.unique(scores, axis=0)) > 10
        assert np.array_equal(genomes, untouched)
        assert np.array_equal(problem_of(task, controller, threads=2).evaluate(genomes[::-1]), scores[::-1])
        for index in (0, 33, 69):
            assert np.array_equal(problem_of(task, controller).evaluate(genomes[[index]]), scores[[index]])
            one = problem.replay(genomes[index])
            batch = pb.Trace({k: v[None] for k, v in one.items()}, one.channels, one.steps, one.ports)
            assert [objective(batch)[0] for objective in problem.objectives] == scores[index].tolist()

    def test_the_actor_repeats_the_trace(self, task, controller):
        problem = problem_of(task, controller)
        genome = problem.sample(1, seed=3)[0]
        trace, act = problem.replay(genome), problem.actor(genome)
        assert trace["length"].sum() > 5
        for trial, length in enumerate(trace["length"]):
            act.reset()
            actions = [act(observation) for observation in trace["observation"][trial, :length]]
            assert np.array_equal(actions, trace["action"][trial, :length])


@pytest.mark.parametrize("controller", CONTROLLERS.all)
def test_equivalent_genomes_act_alike(controller):
    """A score is remembered under its genome's canonical form, which must therefore make the same moves."""
    fields = CONTROLLERS[controller].model_fields
    variations = [{}]
    if "switches" in fields:
        others = [{key: value} for key in ("recurrent", "direct", "bias") if key in fields for value in (False, True)]
        variations = [{"switches": True, "hidden": 5} | other for other in [{}, *others]]
    for settings in variations:
        problem = problem_of("wheeled", controller, **{f"controller.{key}": value for key, value in settings.items()})
        genomes = problem.sample(20, seed=4)
        canonical = problem.controller.canonical(genomes)
        # Only genes of hidden units that are switched off have no effect.
        assert np.array_equal(canonical, genomes) == (not settings)
        first, second = (problem.trace(batch, ["action"], 40)["action"] for batch in (genomes, canonical))
        assert np.array_equal(first, second)
        assert len(np.unique(first, axis=0)) > 10


@pytest.mark.parametrize("task", TASKS.all)
def test_channels_have_their_declared_shapes_and_no_sense_is_dead(task):
    problem = problem_of(task, **{"task.steps": 150})
    trace = problem.trace(problem.sample(12, seed=0), problem.task.channels, 150)
    for name, channel in problem.task.channels.items():
        features = () if channel.features is None else (len(channel.features),)
        assert trace[name].shape == (12, problem.task.trials, *[150] * channel.per_step, *features)
    assert (trace["observation"][trace.alive].std(axis=0) > 0).all()


def test_large_batches_in_chunks_and_threads_score_the_same():
    problem = problem_of("wheeled", threads=2, **{"task.steps": 200})
    genomes = problem.sample(3000, seed=0)
    alone = problem_of("wheeled", **{"task.steps": 200})
    expected = np.vstack([alone.evaluate(genomes[start : start + 77]) for start in range(0, 3000, 77)])
    assert np.array_equal(problem.evaluate(genomes), expected)
    assert problem.evaluate(genomes[:0]).shape == (0, 2)


# Those named after a robot hold only for it, and are checked against a plain loop elsewhere.
@pytest.mark.parametrize("name", [name for name in OBJECTIVES.all if "." not in name])
def test_every_objective_scores_some_task_within_its_bound(name):
    objective = OBJECTIVES[name]
    scored = 0
    told = [("mujoco", {"task.commands.kind": kind, "task.noise.episodes": 1}) for kind in ("speeds", "target")]
    for task, changes in [*((task, {}) for task in TASKS.all), ("wheeled", {"task.robots": 3}), *told]:
        if scored and (task, changes) in told:
            break
        if set(problem_of(task, **changes).channels) >= set(objective.needs):
            problem = problem_of(task, objectives=[name], **changes)
            scores = problem.evaluate(problem.sample(6, seed=0))
            assert np.isfinite(scores).all()
            assert objective.worst is None or ((scores - objective.worst) * problem.signs <= 0).all()
            scored += 1
    assert scored
    assert objective.about


def step(search, failing=0.0):
    genomes = search.ask()
    costs = np.column_stack([np.square(genomes).sum(1), np.square(genomes - 1).sum(1)]).astype(float)
    failed = np.sin(1e3 * costs[:, 0]) > 1 - 2 * failing
    costs[failed] = np.nan
    search.tell(genomes, Feedback(costs, np.where(failed, np.inf, 0)))
    return genomes


@pytest.mark.parametrize("population", [4, 31])
@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
@pytest.mark.parametrize("name", ALGORITHMS.all)
class TestEveryAlgorithm:
    def start(self, name, space, population, seed=0):
        space = SPACES["bits"] if name == "exhaustive" else space
        settings = {"reference_points": [[0.0, 0.0]]} if name == "rnsga2" else {}
        return ALGORITHMS[name](population=population, **settings).start(space, np.ones(2), np.random.default_rng(seed))

    def test_it_asks_for_valid_genomes_even_when_some_fail(self, name, space, population):
        search = self.start(name, space, population)
        space = search.space
        for _ in range(15 if search.saved else 4):
            genomes = step(search, failing=0.3)
            assert genomes.dtype == np.float32
            assert 1 <= len(genomes) <= max(population, len(search.population) // 8)
            assert np.array_equal(space.checked(genomes), genomes)
            assert ((space.low <= genomes) & (genomes <= space.high))[:, space.bounded].all()

    def test_its_saved_state_or_else_its_seed_is_all_of_it(self, name, space, population):
        search, other = self.start(name, space, population), self.start(name, space, population, seed=9)
        if search.saved:
            for _ in range(1 if name == "exhaustive" else 30):
                step(search)
            other.restore(StoredArrays(to_bytes(search.state())))
        else:
            other = self.start(name, space, population)
        for _ in range(4):
            np.random.seed()  # noqa: NPY002
            assert np.array_equal(step(search), step(other))
