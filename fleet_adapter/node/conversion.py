"""Write a stage's objects as DetectedObjects and TrackedObjects."""

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.objects import VELOCITY, X, turn
from fleet_adapter.node.ports import Output
from fleet_adapter.node.staging import Program, Stage
from fleet_adapter.node.wire.frame import pack_rows, with_count
from fleet_adapter.node.wire.messages import (
    ACCEL,
    DETECTED_OBJECT,
    MOTIONS,
    POSE,
    TRACKED_OBJECT,
    TWIST,
    entries,
)
from fleet_adapter.node.wire.table import Array, Layout, layout

# From the first field to the last, a detection has the same bytes as its track.
_SHARED = (
    ("existence_probability", *entries("yaw", POSE)),
    (f"{TWIST}.twist.linear.x", *entries("yaw", TWIST)),
    ("shape.dimensions.x", "shape.dimensions.z"),
)


class _OutputTables:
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
                stage.values[rows.TRACK_HEADING : rows.STATIONARY + 1], to=self._field(flags)
            )
        if detections:
            self._finish_detections(stage.values)

    def _field(self, fields: object, code: str = "", table: int = -1) -> Array:
        """View fields of the table that is written first, which is that of tracks if any."""
        _, shape, buffer = self.written[table]
        return shape.block(fields, code=code).view(buffer, self._capacity)

    def _write_kinematics(self, values: Array, with_acceleration: bool) -> None:
        do, field = self.program, self._field
        half_yaw = do(np.multiply, values[rows.YAW], 0.5)
        do(np.sin, half_yaw, to=field(f"{POSE}.pose.orientation.z"))
        do(np.cos, half_yaw, to=field(f"{POSE}.pose.orientation.w"))
        position = [f"{POSE}.pose.position.{axis}" for axis in "xyz"]
        do.copy(values[rows.vector(rows.POSITION)], to=field(position))

        # Rotate the velocity and the acceleration into the object's frame.
        count = 1 + with_acceleration
        quantities = slice(VELOCITY, VELOCITY + count)
        back = do(np.multiply, values[rows.YAW], -1.0)
        cos, sin = (do.copy(do(of, back), to=values[quantities].copy()) for of in (np.cos, np.sin))
        turn(values, cos, sin, quantities, do)

        vectors, blocks = MOTIONS[:count], (POSE, TWIST, ACCEL)[: 1 + count]
        linear = [[f"{vector}.{axis}" for vector in vectors] for axis in "xyz"]
        do.copy(values[X : rows.XX].reshape(3, -1, self._capacity)[:, quantities], to=field(linear))
        covariances = values[rows.XX : rows.YAW_VARIANCE].reshape(3, -1, self._capacity)[
            :, : 1 + count
        ]
        do.copy(covariances[:2], to=field([entries("xx", *blocks), entries("yy", *blocks)]))
        do.copy(covariances[2], to=field([entries("xy", *blocks), entries("yx", *blocks)]))
        do.copy(values[rows.YAW_RATE], to=field(f"{TWIST}.twist.angular.z"))
        do.copy(values[rows.YAW_VARIANCE : rows.YAW], to=field(entries("yaw", POSE, TWIST)))

    def _write_the_rest(self, stage: Stage) -> None:
        classes = [f"classification.{index}" for index in range(stage.classes)]
        for source, fields in (
            (rows.SIZES, [f"shape.dimensions.{axis}" for axis in "xyz"]),
            (rows.EXISTENCE, "existence_probability"),
            (rows.CLASS_COUNT, "classification.count"),
            (rows.LABELS, [f"{entry}.label" for entry in classes]),
            (rows.PROBABILITIES, [f"{entry}.probability" for entry in classes]),
        ):
            self.program.copy(stage.values[source], to=self._field(fields))

    def _finish_detections(self, values: Array) -> None:
        do = self.program
        for ends in _SHARED if len(self.written) > 1 else ():
            detection, track = (
                shape.span(*ends).view(buffer, self._capacity) for _, shape, buffer in self.written
            )
            do.copy(track, to=detection)
        flags = ["kinematics.has_position_covariance", "kinematics.has_twist_covariance"]
        has_variances = values[rows.HAS_VARIANCES : rows.HAS_VARIANCES + len(flags)]
        do.copy(has_variances, to=self._field(flags, "B", table=0))
        do.copy(
            values[rows.DETECTION_HEADING],
            to=self._field("kinematics.orientation_availability", table=0),
        )
        self._field("kinematics.has_twist", table=0)[...] = True


def convert(
    stage: Stage,
    header: bytes,
    outputs: list[Output],
    selections: tuple[Array | None, Array | None],
) -> list[tuple[Output, bytes]]:
    """Write the detections and the tracks, as far as they are wanted. At least one must be.

    Each has the objects with the indices in its selection, or all of them. This spoils the stage.
    """
    tables = stage.part(_OutputTables, outputs[0].wanted, outputs[1].wanted)
    tables.program.run()
    return [
        (outputs[kind], _pack(stage, header, layout, buffer, selections[kind]))
        for kind, layout, buffer in tables.written
    ]


def _pack(
    stage: Stage, header: bytes, layout: Layout, buffer: memoryview, which: Array | None
) -> bytes:
    counts = stage.class_counts
    if which is None or len(which) == stage.count:
        return pack_rows(header, layout, buffer[: stage.count * layout.size], counts)
    chosen = np.frombuffer(buffer, f"V{layout.size}").take(which).view("u1").data
    counts = counts and [counts[index] for index in which.tolist()]
    return pack_rows(with_count(header, len(which)), layout, chosen, counts)
