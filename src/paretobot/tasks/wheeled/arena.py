"""Walls, posts and starts, and what robots can seek."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from paretobot.core.errors import ParetobotError
from paretobot.core.settings import Settings, presets

ARENAS = presets(Path(__file__).parent / "arenas")
MAX_OBSTACLES, MAX_ROBOTS, MAX_STARTS = 100_000, 256, 10_000

# Further out, float32 positions are coarser than 0.1 mm.
Number = Annotated[float, Field(ge=-1000, le=1000)]
Pair = Annotated[list[Number], Field(min_length=2, max_length=2)]
Triple = Annotated[list[Number], Field(min_length=3, max_length=3)]
Quad = Annotated[list[Number], Field(min_length=4, max_length=4)]
Team = Annotated[list[Triple], Field(min_length=1, max_length=MAX_ROBOTS)]
Start = Annotated[
    Annotated[Triple, Tag("one robot")] | Annotated[Team, Tag("a team")],
    Discriminator(lambda start: "a team" if isinstance(start, list) and list in map(type, start) else "one robot"),
]


class Arena(Settings):
    """Lengths are in metres, and angles in degrees anticlockwise from +x."""

    walls: list[Quad] = Field([], max_length=MAX_OBSTACLES)
    """Segments with no thickness: [x1, y1, x2, y2]."""
    posts: list[Triple] = Field([], max_length=MAX_OBSTACLES)
    """Round obstacles: [x, y, radius]."""
    solid: bool = False
    """Whether the walls are closed outlines, with free space only inside an odd number of them, as in an image."""
    starts: Annotated[list[Start], Field(min_length=1, max_length=1000)] | Annotated[int, Field(ge=1, le=1000)] = 3
    """One for each trial, [x, y, heading], or a list of those for a team; or how many to choose in free space."""
    centre: Pair | None = None
    """The point that a preferred robot circles: [x, y]."""
    lights: list[Pair] = Field([], max_length=100)
    """Each [x, y]. They hang above the walls, which cast no shadow."""
    goal: Triple | None = None
    """A disc to reach: [x, y, radius]."""

    @model_validator(mode="after")
    def _has_size(self) -> Self:
        for wall in self.walls:
            if math.dist(wall[:2], wall[2:]) < 1e-6:
                raise ValueError(f"The wall {wall} has no length.")
        for disc in [*self.posts, *filter(None, [self.goal])]:
            if disc[2] <= 0:
                raise ValueError(f"The disc {disc} needs a radius above 0.")
        return self

    def touched(self, places: list[Any], radius: float) -> list[str | None]:
        """For each [x, y, ...], an obstacle that a disc there would touch, in words."""
        first, last = np.array(self.walls, float).reshape(-1, 4).view(complex).T
        posts = np.array(self.posts).reshape(-1, 3)

        def obstacle(point: complex) -> str | None:
            nearest = first + np.clip(((point - first) / (last - first)).real, 0, 1) * (last - first)
            for wall in np.flatnonzero(np.abs(nearest - point) <= radius):
                return f"the wall {[round(number, 4) for number in self.walls[wall]]}"
            for post in np.flatnonzero(np.abs(posts[:, 0] + 1j * posts[:, 1] - point) <= radius + posts[:, 2]):
                return f"the post {self.posts[post]}"
            if self.solid:
                spans = (first.imag > point.imag) != (last.imag > point.imag)
                a, b = first[spans] - point, last[spans] - point
                if np.count_nonzero((a.conj() * b).imag * (b - a).imag > 0) % 2 == 0:
                    return "a wall, or beyond the map's edge"
            return None

        return [obstacle(complex(*place[:2])) for place in places]

    @property
    def teams(self) -> list[list[list[float]]]:
        """(trial, robot, 3) The starts that are listed."""
        listed: list[Any] = [] if isinstance(self.starts, int) else self.starts
        return [start if isinstance(start[0], list) else [start] for start in listed]

    def doubts(self) -> list[str]:
        ends = np.reshape(self.walls, (-1, 2))
        if len(self.walls) < 3:
            return []
        starts = np.array([start[:2] for team in self.teams for start in team])
        outside = starts[((starts < ends.min(axis=0)) | (starts > ends.max(axis=0))).any(axis=1)]
        return [f"The start at ({x:g}, {y:g}) is beyond all the walls." for x, y in outside[:1]]

    def with_starts(self, radius: float, robots: int) -> Self:
        """With a start for every robot in every trial, all clear of obstacles and of each other."""
        teams = [team[:robots] for team in self.teams]
        if robots * (len(teams) or self.starts) > MAX_STARTS:  # type: ignore[operator]
            raise ParetobotError(f"Robots times starts pass the limit of {MAX_STARTS:,}.")
        for team in teams:
            self._require_clear(team, radius)
        if not teams or any(len(team) < robots for team in teams):
            from paretobot.tasks.wheeled.floor import Floor

            floor = Floor(self, radius)
            if isinstance(self.starts, int):
                teams = [[start] for start in floor.starts(self.starts)]
            teams = [floor.filled(team, robots) for team in teams]
        return self.model_copy(update={"starts": teams if robots > 1 else [start for (start,) in teams]})

    def _require_clear(self, team: list[list[float]], radius: float) -> None:
        for robot, ((x, y, _), obstacle) in enumerate(zip(team, self.touched(team, radius), strict=True)):
            mates = [other for other in team[:robot] if math.dist(other[:2], (x, y)) <= 2 * radius]
            if obstacle or mates:
                obstacle = obstacle or f"the robot at ({mates[0][0]:g}, {mates[0][1]:g})"
                raise ParetobotError(
                    f"The start at ({x:g}, {y:g}) is inside or touching {obstacle}: the robot's radius is {radius:g} m."
                )
