"""Search algorithms. They know nothing of robots, files or when to stop."""

import json
import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from paretobot.core.arrays import Array, State
from paretobot.core.errors import ParetobotError
from paretobot.core.genome import Inputs, Space
from paretobot.core.registry import Registry
from paretobot.core.settings import Settings

MAX_POPULATION = 100_000


class Feedback(NamedTuple):
    """What became of the genomes that an algorithm asked for."""

    costs: Array
    """(n, objectives) Less is better. Finite wherever `violations` is."""
    violations: Array
    """(n,) 0 for a feasible genome, more the further it is from that, and infinite if it failed."""
    behaviours: Array | None = None
    """(n, numbers) Where each trial ended, if the algorithm's settings have `diversity` set."""
    reference: Array | None = None
    """(objectives,) The costs from which hypervolume is measured, if every objective has a usual one."""


class Draft(NamedTuple):
    """A trial that costs far less than a true one."""

    seconds: float
    """It is cut short after these, unless an objective is a user's, which may read any step."""
    coarse: bool
    """Whether it has coarser physics, where the task has any."""


class Trials(NamedTuple):
    """What became of some probes."""

    costs: Array
    """(n, objectives) NaN for a failure."""
    excesses: Array
    """(n, constraints) How far each is broken, or below 0 if it is not."""
    lasted: Array
    """(n,) 1 for a trial that ran to its end, and otherwise the share that it did."""
    steps: int
    """The control steps that they took together."""


class Probe(Protocol):
    """Tries genomes on one scenario each. That counts against the budget, and never reaches a front.

    `draws` has a number from 0 to 1 for each genome. Those with the same number meet the same scenario.
    """

    has_scenarios: bool
    """Whether there are very many. If not, all draws give the same trial."""
    has_constraints: bool
    seconds: float
    """The length of a true trial."""
    reference: Array
    """As in `Feedback`, but empty if there is none."""

    @property
    def inputs(self) -> Inputs: ...

    def trials(self, genomes: Array, draws: Array, draft: Draft | None = None) -> Trials: ...

    def senses(self, genomes: Array, draws: Array, draft: Draft | None = None) -> tuple[Array, Array]:
        """(sense,) The means and the standard deviations of what their controllers sense, scaled."""


class Search(ABC):
    """One run of an algorithm. `ask` and `tell` alternate, and each pair is a generation."""

    most_evaluations: float = math.inf
    """After this many it has nothing more to ask."""
    revision: ClassVar[int] = 1
    """Raise it when a search changes. A run that began with another then goes on from its stored solutions.

    No two searches of one algorithm have the same, as it says whose state a run has stored.
    """
    saved: tuple[str, ...] | None = None
    """The arrays, held as attributes, that with `rng` are its whole state between generations.

    With None, a run is made in one go, and starts again if it is interrupted or extended.
    """
    population: Array = np.empty((0, 0), np.float32)
    """(n, genes) The genomes that it now holds. If it keeps none, its last generation stands for them."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space, self.rng = space, rng
        self.population = np.empty((0, space.size), np.float32)

    @abstractmethod
    def ask(self) -> Array:
        """(n, genes) float32 genomes to evaluate."""

    @abstractmethod
    def tell(self, genomes: Array, feedback: Feedback) -> None: ...

    def state(self) -> State:
        if self.saved is None:
            return {}
        for name in self.saved:
            if np.asarray(getattr(self, name, None)).dtype.hasobject:
                raise ParetobotError(f"{type(self).__name__}.saved names {name}, which is not an array of numbers.")
        rng = np.frombuffer(json.dumps(self.rng.bit_generator.state).encode(), np.uint8)
        return {"rng": rng} | {name: getattr(self, name) for name in self.saved}

    def restore(self, state: State) -> None:
        self.rng.bit_generator.state = json.loads(state["rng"].tobytes())
        for name in self.saved or ():
            setattr(self, name, state[name])


class Algorithm(Settings, ABC):
    """The `[algorithm]` table."""

    finite: ClassVar[bool] = False
    """Whether its search can run out of genomes to ask for."""

    population: int = Field(100, ge=4, le=MAX_POPULATION)
    """Genomes in a generation."""

    @abstractmethod
    def start(self, space: Space, signs: Array, rng: np.random.Generator) -> Search:
        """`signs` has a 1 or a -1 for each objective: scores times these are costs."""

    def start_with_probes(self, space: Space, signs: Array, rng: np.random.Generator, probe: Probe) -> Search:
        """Called in place of `start` on a task that can be probed, as `mujoco` can."""
        return self.start(space, signs, rng)


ALGORITHMS = Registry[type[Algorithm]]("algorithm", __name__)
