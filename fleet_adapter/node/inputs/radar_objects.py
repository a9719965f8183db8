"""Read RadarObjects, as the radar's RadarInfo and its settings say."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from fleet_adapter.config import DEFAULTED, Settings
from fleet_adapter.node import objects as row
from fleet_adapter.node.inputs.fields import FrameStage, constants, row_of
from fleet_adapter.node.inputs.track_ids import salt
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.wire.frame import Frame, FrameReader
from fleet_adapter.node.wire.messages import MOVEMENT_STATIC, ORIENTATION_AVAILABLE, RADAR_OBJECT
from fleet_adapter.node.wire.table import Layout, layout

_BARE = layout(RADAR_OBJECT, 0)
_DEVIATIONS = {"orientation_std": row.YAW_VARIANCE, "orientation_rate_std": row.YAW_RATE_VARIANCE}


@lru_cache
def _shared(declared: frozenset[str]) -> frozenset[str]:
    """Give radars that declare the same fields one set, which then compares at once."""
    return declared


class RadarObjectsReader:
    def __init__(self, settings: Settings, declared: frozenset[str], space: Workspace) -> None:
        self.parse = FrameReader(_BARE).read  # Raises DecodeError.
        self.salt = salt(settings.topics.objects)
        self.rules = _shared(declared), constants(settings).tobytes()  # Often equal for all radars.
        self._space = space

    def read(self, frame: Frame) -> FrameStage:
        return self.read_together(((frame, self.salt),), frame.count)

    def read_together(self, frames: Sequence[tuple[Frame, bytes]], count: int) -> FrameStage:
        """Read frames that have one layout and byte order, from radars with these `rules`."""
        first, (declared, packed) = frames[0][0], self.rules
        stage = self._space.stage(_plan, count, first.layout, first.order, declared)
        stage.load(frames, packed)
        return stage


def _plan(capacity: int, shape: Layout, order: str, declared: frozenset[str]) -> FrameStage:
    stage = FrameStage(capacity, shape, order, shape.classes)
    do, values, field = stage.program, stage.values, stage.field
    stage.clean_covariances()
    do.copy(field("object_id"), to=stage.uuids.view("<u4")[::4])
    movement = do.copy(field("movement_status"), to=values[row.STATIONARY])
    do.copy(do(np.equal, movement, MOVEMENT_STATIC), to=values[row.STATIONARY])
    do.copy(field("measurement_status"), to=values[row.STATUS])
    copied = ["orientation", "orientation_rate", "existence_probability"]
    do.copy(field(copied), to=values[row.YAW : row.EXISTENCE + 1])
    values[row.TRACK_HEADING] = values[row.DETECTION_HEADING] = ORIENTATION_AVAILABLE

    for rows in _runs(row_of(name) for name in DEFAULTED if name not in declared):
        do.copy(stage.constants["defaults"][rows], to=values[rows])
    values[row.SIZE_MEASURED] = declared >= {"size_x", "size_y"}
    if given := {at: name for name, at in _DEVIATIONS.items() if name in declared}:
        deviations = do.copy(field([*given.values()]), to=values[min(given) : max(given) + 1])
        do(np.multiply, deviations, deviations, to=deviations)

    classes = [f"classifications.{index}" for index in range(shape.classes)]
    do.copy(field("classifications.count"), to=values[row.CLASS_COUNT])
    do.copy(field([f"{entry}.probability" for entry in classes]), to=values[row.PROBABILITIES])
    numbers = bytearray(shape.classes * capacity)
    labels = np.frombuffer(numbers, "u1").reshape(shape.classes, capacity)
    do.copy(field([f"{entry}.label" for entry in classes]), to=labels)
    do.call(_translate, numbers, stage.constants["labels"].data)
    do.copy(labels, to=values[row.LABELS])
    return stage


def _runs(rows: Iterable[int]) -> list[slice]:
    """Join neighbouring rows, so that one call fills them: 2, 5 and 6 give 2:3 and 5:7."""
    runs: list[slice] = []
    for at in sorted(rows):
        runs.append(slice(runs.pop().start if runs and runs[-1].stop == at else at, at + 1))
    return runs


def _translate(labels: bytearray, remap: memoryview) -> None:
    labels[:] = labels.translate(remap)
