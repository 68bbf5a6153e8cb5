"""A central pattern generator: one phase oscillator for each motor, all coupled to one pacemaker.

    d pace / dt    = 2 pi f
    d phase_i / dt = 2 pi f + coupling * sin(pace + lag_i - phase_i)
    output_i       = clip(offset_i + amplitude_i * sin(phase_i))

Every phase starts at 0 and is drawn to its lag, so a gait fades in. With feedback, weighted sums of the senses
are added to each phase's rate and to each output.
"""

import math

import numpy as np
from pydantic import Field

from paretobot.controllers import CONTROLLERS, Controller, Encoding
from paretobot.core.arrays import Array
from paretobot.core.genome import Reals, Space
from paretobot.core.ports import Ports
from paretobot.core.settings import ordered
from paretobot.networks.network import Activation, Network


@CONTROLLERS.add("cpg")
class Cpg(Controller):
    """Coupled oscillators, one for each motor. They need no senses."""

    feedback: bool = False
    """Whether the senses can shift the phases and the outputs."""
    min_frequency: float = Field(0.5, ge=0)
    """In Hz."""
    max_frequency: float = Field(3.0, gt=0, le=1e6)
    """In Hz."""
    coupling: float = Field(8.0, gt=0)
    """How hard a phase is drawn to its place, per second; at most one over the control period."""
    max_lag: float = Field(3.13, gt=0, le=math.pi)
    """In radians. A phase whose lag is pi starts in balance, and rounding decides when it leaves, so exports differ."""

    _ordered = ordered("frequency")

    def build(self, ports: Ports) -> Encoding:
        return _Oscillators(self, ports)


class _Oscillators(Encoding):
    """Blocks: `frequency`, then for each motor `amplitudes`, `lags`, `offsets`, and `feedback` (2, motor, sense)."""

    def __init__(self, settings: Cpg, ports: Ports) -> None:
        self._period, self._pull = ports.period, min(settings.coupling * ports.period, 1)
        self.network = network = Network(ports)
        senses = network.inputs if settings.feedback else network.inputs[:0]
        pace = network.add_units(["pacemaker"])
        pulls, phases, waves, outputs = (
            network.add_units([f"{motor.name} {part}" for motor in ports.motors])
            for part in ("pull", "phase", "wave", "output")
        )
        motors = len(ports.motors)
        network.add_layer(pulls, [pace, phases[:, None], network.one], Activation.SINE)
        network.add_layer(pace, [pace, network.one], Activation.WRAP)
        network.add_layer(phases, [phases[:, None], pulls[:, None], network.one, senses], Activation.WRAP)
        network.add_layer(waves, [phases[:, None]], Activation.SINE, fixed=np.ones((motors, 1)))
        network.add_layer(outputs, [waves[:, None], network.one, senses], Activation.CLIP)
        network.drive(outputs, -1, 1)
        self._feedback = 2, motors, len(senses)
        self.space = Space(
            Reals("frequency", 1, settings.min_frequency, settings.max_frequency),
            Reals("amplitudes", motors, 0, 1),
            Reals("lags", motors, -settings.max_lag, settings.max_lag),
            Reals("offsets", motors, -1, 1, spread=0.2),
            Reals("feedback", math.prod(self._feedback), -1, 1, spread=0.1),
        )

    def weights(self, genomes: Array) -> list[Array]:
        amplitudes, lags, offsets = (genomes[:, self.space[name], None] for name in ("amplitudes", "lags", "offsets"))
        on_phase, on_output = genomes[:, self.space["feedback"]].reshape(len(genomes), *self._feedback).swapaxes(0, 1)
        advance = math.tau * self._period * genomes[:, self.space["frequency"], None]
        one = np.ones_like(lags)
        return [
            np.concatenate([one, -one, lags], 2),
            np.concatenate([one[:, :1], advance], 2),
            np.concatenate([one, self._pull * one, advance * one, math.tau * self._period * on_phase], 2),
            np.concatenate([amplitudes, offsets, on_output], 2),
        ]

    def connections(self, genomes: Array) -> Array:
        return np.full(len(genomes), self._feedback[1] + math.prod(self._feedback))
