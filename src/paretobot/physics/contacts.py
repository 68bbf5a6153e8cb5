"""Contacts as constraints, with pyramidal or elliptic friction cones.

A contact's rows are its normal, two directions of sliding, its spin and two directions of rolling. It has the first
1, 3, 4 or 6 of those.
"""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.tables import Table
from paretobot.lanes.values import Index, Mask, Number, maximum, minimum, where
from paretobot.physics.constraints import End, Point, Stiffness
from paretobot.physics.model import Model
from paretobot.physics.pairs import Material
from paretobot.physics.spatial import cross, force_at, length, torque, vector, zeros


class Pyramid(NamedTuple):
    """Each friction row makes two edges, normal + friction * row and normal - friction * row, which only push."""

    stiffness: Number
    friction: Array
    """For each row but the normal."""

    def force(self, residual: Array, applied: Array | None = None) -> tuple[Array, Stiffness]:
        force, matrix = zeros(len(residual)), zeros(len(residual), len(residual))
        for row, friction in enumerate(self.friction, 1):
            edges = residual[0] + friction * residual[row], residual[0] - friction * residual[row]
            pushes = [-self.stiffness * minimum(edge, 0.0) for edge in edges]
            one, other = (where(edge < 0, self.stiffness, 0.0) for edge in edges)
            force[0] += pushes[0] + pushes[1]
            force[row] = friction * (pushes[0] - pushes[1])
            matrix[0, 0] += one + other
            matrix[0, row] = matrix[row, 0] = friction * (one - other)
            matrix[row, row] = friction * friction * (one + other)
        return force, lambda change: matrix @ change


class Frictionless(NamedTuple):
    stiffness: Number
    friction: Array

    def force(self, residual: Array, applied: Array | None = None) -> tuple[Array, Stiffness]:
        stiffness = where(residual[0] < 0, self.stiffness, 0.0)
        return residual * -stiffness, lambda change: change * stiffness


class Ellipse(NamedTuple):
    """With each row scaled by its friction, and the normal by `slope`, the cone is round.

    The force is then the gradient of half the squared distance from the residual to the cone in which it is 0.
    """

    stiffness: Number
    friction: Array
    slope: Number

    def force(self, residual: Array, applied: Array | None = None) -> tuple[Array, Stiffness]:
        scales, slope = vector(self.slope, *self.friction), self.slope
        scaled = residual * scales
        normal, tangent = scaled[0], length(scaled[1:])
        gap, sticks = normal - slope * tangent, slope * normal + tangent < 0
        # It sticks, or slides along the cone's side, or has let go.
        sticking = where(sticks, self.stiffness, 0.0)
        sliding = where(sticks, 0.0, where(gap < 0, self.stiffness / (1 + slope * slope), 0.0))
        way = vector(0.0, *scaled[1:] * (1 / tangent))
        outward, curvature = vector(1.0, *way[1:] * -slope), -sliding * gap * slope * (1 / tangent)
        even = vector(sticking, *[sticking + curvature] * len(self.friction)) * scales * scales
        outward_scaled, way_scaled = outward * scales, way * scales
        # Sliding has no stiffness along its own way, so Newton's method would shoot past the point where it stops. Some
        # is kept unless the applied force already has that way too (Chan, Golub and Mulet, SIAM J. Sci. Comput. 1999).
        agreed = way_scaled
        if applied is not None:
            pushed = applied[1:] * (-1 / self.friction)
            agreed = vector(0.0, *pushed * (1 / maximum(length(pushed), applied[0]))) * scales

        def stiffness(change: Array) -> Array:
            along_cone = outward_scaled * (sliding * (outward_scaled @ change))
            along_way = way_scaled * (agreed @ change) + agreed * (way_scaled @ change)
            return even * change + along_cone - along_way * (curvature * 0.5)

        return -(scaled * scales * sticking + outward_scaled * (sliding * gap)), stiffness


class Touch(NamedTuple):
    """Where two shapes meet."""

    point: Array
    normal: Array
    """Toward the second."""
    tangent: Array
    """Where one of a pyramid's edges points."""
    distance: Number
    """Less the margin: below 0 in the lanes where they touch."""


class Contact(NamedTuple):
    bodies: Array
    """The one that the normal points to, and the other unless that is the ground."""
    point: Array
    normal: Array
    tangent: Array
    reference: Array
    cone: Pyramid | Ellipse | Frictionless
    own_mobility: Number
    damper: Number

    def ends(self) -> list[End]:
        directions = self.normal, self.tangent, cross(self.normal, self.tangent)
        rows = [*(force_at(direction, self.point) for direction in directions), *map(torque, directions)]
        jacobian = np.array(rows[: len(self.reference)])
        return [End(True, body, jacobian * sign) for body, sign in zip(self.bodies, (1, -1), strict=False)]

    def force(self, residual: Array, applied: Array | None = None) -> tuple[Array, Stiffness]:
        return self.cone.force(residual, applied)

    def upward(self, force: Array) -> Number:
        """The vertical part of the force in its rows."""
        return force @ self.ends()[0].jacobian[:, 5]

    def foreseen(self, point: Point) -> Array:
        return point.residual

    def mobility(self) -> Array:
        # The friction of spinning and rolling is a length, which makes their torques like forces.
        return vector(*[1.0] * 3, *1 / self.cone.friction[2:])[: len(self.reference)] * self.own_mobility


def is_elliptic(model: Model) -> bool:
    return model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC


def contact_at(
    model: Model, touch: Touch, bodies: list[Index], material: Material, velocities: Table[Array]
) -> Contact:
    softness, friction, impratio = material.softness, material.friction, model.opt.impratio
    stiffness, apart = softness.at(touch.distance)
    touching: Mask = touch.distance < 0
    stiffness = where(touching, stiffness / material.mobility, 0.0)
    cone: Pyramid | Ellipse | Frictionless
    if not len(friction):
        cone = Frictionless(stiffness, friction)
    elif is_elliptic(model):
        slope = friction[0] / math.sqrt(impratio)
        cone = Ellipse(stiffness / (slope * slope), friction, slope)
    else:
        square = friction[0] * friction[0]
        cone = Pyramid(stiffness * (impratio / (2 * square * (1 + square))), friction)
    at_rest = vector(apart, *zeros(len(friction)))
    contact = Contact(
        vector(*bodies), touch.point, touch.normal, touch.tangent, at_rest, cone, material.mobility, softness.damper
    )
    speeds = sum(end.jacobian @ velocities[end.part] for end in contact.ends())
    return contact._replace(reference=at_rest - speeds * softness.damper)
