"""A policy's step as machine code, which a simulator calls for each block of lanes.

The step takes a layout, the rows of the weights, and the rows of the units. It is compiled once for each width of
block, and serves every network.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.compiler import FUNCTION, MachineCode, machine_code
from paretobot.lanes.flow import Variable, loop, when
from paretobot.lanes.functions import clip, sigmoid, sine, wrap
from paretobot.lanes.memory import Buffer, argument, call
from paretobot.lanes.values import Kind, equal, maximum
from paretobot.networks.network import Activation
from paretobot.networks.policy import Policy

_ACTIVATIONS = {
    Activation.LINEAR: lambda x: x,
    Activation.SIGMOID: sigmoid,
    Activation.TANH: lambda x: 2 * sigmoid(2 * x) - 1,
    Activation.RELU: lambda x: maximum(x, 0.0),
    Activation.CLIP: lambda x: clip(x, -1.0, 1.0),
    Activation.SINE: lambda x: sine(wrap(x)),
    Activation.WRAP: wrap,
}


def network_step(layout: Buffer, weights: Buffer, units: Buffer) -> None:
    """Run each layer of a network in turn. `Network.layout` describes the first argument."""
    layers, one, spare = layout[0], layout[1], units.at(layout[2])
    units[one] = 1.0
    read, used = Variable(3, Kind.INT), Variable(0, Kind.INT)
    for _ in loop(0, layers):
        layer, own_weights = layout.at(read.value), weights.at(used.value)
        count, fan_in, activation = layer[0], layer[1], layer[2]
        sources, targets = layer.at(3), layer.at(3 + count * fan_in)
        # Sums wait in spare rows until all are made, so that the layer's units change at once.
        for target in loop(0, count):
            total = Variable(0.0)
            for link in loop(target * fan_in, (target + 1) * fan_in):
                total.value += own_weights[link] * units[sources[link]]
            spare[target] = total.value
        for kind, function in _ACTIVATIONS.items():
            with when(equal(activation, kind.value)):
                for target in loop(0, count):
                    units[targets[target]] = function(spare[target])
        read.value += 3 + count * (fan_in + 1)
        used.value += count * fan_in


class Step(NamedTuple):
    address: Any
    layout: Any

    def take(self, weights: Buffer, units: Buffer) -> None:
        """In traced code."""
        call(self.address, self.layout, weights, units)


class InlineStep(NamedTuple):
    """A network's step as a part of the code that takes it, for where there is no function to call."""

    layout: Any

    def take(self, weights: Buffer, units: Buffer) -> None:
        network_step(self.layout, weights, units)


_steps: dict[int, MachineCode] = {}
"""By width. None is ever replaced, as simulators hold only its address."""
_compiling = threading.Lock()


def _compiled(width: int) -> MachineCode:
    def trace() -> None:
        layout, weights, units = argument(0, np.int32), argument(1, np.float32), argument(2, np.float32)
        network_step(layout, weights.as_rows(), units.as_rows())

    with _compiling:
        if width not in _steps:
            _steps[width] = machine_code(trace, width, b"network step")
        return _steps[width]


@contextmanager
def step_of(policy: Policy, width: int) -> Iterator[Step]:
    """An exception cannot pass through compiled code, so one from a step in Python is raised as the block ends."""
    function = policy.function
    if function is None:
        yield Step(_compiled(width).address, policy.layout)
        return
    errors: list[BaseException] = []

    def rows(address: int, count: int) -> Array:
        return np.ctypeslib.as_array((ctypes.c_float * width * count).from_address(address))

    def step(_: int, weights: int, units: int) -> None:
        try:
            if not errors:
                function(rows(weights, policy.weights.shape[1]).T, rows(units, policy.units).T)
        except BaseException as error:
            errors.append(error)

    callback = FUNCTION(step)
    yield Step(ctypes.cast(callback, ctypes.c_void_p).value, policy.layout)
    if errors:
        raise errors[0]
