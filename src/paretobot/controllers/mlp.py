"""A perceptron with one hidden layer whose units can be switched off, as in section 2.2 of Teo's paper."""

from typing import Literal

import numpy as np
from pydantic import Field

from paretobot.controllers import CONTROLLERS, MAX_HIDDEN, Controller, Encoding
from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.genome import Bits, Inputs, Reals, Space
from paretobot.core.ports import Ports
from paretobot.networks.network import Activation, Network

# For each choice: the hidden units' activation, then the outputs', and the lowest output.
_ACTIVATIONS = {
    "sigmoid": (Activation.SIGMOID, Activation.SIGMOID, 0),
    "tanh": (Activation.TANH, Activation.TANH, -1),
    "relu": (Activation.RELU, Activation.TANH, -1),
    "linear": (Activation.LINEAR, Activation.CLIP, -1),
}


@CONTROLLERS.add("mlp")
class Mlp(Controller):
    """One hidden layer, with a gene to switch each unit on or off (Teo)."""

    hidden: int = Field(15, ge=0, le=MAX_HIDDEN)
    """The most hidden units. With 0 the senses feed the motors directly: a linear policy."""
    switches: bool = True
    """Whether each hidden unit has an on/off gene."""
    bias: bool = True
    """Whether units have biases."""
    direct: bool = False
    """Whether the senses also feed the motors directly."""
    recurrent: bool = False
    """Whether hidden units hear their own layer's last outputs."""
    activation: Literal["sigmoid", "tanh", "relu", "linear"] = "tanh"
    """Of every unit. With relu the outputs are tanh; with linear they are clipped to the motors' range."""
    rate: float | None = Field(None, gt=0, le=1e6)
    """If set, outputs move the commands, by up to this many half ranges a second. Small errors then add up."""
    spread: float = Field(1.0, gt=0, le=100)
    """The standard deviation of the first weights. Algorithms that need bounds keep within five of these."""

    def build(self, ports: Ports) -> Encoding:
        return _Perceptron(self, ports)


class _Perceptron(Encoding):
    """Blocks: `hidden` (unit: senses, recurrent links, bias), `output` (motor: hidden, senses, bias), `switches`."""

    def __init__(self, settings: Mlp, ports: Ports) -> None:
        self.hidden = settings.hidden
        self.network = network = Network(ports)
        inner, outer, lowest = _ACTIVATIONS[settings.activation]
        hidden = network.add_units([f"hidden {index}" for index in range(settings.hidden)])
        outputs = network.add_units([f"{motor.name} neuron" for motor in ports.motors])
        bias = [network.one] * settings.bias
        if settings.hidden:
            network.add_layer(hidden, [network.inputs, *[hidden] * settings.recurrent, *bias], inner)
        direct = [network.inputs] if settings.direct or not settings.hidden else []
        network.add_layer(outputs, [hidden, *direct, *bias], outer)
        self._layers = [layer for layer in network.layers if layer.fixed is None]
        if settings.rate:
            sums, step = (
                network.add_units([f"{motor.name} sum" for motor in ports.motors]),
                settings.rate * ports.period,
            )
            added = np.tile([1, 2 * step / (1 - lowest), -step * (1 + lowest) / (1 - lowest)], (len(sums), 1))
            network.add_layer(sums, [sums[:, None], outputs[:, None], network.one], Activation.CLIP, added)
            outputs, lowest = sums, -1
        network.drive(outputs, lowest, 1)
        if not self._layers[0].sources.size:
            raise ParetobotError("An mlp with no senses and no biases has no input. Try the cpg controller.")

        self._names = ["hidden", "output"][-len(self._layers) :]
        sizes = zip(self._names, (layer.sources.size for layer in self._layers), strict=True)
        weights = [Reals.normal(name, size, settings.spread) for name, size in sizes]
        self.space = Space(*weights, Bits("switches", settings.hidden * settings.switches))
        self._switched = hidden[: settings.hidden * settings.switches]
        # The two ends of each weight.
        self._sources = np.concatenate([layer.sources.ravel() for layer in self._layers])
        self._units, self._is_link = len(network.names), self._sources != network.one
        self._targets = np.concatenate([np.repeat(layer.targets, layer.sources.shape[1]) for layer in self._layers])

    def _in_use(self, genomes: Array) -> Array:
        """(genome, weight) Whether both ends are switched on."""
        on = np.ones((len(genomes), self._units), bool)
        on[:, self._switched] = genomes[:, self.space["switches"]]
        return on[:, self._sources] & on[:, self._targets]

    def canonical(self, genomes: Array) -> Array:
        if not len(self._switched):
            return genomes
        weights = np.where(self._in_use(genomes), genomes[:, : len(self._sources)], np.float32(0))
        return np.hstack([weights, genomes[:, self.space["switches"]]])

    def weights(self, genomes: Array) -> list[Array]:
        genomes = self.canonical(genomes)
        return [
            genomes[:, self.space[name]].reshape(len(genomes), *layer.sources.shape)
            for name, layer in zip(self._names, self._layers, strict=True)
        ]

    def inputs(self) -> Inputs:
        assert self.network
        links = zip(self._targets.tolist(), self._sources.tolist(), strict=True)
        return Inputs.of_links(links, self.network.inputs, int(self.network.one[0]))

    def hidden_units(self, genomes: Array) -> Array:
        return self.hidden - np.count_nonzero(genomes[:, self.space["switches"]] == 0, axis=1)

    def connections(self, genomes: Array) -> Array:
        return np.count_nonzero(self._in_use(genomes) & self._is_link, axis=1)
