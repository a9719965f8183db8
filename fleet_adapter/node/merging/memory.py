"""What a merged output knows of each radar's tracks from its last message."""

from typing import NamedTuple

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.wire.table import Array

_MIXER = np.array(0x1E3779B97F4A7C15)  # Any large odd number.
_UNKNOWN_VARIANCE = 1e13  # m². More than any that is provided.
_LEAST_VARIANCE = 1e-12  # m²
_LEAST_EXISTENCE = 0.05
_DEAD_BAND = 2.0  # The factor by which a track's uncertainty must change before that counts.


class Memory(NamedTuple):
    """Each array has an entry for each report of one message."""

    codes: Array = np.zeros(0, int)  # The UUIDs hashed to 64 bits, and sorted.
    order: Array = np.zeros(0, int)  # The report that each of those belongs to.
    uncertainty: Array = np.zeros(0)
    group: Array = np.zeros(0, int)  # Equal for those that were joined, or -1 for none.

    def equals(self, other: "Memory") -> bool:
        return self is other or all(map(np.array_equal, self, other))

    def recall(self, objects: Objects) -> tuple["Memory", Array]:
        """Return what is known of these reports, and each one's index in this memory, or -1."""
        halves = objects.uuids.view(np.int64)
        codes = halves[::2] + halves[1::2] * _MIXER
        order, uncertainty = codes.argsort(), _uncertainty(objects.values)
        sorted_codes = codes[order]
        if not len(self.codes):
            previous, group = np.full((2, len(codes)), -1)
            return Memory(sorted_codes, order, uncertainty, group), previous
        places = np.empty(len(codes), int)
        places[order] = self.codes[:-1].searchsorted(sorted_codes)  # Faster when sorted.
        is_new, previous = self.codes[places] != codes, self.order[places]
        held, group = self.uncertainty[previous], self.group[previous]
        previous[is_new] = group[is_new] = -1
        # Holding the value within a dead band keeps the choice among a group from flickering.
        changed = is_new | (uncertainty > held * _DEAD_BAND) | (held > uncertainty * _DEAD_BAND)
        return Memory(sorted_codes, order, np.where(changed, uncertainty, held), group), previous


def _uncertainty(values: Array) -> Array:
    """Divide the variance of the position by the existence probability."""
    variance = np.where(
        values[row.HAS_VARIANCES], values[row.XX] + values[row.YY], _UNKNOWN_VARIANCE
    )
    uncertainty: Array = (variance + _LEAST_VARIANCE) / np.maximum(
        values[row.EXISTENCE], _LEAST_EXISTENCE
    )
    return uncertainty
