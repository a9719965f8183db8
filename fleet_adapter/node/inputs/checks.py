"""Check a frame's values and ids. Faults are only counted here; see also merging/mend.py."""

from collections import Counter
from functools import cache

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.events.counters import Counters
from fleet_adapter.node.inputs.fields import FrameStage
from fleet_adapter.node.inputs.track_ids import radar_id
from fleet_adapter.node.staging import Program
from fleet_adapter.node.wire.table import Array

# What a radar can measure, with a wide margin: a name, the rows, and the least and greatest value.
_RANGES = (
    ("position", row.vector(row.POSITION), -1e4, 1e4),
    ("velocity", row.vector(row.VELOCITY), -300, 300),
    ("acceleration", row.vector(row.ACCELERATION), -1e3, 1e3),
    ("length", row.X + row.SIZE, 0, 100),
    ("width", row.Y + row.SIZE, 0, 100),
    ("height", row.Z + row.SIZE, 0, 100),
    ("covariance", slice(row.XX, row.YAW), -1e12, 1e12),
    ("orientation", row.YAW, -1e3, 1e3),
    ("orientation rate", row.YAW_RATE, -1e3, 1e3),
    ("existence probability", row.EXISTENCE, 0, 1),
    ("class probability", row.PROBABILITIES, 0, 1),
)
_WIDE = 128  # Objects. Beyond this, a limit for every value takes too much of the cache.


@cache
def value_limits(rows: int) -> tuple[Array, Array]:
    """Return the least and the greatest value of each row of Objects, each as a column."""
    low, high = np.zeros((rows, 1)), np.full((rows, 1), 255.0)  # Flags, counts and labels.
    for _, which, least, greatest in _RANGES:
        low[which], high[which] = least, greatest
    return low, high


class Checks:
    """The checks of one stage. Call `in_range` once, and then `check` for each frame on it."""

    def __init__(self, stage: FrameStage) -> None:
        self._values, self._uuids, self._impossible = stage.values, stage.uuids, stage.impossible
        self._quantities = range(0, len(stage.impossible), stage.capacity)  # Where each starts.
        self._ids = memoryview(stage.uuid_bytes).cast("I")[::4]
        self._program = do = Program()
        least = greatest = values = stage.values
        if stage.capacity > _WIDE:  # Compare only each row's extremes. A NaN makes both NaN.
            least, greatest = np.zeros((2, len(values), 1))
            starts = np.arange(len(values)) * stage.capacity
            for extreme, result in (np.minimum, least), (np.maximum, greatest):
                do.call(extreme.reduceat, values.ravel(), starts, 0, None, result.ravel())
        self._within = bytearray(2 * least.size)
        above, below = np.ndarray((2, *least.shape), bool, self._within)
        low, high = (limit.repeat(least.shape[1], 1) for limit in value_limits(len(values)))
        do(np.greater_equal, least, low, to=above)
        do(np.less_equal, greatest, high, to=below)

    def in_range(self) -> bool:
        self._program.run()
        return 0 not in self._within

    def check(self, start: int, end: int, in_range: bool, counters: Counters, now: float) -> bool:
        """Count what is wrong in some columns. Return whether values and UUIDs are sound."""
        counters.objects_in_last_frame = end - start
        for at in self._quantities:
            counters.impossible_covariances += self._impossible.count(1, at + start, at + end)
        sound = in_range or _check_values(self._values[:, start:end], counters, now)
        if len(set(self._ids[start:end].tolist())) < end - start:
            # Two ids are equal, but the rest of their UUIDs may still differ.
            [(uuid, times)] = Counter(self._uuids[start:end].tolist()).most_common(1)
            if times > 1:
                counters.duplicate_ids.record(now, f"{times} objects have the id {radar_id(uuid)}")
                return False
        return sound


def _check_values(values: Array, counters: Counters, now: float) -> bool:
    finite = np.isfinite(values)
    if not finite.all():
        counters.non_finite.record(now)
    for name, which, low, high in _RANGES:
        checked = values[which]
        for value in checked[finite[which] & ((checked < low) | (checked > high))][:1]:
            counters.out_of_range.record(now, f"{name} {value:.4g}, not {low:g} to {high:g}")
            return False
    return bool(finite.all())
