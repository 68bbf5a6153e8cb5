"""A controller's structure as data.

A network is a list of units and a list of layers. A layer sets some units to an activation of weighted sums
of any units, all at once; layers run in order, and units keep their values from one step to the next. That
covers feed-forward, recurrent and continuous-time networks and oscillators, so there is one step to compile
and one description to draw or export.
"""

import functools
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.ports import Ports
from paretobot.networks.policy import Policy


class Activation(IntEnum):
    LINEAR = 0
    SIGMOID = 1
    TANH = 2
    RELU = 3
    CLIP = 4
    """Linear between -1 and 1, and flat outside."""
    SINE = 5
    WRAP = 6
    """An angle, brought into -pi .. pi."""


@dataclass(frozen=True)
class Layer:
    targets: Array
    """(target,) The units that it sets."""
    sources: Array
    """(target, fan-in) The units that each of them sums."""
    activation: Activation
    fixed: Array | None = None
    """(target, fan-in) Its weights, if they are the same for every genome."""


class Network:
    """The wiring that all genomes of a controller share. Units are known by their index."""

    def __init__(self, ports: Ports) -> None:
        self.ports = ports
        self.names: list[str] = []
        self.layers: list[Layer] = []
        senses = self.add_units([sense.name for sense in ports.senses])
        self.motors = self.add_units([motor.name for motor in ports.motors])
        self.one = self.add_units(["bias"])
        """A unit that is always 1: a weight from it is a bias."""
        self.inputs = senses
        """The senses, scaled."""
        if any((sense.centre, sense.scale) != (0, 1) for sense in ports.senses):
            self.inputs = self.add_units([f"scaled {sense.name}" for sense in ports.senses])
            self._rescale(self.inputs, senses, [(1 / s.scale, -s.centre / s.scale) for s in ports.senses])

    def add_units(self, names: list[str]) -> Array:
        self.names += names
        return np.arange(len(self.names) - len(names), len(self.names))

    def add_layer(
        self, targets: Array, sources: list[Array], activation: Activation, fixed: Array | None = None
    ) -> None:
        """A source of shape (k,) feeds every target; one of shape (target, k) gives each its own."""
        columns = [np.broadcast_to(source, (len(targets), source.shape[-1])) for source in sources]
        self.layers.append(Layer(targets, np.hstack(columns), activation, fixed))

    def drive(self, outputs: Array, low: float, high: float) -> None:
        """End the network: `outputs`, which run from `low` to `high`, span the motors' ranges."""
        gains = [(motor.high - motor.low) / (high - low) for motor in self.ports.motors]
        lines = [(gain, motor.low - low * gain) for gain, motor in zip(gains, self.ports.motors, strict=True)]
        self._rescale(self.motors, outputs, lines)

    def _rescale(self, targets: Array, sources: Array, lines: list[tuple[float, float]]) -> None:
        self.add_layer(targets, [sources[:, None], self.one], Activation.LINEAR, np.array(lines))

    def policy(self, evolved: list[Array]) -> Policy:
        """`evolved` holds the (genome, target, fan-in) weights of each layer that is not fixed."""
        count = len(evolved[0])
        weights = np.empty((count, sum(layer.sources.size for layer in self.layers)), np.float32)
        given, start = iter(evolved), 0
        for layer in self.layers:
            size = layer.sources.size
            values = next(given).reshape(count, size) if layer.fixed is None else layer.fixed.ravel()
            weights[:, start : start + size] = values
            start += size
        spare = max(len(layer.targets) for layer in self.layers)
        return Policy(self.layout, weights, len(self.names) + spare)

    @functools.cached_property
    def layout(self) -> Array:
        """The wiring as int32: the number of layers, the bias unit and the number of units; then for each layer the
        number of its targets, their fan-in, its activation, its sources and its targets.
        """
        parts: list[Any] = [[len(self.layers), self.one[0], len(self.names)]]
        for layer in self.layers:
            parts += [[*layer.sources.shape, layer.activation], layer.sources.ravel(), layer.targets]
        return np.concatenate(parts).astype(np.int32)
