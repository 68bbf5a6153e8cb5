"""One step of the physics: the stages, in order."""

from collections.abc import Iterable
from typing import Any, Protocol

from paretobot.core.arrays import Array
from paretobot.lanes.flow import when
from paretobot.lanes.memory import Buffer
from paretobot.lanes.tables import Records, Table
from paretobot.lanes.values import Index, Mask, Number
from paretobot.physics.actuators import actuate
from paretobot.physics.dynamics import smooth_dynamics
from paretobot.physics.ground import Ground
from paretobot.physics.hulls import Hulls
from paretobot.physics.integrators import Forward, State, integrate, time_between_solves
from paretobot.physics.joints import joint_constraints
from paretobot.physics.kinematics import Motion, kinematics
from paretobot.physics.links import Links
from paretobot.physics.model import Model
from paretobot.physics.pairs import colliding_pairs
from paretobot.physics.shapes import MESH
from paretobot.physics.solver import constrained_acceleration, solved_forces
from paretobot.physics.terrain import Surface


class Driver(Protocol):
    """Whatever runs the robot. It is called in the middle of a step, so that it senses the state as it now is."""

    def active(self) -> Mask:
        """The lanes that matter. The others meet no constraints, and so cost the solver nothing."""

    def note_touch(self, lanes: Mask) -> None:
        """In those lanes, links have a contact that is not simulated."""

    def control(self, motion: Motion, on_ground: Buffer) -> None:
        """`on_ground` is `Ground.touching`."""

    def commands(self) -> Array: ...

    def applied_forces(self) -> Array:
        """(dof,) What acts on the robot from outside, besides gravity and contacts."""

    def read_forces(self, forward: Forward, pushes: Iterable[tuple[Index, Number]]) -> None:
        """Called once the forces and accelerations at that state are known.

        `pushes` has the body and the upward force of each contact with the ground. It costs nothing unless it is read.
        """


class Physics:
    """Making one traces all that need not be done again at each step."""

    def __init__(self, model: Model, simulate_links: bool, state: State, fresh: Mask, surface: Surface | None) -> None:
        """`fresh` is set in the lanes that have just begun a trial."""
        self._model, self._simulate_links = model, simulate_links
        with_ground, between_links = colliding_pairs(model.compiled)
        geoms = {geom for pair in with_ground + between_links for geom in pair[:2]}
        meshes = sorted({model.geom_dataid[geom] for geom in geoms if model.geom_type[geom] == MESH})
        hulls = Hulls(model.compiled, meshes, stretched="geom_stretch" in model.varied)
        self._ground = Ground(model, with_ground, hulls, fresh & (state.qvel @ state.qvel <= 0), surface)
        self._links = Links(model, between_links, hulls, simulate_links, fresh) if between_links else None

    def step(self, state: State, driver: Driver) -> tuple[State, Array]:
        """The next state, and the torques that the actuators gave each degree of freedom."""
        return integrate(self._model, state, lambda stage, first: self._forward(stage, first, driver))

    def _forward(self, state: State, first: Mask, driver: Driver) -> Forward:
        model, active = self._model, driver.active()
        motion = kinematics(model, state.qpos, state.qvel)
        frames, velocities = Table(motion.frames), Table(motion.velocities)
        on_ground: list[Records[Any]] = [*self._ground.contacts(motion.origin, frames, velocities, active)]
        between_links, links_touch = self._links.contacts(frames, velocities, active) if self._links else ([], False)
        constraints = on_ground + between_links + joint_constraints(model, state.qpos, state.qvel, active)
        # A contact in a later stage of RK4 changes MuJoCo's step, but none of its sensors sees that.
        driver.note_touch(links_touch & (first | self._simulate_links))
        with when(first):
            driver.control(motion, self._ground.touching)

        actuation = actuate(model, state.qpos, state.qvel, driver.commands())
        inertias, forces = smooth_dynamics(model, motion, actuation.torques + driver.applied_forces())
        qacc = constrained_acceleration(
            model, motion.axes, inertias, forces, constraints, state.qacc, time_between_solves(model)
        )
        forward = Forward(motion, inertias, actuation, qacc)
        with when(first):
            driver.read_forces(
                forward, ((contact.bodies[0], contact.upward(force)) for contact, force in solved_forces(on_ground))
            )
        return forward
