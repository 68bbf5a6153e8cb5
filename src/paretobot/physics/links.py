"""Contacts between the robot's own links. Those between spheres and capsules can be simulated, and all are detected."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import loop
from paretobot.lanes.memory import rows
from paretobot.lanes.tables import Records, Table
from paretobot.lanes.values import Mask
from paretobot.physics.bounds import Bounds
from paretobot.physics.capsules import capsules_touch
from paretobot.physics.contacts import Contact, contact_at
from paretobot.physics.hulls import Hulls
from paretobot.physics.model import Model
from paretobot.physics.pairs import Material, Pair, margin_of, material_of
from paretobot.physics.parting import PartingPlanes
from paretobot.physics.shapes import CAPSULE, SPHERE, ShapePair, shape_of
from paretobot.physics.spatial import Frame


class _Simulated(NamedTuple):
    """Pairs of round shapes whose contacts have one form."""

    pairs: Table[ShapePair]
    materials: Table[Material]
    spans: Table[Array]
    """Where those of each pair of bodies start and stop."""


class Links:
    def __init__(self, model: Model, pairs: list[Pair], hulls: Hulls, simulate: bool, fresh: Mask) -> None:
        """Without `simulate`, even round shapes' contacts are only detected. `fresh` lanes have just begun a trial."""

        def bodies(pair: Pair) -> tuple[int, int]:
            return int(model.geom_bodyid[pair.first]), int(model.geom_bodyid[pair.second])

        def shape_pairs(some: list[Pair]) -> list[ShapePair]:
            return [ShapePair(places[pair.first], places[pair.second], margin_of(model, pair)) for pair in some]

        def spans(some: list[Pair]) -> Table[Array]:
            keys = list(map(bodies, some))
            return Table([np.array([bisect_left(keys, key), bisect_right(keys, key)]) for key in body_pairs])

        pairs = sorted((Pair(min(pair[:2]), max(pair[:2]), pair.listed) for pair in pairs), key=bodies)
        body_pairs = list(dict.fromkeys(map(bodies, pairs)))
        places = {geom: place for place, geom in enumerate(sorted({geom for pair in pairs for geom in pair[:2]}))}
        shapes = [shape_of(model, geom, hulls) for geom in places]
        self._model, self._shapes = model, Table(shapes)
        self._bounds = Bounds(shapes, model.nbody, body_pairs, max(0.0, *(margin_of(model, pair) for pair in pairs)))

        detected: list[Pair] = []
        by_form: dict[tuple[int, int], dict[Pair, Material]] = {}
        for pair in pairs:
            if simulate and {model.geom_type[pair.first], model.geom_type[pair.second]} <= {SPHERE, CAPSULE}:
                material = material_of(model, pair)
                by_form.setdefault(material.form, {})[pair] = material
            else:
                detected.append(pair)
        self._planes = PartingPlanes(self._shapes, shape_pairs(detected), hulls, fresh) if detected else None
        self._detected_spans = spans(detected)
        self._simulated = [
            _Simulated(Table(shape_pairs(list(some))), Table(list(some.values())), spans(list(some)))
            for some in by_form.values()
        ]

    def contacts(
        self, frames: Table[Frame], velocities: Table[Array], active: Mask
    ) -> tuple[list[Records[Contact]], Mask]:
        """The contacts to simulate, and the lanes in which any others touch."""
        contacts: list[Records[Contact]] = [Records() for _ in self._simulated]
        touched = rows(1)
        touched[0] = 0.0
        for near in self._bounds.near(frames, active):
            if self._planes:
                for index in loop(*self._detected_spans[near.pair]):
                    self._planes.detect(index, near.second, near.lanes, touched)
            for found, (pairs, materials, spans) in zip(contacts, self._simulated, strict=True):
                for index in loop(*spans[near.pair]):
                    pair = pairs[index]
                    first, second = self._shapes[pair.first], self._shapes[pair.second]
                    for touch in capsules_touch(
                        first, second, pair.margin, frames[first.body], near.second, near.lanes
                    ):
                        contact = contact_at(
                            self._model, touch, [second.body, first.body], materials[index], velocities
                        )
                        found.append(contact, times=len(pairs))
        return contacts, touched[0] > 0
