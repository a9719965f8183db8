"""Read RadarTracks."""

import numpy as np

from fleet_adapter.config import Settings
from fleet_adapter.node import objects as rows
from fleet_adapter.node.inputs.frame_stage import FrameStage, RecordStage, constants
from fleet_adapter.node.inputs.reader import Reader
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import RADAR_TRACK
from fleet_adapter.node.wire.table import layout

_LAYOUT = layout(RADAR_TRACK, 0)
_FIRST_CLASS, _NAMED_CLASSES = 32000, 8


class RadarTracksReader(Reader):
    role, asks_velocities = "radar_tracks", True

    def configure(self, settings: Settings) -> None:
        super().configure(settings)
        packed = constants(settings)
        packed["labels"][_NAMED_CLASSES:] = packed["labels"][0]  # They count as UNKNOWN.
        self._constants = packed.tobytes()

    def load(self, data: bytes) -> FrameStage:
        frame = Frame(data, _LAYOUT)
        stage = self._space.stage(_plan, frame.count, frame.order, self.is_relative)
        return stage.fill(frame, self._salt, self._constants)


def _plan(capacity: int, order: str, is_relative: bool) -> RecordStage:
    stage = RecordStage(capacity, _LAYOUT, order, classes=1)
    do, values = stage.program, stage.values
    stage.copy_vectors()
    stage.drop_huge_covariances()
    stage.clean_covariances()
    stage.find_what_is_measured()
    stage.add_to_uuids(stage.field("uuid.uuid.0", "V16"))

    numbers = do.copy(stage.field("classification"), to=np.zeros(capacity, int))
    indices, labels = do(np.subtract, numbers, _FIRST_CLASS), np.zeros(capacity, "u1")
    # Numbers outside the table take its first or last entry, and both are UNKNOWN's.
    do.call(stage.constants["labels"].take, indices, 0, labels, "clip")
    do.copy(labels, to=values[rows.LABELS])
    values[[rows.EXISTENCE, rows.CLASS_COUNT]] = values[rows.PROBABILITIES] = 1.0

    if is_relative:
        stage.add_own_motion()
    stage.head_along_the_velocity()
    return stage
