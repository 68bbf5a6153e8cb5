"""A continuous-time recurrent network, after Beer, Adaptive Behavior 3 (1995).

tau_i dy_i/dt = -y_i + sum_j w_ij sigmoid(y_j + bias_j) + sum_k v_ik sense_k

It takes one Euler step a control period. The last neurons' outputs drive the motors.
"""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from paretobot.controllers import CONTROLLERS, MAX_HIDDEN, Controller, Encoding
from paretobot.core.arrays import Array
from paretobot.core.genome import Reals, Space
from paretobot.core.ports import Ports
from paretobot.networks.network import Activation, Network


@CONTROLLERS.add("ctrnn")
class Ctrnn(Controller):
    """A fully recurrent network of leaky neurons, each with its own time constant (Beer)."""

    hidden: int = Field(4, ge=0, le=MAX_HIDDEN)
    """Neurons besides the one for each motor."""
    fastest: float = Field(0.02, gt=0)
    """The shortest time constant, in seconds. None is ever shorter than the control period."""
    slowest: float = Field(1.0, gt=0)
    """The longest time constant, in seconds."""
    spread: float = Field(2.0, gt=0, le=100)
    """The standard deviation of the first weights and biases."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.fastest > self.slowest:
            raise ValueError("fastest must not be above slowest.")
        return self

    def build(self, ports: Ports) -> Encoding:
        return _Leaky(self, ports)


class _Leaky(Encoding):
    """Blocks: `weights` (neuron: senses, neurons), `biases`, and `slowness` (0 to 1 on a log scale of time)."""

    def __init__(self, settings: Ctrnn, ports: Ports) -> None:
        self.hidden, self._settings, self._period = settings.hidden, settings, ports.period
        self.network = network = Network(ports)
        names = [f"hidden {index}" for index in range(self.hidden)] + [f"{m.name} neuron" for m in ports.motors]
        states, outputs = network.add_units([f"{name} state" for name in names]), network.add_units(names)
        network.add_layer(states, [network.inputs, outputs, states[:, None]], Activation.LINEAR)
        network.add_layer(outputs, [states[:, None], network.one], Activation.SIGMOID)
        network.drive(outputs[self.hidden :], 0, 1)
        self._shape = len(names), len(ports.senses) + len(names)
        self.space = Space(
            Reals.normal("weights", self._shape[0] * self._shape[1], settings.spread),
            Reals.normal("biases", len(names), settings.spread),
            Reals("slowness", len(names), 0, 1),
        )

    def weights(self, genomes: Array) -> list[Array]:
        fastest, slowest = self._settings.fastest, self._settings.slowest
        tau = fastest * (slowest / fastest) ** genomes[:, self.space["slowness"], None]
        rate = np.minimum(self._period / tau, 1)
        links = genomes[:, self.space["weights"]].reshape(len(genomes), *self._shape)
        biases = genomes[:, self.space["biases"], None]
        return [np.concatenate([rate * links, 1 - rate], 2), np.concatenate([np.ones_like(biases), biases], 2)]

    def connections(self, genomes: Array) -> Array:
        return np.full(len(genomes), self._shape[0] * self._shape[1])
