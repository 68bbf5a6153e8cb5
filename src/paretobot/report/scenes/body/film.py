"""A jointed robot's first trial, from a camera that follows it."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw
from scipy.spatial.transform import Rotation

from paretobot.core.arrays import Array
from paretobot.core.trace import Trace
from paretobot.report.figures.style import GREEN, INK, ROLES, VERMILION
from paretobot.report.scenes import steps_of
from paretobot.report.scenes.body import BodyScene
from paretobot.report.scenes.body.solids import paint_solids
from paretobot.report.scenes.film import FINE, Film, between, font, trail

_WIDTH, _HEIGHT = 640, 368
_AZIMUTH, _ELEVATION = np.radians([-55, 22])
# In robots' sizes.
_DISTANCE, _GROUND_RADIUS, _NEAR = 2.6, 4.5, 0.2
_RELIEF = 12
"""How much a slope away from the sun darkens the ground."""
_FOCAL = 1.9 * _HEIGHT * FINE
_SUN = np.array([0.35, -0.25, 0.9]) / np.linalg.norm([0.35, -0.25, 0.9])
_SKY, _TILE, _SHADOW = np.array([246, 247, 249]), np.array([208, 215, 224]), (168, 177, 190)


class BodyFilm(Film):
    def __init__(self, scene: BodyScene, trace: Trace, title: str) -> None:
        super().__init__(_WIDTH, _HEIGHT, float(trace["length"][0]) * trace.period, title)
        self._poses, self._period = steps_of(trace, "poses", 0), trace.period
        self._ground, self._reach = scene.ground, scene.robot_size(self._poses[0])
        self._targets = scene.camera_path(self._poses, trace.period)
        self._path = self._ground.under(self._poses[:, 7 * scene.description["base"] :][:, :3])
        self._told = {n: steps_of(trace, n, 0) for n in ("command", "facing", "target") if n in trace.channels}
        back = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), np.tan(_ELEVATION)]) * np.cos(_ELEVATION)
        right = np.array([-np.sin(_AZIMUTH), np.cos(_AZIMUTH), 0])
        self._axes = np.array([right, np.cross(right, back), -back])
        """The camera's: right, down and ahead."""
        self._tile = self._ground.tile(self._reach)

        shapes = scene.description["shapes"]
        counts = [len(shape["faces"]) for shape in shapes]
        self._triangles = np.concatenate([np.array(shape["vertices"])[shape["faces"]] for shape in shapes])
        self._bodies = np.repeat([shape["body"] for shape in shapes], counts)
        self._colours = np.repeat([ImageColor.getrgb(ROLES[shape["role"]]) for shape in shapes], counts, axis=0)
        self._robot = np.repeat([shape["role"] != "scenery" for shape in shapes], counts)

    def picture(self, time: float) -> Image.Image:
        step = min(round(time / self._period), len(self._poses) - 1)
        target = between(self._targets, step)
        eye = target - self._axes[2] * _DISTANCE * self._reach
        picture = Image.new("RGB", (_WIDTH * FINE, _HEIGHT * FINE), tuple(_SKY.tolist()))
        pen = ImageDraw.Draw(picture)

        # The last row is the world's, for the shapes of body -1.
        poses = np.vstack([self._poses[step].reshape(-1, 7), [0, 0, 0, 1, 0, 0, 0]])
        poses[~poses[:, 3:].any(axis=1), 3] = 1
        turns = Rotation.from_quat(poses[:, 3:], scalar_first=True).as_matrix()[self._bodies]
        triangles = self._triangles @ turns.transpose(0, 2, 1) + poses[self._bodies, None, :3]
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)

        away = triangles.mean(axis=1) - eye
        facing = (normals * away).sum(axis=1) < 0
        colours = self._colours * (0.62 + 0.34 * normals @ _SUN - 0.16 * normals @ self._axes[2])[:, None]

        self._paint(pen, eye, *self._squares(target))
        # Scenery goes under the robot, so that it never hides it.
        furthest = np.argsort(-away @ self._axes[2])
        scenery = furthest[(facing & ~self._robot)[furthest]]
        self._paint(pen, eye, triangles[scenery], colours[scenery])
        path = (trail(self._path, step) - eye) @ self._axes.T
        hidden = np.flatnonzero(path[:, 2] < _NEAR * self._reach)
        pen.line(_pixels(path[hidden.max(initial=-1) + 1 :]).ravel().tolist(), VERMILION, 3)
        lit = triangles[self._robot & (normals @ _SUN > 0)]
        shadows = self._ground.under(lit - (lit - self._ground.under(lit))[..., 2:] * _SUN / _SUN[2])
        self._paint(pen, eye, shadows, np.tile(_SHADOW, (len(lit), 1)))
        if "command" in self._told:
            self._draw_command(pen, eye, step)
        seen = (triangles - eye) @ self._axes.T
        solid = facing & self._robot & (seen[..., 2].min(axis=1) > _NEAR * self._reach)
        paint_solids(picture, _pixels(seen[solid]), seen[solid, :, 2], colours[solid])
        if "target" in self._told:
            [place] = _pixels((self._told["target"][[step]] - eye) @ self._axes.T)
            pen.circle(place.tolist(), 6 * FINE, None, GREEN, 2 * FINE)

        note = f"{np.linalg.norm(self._path[step] - self._path[0]):.2f} m from the start; squares of {self._tile:g} m"
        pen.text((10 * FINE, (_HEIGHT - 12) * FINE), note, INK, font(11 * FINE), "lm")
        return picture

    def _squares(self, target: Array) -> tuple[Array, Array]:
        """The ground as a chequerboard that fades with distance, furthest first, and its colours."""
        radius = _GROUND_RADIUS * self._reach
        corners, dark = self._ground.squares(target, radius, self._tile)
        normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
        shade = (_SUN[2] - normals @ _SUN / np.linalg.norm(normals, axis=1)) * _RELIEF
        middles = corners.mean(axis=1)
        strength = 1 - np.linalg.norm((middles - target)[:, :2], axis=1) / radius
        depth = strength * (np.maximum(1.2 + 0.5 * dark + shade, 0) if self._ground.is_rough else dark)
        order = np.argsort(-middles[:, :2] @ self._axes[2, :2])
        order = order[((strength > 0) & (depth > 0))[order]]
        return corners[order], _SKY + (_TILE - _SKY) * depth[order, None]

    def _draw_command(self, pen: ImageDraw.ImageDraw, eye: Array, step: int) -> None:
        """In words, and as the way that the robot is told to go in the next second."""
        (forward, sideways, turning), heading = self._told["command"][step], complex(*self._told["facing"][step])
        moves = heading * complex(forward, sideways) * np.exp(1j * turning * np.linspace(0, 1, 10)) / 10
        way = np.cumsum([complex(*self._path[step, :2]), *moves])
        seen = (self._ground.under(np.column_stack([way.real, way.imag, way.real])) - eye) @ self._axes.T
        if seen[:, 2].min() > _NEAR * self._reach:
            pen.line(_pixels(seen).ravel().tolist(), GREEN, 3 * FINE, "curve")
            pen.circle(_pixels(seen)[-1].tolist(), 4 * FINE, GREEN)
        words = f"told: {forward:+.2f} m/s ahead, {sideways:+.2f} m/s left, {turning:+.2f} rad/s"
        pen.text((10 * FINE, 12 * FINE), words, INK, font(11 * FINE), "lm")

    def _paint(self, pen: ImageDraw.ImageDraw, eye: Array, polygons: Array, colours: Array) -> None:
        near = _NEAR * self._reach
        seen = (polygons - eye) @ self._axes.T
        ahead = (seen[..., 2] > near).sum(axis=1)
        whole = _pixels(np.maximum(seen, [-np.inf, -np.inf, near])).reshape(len(seen), 2 * seen.shape[1]).tolist()
        for index, colour in enumerate(colours.clip(0, 255).astype(int).tolist()):
            if ahead[index] == seen.shape[1]:
                pen.polygon(whole[index], tuple(colour))
            elif ahead[index]:
                pen.polygon(_pixels(_clipped(seen[index], near)).ravel().tolist(), tuple(colour))


def _pixels(seen: Array) -> Array:
    return seen[..., :2] / seen[..., 2:] * _FOCAL + np.array([_WIDTH, _HEIGHT]) * FINE / 2


def _clipped(polygon: Array, near: float) -> Array:
    """The part that is ahead of the camera."""
    kept = []
    for start, end in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
        if start[2] > near:
            kept.append(start)
        if (start[2] > near) != (end[2] > near):
            kept.append(start + (end - start) * (near - start[2]) / (end[2] - start[2]))
    return np.array(kept)
