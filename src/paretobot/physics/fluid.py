"""Drag and viscous resistance, on the box that has each body's inertia: MuJoCo's inertia model of a fluid."""

import math

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.values import maximum, sqrt
from paretobot.physics.kinematics import Motion
from paretobot.physics.model import Model
from paretobot.physics.spatial import at_point, force_at, rotation, spatial_inertia, torque, vector, zeros

_LEAST = 1e-15


def has_fluid(model: Model) -> bool:
    return model.opt.density > 0 or model.opt.viscosity > 0


def fluid_force(model: Model, motion: Motion, body: int) -> Array:
    axes, centre, speeds = _in_own_axes(model, motion, body)
    viscous, quadratic = _coefficients(model, body)
    local = -(viscous + quadratic * abs(speeds)) * speeds
    return force_at(axes @ local[3:], centre) + torque(axes @ local[:3])


def fluid_damping(model: Model, motion: Motion, body: int) -> Array:
    """(6, 6) How fast that force falls as the body's velocity grows."""
    axes, centre, speeds = _in_own_axes(model, motion, body)
    viscous, quadratic = _coefficients(model, body)
    slopes = viscous + 2 * quadratic * abs(speeds)
    return spatial_inertia(axes * slopes[3:] @ axes.T, axes * slopes[:3] @ axes.T, centre)


def _in_own_axes(model: Model, motion: Motion, body: int) -> tuple[Array, Array, Array]:
    """Its principal axes, its centre of mass, and its angular and linear velocity through the fluid in those axes."""
    frame, velocity = motion.frames[body], motion.velocities[body]
    axes, centre = frame.rotation @ rotation(model.body_iquat[body]), frame.point(model.body_ipos[body])
    through = at_point(velocity, centre) - model.opt.wind.astype(object)
    return axes, centre, vector(*velocity[:3] @ axes, *through @ axes)


def _coefficients(model: Model, body: int) -> tuple[Array, Array]:
    """Of each of the six speeds, and of its square."""
    if model.compiled.body_mass[body] < _LEAST:
        return zeros(6), zeros(6)
    moments, density, viscosity = model.body_inertia[body], model.opt.density, model.opt.viscosity
    half = vector(*(sqrt(maximum(sum(moments) - 2 * each, _LEAST) * 1.5 / model.body_mass[body]) for each in moments))
    second, third, radius = np.roll(half, 1), np.roll(half, 2), sum(half) / 3
    viscous = np.repeat(vector(8 * radius**3, 6 * radius), 3) * (math.pi * viscosity)
    return viscous, vector(*half * (second**4 + third**4) * (density / 2), *second * third * (2 * density))
