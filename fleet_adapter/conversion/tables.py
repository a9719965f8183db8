"""Where each row of Objects goes in a track and in a detection."""

from functools import cache

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.objects import ACCELERATION, POSITION, SIZE, VELOCITY, X, Y, Z
from fleet_adapter.wire.messages import DETECTED_OBJECT, TRACKED_OBJECT
from fleet_adapter.wire.table import Block, Layout, layout

_POSE = "kinematics.pose_with_covariance"
_TWIST = "kinematics.twist_with_covariance"
_ACCELERATION = "kinematics.acceleration_with_covariance"
_VECTORS = {
    POSITION: f"{_POSE}.pose.position",
    VELOCITY: f"{_TWIST}.twist.linear",
    ACCELERATION: f"{_ACCELERATION}.accel.linear",
    SIZE: "shape.dimensions",
}
_XX, _XY, _YX, _YY, _YAW_YAW = 0, 1, 6, 7, 35  # In Autoware's 6x6 matrix.
# From the first field to the last, a detection has the same bytes as its track.
_SHARED = (
    ("existence_probability", f"{_POSE}.covariance.{_YAW_YAW}"),
    (f"{_TWIST}.twist.linear.x", f"{_TWIST}.covariance.{_YAW_YAW}"),
    ("shape.dimensions.x", "shape.dimensions.z"),
)
Rows = int | slice


def _entries(entry: int) -> list[str]:
    return [f"{block}.covariance.{entry}" for block in (_POSE, _TWIST, _ACCELERATION)]


@cache
def _track_fields(track: Layout) -> list[tuple[Block, Rows]]:
    classes = [f"classification.{index}" for index in range(track.classes)]
    fields: list[tuple[object, Rows]] = [
        *(
            ([f"{vector}.{axis}" for axis in "xyz"], slice(X + quantity, Z + quantity + 1, Y - X))
            for quantity, vector in _VECTORS.items()
        ),
        (_entries(_XX), slice(row.XX, row.YY)),
        (_entries(_YY), slice(row.YY, row.XY)),
        ([_entries(_XY), _entries(_YX)], slice(row.XY, row.YAW_VARIANCE)),
        (_entries(_YAW_YAW)[:ACCELERATION], slice(row.YAW_VARIANCE, row.YAW)),
        (f"{_TWIST}.twist.angular.z", row.YAW_RATE),
        ("existence_probability", row.EXISTENCE),
        (
            ["kinematics.orientation_availability", "kinematics.is_stationary"],
            slice(row.TRACK_HEADING, row.STATIONARY + 1),
        ),
        ("classification.count", row.CLASS_COUNT),
        ([f"{entry}.label" for entry in classes], row.LABELS),
        ([f"{entry}.probability" for entry in classes], row.PROBABILITIES),
    ]
    return [(track.block(names), rows) for names, rows in fields]


@cache
def _detection_fields(detection: Layout) -> list[tuple[Block, Rows]]:
    flags = ["kinematics.has_position_covariance", "kinematics.has_twist_covariance"]
    return [
        (
            detection.block(flags, code="B"),
            slice(row.HAS_VARIANCES, row.HAS_VARIANCES + len(flags)),
        ),
        (detection.block("kinematics.orientation_availability"), row.DETECTION_HEADING),
    ]


class Tables:
    """Objects' rows, both outputs' objects, and the copies from those to these.

    Zeros stand for the rest: the bounding box's type, its empty footprint, and other covariances.
    """

    def __init__(self, capacity: int, classes: int) -> None:
        self.values = values = np.zeros((row.CLASSES + 2 * classes, capacity))
        self.track, self.detection = (
            layout(TRACKED_OBJECT, classes),
            layout(DETECTED_OBJECT, classes),
        )
        self.tracks = tracks = memoryview(bytearray(capacity * self.track.size))
        self.detections = detections = memoryview(bytearray(capacity * self.detection.size))

        self.uuids = self.track.block("object_id.uuid.0", code="V16").view(tracks, capacity)
        self.quaternion_z, self.quaternion_w = (
            self.track.block(f"{_POSE}.pose.orientation.{part}").view(tracks, capacity)
            for part in "zw"
        )
        self.to_tracks = [
            (block.view(tracks, capacity), values[rows])
            for block, rows in _track_fields(self.track)
        ]
        self.to_detections = [
            (
                self.detection.span(*ends).view(detections, capacity),
                self.track.span(*ends).view(tracks, capacity),
            )
            for ends in _SHARED
        ]
        self.to_detections += [
            (block.view(detections, capacity), values[rows])
            for block, rows in _detection_fields(self.detection)
        ]
        self.detection.block("kinematics.has_twist").view(detections, capacity)[...] = True
