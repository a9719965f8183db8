"""Read RadarObjects, as the radar's RadarInfo and its settings say."""

from functools import cache
from typing import NamedTuple

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import Settings
from fleet_adapter.inputs import fields
from fleet_adapter.inputs.track_ids import salt
from fleet_adapter.objects import UUID, Objects, Reading
from fleet_adapter.wire.frame import unpack_frame
from fleet_adapter.wire.messages import MOVEMENT_STATIC, ORIENTATION_AVAILABLE, RADAR_OBJECT
from fleet_adapter.wire.table import Block, Layout

_DEVIATIONS = {"orientation_std": row.YAW_VARIANCE, "orientation_rate_std": row.YAW_RATE_VARIANCE}
_ID_IN_UUID = Block((), np.dtype("<u4"), 0, (UUID.itemsize,))


class _Blocks(NamedTuple):
    id: Block
    movement: Block
    deviations: Block
    yaw_to_existence: Block
    class_count: Block
    labels: Block
    probabilities: Block


@cache
def _blocks(layout: Layout, order: str) -> _Blocks:
    classes = [f"classifications.{index}" for index in range(layout.classes)]
    names = (
        "object_id",
        "movement_status",
        list(_DEVIATIONS),
        ["orientation", "orientation_rate", "existence_probability"],
        "classifications.count",
        [f"{entry}.label" for entry in classes],
        [f"{entry}.probability" for entry in classes],
    )
    return _Blocks(*(layout.block(name, order) for name in names))


class RadarObjectsReader:
    def __init__(self, settings: Settings, declared: frozenset[str]) -> None:
        self._labels = fields.label_table(settings.classification_remap)
        self._salted = bytearray(salt(settings.topics.objects))
        self._constants = [
            *(
                (fields.row_of(name), value)
                for name, value in fields.defaults(settings).items()
                if name not in declared
            ),
            *((at, 0.0) for name, at in _DEVIATIONS.items() if name not in declared),
            (row.TRACK_HEADING, ORIENTATION_AVAILABLE),
            (row.DETECTION_HEADING, ORIENTATION_AVAILABLE),
            (row.SIZE_MEASURED, float(declared >= {"size_x", "size_y"})),
        ]

    def read(self, data: bytes) -> tuple[Reading, int]:
        """Return the frame and the number of its impossible covariances, or raise DecodeError."""
        frame = unpack_frame(data, RADAR_OBJECT)
        stamp, frame_id, order, count, layout, rows = frame
        if not count:
            return Reading(stamp, frame_id, Objects.none()), 0
        values = fields.read_vectors(frame, layout.classes)
        of = _blocks(layout, order)

        values[row.YAW : row.EXISTENCE + 1] = of.yaw_to_existence.view(rows, count)
        variances = values[row.YAW_VARIANCE : row.YAW]
        variances[...] = of.deviations.view(rows, count)
        variances *= variances
        values[row.STATIONARY] = of.movement.view(rows, count) == MOVEMENT_STATIC
        for at, constant in self._constants:
            values[at] = constant

        values[row.CLASS_COUNT] = of.class_count.view(rows, count)
        labels = of.labels.view(rows, count)
        values[row.LABELS] = np.ndarray(
            labels.shape, "u1", labels.tobytes().translate(self._labels)
        )
        values[row.PROBABILITIES] = of.probabilities.view(rows, count)

        uuids = self._salted * count
        _ID_IN_UUID.view(uuids, count)[...] = of.id.view(rows, count)
        objects = Objects(values, np.ndarray(count, UUID, uuids))
        return Reading(stamp, frame_id, objects), fields.clean_covariances(values)
