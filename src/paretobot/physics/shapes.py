"""Convex shapes, by how far they reach in each direction."""

from typing import NamedTuple

import mujoco

from paretobot.core.arrays import Array
from paretobot.lanes.values import Index, Number, sqrt
from paretobot.physics.hulls import Hulls, hull_box
from paretobot.physics.model import Model
from paretobot.physics.spatial import rotation, tidied, vector, zeros

_Geom = mujoco.mjtGeom
SPHERE, CAPSULE, ELLIPSOID = _Geom.mjGEOM_SPHERE.value, _Geom.mjGEOM_CAPSULE.value, _Geom.mjGEOM_ELLIPSOID.value
CYLINDER, BOX, MESH = _Geom.mjGEOM_CYLINDER.value, _Geom.mjGEOM_BOX.value, _Geom.mjGEOM_MESH.value


class Shape(NamedTuple):
    """A geom in its body's frame: a box, swept by a disc about its z axis, and swollen by a radius.

    That is exact for all but an ellipsoid or a mesh, which lies within the box.
    """

    kind: Index
    body: Index
    mesh: Index
    centre: Array
    axes: Array
    """As columns. Only those of a stretched mesh are not a rotation."""
    box: Array
    disc: Number
    radius: Number

    def reach(self, direction: Array) -> Number:
        """How far it reaches from its centre along a direction in its own axes, leaving out the radius."""
        return self.box @ abs(direction) + self.disc * sqrt(direction[:2] @ direction[:2])


class ShapePair(NamedTuple):
    """Two places in a table of shapes, and the distance within which they touch."""

    first: Index
    second: Index
    margin: Number


def shape_of(model: Model, geom: int, hulls: Hulls) -> Shape:
    kind, size, mesh = int(model.geom_type[geom]), model.geom_size[geom], model.geom_dataid[geom]
    centre, axes = model.geom_pos[geom], rotation(model.geom_quat[geom])
    box = zeros(3) if kind == SPHERE else vector(0.0, 0.0, size[1]) if kind in (CAPSULE, CYLINDER) else size
    if kind == MESH:
        middle, box = (numbers.astype(object) for numbers in hull_box(model.compiled, mesh))
        centre, axes = model.geom_stretch[geom] @ (centre + axes @ middle), model.geom_stretch[geom] @ axes
        centre = centre + model.geom_shift[geom]
    disc, radius = size[0] if kind == CYLINDER else 0.0, size[0] if kind in (SPHERE, CAPSULE) else 0.0
    return Shape(
        kind,
        int(model.geom_bodyid[geom]),
        hulls.places[mesh] if kind == MESH else 0,
        tidied(centre),
        axes,
        box,
        disc,
        radius,
    )
