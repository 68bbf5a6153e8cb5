"""A robot's shapes as triangles, which can be drawn without OpenGL."""

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from paretobot.tasks.mujoco.anatomy import Data, Geom, Model, bodies_of, lowest_point, outline, posed, shape_of
from paretobot.tasks.mujoco.rig import Rig

_MOST_POINTS = 48
"""Along each side of a height field."""


def scene_of(rig: Rig, size: float) -> dict[str, Any]:
    """Each shape has its faces anticlockwise from outside, in the frame of body `body` of `poses`.

    A shape that is fixed to the world has the body -1. `role` is "base", "foot", "limb" or "scenery".
    A `terrain` has a square of heights over the floor, which repeats. A robot that is bolted down has a `view`.
    """
    model = rig.model
    feet = {model.body_weldid[foot.body] for foot in rig.instruments.feet.values()}
    shapes = []
    for body in range(model.nbody):
        welded = model.body_weldid[body]
        role = "base" if welded == model.body_weldid[rig.base] else "foot" if welded in feet else "limb"
        for geom in shape_of(model, np.array([body])):
            if int(model.geom_type[geom]) not in (Geom.mjGEOM_PLANE, Geom.mjGEOM_HFIELD):
                ours = model.body_rootid[body] == model.body_rootid[rig.base]
                shapes.append({"body": body - 1, "role": role if ours else "scenery", **_hull(model, int(geom))})
    scene = {"kind": "body", "shapes": shapes, "base": rig.base - 1, "size": size}
    if not model.body_weldid[rig.base]:
        scene["view"] = _view_of_fixed(rig)
    if surface := rig.surface:
        terrain = {"heights": surface.heights.astype(float).round(4).tolist(), "spacing": surface.spacing}
        return scene | {"floor": surface.level, "terrain": terrain}
    data, fields = posed(model, rig.start), np.flatnonzero(model.geom_type == Geom.mjGEOM_HFIELD.value).tolist()
    shapes += [{"body": -1, "role": "scenery", **_surface(model, data, geom)} for geom in fields]
    levels = data.geom_xpos[model.geom_type == Geom.mjGEOM_PLANE, 2].tolist() or data.geom_xpos[fields, 2] - 1e-3
    own = shape_of(model, bodies_of(model, rig.base))
    lowest = lowest_point(model, rig.start, own) if len(own) else 0.0
    floor = float(levels[0]) if len(levels) else min(0.0, lowest)
    return scene | {"floor": floor}


def _view_of_fixed(rig: Rig) -> dict[str, Any]:
    """Where a camera looks, and the size that it takes in, to show all that a robot that is bolted down can reach."""
    model, data = rig.model, posed(rig.model, rig.start)
    reaches = np.zeros(model.nbody)
    for link in bodies_of(model, rig.base)[1:]:
        reaches[link] = reaches[model.body_parentid[link]] + np.linalg.norm(model.body_pos[link])
    geoms = shape_of(model, bodies_of(model, rig.base))
    ends = reaches[model.geom_bodyid[geoms]] + np.linalg.norm(model.geom_pos[geoms], axis=1) + model.geom_rbound[geoms]
    reach, base = float(ends.max(initial=rig.build.length / 2)), data.xpos[rig.base]
    return {"centre": ((base + data.subtree_com[rig.base]) / 2 + [0, 0, reach / 4]).tolist(), "size": 1.1 * reach}


def _surface(model: Model, data: Data, geom: int) -> dict[str, Any]:
    """A height field's, in the world, with fewer points if it has too many to draw."""
    field = model.hfield(model.geom_dataid[geom])
    rows, columns = (
        np.unique(np.linspace(0, count - 1, _MOST_POINTS).round().astype(int)) for count in field.data.shape
    )
    x, y = np.meshgrid(columns / columns[-1] * 2 - 1, rows / rows[-1] * 2 - 1)
    points = np.stack([x, y, field.data[np.ix_(rows, columns)]], axis=-1).reshape(-1, 3) * field.size[:3]
    points = data.geom_xpos[geom] + points @ data.geom_xmat[geom].reshape(3, 3).T
    grid = np.arange(x.size).reshape(x.shape)
    squares = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1).reshape(-1, 4)
    return {"vertices": points.round(5).tolist(), "faces": squares[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).tolist()}


def _hull(model: Model, geom: int) -> dict[str, Any]:
    points = outline(model, geom)
    # Joggling gives even a flat mesh a hull.
    hull = ConvexHull(points, qhull_options="QJ")
    a, b, c = points[hull.simplices.T]
    inward = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1) < 0
    faces = np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)
    return {"vertices": points.astype(float).round(5).tolist(), "faces": faces.tolist()}
