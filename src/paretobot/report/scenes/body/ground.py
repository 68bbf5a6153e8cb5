"""The ground of a scene: a level floor, or terrain."""

from typing import Any

import numpy as np
from scipy.ndimage import map_coordinates

from paretobot.core.arrays import Array


class Ground:
    def __init__(self, scene: dict[str, Any]) -> None:
        terrain = scene.get("terrain", {"heights": [[0.0]], "spacing": 1.0})
        self.is_rough = "terrain" in scene
        self._heights, self._spacing = scene["floor"] + np.array(terrain["heights"]), terrain["spacing"]

    def under(self, points: Array) -> Array:
        """(..., 3) The points of the ground that are straight under those."""
        places = np.moveaxis(points[..., 1::-1], -1, 0) / self._spacing
        heights = map_coordinates(self._heights, places, order=1, mode="grid-wrap")
        return np.concatenate([points[..., :2], heights[..., None]], axis=-1)

    def tile(self, robot_size: float) -> float:
        """The side of a chequerboard's squares that suits the robot, in metres."""
        if self.is_rough:
            return self._spacing * max(round(robot_size / 2.5 / self._spacing), 1)
        return min((k * 10.0**p for p in range(-4, 4) for k in (1, 2, 5)), key=lambda x: abs(x - robot_size / 2.5))

    def squares(self, centre: Array, radius: float, tile: float) -> tuple[Array, Array]:
        """The (square, 4, 3) corners of the ground round a point, and whether each is in a dark tile."""
        parts = min(round(tile / self._spacing), 3) if self.is_rough else 1
        side = tile / parts
        count = int(radius / side) + 1
        cells = np.indices((2 * count + 1,) * 2).reshape(2, -1).T - count + (centre[:2] // side).astype(int)
        corners = (cells[:, None] + [[0, 0], [1, 0], [1, 1], [0, 1]]) * side
        return self.under(np.insert(corners, 2, 0, axis=2)), (cells // parts).sum(axis=1) % 2 == 0
