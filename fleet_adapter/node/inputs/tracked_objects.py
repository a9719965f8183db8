"""Read the TrackedObjects of another adapter."""

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.inputs.frame_stage import FrameStage, RecordStage
from fleet_adapter.node.inputs.reader import Reader
from fleet_adapter.node.objects import SIZE, VELOCITY, X, Y, turned
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import SHAPE_CYLINDER, TRACKED_OBJECT
from fleet_adapter.node.wire.object_list import ACCEL, POSE, TWIST, entries
from fleet_adapter.node.wire.table import Layout, layout

_BARE = layout(TRACKED_OBJECT, 0)
_BLOCKS = (POSE, TWIST, ACCEL)
_VECTORS = (
    f"{POSE}.pose.position",
    f"{TWIST}.twist.linear",
    f"{ACCEL}.accel.linear",
    "shape.dimensions",
)


class TrackedObjectsReader(Reader):
    def load(self, data: bytes) -> FrameStage:
        frame = Frame(data, _BARE)
        stage = self._space.stage(_plan, frame.count, frame.layout, frame.order)
        return stage.fill(frame, self._salt, self._constants)


def _plan(capacity: int, shape: Layout, order: str) -> RecordStage:
    stage = RecordStage(capacity, shape, order, shape.classes)
    do, values = stage.program, stage.values
    for quantity, vector in enumerate(_VECTORS):
        stage.copy([f"{vector}.{axis}" for axis in "xyz"], to=row.vector(quantity))
    for quantity, block in enumerate(_BLOCKS):
        variances = [*entries("xx", block), *entries("yy", block)]
        stage.copy(variances, to=slice(row.XX + quantity, row.XY, row.YY - row.XX))
        stage.copy(entries("xy", block), to=row.XY + quantity)
    stage.copy(entries("yaw", *_BLOCKS[:2]), to=slice(row.YAW_VARIANCE, row.YAW))
    stage.drop_huge_covariances()
    stage.clean_covariances()
    stage.copy(f"{TWIST}.twist.angular.z", to=row.YAW_RATE)
    stage.copy("existence_probability", to=row.EXISTENCE)
    flags = ["kinematics.orientation_availability", "kinematics.is_stationary"]
    do.copy(stage.field(flags, "B"), to=values[row.TRACK_HEADING : row.STATIONARY + 1])
    do.copy(values[row.TRACK_HEADING], to=values[row.DETECTION_HEADING])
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
    is_default = do(np.equal, values[row.SIZES][:2], defaults[row.SIZES][:2])
    do.put(0.0, to=values[row.SIZE_MEASURED], where=do(np.logical_and, *is_default))


def _leave_the_objects_frame(stage: RecordStage) -> None:
    """Rotate the twist and the acceleration by the object's yaw, into the frame of the message."""
    do, values = stage.program, stage.values
    # A quaternion turns the x axis to the direction (w + iz)² + (x + iy)² in the plane.
    halves = np.zeros((2, stage.capacity), complex)
    for axes, part in ("wx", halves.real), ("zy", halves.imag):
        do.copy(stage.field([f"{POSE}.pose.orientation.{axis}" for axis in axes]), to=part)
    ahead = do(np.add, *do(np.multiply, halves, halves))
    yaw = do(np.arctan2, ahead.imag, ahead.real, to=values[row.YAW])
    quantities = slice(VELOCITY, SIZE)
    cos, sin = (do.copy(do(of, yaw), to=values[quantities].copy()) for of in (np.cos, np.sin))
    results = turned(values, cos, sin, quantities, do)
    for start, result in zip((X, Y, row.XX, row.YY, row.XY), results, strict=True):
        do.copy(result, to=values[start:][quantities])
