"""Where each robot begins each trial, with any noise."""

import math
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from paretobot.core.arrays import Array
from paretobot.tasks.noise import Episodes

if TYPE_CHECKING:
    from paretobot.tasks.wheeled import Wheeled


def start_poses(task: "Wheeled", episodes: Episodes) -> Array:
    """(trial, robot, 4): x, y, heading and the trial's number. Noise never moves a start into, or past, anything."""
    starts = np.tile(np.array(task.arena.teams) * [1, 1, math.pi / 180], (task.repeats, 1, 1))
    if task.noise.starts:
        radius, places = task.robot.radius * 1.01, starts[..., :2]
        shifts = episodes.stream("starts").normal(0, task.noise.starts, starts.shape) * [*[task.robot.radius] * 2, 1]
        starts[..., 2] += shifts[..., 2]
        strides = math.ceil(np.hypot(shifts[..., 0], shifts[..., 1]).max() / task.robot.radius * 2)
        for _, robot in product(range(strides), range(task.robots)):
            moved = places[:, robot] + shifts[:, robot, :2] / strides
            apart = np.linalg.norm(np.delete(places, robot, axis=1) - moved[:, None], axis=2) > 2 * radius
            free = apart.all(axis=1) & [not obstacle for obstacle in task.arena.touched(moved.tolist(), radius)]
            places[free, robot] = moved[free]
    return np.insert(starts, 3, np.arange(len(starts))[:, None], axis=2)
