"""Read RadarTracks into the vehicle's frame, with velocities over ground."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import Settings
from fleet_adapter.ego import Ego
from fleet_adapter.inputs import fields
from fleet_adapter.inputs.track_ids import salt
from fleet_adapter.objects import ACCELERATION, UUID, VELOCITY, Objects, Reading, X, Y, Z
from fleet_adapter.wire import messages
from fleet_adapter.wire.frame import unpack_frame
from fleet_adapter.wire.table import Layout
from fleet_adapter.workspace import Workspace

_FIRST_CLASS, _NAMED_CLASSES = 32000, 8
_STANDING = 1.0  # m/s
_UNKNOWN_COVARIANCE = 1e6
# Rows from TRACK_HEADING on, for an object that stands and for one that moves.
_HEADINGS = np.array(
    [
        (messages.ORIENTATION_UNAVAILABLE, True, messages.ORIENTATION_UNAVAILABLE),
        (messages.ORIENTATION_AVAILABLE, False, messages.ORIENTATION_SIGN_UNKNOWN),
    ],
    float,
)[..., np.newaxis]


class _Stage(fields.Stage):
    def __init__(self, capacity: int, layout: Layout, order: str) -> None:
        super().__init__(capacity, layout, order, classes=1)
        self.uuids, self.classes = self.field("uuid.uuid.0", "V16"), self.field("classification")
        self.values[[row.EXISTENCE, row.CLASS_COUNT]] = self.values[row.PROBABILITIES] = 1.0


class RadarTracksReader:
    def __init__(self, settings: Settings, ego: Ego, space: Workspace) -> None:
        self._space = space
        self._ego = ego
        self._relative = settings.velocities == "relative"
        self._salt = salt(settings.topics.objects)
        self._sizes = np.array([[fields.defaults(settings)[f"size_{axis}"]] for axis in "xyz"])
        named = fields.label_table(settings.classification_remap)[:_NAMED_CLASSES]
        self._labels = np.full(2**16, named[0], "u1")
        self._labels[_FIRST_CLASS : _FIRST_CLASS + _NAMED_CLASSES] = list(named)
        self.frame_id = ""  # The driver's own, in the last frame.

    def read(self, data: bytes) -> tuple[Reading, int]:
        """As for RadarObjects. It raises Unknown if the mount or needed odometry is."""
        frame, ego = unpack_frame(data, messages.RADAR_TRACK), self._ego
        stamp, self.frame_id, order, count, layout, _ = frame
        mount = ego.mount(self.frame_id)
        own = ego.twist(stamp) if self._relative else None
        if not count:
            return Reading(stamp, ego.frame, Objects.none()), 0
        stage = self._space.stage(_Stage, count, layout, order)
        stage.load(frame)
        values = stage.values[:, :count].copy()
        covariances = values[row.XX : row.XY + 3]
        covariances[covariances >= _UNKNOWN_COVARIANCE] = 0.0
        impossible = fields.clean_covariances(values)

        mount.move_vectors(values)
        vx, vy = values[X + VELOCITY], values[Y + VELOCITY]
        if own:  # Add the velocity of the point of the vehicle's frame where the object is.
            vx += own.x - own.yaw_rate * values[Y]
            vy += own.y + own.yaw_rate * values[X]
            values[Z + VELOCITY] += own.z
            values[X + ACCELERATION : row.XX : Y - X] = 0.0
        standing = vx * vx + vy * vy < _STANDING**2
        np.arctan2(vy, vx, values[row.YAW])[standing] = 0.0
        values[row.TRACK_HEADING : row.DETECTION_HEADING + 1] = np.where(standing, *_HEADINGS)

        measured = values[row.SIZES] > 0.0
        values[row.SIZES] = np.where(measured, values[row.SIZES], self._sizes)
        values[row.SIZE_MEASURED] = np.logical_and(measured[0], measured[1])

        values[row.CLASSES] = self._labels.take(stage.classes[:count])
        salted = stage.uuids[:count].copy().view("u1") ^ np.frombuffer(self._salt * count, "u1")
        return Reading(stamp, ego.frame, Objects(values, salted.view(UUID))), impossible
