"""How a jointed robot differs from episode to episode: its masses, friction, gains and start."""

import copy
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.physics.terrain import SIDE
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.placing import set_down
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.noise import Episodes

if TYPE_CHECKING:
    from paretobot.tasks.mujoco import Mujoco

_HALVINGS = 8


class Disturbances:
    def __init__(self, rig: Rig, task: "Mujoco", episodes: Episodes, count: int) -> None:
        model, noise, self.count = rig.model, task.noise, count

        def factors(use: str, deviation: float, size: int) -> Array:
            return np.exp(episodes.stream(use).normal(0, deviation, (self.count, size, 1)))

        masses, frictions = factors("mass", noise.mass, model.nbody), factors("friction", noise.friction, 1)
        self.masses = masses[..., 0]
        """(episode, body) factors."""
        self.factors: dict[str, Array] = {}
        """(episode, ...) for each field of the model that changes."""
        if noise.mass:
            self.factors |= {"body_mass": self.masses, "body_inertia": masses}
        if noise.friction:
            # Every geom's, as a contact takes the larger friction of its two.
            self.factors |= {"geom_friction": frictions, "pair_friction": frictions}
        if noise.gains:
            gains = factors("gains", noise.gains, model.nu)
            self.factors |= {"actuator_gainprm": gains, "actuator_biasprm": gains}
        self._base, self._placed = int(model.jnt_qposadr[model.body_jntadr[rig.base]]), None
        if rig.surface:
            places = episodes.stream("places").uniform(-0.5, 0.5, (count, 2)) * SIDE * rig.surface.spacing
            self._placed = set_down(rig, rig.surface, places)
        self._joints = rig.joints if noise.starts else []
        self._shifts = episodes.stream("starts").normal(0, noise.starts, (len(self._joints), self.count)).T
        self._addresses, self._limited = model.jnt_qposadr[self._joints], model.jnt_limited[self._joints]
        jolts = episodes.stream("state").uniform(-noise.state, noise.state, (count, model.nq + model.nv))
        self._jolts = jolts[:, : model.nq] if noise.state else None
        self._quaternions = anatomy.quaternion_addresses(model)
        self.speeds = rig.start_speeds + jolts[:, model.nq :]
        """(episode, nv) The first qvel."""
        if noise.starts and task.self_contact == "end":
            self._keep_links_apart(rig)

    def _keep_links_apart(self, rig: Rig) -> None:
        """Halve the shifts of a start in which links touch, as no controller could survive it."""
        model, data = rig.model, mujoco.MjData(rig.model)
        for episode in range(self.count):
            for _ in range(_HALVINGS):
                data.qpos[:] = self.starts(rig.start[None], model.jnt_range[None], np.array([episode]))[0]
                mujoco.mj_kinematics(model, data)
                mujoco.mj_collision(model, data)
                if (
                    (model.body_rootid[model.geom_bodyid[data.contact.geom]] != model.body_rootid[rig.base])
                    .any(axis=1)
                    .all()
                ):
                    break
                self._shifts[episode] /= 2

    def applied(self, model: anatomy.Model, episode: int) -> anatomy.Model:
        """The model as it is in one episode."""
        if not self.factors:
            return model
        model = copy.copy(model)
        for field, factors in self.factors.items():
            getattr(model, field)[:] *= factors[episode]
        mujoco.mj_setConst(model, mujoco.MjData(model))
        return model

    def starts(self, qpos: Array, stops: Array, episodes: Array) -> Array:
        """(trial, nq) from each trial's undisturbed start, its (trial, joint, 2) limits and its episode."""
        starts, stops = qpos.copy(), np.where(self._limited[:, None], stops[:, self._joints], [-np.inf, np.inf])
        starts[:, self._addresses] = np.clip(
            qpos[:, self._addresses] + self._shifts[episodes], *np.moveaxis(stops, 2, 0)
        )
        if self._placed:
            starts[:, self._base : self._base + 3] += self._placed[0][episodes]
            starts[:, self._base + 3 : self._base + 7] = self._placed[1][episodes]
        if self._jolts is not None:
            starts += self._jolts[episodes]
            starts[:, self._quaternions] /= np.linalg.norm(starts[:, self._quaternions], axis=2, keepdims=True)
        return starts
