"""Read the TrackedObjects of another adapter."""

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.inputs.frame_stage import FrameStage, RecordStage
from fleet_adapter.node.inputs.reader import Reader
from fleet_adapter.node.objects import SIZE, VELOCITY, X, Y, turn
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import (
    ACCEL,
    MOTIONS,
    POSE,
    SHAPE_CYLINDER,
    TRACKED_OBJECT,
    TWIST,
    entries,
)
from fleet_adapter.node.wire.table import Layout, layout

_BARE = layout(TRACKED_OBJECT, 0)
_BLOCKS = (POSE, TWIST, ACCEL)


class TrackedObjectsReader(Reader):
    role = "tracked_objects"

    def load(self, data: bytes) -> FrameStage:
        frame = Frame(data, _BARE)
        stage = self._space.stage(_plan, frame.count, frame.layout, frame.order)
        return stage.fill(frame, self._salt, self._constants)


def _plan(capacity: int, shape: Layout, order: str) -> RecordStage:
    stage = RecordStage(capacity, shape, order, shape.classes)
    do, values = stage.program, stage.values
    stage.copy([f"{POSE}.pose.position.{axis}" for axis in "xyz"], to=rows.vector(rows.POSITION))
    stage.copy([f"shape.dimensions.{axis}" for axis in "xyz"], to=rows.SIZES)
    motions = stage.field([[f"{vector}.{axis}" for vector in MOTIONS] for axis in "xyz"])
    do.copy(motions, to=values[X : rows.XX].reshape(3, -1, capacity)[:, VELOCITY:SIZE])
    stage.copy([entries("xx", *_BLOCKS), entries("yy", *_BLOCKS)], to=slice(rows.XX, rows.XY))
    stage.copy(entries("xy", *_BLOCKS), to=slice(rows.XY, rows.YAW_VARIANCE))
    stage.copy(entries("yaw", *_BLOCKS[:2]), to=slice(rows.YAW_VARIANCE, rows.YAW))
    stage.drop_huge_covariances()
    stage.clean_covariances()
    stage.copy(f"{TWIST}.twist.angular.z", to=rows.YAW_RATE)
    stage.copy("existence_probability", to=rows.EXISTENCE)
    stage.copy("kinematics.is_stationary", to=rows.STATIONARY)
    availability = stage.field("kinematics.orientation_availability")
    do.copy(availability, to=values[rows.TRACK_HEADING : rows.DETECTION_HEADING + 1 : 2])
    stage.add_to_uuids(stage.field("object_id.uuid.0", "V16"))
    stage.copy_classes("classification")
    _read_shape(stage)
    _leave_the_objects_frame(stage)
    return stage


def _read_shape(stage: RecordStage) -> None:
    """A cylinder has only a diameter. A box of the default size is an adapter's, not a radar's."""
    do, values, defaults = stage.program, stage.values, stage.constants["defaults"]
    is_round = do(np.equal, stage.field("shape.type"), SHAPE_CYLINDER)
    do.put(values[X + SIZE], to=values[Y + SIZE], where=is_round)
    stage.find_what_is_measured()
    is_default = do(np.equal, values[rows.SIZES][:2], defaults[rows.SIZES][:2])
    do.put(0.0, to=values[rows.SIZE_MEASURED], where=do(np.logical_and, *is_default))


def _leave_the_objects_frame(stage: RecordStage) -> None:
    """Rotate the twist and the acceleration by the object's yaw, into the frame of the message."""
    do, values = stage.program, stage.values
    # A quaternion turns the x axis to the direction (w + iz)² + (x + iy)² in the plane.
    halves = np.zeros((2, stage.capacity), complex)
    for axes, part in ("wx", halves.real), ("zy", halves.imag):
        do.copy(stage.field([f"{POSE}.pose.orientation.{axis}" for axis in axes]), to=part)
    ahead = do(np.add, *do(np.multiply, halves, halves))
    yaw = do(np.arctan2, ahead.imag, ahead.real, to=values[rows.YAW])
    quantities = slice(VELOCITY, SIZE)
    cos, sin = (do.copy(do(of, yaw), to=values[quantities].copy()) for of in (np.cos, np.sin))
    turn(values, cos, sin, quantities, do)
