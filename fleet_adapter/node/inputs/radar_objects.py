"""Read RadarObjects, as the radar's RadarInfo and its settings say."""

import numpy as np

from fleet_adapter.config import DEFAULTED, Settings
from fleet_adapter.node import objects as rows
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.inputs.frame_stage import FrameStage, RecordStage, row_of
from fleet_adapter.node.inputs.latch import KNOWN, Latch, NoRadarInfo
from fleet_adapter.node.inputs.reader import Reader
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import MOVEMENT_STATIC, ORIENTATION_AVAILABLE, RADAR_OBJECT
from fleet_adapter.node.wire.table import Layout, layout

_BARE = layout(RADAR_OBJECT, 0)
_DEVIATIONS = {"orientation_std": rows.YAW_VARIANCE, "orientation_rate_std": rows.YAW_RATE_VARIANCE}


class RadarObjectsReader(Reader):
    """Leaves the objects in the frame of their message, as Autoware's adapter does."""

    role = "objects"
    latch: Latch

    def __init__(self, name: str, settings: Settings, ego: Ego, space: Workspace) -> None:
        super().__init__(name, settings, ego, space)
        self.latch = Latch(self.mount)

    @property
    def needs_transforms(self) -> bool:
        return self.mount.is_corrected

    @property
    def unused_defaults(self) -> list[str]:
        latched = self.latch.latched
        return [name for name in DEFAULTED if latched and name in latched.fields]

    def load(self, data: bytes) -> FrameStage:
        frame, latched = Frame(data, _BARE), self.latch.latched
        declared = latched.fields if latched else frozenset(KNOWN)
        stage = self._space.stage(_plan, frame.count, frame.layout, frame.order, declared)
        stage.header = frame.header
        return stage.fill(frame, self._salt, self._constants)

    def read(self, data: bytes) -> FrameStage:
        if not self.latch.latched:
            raise NoRadarInfo
        stage = self.load(data)
        if self.mount.is_corrected:
            self.mount.correction_within(stage.frame_id).move(stage.values)
        return stage


def _plan(capacity: int, shape: Layout, order: str, declared: frozenset[str]) -> RecordStage:
    stage = RecordStage(capacity, shape, order, shape.classes)
    do, values = stage.program, stage.values
    stage.copy_vectors()
    stage.clean_covariances()
    do.copy(stage.field("object_id"), to=stage.uuids.view("<u4")[::4])
    both = slice(rows.STATIONARY, rows.STATUS + 1, rows.STATUS - rows.STATIONARY)
    movement, _ = stage.copy(["movement_status", "measurement_status"], to=both)
    do.copy(do(np.equal, movement, MOVEMENT_STATIC), to=movement)
    copied = ["orientation", "orientation_rate", "existence_probability"]
    stage.copy(copied, to=slice(rows.YAW, rows.EXISTENCE + 1))
    values[rows.TRACK_HEADING] = values[rows.DETECTION_HEADING] = ORIENTATION_AVAILABLE

    defaulted = np.isin(
        range(rows.XX), [row_of(name) for name in DEFAULTED if name not in declared]
    )
    for start, end in np.flatnonzero(np.diff(defaulted, prepend=0, append=0)).reshape(-1, 2):
        do.copy(stage.constants["defaults"][start:end], to=values[start:end])  # Neighbouring rows.
    values[rows.SIZE_MEASURED] = declared >= {"size_x", "size_y"}
    values[rows.Z_MEASURED] = "position_z" in declared
    if given := {at: name for name, at in _DEVIATIONS.items() if name in declared}:
        deviations = stage.copy([*given.values()], to=slice(min(given), max(given) + 1))
        do(np.multiply, deviations, deviations, to=deviations)
    stage.copy_classes("classifications")
    return stage
