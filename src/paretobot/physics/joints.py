"""Constraints on single joints and pairs of them: limits, dry friction and equalities."""

from typing import Any, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import when
from paretobot.lanes.functions import clip
from paretobot.lanes.tables import Records
from paretobot.lanes.values import Index, Mask, Number, minimum, where
from paretobot.physics.constraints import End, Point, Stiffness, softness
from paretobot.physics.model import Model
from paretobot.physics.spatial import identity, vector

_UNLIMITED = 1e30


class JointConstraint(NamedTuple):
    """Its force is in proportion to the residual, between two bounds. A limit has 0 for one of them."""

    dof: Index
    reference: Array
    stiffness: Number
    least: Number
    most: Number
    own_mobility: Number
    damper: Number

    def ends(self) -> list[End]:
        return [End(False, self.dof, identity(1))]

    def force(self, residual: Array, applied: Array | None = None) -> tuple[Array, Stiffness]:
        pull = -self.stiffness * residual[0]
        stiffness = where((pull > self.least) & (pull < self.most), self.stiffness, 0.0)
        return vector(clip(pull, self.least, self.most)), lambda change: change * stiffness

    def foreseen(self, point: Point) -> Array:
        """Where it would settle alone. Newton's method would jump over the narrow range in which dry friction holds."""
        return (point.residual - point.applied * self.own_mobility) * (1 / (1 + self.stiffness * self.own_mobility))

    def mobility(self) -> Array:
        return vector(self.own_mobility)


class Coupling(NamedTuple):
    """Holds one joint's position at a function of another's, which has this `slope`."""

    own: JointConstraint
    other_dof: Index
    slope: Number

    @property
    def reference(self) -> Array:
        return self.own.reference

    @property
    def damper(self) -> Number:
        return self.own.damper

    def ends(self) -> list[End]:
        return [*self.own.ends(), End(False, self.other_dof, identity(1) * -self.slope)]

    def force(self, residual: Array, applied: Array | None = None) -> tuple[Array, Stiffness]:
        return self.own.force(residual, applied)

    def foreseen(self, point: Point) -> Array:
        return point.residual

    def mobility(self) -> Array:
        return self.own.mobility()


def joint_constraints(model: Model, qpos: Array, qvel: Array, active: Mask) -> list[Records[Any]]:
    single: Records[JointConstraint] = Records()
    coupled: Records[Coupling] = Records()
    for joint in np.flatnonzero(model.jnt_limited).tolist():
        _add_limit(model, joint, qpos, qvel, active, single)
    for dof in np.flatnonzero(model.compiled.dof_frictionloss):
        soft, mobility = softness(model, model.dof_solref[dof], model.dof_solimp[dof]), model.dof_invweight0[dof]
        stiffness, most = where(active, soft.at(0.0)[0] / mobility, 0.0), model.dof_frictionloss[dof]
        single.append(
            JointConstraint(dof, vector(-soft.damper * qvel[dof]), stiffness, -most, most, mobility, soft.damper)
        )
    for equality in np.flatnonzero(model.eq_active0).tolist():
        _add_equality(model, equality, qpos, qvel, active, single, coupled)
    return [single, coupled]


def _add_limit(model: Model, joint: int, qpos: Array, qvel: Array, active: Mask, found: Records[Any]) -> None:
    position, dof, (low, high) = qpos[model.jnt_qposadr[joint]], model.jnt_dofadr[joint], model.jnt_range[joint]
    room = minimum(position - low, high - position) - model.jnt_margin[joint]
    with when(reached := active & (room < 0)):
        soft, mobility = softness(model, model.jnt_solref[joint], model.jnt_solimp[joint]), model.dof_invweight0[dof]
        stiffness, away = soft.at(room)
        below = position - low < high - position
        reference = vector(where(below, away, -away) - soft.damper * qvel[dof])
        bounds = where(below, 0.0, -_UNLIMITED), where(below, _UNLIMITED, 0.0)
        found.append(
            JointConstraint(dof, reference, where(reached, stiffness / mobility, 0.0), *bounds, mobility, soft.damper)
        )


def _add_equality(
    model: Model, equality: int, qpos: Array, qvel: Array, active: Mask, single: Records[Any], coupled: Records[Any]
) -> None:
    def moved(joint: int) -> Number:
        return qpos[model.jnt_qposadr[joint]] - model.qpos0[model.jnt_qposadr[joint]]

    first, second, coefficients = model.eq_obj1id[equality], model.eq_obj2id[equality], model.eq_data[equality, :5]
    dof, other_dof = model.jnt_dofadr[[first, second]]
    violation, speed, mobility, slope = moved(first) - coefficients[0], qvel[dof], model.dof_invweight0[dof], 0.0
    if second >= 0:
        for power, coefficient in enumerate(coefficients[1:], 1):
            violation -= coefficient * moved(second) ** power
            slope += power * coefficient * moved(second) ** (power - 1)
        speed, mobility = speed - slope * qvel[other_dof], mobility + model.dof_invweight0[other_dof]
    soft = softness(model, model.eq_solref[equality], model.eq_solimp[equality])
    stiffness, back = soft.at(violation)
    reference, stiffness = vector(back - soft.damper * speed), where(active, stiffness / mobility, 0.0)
    own = JointConstraint(dof, reference, stiffness, -_UNLIMITED, _UNLIMITED, mobility, soft.damper)
    if second >= 0:
        coupled.append(Coupling(own, other_dof, slope))
    else:
        single.append(own)
