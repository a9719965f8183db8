"""Check a frame's values and ids. This only reports."""

from collections import Counter

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.events.counters import Counters
from fleet_adapter.inputs.track_ids import radar_id
from fleet_adapter.staging import Program, Stage
from fleet_adapter.wire.table import Array

_LARGEST_SIZE = 100.0  # m
_SIZES = ("length", "width", "height")
_BOUNDED = (*_SIZES, "existence probability", "class probability")


class _Checks:
    """A stage's spare columns hold zeros and defaults, which pass."""

    def __init__(self, stage: Stage) -> None:
        self.program = do = Program()
        self.ids = memoryview(stage.uuid_bytes).cast("I")[::4]
        values = stage.values
        self.finite = bytearray(values.size)
        do(np.isfinite, values, to=np.ndarray(values.shape, bool, self.finite))

        self.bounded = bounded = np.zeros((len(_SIZES) + 1 + stage.classes, stage.capacity))
        do.copy(values[row.SIZES], to=bounded[: len(_SIZES)])
        do.copy(values[row.EXISTENCE], to=bounded[len(_SIZES)])
        do.copy(values[row.PROBABILITIES], to=bounded[len(_SIZES) + 1 :])
        self.limits = np.ones(bounded.shape)
        self.limits[: len(_SIZES)] = _LARGEST_SIZE
        self.within = bytearray(bounded.size)
        within: Array = np.ndarray(bounded.shape, bool, self.within)
        # As unsigned integers, negative numbers are greater than all others.
        do(np.less_equal, bounded.view("u8"), self.limits.view("u8"), to=within)


def check_objects(stage: Stage, counters: Counters, now: float) -> bool:
    """Count what is wrong, and say whether all is finite and the UUIDs differ."""
    checks = stage.part(_Checks)
    checks.program.run()
    if not (sound := 0 not in checks.finite):
        counters.non_finite.record(now)
    if 0 in checks.within:
        values, limits = checks.bounded[:, : stage.count], checks.limits[:, : stage.count]
        for at, index in np.argwhere(np.isfinite(values) & ((values < 0) | (values > limits)))[:1]:
            what = f"{_BOUNDED[min(at, len(_BOUNDED) - 1)]} {values[at, index]:.4g}"
            counters.out_of_range.record(now, f"{what}, not 0 to {limits[at, index]:g}")
    if len(set(checks.ids[: stage.count].tolist())) < stage.count:  # The rest of a UUID may differ.
        [(uuid, times)] = Counter(stage.uuids[: stage.count].tolist()).most_common(1)
        if times > 1:
            counters.duplicate_ids.record(now, f"{times} objects have the id {radar_id(uuid)}")
            return False
    return sound
