"""Recorded trials in MuJoCo's own viewer. Nothing is simulated, so it shows just what was scored."""

import copy
import sys
import threading
import time
import warnings
from itertools import cycle
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError, missing_extra
from paretobot.tasks.mujoco.anatomy import Model
from paretobot.tasks.mujoco.rig import Rig

_FRAME_SECONDS, _PAUSE_SECONDS = 1 / 60, 1.0
_GRID_LINES = 60


def play(rig: Rig, trials: list[Array], period: float, size: float) -> None:
    """Each trial's (step, qpos) in turn, in real time, until the window is closed."""
    _require_window()
    model = _lit(rig)
    data = mujoco.MjData(model)
    before = set(threading.enumerate())
    try:
        window = mujoco.viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False)
    except RuntimeError as error:
        hint = "\nOn macOS, start it as: mjpython -m paretobot replay ..." if sys.platform == "darwin" else ""
        raise ParetobotError(f"MuJoCo's viewer did not start: {error}{hint}") from None
    with window:
        with window.lock():
            window.cam.type, window.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, rig.base
            window.cam.distance, window.cam.azimuth, window.cam.elevation = 3 * size, 125, -22
            _add_grid(window.user_scn, model, size)
        for qpos in cycle(trials):
            started = time.monotonic()
            while window.is_running() and (now := time.monotonic() - started) < len(qpos) * period + _PAUSE_SECONDS:
                step = min(int(now / period), len(qpos) - 1)
                with window.lock():
                    data.qpos[:], data.time = qpos[step], step * period
                    mujoco.mj_fwdPosition(model, data)
                window.sync()
                time.sleep(_FRAME_SECONDS)
            if not window.is_running():
                break
    # Python crashes if it exits while the viewer's thread is still closing the window.
    for thread in set(threading.enumerate()) - before:
        thread.join(5)


def _lit(rig: Rig) -> Model:
    """A model that was never meant to be looked at is grey on grey in the dark, so a copy gets light and colour."""
    model = copy.copy(rig.model)
    if not model.nlight:
        model.vis.headlight.ambient, model.vis.headlight.diffuse = [0.5] * 3, [0.6] * 3
    plain = (model.geom_matid < 0) & (model.geom_rgba == [0.5, 0.5, 0.5, 1]).all(axis=1)
    model.geom_rgba[plain] = 0.9, 0.9, 0.9, 1
    model.geom_rgba[plain & (model.geom_bodyid > 0)] = 0.34, 0.71, 0.91, 1
    model.geom_rgba[plain & (model.geom_bodyid == rig.base)] = 0, 0.45, 0.7, 1
    return model


def _add_grid(scene: Any, model: Model, size: float) -> None:
    """Over a plain floor, a camera that follows the robot would make it seem to walk on the spot."""
    plain_floors = model.geom_pos[(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value) & (model.geom_matid < 0)]
    if not len(plain_floors):
        return
    height, end, line = plain_floors[0, 2] + size / 500, _GRID_LINES * size / 2, mujoco.mjtGeom.mjGEOM_LINE
    for offset in np.linspace(-end, end, 2 * _GRID_LINES + 1):
        for ends in ([(offset, -end), (offset, end)], [(-end, offset), (end, offset)]):
            geom = scene.geoms[scene.ngeom]
            mujoco.mjv_initGeom(geom, line, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array([0.4, 0.4, 0.4, 1]))
            mujoco.mjv_connector(geom, line, 1, *(np.array([x, y, height]) for x, y in ends))
            scene.ngeom += 1


def _require_window() -> None:
    """The viewer ends the whole process if it cannot have a window, so one is tried first."""
    try:
        import glfw  # type: ignore[import-untyped, import-not-found, unused-ignore]
        import mujoco.viewer  # noqa: F401
    except ImportError:
        raise missing_extra("The 3D viewer", "view") from None
    # Under mjpython, only the viewer's own thread may touch windows.
    if sys.platform == "darwin":
        return
    with warnings.catch_warnings(action="ignore"):
        if glfw.init():
            glfw.window_hint(glfw.VISIBLE, False)
            probe = glfw.create_window(1, 1, "", None, None)
            glfw.terminate()
            if probe:
                return
    raise ParetobotError("Cannot open an OpenGL window on this display. --out FILE.gif needs none.")
