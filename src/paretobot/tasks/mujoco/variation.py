"""Evolving bodies and episodes' noise, as the numbers of one model that differ from lane to lane.

Compiling a body takes longer than its trial does in lanes, so its edits go straight into the model's fields here.
"""

import copy
import functools
import threading
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco.batch import Batch

from paretobot.core.arrays import Array, State
from paretobot.physics.model import field_of, packed
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.episodes import Disturbances
from paretobot.tasks.mujoco.log import silenced
from paretobot.tasks.mujoco.shaping import Shaper

_DERIVED = ("body_invweight0", "dof_invweight0")
"""What MuJoCo works out from the masses and lengths."""
_FOLLOWERS = ("actuator_ctrlrange", "actuator_biasprm", "body_mass", "body_inertia", "jnt_stiffness", "dof_damping")
"""What a file can have the compiler work out from them: by inheritrange, dampratio, boundmass or springdamper."""
_MESH_FIELDS = ("geom_stretch", "geom_shift")


class LaneNumbers(NamedTuple):
    """Each has a row for every trial; or for every episode, if all trials have the same body."""

    varied: Array
    """The model's entries that differ between lanes."""
    starts: Array
    """qpos."""
    masses: Array
    """Of each link, before any noise."""
    sizes: Array


class Variation:
    def __init__(self, shaper: Shaper, disturbances: Disturbances) -> None:
        self._shaper, self._disturbances, self._threads = shaper, disturbances, threading.local()
        self.start_speeds = disturbances.speeds
        self._evolves = bool(shaper.body.blocks)
        self.model = model = shaper.usual.model if self._evolves else shaper.rig.model
        self.varied: State = {
            name: (getattr(model, name) != 0) | (not name.startswith("actuator_")) for name in disturbances.factors
        }
        self._followers: list[str] = []
        if self._evolves:
            ends = np.array([shaper.body.low, shaper.body.high])
            for name, index, _ in shaper.changes(ends):
                self.varied.setdefault(name, np.zeros(field_of(model, name).shape, bool))[index] = True
            edited, compiled = self._edited(ends), shaper.built(ends).models
            for name in _FOLLOWERS:
                true = [getattr(each, name) for each in compiled]
                if not np.allclose(true, edited.get(name, getattr(model, name)), rtol=1e-6, atol=1e-12):
                    self._followers.append(name)
                    self.varied[name] = np.ones(true[0].shape, bool)
        self._reweighed = "body_mass" in self.varied
        if self._reweighed:
            self.varied |= {name: np.ones(getattr(model, name).shape, bool) for name in _DERIVED}
            self.varied["body_invweight0"][:, 1] = self.varied["body_invweight0"][0] = False

    def numbers_of(self, bodies: Array | None, episodes: Array) -> LaneNumbers:
        """For (body, trait) values, or for the one body. `episodes` has the trials of each body in turn."""
        return self._of_one_body if bodies is None else self._completed(self._edited(bodies), len(bodies), episodes)

    @functools.cached_property
    def _of_one_body(self) -> LaneNumbers:
        return self._completed(self._edited(np.empty((1, 0))), 1, np.arange(self._disturbances.count))

    def _edited(self, bodies: Array) -> State:
        """(body, ...) for each field that varies."""
        fields = {name: np.repeat(field_of(self.model, name)[None], len(bodies), axis=0) for name in self.varied}
        for name, index, values in self._shaper.changes(bodies) if self._evolves else ():
            fields[name][:, index] = values
        if self._followers:
            compiled = self._shaper.built(bodies).models
            fields |= {name: np.array([getattr(model, name) for model in compiled]) for name in self._followers}
        return fields

    def _completed(self, fields: State, bodies: int, episodes: Array) -> LaneNumbers:
        shaper, disturbances, model = self._shaper, self._disturbances, self.model
        owners = np.arange(bodies).repeat(len(episodes) // bodies)
        fields = {name: values[owners] for name, values in fields.items()}

        def field(name: str) -> Array:
            usual = field_of(model, name)
            return fields[name] if name in fields else np.broadcast_to(usual, (len(owners), *usual.shape))

        masses, starts = field("body_mass"), np.tile(shaper.rig.start, (len(owners), 1))
        sizes = np.full(len(owners), shaper.size)
        fields |= {name: fields[name] * factors[episodes] for name, factors in disturbances.factors.items()}
        if self._reweighed:
            batch = self._weighed(fields, len(owners))
            fields |= {name: batch.expand(name)[: len(owners)] for name in _DERIVED}
            if self._evolves:
                starts, sizes = shaper.starts_and_sizes(*self._bounds(batch, *map(field, ("geom_size", *_MESH_FIELDS))))
        starts = disturbances.starts(starts, field("jnt_range"), episodes)
        return LaneNumbers(packed(self.varied, fields, len(owners)), starts, masses, sizes)

    def _weighed(self, fields: State, count: int) -> Batch:
        """This thread's batch, whose first `count` models have those fields and what MuJoCo derives from them."""
        batch = getattr(self._threads, "batch", None)
        if batch is None or batch.nsim < count:
            model = copy.copy(self.model)
            model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT | mujoco.mjtDisableBit.mjDSBL_SENSOR
            self._threads.batch = batch = Batch(model, count, 1)
        for name in fields.keys() - {*_DERIVED, *_MESH_FIELDS}:
            if name.startswith(("body_", "jnt_pos", "geom_pos")):
                batch.expand(name)[:count] = fields[name]
        with silenced():
            batch.set_const(np.arange(count, dtype=np.int32))
        return batch

    def _bounds(self, batch: Batch, sizes: Array, stretches: Array, shifts: Array) -> tuple[Array, Array]:
        """The box round each body in the start pose, as `anatomy.bounds` gives it for compiled models."""
        model, count, geoms = self.model, len(sizes), self._shaper.geoms
        outputs = [batch.bind(name) for name in ("geom_xpos", "geom_xmat", "xpos", "xmat")]
        batch.bind("qpos")[:] = self._shaper.usual.start
        with silenced():
            batch.forward(np.arange(count, dtype=np.int32), stage=mujoco.mjtStage.mjSTAGE_POS.value)
        places, turns = outputs[0][:count, geoms], outputs[1][:count, geoms].reshape(count, -1, 3, 3)
        meshes = {}
        for column in np.flatnonzero(model.geom_type[geoms] == anatomy.Geom.mjGEOM_MESH.value).tolist():
            geom, body = geoms[column], model.geom_bodyid[geoms[column]]
            points = (
                model.geom_pos[geom] + anatomy.mesh_vertices(model, geom) @ anatomy.rotation(model.geom_quat[geom]).T
            )
            meshes[column] = points @ stretches[:, geom].mT + shifts[:, geom, None]
            places[:, column], turns[:, column] = outputs[2][:count, body], outputs[3][:count, body].reshape(-1, 3, 3)
        return anatomy.box_round(model.geom_type[geoms], places, turns, sizes[:, geoms], meshes)
