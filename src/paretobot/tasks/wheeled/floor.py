"""Choosing starts in an arena's free space."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError

if TYPE_CHECKING:
    from paretobot.tasks.wheeled.arena import Arena

_MAX_PIXELS = 2000
_GOLDEN_ANGLE = 137.5
_REGIONS_TRIED, _PLACES_TRIED = 200, 20_000


class Floor:
    """Where a robot of one size fits, as an image."""

    def __init__(self, arena: "Arena", radius: float) -> None:
        self._arena, self._radius = arena, radius
        walls, posts = np.reshape(arena.walls, (-1, 2, 2)), np.reshape(arena.posts, (-1, 3))
        listed = np.reshape([start[:2] for team in arena.teams for start in team], (-1, 2))
        corners = np.vstack([*walls.swapaxes(0, 1), posts[:, :2] - posts[:, 2:], posts[:, :2] + posts[:, 2:]])
        corners = np.vstack([corners if len(corners) else [[-0.5, -0.5], [0.5, 0.5]], listed])
        self._pixel = pixel = max(radius / 4, (np.ptp(corners, axis=0).max() + 8 * radius) / _MAX_PIXELS)
        self._low = low = corners.min(axis=0) - max(4 * radius, 3 * pixel)
        picture = Image.new(
            "1", tuple(np.ceil((corners.max(axis=0) + corners.min(axis=0) - 2 * low) / pixel).astype(int)), 1
        )
        pen = ImageDraw.Draw(picture)
        for wall in (walls - low) / pixel:
            pen.line(wall.ravel().tolist(), fill=0)
        for x, y, size in (posts - [*low, 0]) / pixel:
            pen.ellipse([x - size, y - size, x + size, y + size], fill=0)
        free = np.asarray(picture)
        self._room = np.full(free.shape, np.inf) if free.all() else ndimage.distance_transform_edt(free) * pixel
        self._regions, _ = ndimage.label(self._room > radius + pixel)
        self._places = cache(self._places_in)

    def starts(self, count: int) -> list[list[float]]:
        """Far apart, and with room to turn, in the largest region that the robot can drive around.

        A region that walls enclose is preferred to the open ground outside them.
        """
        areas, outside = np.bincount(self._regions.ravel()), self._regions[0, 0]
        areas[0], areas[outside] = 0, min(areas[outside], 1)
        for region in np.argsort(-areas, kind="stable")[: min(np.count_nonzero(areas), _REGIONS_TRIED)]:
            places = self._places(region, roomy=True)
            if self._arena.touched([places[len(places) // 2]], self._radius)[0]:
                continue
            middle = places[np.hypot(*(places - places.mean(axis=0)).T).argmin()]
            starts = _spaced(places, [[*middle.round(5).tolist(), 0.0]], count, least=-1)
            if not any(self._arena.touched(starts, self._radius)):
                return starts
        raise ParetobotError(
            f"The arena has no free space for a robot of radius {self._radius:g} m. "
            "Check its scale, or give task.arena.starts."
        )

    def filled(self, team: list[list[float]], robots: int) -> list[list[float]]:
        """With starts for the robots that have none: far apart, in the region of the first."""
        if len(team) == robots:
            return team
        radius, (column, row) = self._radius, ((team[0][:2] - self._low) / self._pixel).astype(int)
        # A start beside a wall lies just outside its region.
        around = self._regions[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4]
        if around.any():
            region, given = np.bincount(around[around > 0]).argmax(), len(team)
            team = _spaced(self._places(region, roomy=True), team, robots, least=4 * radius)
            team = _spaced(self._places(region, roomy=False), team, robots, least=2.1 * radius)
            obstacles = self._arena.touched(team[given:], radius)
            team = team[:given] + [start for start, hit in zip(team[given:], obstacles, strict=True) if not hit]
        if len(team) < robots:
            raise ParetobotError(
                f"Found room for only {len(team)} of {robots} robots of radius {radius:g} m. "
                "Use fewer or a larger arena, or list their starts."
            )
        return team

    def _places_in(self, region: int, roomy: bool) -> Array:
        inside = self._regions == region
        least = min(3 * self._radius + self._pixel, 0.8 * self._room[inside].max()) if roomy else 0
        rows, columns = np.nonzero(inside & (self._room >= least))
        places = (np.column_stack([columns, rows]) + 0.5) * self._pixel + self._low
        return places[:: max(1, len(places) // _PLACES_TRIED)]


def _spaced(places: Array, starts: list[list[float]], count: int, least: float) -> list[list[float]]:
    """With the place furthest from all starts added, again and again, while it is more than `least` from them."""
    starts, apart = list(starts), np.min([np.hypot(*(places - start[:2]).T) for start in starts], axis=0)
    while len(starts) < count and apart.max() > least:
        place = places[apart.argmax()]
        starts.append([*place.round(5).tolist(), len(starts) * _GOLDEN_ANGLE % 360])
        apart = np.minimum(apart, np.hypot(*(places - place).T))
    return starts
