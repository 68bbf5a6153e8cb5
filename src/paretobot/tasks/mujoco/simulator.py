"""A jointed robot's trials, on either engine."""

import copy
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paretobot.core.arrays import Array, State
from paretobot.core.errors import ParetobotError
from paretobot.core.ports import Ports
from paretobot.core.trace import Channel, Trace
from paretobot.core.words import spanned
from paretobot.networks.policy import Policy
from paretobot.tasks import LATE_FALL, Simulator
from paretobot.tasks.body import Entry
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.balance import seconds_until_it_falls
from paretobot.tasks.mujoco.commands import Speeds, commands_of
from paretobot.tasks.mujoco.drafts import coarser
from paretobot.tasks.mujoco.engines import Choice, choose_engine
from paretobot.tasks.mujoco.episodes import Disturbances
from paretobot.tasks.mujoco.lane_engine import LaneEngine
from paretobot.tasks.mujoco.live import live_trial
from paretobot.tasks.mujoco.log import silenced
from paretobot.tasks.mujoco.mjcf import mjcf_files
from paretobot.tasks.mujoco.motors import own_torque_limit
from paretobot.tasks.mujoco.mujoco_engine import MujocoEngine
from paretobot.tasks.mujoco.planning import plan_of, scenarios_of, strongest_push
from paretobot.tasks.mujoco.readings import sense_readings, step_channels, with_velocities_clipped
from paretobot.tasks.mujoco.recording import Recording
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.mujoco.setup import setup_of
from paretobot.tasks.mujoco.shaping import Shaper
from paretobot.tasks.mujoco.symmetry import mirror_of
from paretobot.tasks.mujoco.trial_data import NEEDS_MUJOCO, Layout, Plan
from paretobot.tasks.noise import Episodes

if TYPE_CHECKING:
    from paretobot.tasks.mujoco import Mujoco

_TRIALS_IN_LANES, _TAPE_BYTES = 1024, 50_000_000
_SHORT_SECONDS = 1.5
_PROBE_EPISODES, _PROBE_NOISES = 4096, 64


class MujocoSimulator(Simulator):
    threaded = can_probe = True

    advice_if_unstable = "The robot explodes: try a shorter task.timestep, or weaker motors."

    def __init__(self, task: "Mujoco", rig: Rig, episodes: Episodes, body: Mapping[str, Entry]) -> None:
        self._given = rig, body
        self._shaper = Shaper(rig, body, task.motors.span)
        self.rig = rig = self._shaper.rig
        self.model, self.notes = rig.model, rig.remarks.notes
        self.body, self.size = self._shaper.body, self._shaper.size
        self.steps, self.trials = task.steps, task.repeats
        self.has_scenarios = task.noisy
        self._task, self._commands = task, commands_of(rig, task.commands)
        self._senses = senses = with_velocities_clipped(
            sense_readings(rig, task.senses, self._commands), task.max_sensed_velocity
        )
        self.ports = Ports(
            tuple(reading.sense for reading in senses),
            rig.motors,
            task.control_period or float(self.model.opt.timestep * rig.substeps),
            commands=tuple(index for index, reading in enumerate(senses) if reading.block == "command"),
            mirror=mirror_of(rig, senses),
        )
        self._recorded = step_channels(rig, senses, self._commands)
        self.channels = {name: channel for name, (channel, _) in self._recorded.items()} | {
            "start": Channel("The base's first position, in m.", ("x", "y"), per_step=False),
            "end": Channel("The base's last position, in m.", ("x", "y"), per_step=False),
            "weight": Channel("The robot's, in N.", per_step=False),
            "mass": Channel("The robot's before any noise, in kg.", per_step=False),
            "size": Channel("The robot's greatest horizontal extent at the start, in m.", per_step=False),
            "leg_length": Channel("The base's height over its feet, in m; 0 with no legs.", per_step=False),
        }
        if "target" in self.channels:
            self.channels["target_steps"] = Channel("How long it has for each target.", per_step=False)
        with silenced():
            depth = -anatomy.posed(self.model, rig.start).contact.dist.min(initial=0)
        if depth > 0.05 * self.size:
            self.faults = [f"The robot starts {depth:.2g} m inside the ground or an obstacle. Raise it in its file."]
        self._bodies = anatomy.bodies_of(self.model, rig.base)
        self.layout = Layout.of(self.model, len(senses), len(rig.instruments.feet))
        self._meet(episodes, self.trials, self.trials)

    def _meet(self, episodes: Episodes, count: int, noise_count: int) -> None:
        """Set all that depends on its episodes. Only `noise_count` of them have noise of their own at each step."""
        self._episodes, self.episode_count, self._noise_count = episodes, count, noise_count
        self.disturbances = Disturbances(self.rig, self._task, episodes, count)
        self._plan = cache(self.plan)
        self._mujoco = MujocoEngine(self._shaper, self.disturbances, self.layout)
        self.__dict__.pop("_choice", None)

    def for_probes(self) -> "MujocoSimulator":
        prober = copy.copy(self)
        prober._task = self._task.with_choices(self.choices())
        counts = (_PROBE_EPISODES, _PROBE_NOISES) if self.has_scenarios else (1, 1)
        prober._meet(self._episodes.for_probes(), *counts)
        return prober

    def for_drafts(self) -> "MujocoSimulator | None":
        rig, body = self._given
        if (coarse := coarser(rig)) is None:
            return None
        return MujocoSimulator(self._task.with_choices(self.choices()), coarse, self._episodes, body).for_probes()

    @cached_property
    def doubts(self) -> list[str]:  # type: ignore[override]
        seconds = self.steps * self.ports.period
        if not 0.01 < self.size < 20:
            return [f"The robot is {self.size:.3g} m long. Lengths are in metres: a mesh in mm needs a scale of 0.001."]
        doubts = list(self.rig.remarks.doubts)
        if seconds < _SHORT_SECONDS and not self._task.control_period:
            doubts.append(f"A trial lasts only {seconds:g} s. Set task.control_period, as to 0.02.")
        if (fall := seconds_until_it_falls(self.rig)) is not None:
            doubts.append(
                f"It does not balance: at its rest command it is down after {fall:.1f} s. "
                + ("The controller must learn that too." if self._task.senses else "It needs a controller with senses.")
                + " Another task.pose may help."
            )
        return doubts

    @cached_property
    def _choice(self) -> Choice:
        read = {at for _, readings in self._recorded.values() for block, at in readings if block == "sensors"}
        read |= {reading.at for reading in self._senses if reading.block == "sensors"}
        soles = [sensor for foot in self.rig.instruments.feet.values() for sensor in (foot.place, foot.velocity)]
        read |= {self.model.sensor_adr[sensor] for sensor in [*soles, self.rig.instruments.tip] if sensor >= 0}
        sensors = np.unique(self.model.sensor_adr.searchsorted(sorted(read), "right") - 1).tolist()
        return choose_engine(self._task, self._shaper, self.disturbances, sensors, self.layout, self.plan(2, 2))

    @property
    def lanes(self) -> LaneEngine | None:
        """None if trials run on MuJoCo itself."""
        return self._choice.lanes

    @property
    def thread_share(self) -> int:  # type: ignore[override]
        return -(-self.lanes.width // self.trials) if self.lanes else 0

    def choices(self) -> dict[str, Any]:
        engine = {"engine": "lanes" if self.lanes else "mujoco"} if self._task.engine == "auto" else {}
        return engine | ({} if self._task.chosen else {"chosen": self.rig.remarks.chosen})

    def corrections(self) -> list[str]:
        return self.rig.remarks.corrections

    def setup(self) -> dict[str, Any]:
        return setup_of(self.rig, self._task, self._senses)

    def engine(self) -> str:
        return "lanes" if self.lanes else f"mujoco, the slower one, as {self._choice.why_not}"

    def watch_for_late_falls(self) -> bool:
        if self._task.can_fall:
            self.channels[LATE_FALL] = Channel("Whether it falls in as long again.", per_step=False)
        return self._task.can_fall

    def batch_size(self, channels: Collection[str]) -> int:
        """Lanes stand idle only at a batch's end, so theirs are large."""
        if not self.lanes:
            return super().batch_size(channels)
        return max(1, min(_TRIALS_IN_LANES // self.trials, _TAPE_BYTES // (self.trace_bytes(channels, self.steps) + 1)))

    def run(self, policy: Policy, bodies: Array | None, channels: Collection[str], steps: int, threads: int) -> Trace:
        episodes = np.tile(np.arange(self.trials), (len(policy.weights), 1))
        last_step = steps * (2 if LATE_FALL in channels else 1)
        return self.run_episodes(policy, bodies, episodes, channels, steps, threads, last_step)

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
        (genomes, trials), count = episodes.shape, episodes.size
        sources = {
            name: self._addresses(readings) for name, (_, readings) in self._recorded.items() if name in channels
        }
        recording = Recording(episodes.ravel(), steps, sources, self.model.nbody)
        plan = self._plan(steps, max(steps, last_step))._replace(trials=trials, last_step=last_step)
        results, left = recording.results, np.arange(count)
        if self.lanes:
            self.lanes.run(policy, bodies, plan, recording)
            recording.erase(left := np.flatnonzero(results.ending == NEEDS_MUJOCO))
        if len(left):
            self._mujoco.run(policy, bodies, plan, recording, left, threads)

        masses = recording.masses[:, self._bodies]
        noisy_masses = masses * self.disturbances.masses[episodes.ravel()][:, self._bodies]
        arrays: State = {
            n: tape[..., 0] if self.channels[n].features is None else tape for n, tape in recording.channels.items()
        }
        others = {
            "start": results.start,
            "end": results.end,
            "weight": np.ascontiguousarray(noisy_masses).sum(axis=1) * np.linalg.norm(self.model.opt.gravity),
            "mass": np.ascontiguousarray(masses).sum(axis=1),
            "size": recording.sizes,
            "leg_length": np.full(count, self.rig.build.leg_length),
            "target_steps": np.full(count, plan.scenarios.command_steps),
            LATE_FALL: results.fell_late > 0,
        }
        arrays |= {name: values for name, values in others.items() if name in channels}
        arrays |= {"length": results.length.astype(np.int32), "ending": results.ending}
        by_genome = {name: array.reshape(genomes, trials, *array.shape[1:]) for name, array in arrays.items()}
        return Trace(by_genome, self.channels, steps, self.ports)

    def _addresses(self, readings: list[tuple[str, int]]) -> list[int]:
        return [getattr(self.layout, block) + int(at) for block, at in readings]

    def plan(self, steps: int, last_step: int) -> Plan:
        task, counts = self._task, (self.episode_count, self._noise_count)
        scenarios = scenarios_of(task, self.rig, self.ports, self._commands, self._episodes, counts, last_step)
        return plan_of(task, self.rig, self.layout, self._senses, scenarios, steps, last_step)

    def shaped(self, body: Array) -> Simulator:
        task = self._task.with_choices(self.choices())
        return MujocoSimulator(task, self._shaper.shaped(body), self._episodes, {})

    def robot_files(self, path: Path, heading: str) -> dict[Path, bytes]:
        if path.suffix.lower() != ".xml":
            raise ParetobotError("A jointed robot's body is written as MJCF, to FILE.xml.")
        return mjcf_files(self.rig, path, heading)

    def facts(self) -> dict[str, str]:
        limits = {own_torque_limit(self.model, joint) for joint in anatomy.driven_joints(self.model) if joint >= 0}
        torques = spanned(limits) if limits else "inf"
        extent = "across" if self._task.base == "fixed" else "long"
        body = f"{self.size:.3g} m {extent}, {self.model.body_mass[self._bodies].sum():.3g} kg"
        if self.rig.build.leg_length:
            body += f", with legs of {self.rig.build.leg_length:.2g} m"
            body += ", symmetric" if self.ports.mirror else ", not symmetric"
        facts = {"robot": body + ("" if torques == "inf" else f", joint torques limited to {torques} N·m")}
        if isinstance(self._commands, Speeds):
            facts["commands"] = "up to {:.3g} m/s forward, {:.3g} m/s sideways and {:.3g} rad/s".format(
                *self._commands.tops
            )
        if self._task.pushes:
            push = strongest_push(self._task, self.rig, self.ports.period)
            facts["pushes"] = f"up to {push:.3g} N for {self.ports.period:g} s, in every {self._task.pushes.period:g} s"
        return facts

    def live(self, policy: Policy, bodies: Array | None) -> tuple[dict[str, Any], dict[str, Any]] | None:
        if not (self.lanes and isinstance(self._commands, Speeds)) or policy.function:
            return None
        push = strongest_push(self._task, self.rig, self.ports.period)
        shared, own = live_trial(self.lanes, policy, bodies, self._plan(2, 2), push)
        return shared | {"tops": self._commands.tops}, own

    def view(self, trace: Trace) -> bool:
        from paretobot.tasks.mujoco.viewer import play

        trials = [qpos[: max(length, 1)] for qpos, length in zip(trace["qpos"], trace["length"], strict=True)]
        play(self.rig, trials, trace.period, self.size)
        return True

    def scene(self) -> dict[str, Any]:
        from paretobot.tasks.mujoco.scene import scene_of

        return scene_of(self.rig, self.size)
