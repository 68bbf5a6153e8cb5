"""A gait: a clock, the senses and the commands, summed into each motor's target.

The motors also hear the clock's waves times each command, so that a stride can grow with its command and reverse. A
network has no products, but sin(phase + c) - sin(phase - c) = 2 cos(phase) sin(c) serves as one.

On a robot that is the same on both sides, the right side does what the left does half a cycle later, in the mirror.
That ties the weights in pairs, and halves the genes.
"""

import math

import numpy as np
from pydantic import Field

from paretobot.controllers import CONTROLLERS, MAX_HIDDEN, Controller, Encoding
from paretobot.core.arrays import Array
from paretobot.core.genome import Inputs, Reals, Space
from paretobot.core.ports import Ports
from paretobot.core.settings import ordered
from paretobot.networks.network import Activation, Network

_SPREAD = 0.1
_FEEDBACK = 0.05
"""How loud each of the many senses is beside one of the clock's waves, while a search tries weights out."""
_MOVING = 0.1
"""The clock's waves for moving are whole once the scaled commands add up to this."""


@CONTROLLERS.add("gait")
class Gait(Controller):
    """A clock with feedback and commands, which uses a robot's left-right symmetry."""

    feedback: bool = True
    """Whether the motors hear the senses. They always hear the commands."""
    symmetric: bool = True
    """Whether to tie left to right, if the robot's joints and senses all have mirror images."""
    hidden: int = Field(0, ge=0, le=MAX_HIDDEN, multiple_of=2)
    """Units between all of those and the motors, besides the direct links."""
    min_frequency: float = Field(1.5, ge=0)
    """Of the clock, in Hz."""
    max_frequency: float = Field(3.5, gt=0, le=1e6)
    """In Hz."""
    smoothing: float = Field(0.03, ge=0, le=10)
    """The time constant of a filter before the motors, in seconds."""

    _ordered = ordered("frequency")

    def build(self, ports: Ports) -> Encoding:
        return _Gait(self, ports)


class _Gait(Encoding):
    """Blocks: `frequency`, and `weights`: one for each pair of links that mirror each other."""

    def __init__(self, settings: Gait, ports: Ports) -> None:
        self.network = network = Network(ports)
        self.hidden, self._period = settings.hidden, ports.period
        self._twins = {int(network.one[0]): (int(network.one[0]), 1)}
        """For each unit that an evolved link joins: its mirror image, and a sign."""
        mirror = ports.mirror if settings.symmetric else None
        heard = [i for i in range(len(ports.senses)) if settings.feedback or i in ports.commands]
        self._pair(network.inputs, mirror.senses if mirror else [(i, 1) for i in range(len(ports.senses))])
        waves = self._add_clock(network.inputs[list(ports.commands)], -1 if mirror else 1)

        hidden = network.add_units([f"hidden {index}" for index in range(settings.hidden)])
        outputs, smoothed = (
            network.add_units([f"{motor.name} {part}" for motor in ports.motors]) for part in ("neuron", "smoothed")
        )
        self._pair(hidden, [(index ^ bool(mirror), 1) for index in range(settings.hidden)])
        self._pair(outputs, mirror.motors if mirror else [(i, 1) for i in range(len(outputs))])
        features, first = [network.inputs[heard], waves, network.one], len(network.layers)
        if settings.hidden:
            network.add_layer(hidden, features, Activation.TANH)
        network.add_layer(outputs, [hidden, *features], Activation.CLIP)
        self._layers = network.layers[first:]
        kept = math.exp(-ports.period / settings.smoothing) if settings.smoothing else 0.0
        blend = np.tile([1 - kept, kept], (len(outputs), 1))
        network.add_layer(smoothed, [outputs[:, None], smoothed[:, None]], Activation.LINEAR, blend)
        network.drive(smoothed, -1, 1)

        self._tie_weights()
        self.space = Space(
            Reals("frequency", 1, settings.min_frequency, settings.max_frequency),
            Reals.normal("weights", len(self._links), _SPREAD),
        )

    def _pair(self, units: Array, images: "list[tuple[int, int]] | tuple[tuple[int, int], ...]") -> None:
        self._twins |= {int(unit): (int(units[twin]), sign) for unit, (twin, sign) in zip(units, images, strict=True)}

    def _add_clock(self, commands: Array, half_cycle: int) -> Array:
        """Returns the waves. In the mirror, each is multiplied by `half_cycle`, and by its command's sign."""
        network = self.network
        assert network
        phase = network.add_units(["clock"])
        network.add_layer(phase, [phase, network.one], Activation.WRAP)
        waves = network.add_units(["clock sine", "clock cosine"])
        network.add_layer(waves, [phase, network.one], Activation.SINE, np.array([[1, 0], [1, math.pi / 2]]))
        self._pair(waves, [(0, half_cycle), (1, half_cycle)])
        if not len(commands):
            doubles = network.add_units(["double sine", "double cosine"])
            network.add_layer(doubles, [phase, network.one], Activation.SINE, np.array([[2, 0], [2, math.pi / 2]]))
            self._pair(doubles, [(0, 1), (1, 1)])
            return np.append(waves, doubles)

        names = [network.names[unit].removeprefix("scaled ") for unit in commands]
        parts, moving = (
            network.add_units([f"{sign} {n}" for n in names for sign in "+-"]),
            network.add_units(["moving"]),
        )
        network.add_layer(parts, [commands.repeat(2)[:, None]], Activation.RELU, np.tile([[1], [-1]], (len(names), 1)))
        network.add_layer(moving, [parts], Activation.CLIP, np.full((1, len(parts)), 1 / _MOVING))
        self._pair(moving, [(0, 1)])
        strides = self._add_products(phase, np.append(commands, moving), 1, half_cycle)
        # With twice the frequency, a foot can rise in its swing without pushing down as far in its stance.
        return np.concatenate([waves, strides, self._add_products(phase, moving, 2, 1)])

    def _add_products(self, phase: Array, factors: Array, harmonic: int, half_cycle: int) -> Array:
        """Each factor times the cosine and the sine of the phase, or of a multiple of that."""
        network, double = self.network, "double " if harmonic == 2 else ""
        assert network
        names = [network.names[unit].removeprefix("scaled ") for unit in factors]
        labels = [f"{double}{wave} × {name}" for name in names for wave in ("cosine", "sine")]
        sums, products = network.add_units([f"{n} {side}" for n in labels for side in "+-"]), network.add_units(labels)
        shifts = [[harmonic, side * 0.5, -quarter * math.pi / 2] for quarter in range(2) for side in (1, -1)]
        sources = [phase, factors.repeat(4)[:, None], network.one]
        network.add_layer(sums, sources, Activation.SINE, np.tile(shifts, (len(factors), 1)))
        network.add_layer(products, [sums.reshape(-1, 2)], Activation.LINEAR, np.tile([1, -1], (len(products), 1)))
        self._pair(products, [(i, half_cycle * self._twins[factors[i // 2]][1]) for i in range(len(products))])
        return products

    def _tie_weights(self) -> None:
        """Give each link a gene and a sign. A link that is its own mirror image, but negated, has the sign 0."""
        numbers: dict[tuple[int, int], int] = {}
        genes, signs = [], []
        for layer in self._layers:
            for target, sources in zip(layer.targets.tolist(), layer.sources.tolist(), strict=True):
                for source in sources:
                    (other_target, one), (other_source, other) = self._twins[target], self._twins[source]
                    link, image = (target, source), (other_target, other_source)
                    sign = 0 if link == image and one * other < 0 else 1 if link <= image else one * other
                    genes.append(numbers.setdefault(min(link, image), len(numbers)) if sign else 0)
                    signs.append(sign)
        self._links, self._genes, self._signs = list(numbers), np.array(genes), np.array(signs, np.float32)

    def weights(self, genomes: Array) -> list[Array]:
        advance = math.tau * self._period * genomes[:, self.space["frequency"], None]
        links = genomes[:, self.space["weights"]][:, self._genes] * self._signs
        ends = np.cumsum([layer.sources.size for layer in self._layers])
        return [np.concatenate([np.ones_like(advance), advance], 2), *np.split(links, ends[:-1], axis=1)]

    def inputs(self) -> Inputs:
        assert self.network
        inputs = Inputs.of_links(
            self._links, self.network.inputs, int(self.network.one[0]), self.space["weights"].start
        )
        return inputs._replace(loudness=_FEEDBACK)

    def ties(self) -> Array:
        return (self._genes + 1) * self._signs.astype(int)

    def connections(self, genomes: Array) -> Array:
        assert self.network
        sources = np.concatenate([layer.sources.ravel() for layer in self._layers])
        return np.full(len(genomes), np.count_nonzero(self._signs * (sources != self.network.one)))
