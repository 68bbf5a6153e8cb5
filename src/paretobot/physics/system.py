"""The bodies' and joints' numbers in memory, where a loop over constraints can reach any of them by its index."""

from collections.abc import Mapping

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.memory import rows, shared
from paretobot.lanes.values import Index, is_zero
from paretobot.physics.articulated import Accelerations
from paretobot.physics.constraints import Constraint, End, Stiffness
from paretobot.physics.dynamics import Forces, Inertias
from paretobot.physics.model import Model
from paretobot.physics.spatial import symmetric, vector, zeros


class _Parts:
    """The bodies, or the degrees of freedom. Each has an acceleration, and a block of an inertia and a force.

    A part's first block stays as it is, and constraints add to a second. Only the parts that have one pay for the copy.
    """

    def __init__(self, count: int, size: int, used: list[int], first: Mapping[int, tuple[Array, Array]]) -> None:
        """Of a part's `size` components only the `used` ones are kept: a planar robot has three of six."""
        self._size, self._used, self._parts = size, used, list(first)
        self._upper = tuple(np.array(used, int)[places] for places in np.triu_indices(len(used)))
        self._block = len(self._upper[0]) + len(used)
        self._blocks, self._in_force = rows(2 * count * self._block), shared(count)
        self._accelerations, self._pushes = rows(count * len(used)), rows(count * len(used))
        for part, (inertia, force) in first.items():
            self._blocks.at(2 * part * self._block)[:] = self._flat(inertia, force)
        for part in set(range(count)) - first.keys():
            self.set_acceleration(part, zeros(size))

    def _flat(self, inertia: Array, force: Array) -> Array:
        return vector(*inertia[self._upper], *force[self._used])

    def _whole(self, numbers: Array) -> Array:
        whole = zeros(self._size)
        whole[self._used] = numbers
        return whole

    def acceleration(self, part: Index) -> Array:
        return self._whole(self._accelerations.at(part * len(self._used))[: len(self._used)])

    def set_acceleration(self, part: int, acceleration: Array) -> None:
        self._accelerations.at(part * len(self._used))[:] = acceleration[self._used]

    def reset(self) -> None:
        for part in self._parts:
            self._in_force[part] = 2 * part * self._block

    def add(self, part: Index, inertia: Array, force: Array) -> None:
        second = (2 * part + 1) * self._block
        before = self._blocks.at(self._in_force[part])
        for place, more in enumerate(self._flat(inertia, force)):
            self._blocks.at(second)[place] = before[place] + more
        self._in_force[part] = second

    def block(self, part: int) -> tuple[Array, Array]:
        numbers, inertia = self._blocks.at(self._in_force[part])[: self._block], zeros(self._size, self._size)
        inertia[self._upper] = numbers[: -len(self._used)]
        return symmetric(inertia), self._whole(numbers[-len(self._used) :])

    def push(self, part: Index, force: Array) -> None:
        own = self._pushes.at(part * len(self._used))
        own[:] = own[: len(self._used)] + force[self._used]

    def clear_pushes(self) -> None:
        for part in self._parts:
            self._pushes.at(part * len(self._used))[:] = zeros(len(self._used))

    def pushed(self, part: int) -> Array:
        return self._whole(self._pushes.at(part * len(self._used))[: len(self._used)])


class System:
    def __init__(self, model: Model, axes: list[Array], inertias: Inertias, forces: Forces) -> None:
        self._model = model
        used = [component for component in range(6) if not all(is_zero(axis[component]) for axis in axes)]
        bodies = {body: (inertias.bodies[body], forces.bodies[body]) for body in model.moving}
        joints = {dof: (inertias.joints[dof, None, None], forces.joints[dof, None]) for dof in range(model.nv)}
        self._bodies, self._joints = _Parts(model.nbody, 6, used, bodies), _Parts(model.nv, 1, [0], joints)

    def _parts(self, end: End) -> _Parts:
        return self._bodies if end.on_body else self._joints

    def accelerate(self, accelerations: Accelerations) -> None:
        for body, acceleration in accelerations.bodies.items():
            self._bodies.set_acceleration(body, acceleration)
        for dof, acceleration in enumerate(accelerations.joints):
            self._joints.set_acceleration(dof, vector(acceleration))

    def along(self, constraint: Constraint) -> Array:
        """The accelerations that were last set, in a constraint's rows."""
        first, *others = (end.jacobian @ self._parts(end).acceleration(end.part) for end in constraint.ends())
        return sum(others, first)

    def reset(self) -> None:
        """Go back to the inertias and forces that it was made with."""
        self._bodies.reset()
        self._joints.reset()

    def stiffen(self, end: End, stiffness: Stiffness, force: Array) -> None:
        """Add a constraint that has this force at no acceleration. Its stiffness acts just as more inertia does."""
        resisted = np.array([stiffness(column) for column in end.jacobian.T])
        self._parts(end).add(end.part, resisted @ end.jacobian, force @ end.jacobian)

    def stiffened(self) -> tuple[Inertias, Forces]:
        bodies = {body: self._bodies.block(body) for body in self._model.moving}
        joints = [self._joints.block(dof) for dof in range(self._model.nv)]
        return (
            Inertias({body: block[0] for body, block in bodies.items()}, vector(*(j[0][0, 0] for j in joints))),
            Forces({body: block[1] for body, block in bodies.items()}, vector(*(j[1][0] for j in joints))),
        )

    def clear_pushes(self) -> None:
        self._bodies.clear_pushes()
        self._joints.clear_pushes()

    def push(self, constraint: Constraint, force: Array) -> None:
        for end in constraint.ends():
            self._parts(end).push(end.part, force @ end.jacobian)

    def pushes(self) -> Forces:
        joints = vector(*(self._joints.pushed(dof)[0] for dof in range(self._model.nv)))
        return Forces({body: self._bodies.pushed(body) for body in self._model.moving}, joints)
