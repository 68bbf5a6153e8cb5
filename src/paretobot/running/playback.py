"""Playing solutions for a report: by simulating them, or from recordings where that would run users' code."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter

from paretobot.core.ports import Ports
from paretobot.core.trace import Channel, Trace
from paretobot.networks.structure import Structure
from paretobot.store.arrays import StoredArrays, json_array, to_bytes
from paretobot.store.results import Results, Run
from paretobot.store.solutions import Solutions

if TYPE_CHECKING:
    from paretobot.evaluation.problem import Problem

MAX_RECORDINGS = 24


@dataclass(frozen=True)
class Playback:
    scene: dict[str, Any]
    """What the task's `scene` gave."""
    trace: Trace
    structure: Structure | None
    """Of a team's first robot."""
    live: tuple[dict[str, Any], dict[str, Any]] | None = None
    """What the task's `live` gave. It is code, so a study never stores it."""

    def to_bytes(self) -> bytes:
        trace = self.trace
        about = [
            self.scene,
            trace.channels,
            trace.steps,
            asdict(trace.ports),
            trace.robots,
            self.structure and asdict(self.structure),
        ]
        return to_bytes(trace.arrays | {".about": json_array(about)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Playback":
        arrays = dict(StoredArrays(data))
        kinds = TypeAdapter(tuple[dict[str, Any], dict[str, Channel], int, Ports, int, Structure | None])
        scene, channels, steps, ports, robots, structure = kinds.validate_json(arrays.pop(".about").tobytes())
        return cls(scene, Trace(arrays, channels, steps, ports, robots), structure)


class Player:
    """Plays a study's solutions without running any code that the study names.

    Where a trial would run such code, only the solutions that `record` kept can play.
    """

    def __init__(self, results: Results) -> None:
        self._results = results
        self._problems: dict[tuple[str, int | None], tuple[Problem, dict[str, Any]]] = {}

    @cached_property
    def _recorded(self) -> dict[str, bytes]:
        with self._results.reading() as store:
            return store.recordings()

    def playable(self, run: Run, solutions: Solutions) -> list[bool]:
        if not run.variant.runs_users_code:
            return [True] * solutions.size
        return [name in self._recorded for name in run.ids(solutions)]

    def play(self, run: Run, solution: Solutions) -> Playback:
        """`solution` has one row, which is `playable`."""
        if run.variant.runs_users_code:
            return Playback.from_bytes(self._recorded[run.ids(solution)[0]])
        return self._simulated(run, solution, live=True)

    def record(self) -> None:
        """Store trials of solutions spread along the merged front, if playing them would need users' code."""
        results = self._results
        fronts = [pair for pair in results.select(merged=True) if pair[0].variant.runs_users_code]
        best = [(run, front.take(np.array([row]))) for run, front in fronts for row in range(front.size)]
        best.sort(key=lambda pair: pair[1].scores[0, 0])
        chosen = [
            best[index]
            for index in np.unique(np.linspace(0, len(best) - 1, min(len(best), MAX_RECORDINGS)).astype(int))
        ]
        wanted = {str(run.ids(solution)[0]): (run, solution) for run, solution in chosen}
        if wanted and wanted.keys() != self._recorded.keys():
            recordings = {
                name: self._recorded.get(name) or self._simulated(*pair).to_bytes() for name, pair in wanted.items()
            }
            with results.locked() as writer, writer.transaction() as store:
                store.put_recordings(recordings)

    def _simulated(self, run: Run, solution: Solutions, live: bool = False) -> Playback:
        key = run.variant.problem_key, run.seed if run.variant.noisy else None
        recipe = self._results.experiment.recipe(run.variant)
        if key not in self._problems:
            problem = recipe.unscored(run.seed)
            self._problems[key] = problem, problem.task.scene()
        problem, scene = self._problems[key]
        genome = problem.space.unpack(solution.genomes)[0]
        scene = problem.embodied(genome).scene() if problem.task.body.blocks else scene
        genes = problem.genotype.controller_of(genome, robot=0)
        with recipe.running():
            program = None
            if live:
                policy, bodies = problem.controller.policy(genes[None]), problem.genotype.bodies(genome[None])
                program = problem.task.live(policy, bodies)
            return Playback(scene, problem.replay(genome), problem.controller.structure(genes), program)
