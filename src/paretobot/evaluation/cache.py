"""Remembers a row of numbers for each genome, in bounded memory."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from paretobot.core.arrays import Array

_BUDGET_BYTES = 100_000_000
_ENTRY_OVERHEAD = 150


def _as_bytes(rows: Array) -> list[bytes]:
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()


class Cache:
    """When it is full, the older half goes."""

    def __init__(self, genes: int, columns: int) -> None:
        self._columns = columns
        self._capacity = _BUDGET_BYTES // (4 * genes + 8 * columns + _ENTRY_OVERHEAD)
        self._rows: dict[bytes, bytes] = {}

    def fetch(self, genomes: Array, compute: Callable[[Array], Array]) -> Array:
        """(n, columns) float64, from `compute` for one of each genome that has not been met."""
        keys, rows = _as_bytes(genomes), self._rows
        missing = {key: index for index, key in enumerate(keys) if key not in rows}
        if missing:
            fresh = genomes if len(missing) == len(keys) else genomes[list(missing.values())]
            rows.update(zip(missing, _as_bytes(compute(fresh)), strict=True))
        found = np.frombuffer(bytearray().join(map(rows.__getitem__, keys))).reshape(-1, self._columns)
        if len(rows) > self._capacity:
            self._rows = dict(islice(rows.items(), len(rows) - self._capacity // 2, None))
        return found

    def put(self, genomes: Array, values: Array) -> None:
        """Remember these as the newest entries."""
        for key, row in zip(_as_bytes(genomes), _as_bytes(values), strict=True):
            self._rows.pop(key, None)
            self._rows[key] = row
