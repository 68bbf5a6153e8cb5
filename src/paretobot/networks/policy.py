"""A batch of controllers in the one form that every simulator can run."""

from collections.abc import Callable
from typing import NamedTuple

from paretobot.core.arrays import Array


class Policy(NamedTuple):
    """The wiring that some genomes share, and the weights of each.

    A robot's controller has `units` numbers: the observation, then the action, then whatever it remembers. All are
    zero when a trial starts.
    """

    layout: Array
    """As `Network.layout` gives it."""
    weights: Array
    """(genome, weight) float32."""
    units: int
    function: Callable[[Array, Array], None] | None = None
    """A step in Python, in place of a network's. It takes (robot, weight), and updates (robot, unit) in place."""
