"""A jointed robot in three dimensions, seen from a camera that follows it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.trace import Trace
from paretobot.report.packing import track
from paretobot.report.scenes import Scene, steps_of
from paretobot.report.scenes.body.ground import Ground

if TYPE_CHECKING:
    from paretobot.report.scenes.film import Film


class BodyScene(Scene):
    robot_file_ending = ".xml"

    def draw_still(self, trace: Trace, title: str, *paths: Path) -> None:
        from paretobot.report.scenes.body.still import draw_gait

        draw_gait(trace, title, *paths)

    def film(self, trace: Trace, title: str) -> "Film":
        from paretobot.report.scenes.body.film import BodyFilm

        return BodyFilm(self, trace, title)

    def clip_of_trial(self, trace: Trace, trial: int, steps: slice) -> dict[str, Any]:
        poses = steps_of(trace, "poses", trial)[: steps.stop]
        return {
            "poses": track(poses[steps], 2**12 if np.ptp(poses) < 10 * self.description["size"] else 2**15),
            "camera": track(self.camera_path(poses, trace.period)[steps]),
            "reach": self.robot_size(poses[0]),
        } | {
            name: track(steps_of(trace, name, trial)[steps])
            for name in ("command", "facing", "target")
            if name in trace.channels
        }

    @cached_property
    def ground(self) -> Ground:
        return Ground(self.description)

    def camera_path(self, poses: Array, period: float) -> Array:
        """(step, 3) Where a camera looks to follow the robot, without shaking at each stride."""
        if view := self.description.get("view"):
            return np.tile(view["centre"], (len(poses), 1))
        base = poses[:, 7 * self.description["base"] :][:, :3].astype(float)
        base[:, 2] -= np.clip((base - self.ground.under(base))[:, 2], 0, self.robot_size(poses[0])) * 0.35
        half = int(np.clip(0.4 / period, 1, 400))
        window = np.hanning(2 * half + 3)[1:-1]
        padded = np.pad(base, ((half, half), (0, 0)), "edge")
        path = np.column_stack([np.convolve(axis, window / window.sum(), "valid") for axis in padded.T])
        return path

    def robot_size(self, pose: Array) -> float:
        """In metres, be it long or tall, from one row of `poses`."""
        if view := self.description.get("view"):
            return float(view["size"])
        shapes, base, length = (self.description[key] for key in ("shapes", "base", "size"))
        bodies = [shape["body"] for shape in shapes if shape["role"] != "scenery"]
        places = pose.reshape(-1, 7)[bodies or [base], :3]
        top = (places - self.ground.under(places))[:, 2].max()
        # A robot that starts high above the floor is not that tall.
        return max(length, min(1.8 * float(top), 8 * length), 1e-3)
