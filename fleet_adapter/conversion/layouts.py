"""Where each row of Objects goes in a track and in a detection."""

from functools import cache

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.wire.messages import DETECTED_OBJECT, TRACKED_OBJECT
from fleet_adapter.wire.table import layout

WORD = 8  # Bytes in a float64. Both outputs are a whole number of such words.

_POSE = "kinematics.pose_with_covariance"
_TWIST = "kinematics.twist_with_covariance"
_ACCELERATION = "kinematics.acceleration_with_covariance"
_VECTORS = (
    f"{_POSE}.pose.position",
    f"{_TWIST}.twist.linear",
    f"{_ACCELERATION}.accel.linear",
    "shape.dimensions",
)
_XX, _XY, _YX, _YY, _YAW_YAW = 0, 1, 6, 7, 35  # In Autoware's 6x6 matrix.


def _entries(entry: int) -> list[str]:
    return [f"{block}.covariance.{entry}" for block in (_POSE, _TWIST, _ACCELERATION)]


# The track's field for each of the first rows. The yaw's row then holds the quaternion's z.
_KINEMATICS = [
    *(f"{vector}.{axis}" for axis in "xyz" for vector in _VECTORS),
    *_entries(_XX),
    *_entries(_YY),
    *_entries(_XY),
    *_entries(_YAW_YAW)[: row.ACCELERATION],
    f"{_POSE}.pose.orientation.z",
    f"{_TWIST}.twist.angular.z",
]
KINEMATIC_ROWS = len(_KINEMATICS)
# From the first field to the last, a detection has the same bytes as its track.
_SHARED = (
    ("existence_probability", f"{_POSE}.covariance.{_YAW_YAW}"),
    (f"{_TWIST}.twist.linear.x", f"{_TWIST}.covariance.{_YAW_YAW}"),
    ("shape.dimensions.x", "shape.dimensions.z"),
)


class Layouts:
    def __init__(self, classes: int) -> None:
        self.track = track = layout(TRACKED_OBJECT, classes)
        self.kinematics = np.array([track.offset(name) // WORD for name in _KINEMATICS])
        self.mirrored = track.block(_entries(_YX))
        self.quaternion_w = track.block(f"{_POSE}.pose.orientation.w")
        self.uuid = track.block("object_id.uuid.0", code="V16")
        self.existence = track.block("existence_probability")
        self.heading_and_stationary = track.block(
            ["kinematics.orientation_availability", "kinematics.is_stationary"]
        )
        self.class_count = track.block("classification.count")
        self.labels, self.probabilities = (
            track.block([f"classification.{index}.{field}" for index in range(classes)])
            for field in ("label", "probability")
        )

        self.detection = detection = layout(DETECTED_OBJECT, classes)
        self.shared = [
            tuple(
                slice(of.offset(first) // WORD, of.offset(last) // WORD + 1)
                for of in (track, detection)
            )
            for first, last in _SHARED
        ]
        self.has_covariances = detection.block(
            ["kinematics.has_position_covariance", "kinematics.has_twist_covariance"], code="B"
        )
        self.detection_heading = detection.block("kinematics.orientation_availability")
        self.has_twist = detection.block("kinematics.has_twist", code="B")


layouts = cache(Layouts)
