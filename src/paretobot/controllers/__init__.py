"""Controllers turn genomes into networks. They do not know which simulator will run them."""

from abc import ABC, abstractmethod

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.genome import Inputs, Space
from paretobot.core.ports import Ports
from paretobot.core.registry import Registry
from paretobot.core.settings import Settings
from paretobot.networks.network import Network
from paretobot.networks.policy import Policy
from paretobot.networks.structure import Structure, structure_of

MAX_HIDDEN = 256


class Encoding(ABC):
    """A controller fitted to one robot: its genome, its wiring, and the way from one to the other."""

    space: Space
    network: Network | None = None
    hidden: int = 0
    """The most hidden units that a genome can have."""

    @abstractmethod
    def weights(self, genomes: Array) -> list[Array]:
        """(genome, target, fan-in) for each layer of the network that is not fixed."""

    def policy(self, genomes: Array) -> Policy:
        assert self.network
        return self.network.policy(self.weights(genomes))

    def structure(self, genome: Array) -> Structure | None:
        """One genome's network, for drawing and export, if it is described as one."""
        return structure_of(self.network, self.policy(genome[None]).weights[0]) if self.network else None

    def canonical(self, genomes: Array) -> Array:
        """The genomes with every gene that has no effect set to 0, so that equivalent ones are equal."""
        return genomes

    def inputs(self) -> Inputs:
        """Which genes weigh which senses, as far as it says."""
        return Inputs.of_links([], np.empty(0), 0)

    def ties(self) -> Array:
        """Whole numbers that say which weights share a gene, if any do."""
        return np.empty(0, int)

    def hidden_units(self, genomes: Array) -> Array:
        """(genome,) How many hidden units are switched on."""
        return np.full(len(genomes), self.hidden)

    def connections(self, genomes: Array) -> Array:
        """(genome,) How many evolved links join units that are switched on. Biases are not links."""
        return np.full(len(genomes), self.space.size)


class Controller(Settings, ABC):
    """The `[controller]` table."""

    @abstractmethod
    def build(self, ports: Ports) -> Encoding: ...


CONTROLLERS = Registry[type[Controller]]("controller", __name__)
