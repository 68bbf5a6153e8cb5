"""Users' controllers written as a NumPy step, for whatever a network cannot express."""

from abc import abstractmethod

import numpy as np

from paretobot.controllers import Controller, Encoding
from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.genome import Space
from paretobot.core.ports import Ports
from paretobot.networks.policy import Policy


class StepController(Controller):
    """Subclass it, with your settings as annotated fields. Rows are robots, and must not affect each other."""

    @abstractmethod
    def genes(self, ports: Ports) -> Space: ...

    @abstractmethod
    def step(self, genomes: Array, observation: Array, memory: Array, ports: Ports) -> Array:
        """(n, genes), (n, senses) and (n, memory) -> (n, motors), in the motors' units. Update `memory` in place."""

    def memory(self, ports: Ports) -> int:
        """How many numbers each robot remembers. They are 0 when a trial starts."""
        return 0

    def build(self, ports: Ports) -> Encoding:
        return _Stepwise(self, ports)


class _Stepwise(Encoding):
    """The genes themselves are the policy's weights."""

    def __init__(self, controller: StepController, ports: Ports) -> None:
        self.space = controller.genes(ports)
        if not isinstance(self.space, Space):
            raise ParetobotError(f"{type(controller).__name__}.genes must return a pb.Space; got {self.space!r}.")
        self._controller, self._ports = controller, ports
        self._units = len(ports.senses) + len(ports.motors) + controller.memory(ports)

    def weights(self, genomes: Array) -> list[Array]:
        return [np.array(genomes)]

    def policy(self, genomes: Array) -> Policy:
        return Policy(np.zeros(1, np.int32), self.weights(genomes)[0], self._units, self._step)

    def _step(self, genomes: Array, units: Array) -> None:
        senses, motors = len(self._ports.senses), len(self._ports.motors)
        genomes.flags.writeable = False
        action = self._controller.step(genomes, units[:, :senses].copy(), units[:, senses + motors :], self._ports)
        if np.shape(action) != (len(units), motors):
            raise ParetobotError(
                f"{type(self._controller).__name__}.step returned shape {np.shape(action)}; "
                f"expected (n, motors), here {(len(units), motors)}."
            )
        units[:, senses : senses + motors] = action
