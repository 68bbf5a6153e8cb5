"""Steps in the genes that allow for the size of each sense."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.genome import Inputs


def whitened(steps: Array, inputs: Inputs, senses: Array, least_spread: float) -> Array:
    """Change (n, genes) steps into ones that act as they would if every sense had a mean of 0 and the same deviation.

    `senses` has the (2, sense) means and standard deviations. The genome keeps plain weights, so an export needs
    neither. A sense that hardly varies would get huge weights, but for `least_spread`.
    """
    genes, sensed, biases, loudness = inputs
    centres, spreads = senses[:, sensed]
    steps[:, genes] *= loudness / np.maximum(spreads, least_spread)
    for bias in np.unique(biases[biases >= 0]):
        steps[:, bias] -= np.einsum("ng,g->n", steps[:, genes[biases == bias]], centres[biases == bias])
    return steps
