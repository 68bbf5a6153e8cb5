"""A robot's shapes as triangles, which can be drawn without OpenGL."""

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from paretobot.tasks.mujoco.anatomy import Geom, Model, outline, shape_of
from paretobot.tasks.mujoco.rig import Rig


def scene_of(rig: Rig, size: float) -> dict[str, Any]:
    """Each shape is convex, with its faces anticlockwise from outside, in the frame of body `body` of `poses`.

    A shape that is fixed to the world has the body -1. `role` is "base", "foot", "limb" or "scenery".
    """
    model = rig.model
    feet = {model.body_weldid[model.sensor_objid[sensor]] for sensor in rig.feet.values()}
    shapes = []
    for body in range(model.nbody):
        welded = model.body_weldid[body]
        role = "base" if welded == rig.base else "foot" if welded in feet else "limb"
        for geom in shape_of(model, np.array([body])):
            if int(model.geom_type[geom]) not in (Geom.mjGEOM_PLANE, Geom.mjGEOM_HFIELD):
                ours = model.body_rootid[body] == model.body_rootid[rig.base]
                shapes.append({"body": body - 1, "role": role if ours else "scenery", **_hull(model, int(geom))})
    planes = model.geom_pos[model.geom_type == Geom.mjGEOM_PLANE]
    floor = float(planes[0, 2]) if len(planes) else 0.0
    return {"kind": "body", "shapes": shapes, "base": rig.base - 1, "floor": floor, "size": size}


def _hull(model: Model, geom: int) -> dict[str, Any]:
    points = outline(model, geom)
    # Joggling gives even a flat mesh a hull.
    hull = ConvexHull(points, qhull_options="QJ")
    a, b, c = points[hull.simplices.T]
    inward = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1) < 0
    faces = np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)
    return {"vertices": points.astype(float).round(5).tolist(), "faces": faces.tolist()}
