"""Check a frame's values and ids. Faults are only counted here; see also merging/mend.py."""

from collections import Counter
from functools import cache

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.events.counters import Counters
from fleet_adapter.node.inputs.frame_stage import FrameStage
from fleet_adapter.node.inputs.track_ids import radar_id
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.staging import Program
from fleet_adapter.node.wire.table import Array

# What a radar can measure, with a wide margin: a name, the rows, and the least and greatest value.
_RANGES = (
    ("position", rows.vector(rows.POSITION), -1e4, 1e4),
    ("velocity", rows.vector(rows.VELOCITY), -300, 300),
    ("acceleration", rows.vector(rows.ACCELERATION), -1e3, 1e3),
    ("length", rows.X + rows.SIZE, 0, 100),
    ("width", rows.Y + rows.SIZE, 0, 100),
    ("height", rows.Z + rows.SIZE, 0, 100),
    ("covariance", slice(rows.XX, rows.YAW), -1e12, 1e12),
    ("orientation", rows.YAW, -1e3, 1e3),
    ("orientation rate", rows.YAW_RATE, -1e3, 1e3),
    ("existence probability", rows.EXISTENCE, 0, 1),
    ("class probability", rows.PROBABILITIES, 0, 1),
)
_WIDE = 128  # Objects. Beyond this, a limit for every value takes too much of the cache.


@cache
def value_limits(height: int) -> tuple[Array, Array]:
    """Return the least and the greatest value of each row of Objects, each as a column."""
    low, high = np.zeros((height, 1)), np.full((height, 1), 255.0)  # Flags, counts and labels.
    for _, which, least, greatest in _RANGES:
        low[which], high[which] = least, greatest
    return low, high


class Checks:
    """A quick look at all of a stage, which most frames pass."""

    def __init__(self, stage: FrameStage) -> None:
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

    def all_pass(self, count: int) -> bool:
        """False may be a false alarm: two UUIDs may begin alike, or a spare column be at fault."""
        self._program.run()
        return 0 not in self._within and len(set(self._ids[:count].tolist())) == count


def count_faults(objects: Objects, counters: Counters, now: float) -> bool:
    """Count what is wrong with some objects, and say whether anything is."""
    values, uuids = objects
    finite, (low, high) = np.isfinite(values), value_limits(len(values))
    beyond = finite & ((values < low) | (values > high))
    if has_gaps := not finite.all():
        counters.non_finite.record(now)
    if is_absurd := bool(beyond.any()):
        for name, which, least, greatest in _RANGES:
            if beyond[which].any():
                value = values[which][beyond[which]][0]
                counters.out_of_range.record(
                    now, f"{name} {value:.4g}, not {least:g} to {greatest:g}"
                )
                break
    if has_repeats := len(set(listed := uuids.tolist())) < len(listed):
        [(uuid, times)] = Counter(listed).most_common(1)
        counters.duplicate_ids.record(now, f"{times} objects have the id {radar_id(uuid)}")
    return has_gaps or is_absurd or has_repeats
