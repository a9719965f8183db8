"""Read RadarObjects, as the radar's RadarInfo and its settings say."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import DEFAULTED, Settings
from fleet_adapter.inputs.fields import FrameStage, constants, row_of
from fleet_adapter.staging import Workspace
from fleet_adapter.wire.frame import Frame, FrameReader
from fleet_adapter.wire.messages import MOVEMENT_STATIC, ORIENTATION_AVAILABLE, RADAR_OBJECT
from fleet_adapter.wire.table import Layout, layout

_BARE = layout(RADAR_OBJECT, 0)
_DEVIATIONS = {"orientation_std": row.YAW_VARIANCE, "orientation_rate_std": row.YAW_RATE_VARIANCE}
_STATIC = np.array(MOVEMENT_STATIC, "u1")


class RadarObjectsReader:
    def __init__(self, settings: Settings, declared: frozenset[str], space: Workspace) -> None:
        self._constants = constants(settings).tobytes()
        self._frames = FrameReader(_BARE)
        self._declared, self._space = declared, space

    def read(self, data: bytes) -> tuple[Frame, FrameStage]:
        """Raises DecodeError."""
        frame = self._frames.read(data)
        stage = self._space.stage(_plan, frame.count, frame.layout, frame.order, self._declared)
        stage.load(frame, self._constants)
        return frame, stage


def _plan(capacity: int, shape: Layout, order: str, declared: frozenset[str]) -> FrameStage:
    stage = FrameStage(capacity, shape, order, shape.classes)
    do, values, field = stage.program, stage.values, stage.field
    stage.clean_covariances()
    do.copy(stage.constants["salt"], to=stage.uuids)
    do.copy(field("object_id"), to=stage.uuids.view("<u4")[::4])
    do.copy(do(np.equal, field("movement_status"), _STATIC), to=values[row.STATIONARY])
    do.copy(field("measurement_status"), to=values[row.STATUS])
    copied = ["orientation", "orientation_rate", "existence_probability"]
    do.copy(field(copied), to=values[row.YAW : row.EXISTENCE + 1])
    values[row.TRACK_HEADING] = values[row.DETECTION_HEADING] = ORIENTATION_AVAILABLE

    for name in DEFAULTED:
        if name not in declared:
            do.copy(stage.constants[name], to=values[row_of(name)])
    values[row.SIZE_MEASURED] = declared >= {"size_x", "size_y"}
    for name, at in _DEVIATIONS.items():
        if name in declared:
            deviation = do.copy(field(name), to=values[at])
            do(np.multiply, deviation, deviation, to=deviation)

    classes = [f"classifications.{index}" for index in range(shape.classes)]
    do.copy(field("classifications.count"), to=values[row.CLASS_COUNT])
    do.copy(field([f"{entry}.probability" for entry in classes]), to=values[row.PROBABILITIES])
    numbers = bytearray(shape.classes * capacity)
    labels = np.frombuffer(numbers, "u1").reshape(shape.classes, capacity)
    do.copy(field([f"{entry}.label" for entry in classes]), to=labels)
    do.call(_translate, numbers, stage.constants["labels"].data)
    do.copy(labels, to=values[row.LABELS])
    return stage


def _translate(labels: bytearray, remap: memoryview) -> None:
    labels[:] = labels.translate(remap)
