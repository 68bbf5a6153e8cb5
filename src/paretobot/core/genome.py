"""Genomes: rows of float32, made of named blocks of bits (0 or 1) and reals."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError


@dataclass(frozen=True)
class Bits:
    """Genes that are 0 or 1, with even odds at first."""

    name: str
    size: int


@dataclass(frozen=True)
class Reals:
    """Genes between `low` and `high`, drawn uniformly at first.

    With a `spread`, they are drawn from N(0, spread) instead, and any value is valid: the range then binds
    only the algorithms that need one.
    """

    name: str
    size: int
    low: float = -5.0
    high: float = 5.0
    spread: float | None = None

    @classmethod
    def normal(cls, name: str, size: int, spread: float) -> "Reals":
        """Weights: drawn from N(0, spread), with a range of five times that."""
        return cls(name, size, -5 * spread, 5 * spread, spread)


class Inputs(NamedTuple):
    """The genes that are weights on a sense, so that a search can allow for each sense's size."""

    genes: Array
    """(n,) As are the next two."""
    senses: Array
    biases: Array
    """The gene that is the bias of the same unit, or -1."""
    loudness: float = 0.3
    """The standard deviation that a search should give each sense, where a bias counts as 1."""

    @classmethod
    def of_links(cls, links: Iterable[tuple[int, int]], inputs: Array, one: int, first: int = 0) -> "Inputs":
        """From the (target, source) units of each gene, from gene `first` on. `inputs` are the senses' units."""
        genes, senses = {link: gene for gene, link in enumerate(links, first)}, inputs.tolist()
        rows = [(g, senses.index(unit), genes.get((to, one), -1)) for (to, unit), g in genes.items() if unit in senses]
        genes_found, senses_found, biases = np.array(rows, int).reshape(-1, 3).T
        return cls(genes_found, senses_found, biases)


class Space:
    """The blocks of a genome, in order. It says nothing of what they mean."""

    def __init__(self, *blocks: Bits | Reals) -> None:
        self.blocks = blocks
        for block in blocks:
            if block.size < 0 or (isinstance(block, Reals) and not block.low <= block.high):
                raise ParetobotError(f"The genes {block.name!r} have a negative size, or a low above their high.")
        ends = list(accumulate(block.size for block in blocks))
        self.size = ends[-1]
        self._slices = {b.name: slice(end - b.size, end) for b, end in zip(blocks, ends, strict=True)}
        kinds = [(1, 0, 1, 0) if isinstance(b, Bits) else (0, b.low, b.high, b.spread or 0) for b in blocks]
        genes = np.repeat(np.array(kinds, np.float32), [block.size for block in blocks], axis=0)
        self.is_bit = genes[:, 0] == 1
        self.low, self.high, self._spread = genes[:, 1], genes[:, 2], genes[:, 3]
        self.bounded = self._spread == 0
        """(genes,) Whether a value outside `low` .. `high` is invalid."""
        self.scales = np.where(self.bounded, (self.high - self.low) / 12**0.5, self._spread) * ~self.is_bit
        """(genes,) The standard deviation of each real gene in a first population, and 0 for a bit."""

    def __getitem__(self, block: str) -> slice:
        """The columns of the named block."""
        return self._slices[block]

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """(count, genes) random genomes."""
        shape = (count, self.size)
        uniform = rng.random(shape)
        reals = np.where(
            self.bounded, self.low + uniform * (self.high - self.low), self._spread * rng.normal(size=shape)
        )
        return np.where(self.is_bit, uniform < 0.5, reals).astype(np.float32)

    def valid(self, genomes: Array) -> Array:
        """As float32, with each gene that has strict bounds within them."""
        with np.errstate(over="ignore"):
            return np.where(self.bounded, np.clip(genomes, self.low, self.high), genomes).astype(np.float32)

    def checked(self, genomes: ArrayLike) -> Array:
        """A user's genomes as (n, genes) float32."""
        try:
            rows = np.ascontiguousarray(genomes, np.float32)
        except (TypeError, ValueError) as error:
            raise ParetobotError(f"Genomes must be an array of numbers: {error}") from None
        if rows.ndim != 2 or rows.shape[1] != self.size:
            raise ParetobotError(f"Expected genomes of shape (n, {self.size}), got {rows.shape}.")
        wrong = self.is_bit & (rows != 0) & (rows != 1)
        if wrong.any():
            row, gene = np.argwhere(wrong)[0]
            raise ParetobotError(f"Gene {gene} is a bit, 0 or 1, but genome {row} has {rows[row, gene]:g}.")
        return rows

    def within_bounds(self, genomes: ArrayLike) -> Array:
        """The genomes that a user's algorithm asks for, `checked`, with every gene a number that its block allows."""
        rows = self.checked(genomes)
        wrong = ~np.isfinite(rows) | (self.bounded & ((rows < self.low) | (rows > self.high)))
        for row, gene in np.argwhere(wrong)[:1]:
            block = next(name for name, genes in self._slices.items() if gene < genes.stop)
            allowed = f"from {self.low[gene]:g} to {self.high[gene]:g}" if self.bounded[gene] else "finite"
            raise ParetobotError(
                f"The algorithm asked for {rows[row, gene]:g} in gene {gene}, but the genes {block!r} are {allowed}. "
                "space.valid(genomes) clips genes to their bounds."
            )
        return rows

    def pack(self, genomes: Array) -> Array:
        """(n, bytes) uint8: the bits, eight to a byte, then the reals as little-endian float32."""
        reals = np.ascontiguousarray(genomes[:, ~self.is_bit], "<f4").view(np.uint8)
        return np.hstack([np.packbits(genomes[:, self.is_bit] != 0, axis=1), reals])

    def unpack(self, packed: Array) -> Array:
        """The genomes that `pack` was given."""
        bits = int(self.is_bit.sum())
        split = -(-bits // 8)
        genomes = np.empty((len(packed), self.size), np.float32)
        genomes[:, self.is_bit] = np.unpackbits(packed[:, :split], axis=1, count=bits)
        genomes[:, ~self.is_bit] = np.ascontiguousarray(packed[:, split:]).view("<f4")
        return genomes
