"""Running policies from Python, a step at a time."""

import numpy as np
from numpy.typing import ArrayLike

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.ports import Ports
from paretobot.lanes.compiler import FUNCTION, processor
from paretobot.lanes.memory import aligned_zeros
from paretobot.networks.policy import Policy
from paretobot.networks.step import step_of

BLOCK = 4 * processor().width
"""Robots that think at once. Four registers of lanes keep the processor from waiting on a network's long sums."""


class Brains:
    """A policy with the memory of each of its robots, for simulators that advance all robots together."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        robots, size = policy.weights.shape
        blocks = -(-robots // BLOCK)
        self.weights, self.units = aligned_zeros(blocks, size, BLOCK), aligned_zeros(blocks, policy.units, BLOCK)
        # Spare lanes repeat the first robots, so that a user's step meets only real genomes.
        self.weights[:] = policy.weights[np.arange(blocks * BLOCK) % robots].reshape(blocks, BLOCK, size).mT
        self._blocks = [
            (slice(first, first + BLOCK), units.T[: robots - first], weights.ctypes.data, units.ctypes.data)
            for first, weights, units in zip(range(0, robots, BLOCK), self.weights, self.units, strict=True)
        ]
        self._layout = policy.layout.ctypes.data

    @classmethod
    def of(cls, policy: Policy) -> "Brains":
        """The same as `Brains(policy)`."""
        return cls(policy)

    def think(self, observation: Array, action: Array) -> None:
        """One step: (robot, sense) observations in, (robot, motor) actions out."""
        senses, motors = observation.shape[1], action.shape[1]
        with step_of(self.policy, BLOCK) as step:
            take = FUNCTION(step.address)
            for robots, units, weights_address, units_address in self._blocks:
                units[:, :senses] = observation[robots]
                take(self._layout, weights_address, units_address)
                action[robots] = units[:, senses : senses + motors]


class Actor:
    """One controller, outside any simulator: `act(observation)` gives the action, in the motors' units."""

    def __init__(self, policy: Policy, ports: Ports) -> None:
        self.ports = ports
        self._brains = Brains(policy)

    def __call__(self, observation: ArrayLike) -> Array:
        senses = np.array(observation, np.float32).ravel()
        if senses.shape != (len(self.ports.senses),):
            names = ", ".join(sense.name for sense in self.ports.senses)
            raise ParetobotError(
                f"Expected an observation of {len(self.ports.senses)} numbers ({names}), got {senses.size}."
            )
        action = np.empty((1, len(self.ports.motors)), np.float32)
        self._brains.think(senses[None], action)
        return self.ports.decided(action)[0]

    def reset(self) -> None:
        """Forget everything, as at the start of a trial."""
        self._brains.units[:] = 0
