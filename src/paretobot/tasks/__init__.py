"""Tasks run a batch of policies and record what is asked for. They know nothing of objectives or search."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

from pydantic import Field

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.files import Files
from paretobot.core.ports import Ports
from paretobot.core.registry import Registry
from paretobot.core.settings import Settings
from paretobot.core.trace import Channel, Trace
from paretobot.networks.policy import Policy
from paretobot.tasks.body import Body, Entry
from paretobot.tasks.noise import Episodes, Noise

MAX_STEPS = 1_000_000
LATE_FALL = "late_fall"
"""A channel for confirmations: whether a trial that lasted would have ended early if it had gone on as long again."""
_TRIALS_AT_ONCE, _TAPE_BYTES = 128, 100_000_000


class Simulator(ABC):
    """A task, ready to run."""

    ports: Ports
    channels: dict[str, Channel]
    steps: int
    trials: int
    robots: int = 1
    controllers: int = 1
    """How many a genome has: one, or one for each robot."""
    by_worst: bool = False
    """Whether a team has the scores of its worst robots, and not their means."""
    body: Body = Body({}, {})
    notes: Sequence[str] = ()
    """What was added to, or mended in, the user's files."""
    faults: Sequence[str] = ()
    """What is likely to spoil every trial."""
    advice_if_unstable: str = ""
    """What to try if most simulations diverge."""
    early_is_bad: bool = True
    """Whether a trial that ends early has gone wrong."""
    doubts: Sequence[str] = ()
    """What looks like a slip in the user's files."""
    threaded: bool = False
    """Whether `run` makes use of the threads that it is given."""
    thread_share: int = 0
    """The fewest genomes that are worth a thread, if several threads may call `run` at once; and otherwise 0."""
    interleaves_genomes: bool = False
    """Whether genomes are innermost in a trace's memory. NumPy then sums a lone genome's steps in another order than
    a batch's, so one is never scored alone."""
    can_probe: bool = False
    """Whether it can run each genome on an episode of its own, and cut that short."""
    has_scenarios: bool = False
    """Whether those episodes differ."""
    least_batch: int = 1
    """A smaller batch takes as much memory as this many genomes."""
    costly: bool = True
    """Whether a trial costs far more than scoring it. If so, nothing is simulated twice to save scoring."""

    @abstractmethod
    def run(self, policy: Policy, bodies: Array | None, channels: Collection[str], steps: int, threads: int) -> Trace:
        """Every trial of every genome. Neither what is recorded nor `threads` changes what happens.

        The policy has `controllers` rows for each genome. `bodies` is (genome, trait), if the body has genes.
        """

    def for_probes(self) -> "Prober":
        """The same task on many more episodes, if it `can_probe`."""
        raise NotImplementedError

    def for_drafts(self) -> "Prober | None":
        """As `for_probes`, with physics that is coarser and far faster, if it has any."""
        return None

    def choices(self) -> dict[str, Any]:
        """The settings that the task left to it, with the values that it took. A study stores those."""
        return {}

    def engine(self) -> str:
        """Which physics it runs on, and why if that is the slower, for a task that has a choice."""
        return ""

    def corrections(self) -> list[str]:
        """What was done wrong when an older study ran, and is not done now. Its trials differ if there is any."""
        return []

    def setup(self) -> dict[str, Any]:
        """What firmware must know besides the ports, as plain data. `senses` and `motors` have a table for each."""
        return {}

    def code_digests(self) -> dict[str, str]:
        """By name, a digest of each piece of the user's own code that it runs and that its settings do not hold."""
        return {}

    def watch_for_late_falls(self) -> bool:
        """From now on offer the channel LATE_FALL, if the robot is one that can fall. Returns whether it is."""
        return False

    def shaped(self, body: Array) -> "Simulator":
        """The same task with one body, (trait,), for good: to draw, describe or export it."""
        return self

    def robot_files(self, path: Path, heading: str) -> dict[Path, bytes]:
        """The robot as a file that begins with the comment `heading`, and any files that it names."""
        raise ParetobotError("This task has no robot to export.")

    def batch_size(self, channels: Collection[str]) -> int:
        """The most genomes to give `run` at once."""
        return max(1, min(_TRIALS_AT_ONCE // self.trials, _TAPE_BYTES // (self.trace_bytes(channels, self.steps) + 1)))

    def facts(self) -> dict[str, str]:
        """Figures by which a user can see that the files were read at the right scale."""
        return {}

    def scene(self) -> dict[str, Any]:
        """What a picture of a trial needs besides the trace, as plain data. With no scene, its signals are plotted."""
        return {"kind": "none"}

    def live(self, policy: Policy, bodies: Array | None) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """What a page needs to let its reader steer one genome, if it can be: the part that many share, and its own."""
        return None

    def view(self, trace: Trace) -> bool:
        """Play one genome's trace in a window of the simulator's own, if it has one. Returns whether it has."""
        return False

    def trace_bytes(self, channels: Collection[str], steps: int) -> int:
        """The size of one genome's trace."""
        recorded = [channel for name, channel in self.channels.items() if name in channels and channel.per_step]
        return 4 * steps * self.trials * self.robots * sum(channel.width for channel in recorded)


class Prober(Protocol):
    episode_count: int

    def run_episodes(
        self,
        policy: Policy,
        bodies: Array | None,
        episodes: Array,
        channels: Collection[str],
        steps: int,
        threads: int,
        last_step: int,
    ) -> Trace:
        """As `Simulator.run`, on the (genome, trial) `episodes`. Trials end at `last_step`, in a trace of `steps`."""


class Task(Settings, ABC):
    """The `[task]` table."""

    presets: ClassVar[dict[str, dict[str, Path]]] = {}
    """The shipped files that a setting can name."""

    steps: int = Field(200, ge=1, le=MAX_STEPS)
    """Control steps in a trial."""

    @abstractmethod
    def build(self, files: Files, episodes: Episodes, body: Mapping[str, Entry]) -> Simulator: ...

    @property
    def noisy(self) -> bool:
        """Whether trials depend on the episodes that it is built with."""
        return False

    def one_episode(self) -> Self:
        """The same task, run once from each of its starts."""
        return self

    def with_choices(self, choices: Mapping[str, Any]) -> Self:
        """With the values that its simulator's `choices` gave."""
        return self.model_copy(update=choices)

    def choices_that_hold(self, changed: Collection[str]) -> list[str]:
        """Those that a retest keeps when it changes these settings, which are given as dotted keys of the task."""
        return []

    def reference_settings(self) -> dict[str, Any]:
        """The changes that put it on the simulator to trust, if it is on a faster copy of that."""
        return {}

    def cost_of_confirming(self) -> float:
        """About how long one episode of a confirmation takes, in evaluations."""
        return 1.0

    def usual_measures(self) -> list[str]:
        """The measures of an experiment that names none."""
        return []


class RobotTask(Task):
    """A task whose episodes are all alike unless it is given noise."""

    noise: Noise = Field({}, validate_default=True)
    """Each is a standard deviation. With any, users see scores from episodes that the search never met."""

    @property
    def noisy(self) -> bool:
        return self.noise.present

    @property
    def repeats(self) -> int:
        """How many episodes each genome meets."""
        return self.noise.episodes if self.noisy else 1

    def one_episode(self) -> Self:
        return self.model_copy(update={"noise": self.noise.model_copy(update={"episodes": 1})})

    def cost_of_confirming(self) -> float:
        return 1 / self.repeats


TASKS = Registry[type[Task]]("task", __name__)
