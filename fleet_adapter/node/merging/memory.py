"""What a merged output knows of each radar's tracks from its last message."""

from typing import NamedTuple

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.wire.table import Array

_MIXER = np.array(0x1E3779B97F4A7C15)  # Any large odd number.
_UNKNOWN_VARIANCE = 1e13  # m². More than any that is provided.
_LEAST_VARIANCE = 1e-12  # m²
_LEAST_EXISTENCE = 0.05
_DEAD_BAND = 2.0  # The factor by which a track's uncertainty must change before that counts.


class Index:
    """Finds reports among those of an earlier message, by their UUIDs."""

    def __init__(self, uuids: Array) -> None:
        halves = uuids.view(np.int64)
        codes = halves[::2] + halves[1::2] * _MIXER  # The UUIDs hashed to 64 bits.
        self.order = codes.argsort()
        self.codes = codes[self.order]
        self._searched: Array | None = None  # The codes of the last search.
        self._places: Array  # Its result.

    def places_in(self, earlier: "Index | None") -> Array:
        """Give each report its index in the earlier message, or -1."""
        if not earlier:
            return np.full(len(self.codes), -1)
        if earlier.codes is not self._searched:  # Joining and identifying mostly ask the same.
            self._searched, self._places = earlier.codes, np.full(len(self.codes), -1)
            found = earlier.codes[:-1].searchsorted(self.codes)
            (known,) = (earlier.codes[found] == self.codes).nonzero()
            self._places[self.order[known]] = earlier.order[found[known]]
        return self._places


class Memory(NamedTuple):
    """It steadies the groups and the choice in them. The arrays have an entry for each report."""

    uuids: Index
    uncertainty: Array
    group: Array  # Equal for those that were joined, or -1 for none.

    def content(self) -> list[bytes]:
        return [of.tobytes() for of in (self.uuids.codes, self.uuids.order, *self[1:])]


def recall(before: Memory | None, objects: Objects) -> Memory:
    """Return what is known of some reports, in their order."""
    index, uncertainty = Index(objects.uuids), _uncertainty(objects.values)
    previous = index.places_in(before.uuids if before else None)
    if not before:
        return Memory(index, uncertainty, previous)
    held, is_new = before.uncertainty[previous], previous < 0
    # Holding the value within a dead band keeps the choice among a group from flickering.
    changed = is_new | (uncertainty > held * _DEAD_BAND) | (held > uncertainty * _DEAD_BAND)
    group = np.where(is_new, -1, before.group[previous])
    return Memory(index, np.where(changed, uncertainty, held), group)


def _uncertainty(values: Array) -> Array:
    """Divide the variance of the position by the existence probability."""
    variance = np.where(
        values[rows.HAS_VARIANCES], values[rows.XX] + values[rows.YY], _UNKNOWN_VARIANCE
    )
    uncertainty: Array = (variance + _LEAST_VARIANCE) / np.maximum(
        values[rows.EXISTENCE], _LEAST_EXISTENCE
    )
    return uncertainty
