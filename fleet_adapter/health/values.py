"""Check a frame's values and ids. This only reports."""

import sys
from collections import Counter
from functools import cache

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.health.counters import Counters
from fleet_adapter.inputs.track_ids import radar_id
from fleet_adapter.wire.table import Array

_LARGEST_SIZE = 100.0  # m
_SIZES = {row.X + row.SIZE: "length", row.Y + row.SIZE: "width", row.Z + row.SIZE: "height"}


@cache
def _ranges(rows: int) -> tuple[Array, Array]:
    low, high = np.full((rows, 1), -sys.float_info.max), np.full((rows, 1), sys.float_info.max)
    for which, limit in (list(_SIZES), _LARGEST_SIZE), (row.EXISTENCE, 1), (row.PROBABILITIES, 1):
        low[which], high[which] = 0, limit
    return low, high


def check_objects(values: Array, keys: list[bytes], counters: Counters, now: float) -> bool:
    """Count what is wrong with a frame, and say whether it is sound."""
    low, high = _ranges(len(values))
    inside = values >= low
    inside &= values <= high
    if not (sound := 0 not in inside.tobytes()):
        finite = np.isfinite(values)
        if not finite.all():
            counters.non_finite.record(now)
        if len(outside := np.argwhere(finite & ~inside)):
            at, index = outside[0]
            what = _SIZES.get(at, f"{'existence' if at == row.EXISTENCE else 'class'} probability")
            limits = f"not 0 to {high[at, 0]:g}"
            counters.out_of_range.record(now, f"{what} {values[at, index]:.4g}, {limits}")
    if len(set(keys)) < len(keys):
        [(uuid, times)] = Counter(keys).most_common(1)
        counters.duplicate_ids.record(now, f"{times} objects have the id {radar_id(uuid)}")
        return False
    return sound
