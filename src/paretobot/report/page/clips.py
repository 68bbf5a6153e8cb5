"""Solutions' playbacks, packed for the page."""

import re
import time
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from paretobot.analysis.gait import gait_of, has_gait, stance_phases
from paretobot.core.trace import Ending, Trace
from paretobot.networks.structure import Structure
from paretobot.report.packing import pack
from paretobot.report.page.playback_order import playback_order
from paretobot.report.page.pooled_fronts import PooledFronts
from paretobot.report.scenes import Scene, scene_of, trial_count
from paretobot.running.playback import Playback, Player

# Playbacks are added until one of these is reached.
MAX_CLIPS, _MAX_BYTES, _MAX_SECONDS = 500, 9_000_000, 6.0
_MAX_FRAMES = 3000
_MAX_LINKS = 400


@dataclass
class Clips:
    by_point: dict[int, str] = field(default_factory=dict)
    """The one to open with first."""
    shared: dict[str, int] = field(default_factory=dict)
    """Each different scene and program, with its number."""
    opening: Playback | None = None

    def share(self, data: dict[str, Any]) -> int:
        return self.shared.setdefault(pack(data), len(self.shared))


def record(pooled: PooledFronts) -> Clips:
    player, clips = Player(pooled.results), Clips()
    playable = np.array([able for run, front in pooled.selection for able in player.playable(run, front)], bool)
    numbers: dict[str, int] = {}
    size, deadline = 0, np.inf
    for point in islice(playback_order(pooled, playable), MAX_CLIPS):
        run, solution = pooled.solution(point)
        playback = player.play(run, solution)
        if run.variant.key not in numbers or run.variant.settings["body"]:
            numbers[run.variant.key] = clips.share(playback.scene)
        clip = _clip(playback) | {"scene": numbers[run.variant.key]}
        if playback.live:
            clip["live"] = playback.live[1] | {"program": clips.share(playback.live[0])}
        clips.by_point[point] = pack(clip)
        size += len(clips.by_point[point])
        if clips.opening is None:
            # The first also loads the simulator, which the others should not pay for.
            clips.opening, deadline = playback, time.monotonic() + _MAX_SECONDS
        if size + sum(map(len, clips.shared)) > _MAX_BYTES or time.monotonic() > deadline:
            break
    return clips


def _clip(playback: Playback) -> dict[str, Any]:
    scene, trace = scene_of(playback.scene), playback.trace
    trials = range(min(trial_count(trace), scene.trials_in_clip))
    return scene.clip(trace, trials) | {
        "trials": [_trial(scene, trace, trial) for trial in trials],
        "unit": scene.time_unit(trace),
        "trialCount": trial_count(trace),
        "robots": trace.robots,
        "network": playback.structure and _network(playback.structure),
    }


def _trial(scene: Scene, trace: Trace, trial: int) -> dict[str, Any]:
    stride, length = scene.steps_a_frame(trace), int(trace["length"][..., trial].max())
    shown = min(length, _MAX_FRAMES * stride)
    return scene.clip_of_trial(trace, trial, slice(0, shown + 1, stride)) | {
        "period": trace.period * stride,
        "seconds": shown * trace.period,
        "outcome": scene.outcome(trace, trial) + ("" if shown == length else " (the start is shown)"),
        "stopped": shown == length and (trace["ending"][..., trial] != Ending.TIME).all(),
        "gait": _gait(trace, trial, shown) if has_gait(trace) and length else None,
    }


def _gait(trace: Trace, trial: int, steps: int) -> dict[str, Any]:
    """`footfalls` has, for each foot, the times at which it lands and lifts in turn. No step is skipped for those."""
    gait = gait_of(trace, trial)
    tables = {
        name: {"rows": list(table.index), "columns": list(table.columns), "values": table.to_numpy(np.float32)}
        for name, table in {"legs": gait.legs, "touch": gait.synchronisation, "joints": gait.correlation}.items()
    }
    return tables | {"footfalls": [times.ravel().astype(np.float32) for times in stance_phases(trace, trial, steps)]}


def _network(structure: Structure) -> dict[str, Any]:
    """Units in columns, senses first and motors last, and the strongest links between them.

    A layer that only scales or copies is left out: its units stand for the ones that they read.
    """
    origins: dict[str, str] = {}
    for layer in structure.layers:
        for unit, reads in layer.units.items() if not layer.evolved else ():
            sources = [link.source for link in reads if link.source != structure.bias]
            if len(sources) == 1:
                origins[unit] = origins.get(sources[0], sources[0])
    renamed = {origins[motor]: motor for motor in structure.motors if motor in origins}

    def shown(unit: str) -> str:
        unit = origins.get(unit, unit)
        return unit if unit in structure.senses else renamed.get(unit, unit)

    layers = [{unit: reads for unit, reads in s.units.items() if unit not in origins} for s in structure.layers]
    links = [(shown(s), shown(unit), w) for layer in layers for unit, reads in layer.items() for s, w in reads]
    inputs = structure.senses + [structure.bias] * any(source == structure.bias for source, *_ in links)
    placed = {*inputs, *structure.motors}
    columns = [inputs]
    for units in [*(map(shown, layer) for layer in layers), (source for source, *_ in links)]:
        columns.append([unit for unit in dict.fromkeys(units) if unit not in placed])
        placed.update(columns[-1])
    columns = [inputs, *filter(None, columns[1:]), structure.motors]
    numbers = {unit: number for number, unit in enumerate(unit for column in columns for unit in column)}
    strongest = sorted(links, key=lambda link: abs(link[2]))[-_MAX_LINKS:]
    return {
        # A sense and a motor of one name were numbered to tell them apart, which their columns now do.
        "columns": [[re.sub(r" #\d+$", "", unit) for unit in column] for column in columns],
        "linkCount": len(links),
        "links": [(numbers[source], numbers[target], float(f"{w:.3g}")) for source, target, w in strongest],
    }
