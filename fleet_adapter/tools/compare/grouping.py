"""Count rows by the values of their columns, in memory that does not grow with the rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from fleet_adapter.node.wire.table import Array

RANGES = ("under 30 m", "30 to 70 m", "70 to 150 m", "over 150 m")
_RANGE_EDGES = (30, 70, 150)


def range_of(places: Array) -> Array:
    """Give each place's index in RANGES."""
    return np.searchsorted(_RANGE_EDGES, abs(places), "right")


class Grouping:
    """Each keyword is a column, with the values that it can have. Rows hold indices into those."""

    def __init__(self, **values: Sequence[Any]) -> None:
        self._values, self._counts = values, Counter[tuple[int, ...]]()

    def add(self, weights: Array | None = None, **columns: Array | int) -> None:
        shape = [len(values) for values in self._values.values()]
        cells = np.ravel_multi_index([columns[name] for name in self._values], shape)
        cells, which = np.unique(cells, return_inverse=True)
        keys = zip(*(of.tolist() for of in np.unravel_index(cells, shape)), strict=True)
        sums = np.bincount(which, weights).astype(int).tolist()
        self._counts.update({key: n for key, n in zip(keys, sums, strict=True) if n})

    def count(self, *by: str, **where: Collection[Any]) -> Counter[Any]:
        """Count the rows whose values are among `where`, by one column or by a tuple of several."""
        sums: Counter[tuple[int, ...]] = Counter()
        for key, count in self._counts.items():
            row = dict(zip(self._values, key, strict=True))
            if all(self._values[name][row[name]] in wanted for name, wanted in where.items()):
                sums[tuple(row[name] for name in by)] += count
        named: Counter[Any] = Counter()
        for key in sorted(sums):
            values = tuple(self._values[name][at] for name, at in zip(by, key, strict=True))
            named[values if by[1:] else values[0]] = sums[key]
        return named
