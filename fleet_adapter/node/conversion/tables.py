"""How the rows of Objects become tracks and detections."""

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.objects import VELOCITY, X, Y, Z, turned
from fleet_adapter.node.staging import Program, Stage
from fleet_adapter.node.wire.messages import DETECTED_OBJECT, TRACKED_OBJECT
from fleet_adapter.node.wire.table import Array, Layout, layout

_POSE = "kinematics.pose_with_covariance"
_TWIST = "kinematics.twist_with_covariance"
_ACCELERATION = "kinematics.acceleration_with_covariance"
_XX, _XY, _YX, _YY, _YAW_YAW = 0, 1, 6, 7, 35  # In Autoware's 6x6 matrix.
# From the first field to the last, a detection has the same bytes as its track.
_SHARED = (
    ("existence_probability", f"{_POSE}.covariance.{_YAW_YAW}"),
    (f"{_TWIST}.twist.linear.x", f"{_TWIST}.covariance.{_YAW_YAW}"),
    ("shape.dimensions.x", "shape.dimensions.z"),
)


def _entries(entry: int, blocks: tuple[str, ...]) -> list[str]:
    return [f"{block}.covariance.{entry}" for block in blocks]


class Tables:
    """The objects of one output or both for a stage, and the program that writes them.

    Zeros stand for the rest: the bounding box's type, its empty footprint, and other covariances.
    """

    def __init__(self, stage: Stage, detections: bool, tracks: bool) -> None:
        self.program = Program()
        self.written: list[tuple[int, Layout, memoryview]] = []  # 0 for detections, 1 for tracks.
        for kind, message in enumerate((DETECTED_OBJECT, TRACKED_OBJECT)):
            if (detections, tracks)[kind]:
                shape = layout(message, stage.classes)
                self.written.append(
                    (kind, shape, memoryview(bytearray(stage.capacity * shape.size)))
                )
        self._capacity = stage.capacity
        self._write_kinematics(stage.values, with_acceleration=tracks)
        self._write_the_rest(stage)
        if tracks:
            self.program.copy(stage.uuids, to=self._field("object_id.uuid.0", "V16"))
            flags = ["kinematics.orientation_availability", "kinematics.is_stationary"]
            self.program.copy(
                stage.values[row.TRACK_HEADING : row.STATIONARY + 1], to=self._field(flags)
            )
        if detections:
            self._finish_detections(stage.values)

    def _field(self, fields: object, code: str = "", table: int = -1) -> Array:
        """View fields of the table that is written first, which is that of tracks if any."""
        _, shape, rows = self.written[table]
        return shape.block(fields, code=code).view(rows, self._capacity)

    def _write_kinematics(self, values: Array, with_acceleration: bool) -> None:
        do, field = self.program, self._field
        half_yaw = do(np.multiply, values[row.YAW], 0.5)
        do(np.sin, half_yaw, to=field(f"{_POSE}.pose.orientation.z"))
        do(np.cos, half_yaw, to=field(f"{_POSE}.pose.orientation.w"))
        do.copy(
            values[X : row.XX : Y], to=field([f"{_POSE}.pose.position.{axis}" for axis in "xyz"])
        )
        do.copy(
            values[row.XX : row.XY : 3],
            to=field([*_entries(_XX, (_POSE,)), *_entries(_YY, (_POSE,))]),
        )
        do.copy(values[row.XY], to=field([*_entries(_XY, (_POSE,)), *_entries(_YX, (_POSE,))]))

        # Rotate the velocity and the acceleration into the object's frame.
        count = 1 + with_acceleration
        quantities = slice(VELOCITY, VELOCITY + count)
        vectors, blocks = (
            (f"{_TWIST}.twist", f"{_ACCELERATION}.accel")[:count],
            (_TWIST, _ACCELERATION)[:count],
        )
        back = do(np.multiply, values[row.YAW], -1.0)
        cos, sin = (
            do.copy(do(of, back), to=np.zeros((count, self._capacity))) for of in (np.cos, np.sin)
        )
        x, y, xx, yy, xy = turned(values, cos, sin, quantities, do)
        for axis, rows in ("x", x), ("y", y), ("z", values[Z:][quantities]):
            do.copy(rows, to=field([f"{vector}.linear.{axis}" for vector in vectors]))
        do.copy(xx, to=field(_entries(_XX, blocks)))
        do.copy(yy, to=field(_entries(_YY, blocks)))
        do.copy(xy, to=field([_entries(_XY, blocks), _entries(_YX, blocks)]))
        do.copy(values[row.YAW_RATE], to=field(f"{_TWIST}.twist.angular.z"))
        do.copy(values[row.YAW_VARIANCE : row.YAW], to=field(_entries(_YAW_YAW, (_POSE, _TWIST))))

    def _write_the_rest(self, stage: Stage) -> None:
        classes = [f"classification.{index}" for index in range(stage.classes)]
        for rows, fields in (
            (row.SIZES, [f"shape.dimensions.{axis}" for axis in "xyz"]),
            (row.EXISTENCE, "existence_probability"),
            (row.CLASS_COUNT, "classification.count"),
            (row.LABELS, [f"{entry}.label" for entry in classes]),
            (row.PROBABILITIES, [f"{entry}.probability" for entry in classes]),
        ):
            self.program.copy(stage.values[rows], to=self._field(fields))

    def _finish_detections(self, values: Array) -> None:
        do = self.program
        for ends in _SHARED if len(self.written) > 1 else ():
            detection, track = (
                shape.span(*ends).view(rows, self._capacity) for _, shape, rows in self.written
            )
            do.copy(track, to=detection)
        flags = ["kinematics.has_position_covariance", "kinematics.has_twist_covariance"]
        has_variances = values[row.HAS_VARIANCES : row.HAS_VARIANCES + len(flags)]
        do.copy(has_variances, to=self._field(flags, "B", table=0))
        do.copy(
            values[row.DETECTION_HEADING],
            to=self._field("kinematics.orientation_availability", table=0),
        )
        self._field("kinematics.has_twist", table=0)[...] = True
