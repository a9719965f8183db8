"""Check a frame's values and ids. This only reports."""

from collections import Counter
from functools import cache

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.health.counters import Counters
from fleet_adapter.inputs.track_ids import radar_id
from fleet_adapter.wire.table import Array

_LARGEST_SIZE = 100.0  # m
_SIZES = {row.X + row.SIZE: "length", row.Y + row.SIZE: "width", row.Z + row.SIZE: "height"}


_ONE = np.array(1.0).view("u8")  # As such integers, negative numbers and NaN are greater.
_PER_LARGEST_SIZE = np.array(1 / _LARGEST_SIZE)


@cache
def _bounded_rows(rows: int) -> Array:
    return np.array([*_SIZES, row.EXISTENCE, *range(rows)[row.PROBABILITIES]])


def check_objects(values: Array, keys: list[bytes], counters: Counters, now: float) -> bool:
    """Count what is wrong with a frame, and say whether it is finite and its ids differ."""
    if not (sound := 0 not in np.isfinite(values).tobytes()):
        counters.non_finite.record(now)
    rows = _bounded_rows(len(values))
    shares = values.take(rows, 0)
    shares[: len(_SIZES)] *= _PER_LARGEST_SIZE
    if 1 in (shares.view("u8") > _ONE).tobytes():
        for place, index in np.argwhere(np.isfinite(shares) & ((shares < 0) | (shares > 1)))[:1]:
            at = rows[place]
            what = _SIZES.get(at, f"{'existence' if at == row.EXISTENCE else 'class'} probability")
            limit = _LARGEST_SIZE if at in _SIZES else 1
            counters.out_of_range.record(now, f"{what} {values[at, index]:.4g}, not 0 to {limit:g}")
    if len(set(keys)) < len(keys):
        [(uuid, times)] = Counter(keys).most_common(1)
        counters.duplicate_ids.record(now, f"{times} objects have the id {radar_id(uuid)}")
        return False
    return sound
