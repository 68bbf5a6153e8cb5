"""The bodies' and joints' numbers in memory, where a loop over constraints can reach any of them by its index."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.memory import rows, shared
from paretobot.lanes.values import Index, Mask, is_zero, where
from paretobot.physics.articulated import Accelerations
from paretobot.physics.constraints import Constraint, End, Stiffness
from paretobot.physics.dynamics import Forces, Inertias
from paretobot.physics.model import Model
from paretobot.physics.spatial import symmetric, vector, zeros


class _Parts:
    """The bodies, or the degrees of freedom. Each has an acceleration, and a block that constraints add to.

    A block is an inertia and a force. All the parts that nothing was added to share one block of zeros.
    """

    def __init__(self, count: int, size: int, used: list[int], moving: list[int]) -> None:
        """Of a part's `size` components only the `used` ones are kept: a planar robot has three of six."""
        self._size, self._used, self._moving = size, used, moving
        self._upper = tuple(np.array(used, int)[places] for places in np.triu_indices(len(used)))
        self._block = len(self._upper[0]) + len(used)
        self._blocks, self._places = rows((1 + count) * self._block), shared(count)
        self._accelerations, self._pushes = rows(count * len(used)), rows(count * len(used))
        self._blocks[:] = zeros(self._block)
        for part in set(range(count)) - set(moving):
            self.set_acceleration(part, zeros(size))

    def _whole(self, numbers: Array) -> Array:
        whole = zeros(self._size)
        whole[self._used] = numbers
        return whole

    def acceleration(self, part: Index) -> Array:
        return self._whole(self._accelerations.at(part * len(self._used))[: len(self._used)])

    def set_acceleration(self, part: int, acceleration: Array) -> None:
        self._accelerations.at(part * len(self._used))[:] = acceleration[self._used]

    def clear_blocks(self) -> None:
        for part in self._moving:
            self._places[part] = 0

    def add(self, part: Index, inertia: Array, force: Array) -> None:
        own, before = (1 + part) * self._block, self._blocks.at(self._places[part])
        for place, more in enumerate([*inertia[self._upper], *force[self._used]]):
            self._blocks.at(own)[place] = before[place] + more
        self._places[part] = own

    def block(self, part: int) -> tuple[Array, Array]:
        numbers, inertia = self._blocks.at(self._places[part])[: self._block], zeros(self._size, self._size)
        inertia[self._upper] = numbers[: -len(self._used)]
        return symmetric(inertia), self._whole(numbers[-len(self._used) :])

    def clear_pushes(self) -> None:
        for part in self._moving:
            self._pushes.at(part * len(self._used))[:] = zeros(len(self._used))

    def push(self, part: Index, force: Array) -> None:
        own = self._pushes.at(part * len(self._used))
        own[:] = own[: len(self._used)] + force[self._used]

    def pushed(self, part: int) -> Array:
        return self._whole(self._pushes.at(part * len(self._used))[: len(self._used)])


class System:
    def __init__(self, model: Model, axes: list[Array]) -> None:
        self._model = model
        used = [component for component in range(6) if not all(is_zero(axis[component]) for axis in axes)]
        self._dofs = [d for d in range(model.nv) if model.dof_frictionloss[d] or not model.is_free(model.dof_jntid[d])]
        self._bodies, self._joints = _Parts(model.nbody, 6, used, model.moving), _Parts(model.nv, 1, [0], self._dofs)

    def _parts(self, end: End) -> _Parts:
        return self._bodies if end.on_body else self._joints

    def accelerate(self, accelerations: Accelerations) -> None:
        for body, acceleration in accelerations.bodies.items():
            self._bodies.set_acceleration(body, acceleration)
        for dof in self._dofs:
            self._joints.set_acceleration(dof, accelerations.joints[dof, None])

    def correct(self, more: Accelerations, lanes: Mask) -> None:
        """Add to the accelerations in some lanes."""
        for parts, changes in (
            (self._bodies, more.bodies),
            (self._joints, {d: more.joints[d, None] for d in self._dofs}),
        ):
            for part, change in changes.items():
                before = parts.acceleration(part)
                parts.set_acceleration(part, where(lanes, before + change, before))

    def along(self, constraint: Constraint) -> Array:
        """The accelerations that were last set, in a constraint's rows."""
        first, *others = (end.jacobian @ self._parts(end).acceleration(end.part) for end in constraint.ends())
        return sum(others, first)

    def loosen(self) -> None:
        """Forget all that `stiffen` added."""
        self._bodies.clear_blocks()
        self._joints.clear_blocks()

    def stiffen(self, end: End, stiffness: Stiffness, force: Array) -> None:
        """Add a constraint that has this force at no acceleration. Its stiffness acts just as more inertia does."""
        resisted = np.array([stiffness(column) for column in end.jacobian.T])
        self._parts(end).add(end.part, resisted @ end.jacobian, force @ end.jacobian)

    def stiffened_body(self, body: int, inertia: Array, force: Array) -> tuple[Array, Array]:
        more_inertia, more_force = self._bodies.block(body)
        return inertia + more_inertia, force + more_force

    def stiffened_joints(self, inertias: Inertias, forces: Forces) -> tuple[Inertias, Forces]:
        diagonal, torques = inertias.joints.copy(), forces.joints.copy()
        for dof in self._dofs:
            inertia, force = self._joints.block(dof)
            diagonal[dof] += inertia[0, 0]
            torques[dof] += force[0]
        return inertias._replace(joints=diagonal), forces._replace(joints=torques)

    def clear_pushes(self) -> None:
        self._bodies.clear_pushes()
        self._joints.clear_pushes()

    def push(self, constraint: Constraint, force: Array) -> None:
        for end in constraint.ends():
            self._parts(end).push(end.part, force @ end.jacobian)

    def pushes(self) -> Forces:
        joints = vector(*(self._joints.pushed(dof)[0] if dof in self._dofs else 0.0 for dof in range(self._model.nv)))
        return Forces({body: self._bodies.pushed(body) for body in self._model.moving}, joints)
