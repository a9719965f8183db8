"""What the merger knows of each radar's tracks from the last message."""

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.wire.table import Array

_MIXER = np.array(0x1E3779B97F4A7C15)  # Any large odd number.
_UNKNOWN_VARIANCE = 1e13  # m². More than any that is provided.
_LEAST_VARIANCE = 1e-12  # m²
_LEAST_EXISTENCE = 0.05
_DEAD_BAND = 2.0  # The factor by which a track's uncertainty must change before that counts.


class Memory:
    """Each array has an entry for each object of the message at hand."""

    def __init__(self) -> None:
        self.previous = np.zeros(0, int)  # The index that it had in the last message, or -1.
        self.uncertainty = np.zeros(0)
        self.group = np.zeros(0, int)  # Equal for those that were joined, or -1 for none.
        self._codes = self._order = np.zeros(0, int)  # The UUIDs hashed to 64 bits, sorted.

    def recall(self, objects: Objects) -> None:
        """Find each object in the last message by its UUID, and reorder the arrays to match."""
        halves = objects.uuids.view(np.int64)
        codes = halves[::2] + halves[1::2] * _MIXER
        known_codes, known_order = self._codes, self._order
        self._order = codes.argsort()
        self._codes = codes[self._order]
        uncertainty = _uncertainty(objects.values)
        if not len(known_codes):
            self.previous, self.group = np.full((2, len(codes)), -1)
            self.uncertainty = uncertainty
            return
        places = np.empty(len(codes), int)
        places[self._order] = known_codes[:-1].searchsorted(self._codes)  # Faster when sorted.
        is_new = known_codes[places] != codes
        self.previous = previous = known_order[places]
        held, self.group = self.uncertainty[previous], self.group[previous]
        previous[is_new] = self.group[is_new] = -1
        # Holding the value within a dead band keeps the choice among a group from flickering.
        changed = is_new | (uncertainty > held * _DEAD_BAND) | (held > uncertainty * _DEAD_BAND)
        self.uncertainty = np.where(changed, uncertainty, held)


def _uncertainty(values: Array) -> Array:
    """Divide the variance of the position by the existence probability."""
    variance = np.where(
        values[row.HAS_VARIANCES], values[row.XX] + values[row.YY], _UNKNOWN_VARIANCE
    )
    uncertainty: Array = (variance + _LEAST_VARIANCE) / np.maximum(
        values[row.EXISTENCE], _LEAST_EXISTENCE
    )
    return uncertainty
