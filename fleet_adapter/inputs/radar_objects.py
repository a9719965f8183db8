"""Read RadarObjects, as the radar's RadarInfo and its settings say."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import Settings
from fleet_adapter.inputs import fields
from fleet_adapter.inputs.track_ids import salt
from fleet_adapter.objects import UUID, Objects, Reading
from fleet_adapter.wire.frame import unpack_frame
from fleet_adapter.wire.messages import MOVEMENT_STATIC, ORIENTATION_AVAILABLE, RADAR_OBJECT
from fleet_adapter.wire.table import Array, Layout
from fleet_adapter.workspace import Workspace

_DEVIATIONS = {"orientation_std": row.YAW_VARIANCE, "orientation_rate_std": row.YAW_RATE_VARIANCE}
_STATIC = np.array(float(MOVEMENT_STATIC))


class _Stage(fields.Stage):
    def __init__(self, capacity: int, layout: Layout, order: str) -> None:
        super().__init__(capacity, layout, order, layout.classes)
        values, field = self.values, self.field
        classes = [f"classifications.{index}" for index in range(layout.classes)]
        self.uuid_bytes = bytearray(capacity * UUID.itemsize)
        self.uuids = np.frombuffer(self.uuid_bytes, UUID)
        self.label_bytes = bytearray(capacity * layout.classes)
        self.labels: Array = np.ndarray((layout.classes, capacity), "u1", self.label_bytes)
        self.copies += [
            (self.uuids.view("<u4")[::4], field("object_id")),
            (values[row.STATIONARY], field("movement_status")),
            (values[row.YAW_VARIANCE : row.YAW], field(list(_DEVIATIONS))),
            (
                values[row.YAW : row.EXISTENCE + 1],
                field(["orientation", "orientation_rate", "existence_probability"]),
            ),
            (values[row.CLASS_COUNT], field("classifications.count")),
            (self.labels, field([f"{entry}.label" for entry in classes])),
            (values[row.PROBABILITIES], field([f"{entry}.probability" for entry in classes])),
        ]
        values[row.TRACK_HEADING] = values[row.DETECTION_HEADING] = ORIENTATION_AVAILABLE
        self.variances = values[row.YAW_VARIANCE : row.YAW]
        self.stationary, self.remapped = values[row.STATIONARY], values[row.LABELS]


class RadarObjectsReader:
    def __init__(self, settings: Settings, declared: frozenset[str], space: Workspace) -> None:
        self._space = space
        self._labels = fields.label_table(settings.classification_remap)
        self._salt = salt(settings.topics.objects)
        self._constants = [
            *(
                (fields.row_of(name), value)
                for name, value in fields.defaults(settings).items()
                if name not in declared
            ),
            *((at, 0.0) for name, at in _DEVIATIONS.items() if name not in declared),
            (row.SIZE_MEASURED, float(declared >= {"size_x", "size_y"})),
        ]

    def read(self, data: bytes) -> tuple[Reading, int]:
        """Return the frame and the number of its impossible covariances, or raise DecodeError."""
        stamp, frame_id, order, count, layout, _ = frame = unpack_frame(data, RADAR_OBJECT)
        if not count:
            return Reading(stamp, frame_id, Objects.none()), 0
        stage = self._space.stage(_Stage, count, layout, order)
        stage.uuid_bytes[:] = self._salt * len(stage.uuids)
        stage.load(frame)
        stage.variances *= stage.variances  # They came as standard deviations.
        stage.stationary[...] = stage.stationary == _STATIC
        stage.label_bytes[:] = stage.label_bytes.translate(self._labels)
        stage.remapped[...] = stage.labels

        values = stage.values[:, :count].copy()
        for at, constant in self._constants:
            values[at] = constant
        objects = Objects(values, stage.uuids[:count].copy())
        return Reading(stamp, frame_id, objects), fields.clean_covariances(values)
