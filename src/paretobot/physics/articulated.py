"""Featherstone's articulated-body algorithm: it solves for accelerations without ever forming the mass matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.values import Number
from paretobot.physics.dynamics import Forces, Inertias
from paretobot.physics.model import Model
from paretobot.physics.spatial import symmetric, zeros


class Accelerations(NamedTuple):
    bodies: dict[int, Array]
    """The spatial acceleration that the joints' give each body, without its drift."""
    joints: Array


class Factors(NamedTuple):
    """The mass matrix, factored. Each has an entry for each degree of freedom."""

    gains: dict[int, Array]
    """How much the joint gives way, for each unit of the acceleration of what carries it."""
    mobilities: dict[int, Number]
    """Its acceleration for each unit of torque, if what carries it stands still."""


def factor_and_solve(
    model: Model,
    axes: list[Array],
    inertias: Inertias,
    forces: Forces,
    adjusted: Callable[[int, Array, Array], tuple[Array, Array]] = lambda _, inertia, force: (inertia, force),
) -> tuple[Factors, Accelerations]:
    """From the tips to the base, each joint passes on the inertia of all that it carries, less what it gives way to.

    `adjusted` can add to each body's inertia and force, at the moment when they are needed.
    """
    factors, carried = Factors({}, {}), dict(inertias.bodies)

    def factor(body: int, force: Array) -> Array:
        inertia, force = adjusted(body, carried[body], force)
        for dof in reversed(model.dofs_of(body)):
            momentum = inertia @ axes[dof]
            factors.mobilities[dof] = mobility = 1 / (inertias.joints[dof] + axes[dof] @ momentum)
            factors.gains[dof] = gain = momentum * mobility
            inertia = symmetric(inertia - np.outer(momentum, gain))
        if (parent := model.body_parentid[body]) in carried:
            carried[parent] = symmetric(carried[parent] + inertia)
        return force

    return factors, solve(model, axes, factors, forces, factor)


def solve(
    model: Model,
    axes: list[Array],
    factors: Factors,
    forces: Forces,
    prepare: Callable[[int, Array], Array] = lambda _, force: force,
) -> Accelerations:
    """`prepare` is called with each body and the force on it before its factors are read, and gives the force."""
    carried, unopposed = dict(forces.bodies), {}
    for body in reversed(model.moving):
        force = prepare(body, carried[body])
        for dof in reversed(model.dofs_of(body)):
            total = forces.joints[dof] + axes[dof] @ force
            unopposed[dof], force = total * factors.mobilities[dof], force - factors.gains[dof] * total
        if (parent := model.body_parentid[body]) in carried:
            carried[parent] = carried[parent] + force
    return outward(model, axes, lambda dof, carrier: unopposed[dof] - factors.gains[dof] @ carrier)


def outward(model: Model, axes: list[Array], of_joint: Callable[[int, Array], Number]) -> Accelerations:
    """From the base to the tips. `of_joint` is given a degree of freedom and the acceleration of what carries it."""
    bodies: dict[int, Array] = {}
    joints = zeros(model.nv)
    for body in model.moving:
        acceleration = bodies.get(model.body_parentid[body], zeros(6))
        for dof in model.dofs_of(body):
            joints[dof] = of_joint(dof, acceleration)
            acceleration = acceleration + axes[dof] * joints[dof]
        bodies[body] = acceleration
    return Accelerations(bodies, joints)
