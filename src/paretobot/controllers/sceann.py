"""Simply coded evolutionary artificial neural networks, as in section IV of Katada's paper.

Every hidden and motor neuron hears every sensor and every neuron, and a gene is the sign of one such link.
"""

from pydantic import Field

from paretobot.controllers import CONTROLLERS, MAX_HIDDEN, Controller, Encoding
from paretobot.core.arrays import Array
from paretobot.core.genome import Bits, Space
from paretobot.core.ports import Ports
from paretobot.networks.network import Activation, Network


@CONTROLLERS.add("sceann")
class Sceann(Controller):
    """A fully recurrent network whose weights are all +1 or -1 (Katada)."""

    hidden: int = Field(1, ge=0, le=MAX_HIDDEN)
    """Hidden neurons."""

    def build(self, ports: Ports) -> Encoding:
        return _Signs(self.hidden, ports)


class _Signs(Encoding):
    """One block of bits for each neuron, hidden ones first. In a block: sensors, hidden, motor neurons."""

    def __init__(self, hidden: int, ports: Ports) -> None:
        self.hidden = hidden
        self.network = network = Network(ports)
        names = [f"hidden {i}" for i in range(hidden)] + [f"{motor.name} neuron" for motor in ports.motors]
        neurons = network.add_units(names)
        network.add_layer(neurons, [network.inputs, neurons], Activation.SIGMOID)  # equations 10 and 11
        network.drive(neurons[hidden:], 0, 1)
        self._shape = (len(neurons), len(ports.senses) + len(neurons))
        self.space = Space(Bits("signs", self._shape[0] * self._shape[1]))

    def weights(self, genomes: Array) -> list[Array]:
        return [(2 * genomes - 1).reshape(len(genomes), *self._shape)]
