"""The stage that a reader fills, and the steps that several input types have in common."""

import struct

import numpy as np

from fleet_adapter.config import DEFAULTED, LABELS, Settings
from fleet_adapter.node import objects as rows
from fleet_adapter.node.ego import Twist
from fleet_adapter.node.objects import ACCELERATION, VELOCITY, X, Y, Z
from fleet_adapter.node.staging import Program, Stage
from fleet_adapter.node.wire import messages
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.table import Array, Layout

_VECTORS = ("position", "velocity", "acceleration", "size")
_XX, _XY, _YY = 0, 1, 3  # In a radar's upper triangle.
_ROUNDING_ALLOWANCE = 1.001
_UNKNOWN_COVARIANCE = 1e6  # Nebula's placeholder.
# The length and the width that ars408_driver gives every object, as one number to compare.
_ARS408_SIZE = np.full(2, 1.8, "f4").view("u8")[0]
_STANDING = 1.0  # m/s
_TWIST = struct.Struct(f"{len(Twist._fields)}d")
# The rows TRACK_HEADING, STATIONARY and DETECTION_HEADING of what moves, and of what stands.
_MOTION_FLAGS = np.array(
    [
        (messages.ORIENTATION_AVAILABLE, messages.ORIENTATION_UNAVAILABLE),
        (False, True),
        (messages.ORIENTATION_SIGN_UNKNOWN, messages.ORIENTATION_UNAVAILABLE),
    ],
    float,
)

# The settings that reading depends on: the defaults, each in its row, and the label remap.
CONSTANTS = np.dtype([("defaults", "f8", (rows.XX, 1)), ("labels", "u1", 256)])


def row_of(field: str) -> int:
    """Find a vector's entry by its name in RadarInfo, such as size_x."""
    vector, _, axis = field.partition("_")
    return {"x": X, "y": Y, "z": Z}[axis] + _VECTORS.index(vector)


def constants(settings: Settings) -> Array:
    """Pack a radar's settings. A label's number without a name gives UNKNOWN."""
    packed = np.zeros((), CONSTANTS)
    for name in DEFAULTED:
        packed["defaults"][row_of(name)] = getattr(settings, f"default_{name}")
    remap = settings.classification_remap
    packed["labels"][: len(LABELS)] = [LABELS.index(remap[label]) for label in LABELS]
    return packed


class FrameStage(Stage):
    """One frame's objects and header. Radars share it, so it is given their constants each time.

    `program` works on the values as the driver sent them, and `in_vehicle_frame` once they have
    been transformed. The methods after `set_twist` each add a step to one of the two.
    """

    def __init__(self, capacity: int, classes: int) -> None:
        super().__init__(capacity, classes)
        self.stamp, self.frame_id = 0, ""  # The driver's stamp in ns, and the objects' frame.
        self.header = b""  # That of the radar's own outputs, if it is the driver's.
        self.passed: Array | None = None  # The objects that the noise filter leaves, unless all.
        self.impossible = bytearray(rows.SIZE * capacity)  # 1 for each such cross term.
        self.program, self.in_vehicle_frame = Program(), Program()
        self._constants, self._twist = bytearray(CONSTANTS.itemsize), bytearray(_TWIST.size)
        self.constants: Array = np.ndarray((), CONSTANTS, self._constants)
        self.values[rows.STATUS] = messages.MEASUREMENT_MEASURED

    def run(self, count: int, salt: bytes, constants: bytes) -> None:
        """Run `program`, which finds the radar's salt in `uuids`, and adds its ids to that."""
        self.count, self.uuid_bytes[:], self._constants[:] = count, salt * self.capacity, constants
        self.program.run()

    def set_twist(self, twist: Twist) -> None:
        _TWIST.pack_into(self._twist, 0, *twist)

    def add_to_uuids(self, sent: Array) -> None:
        do, uuids = self.program, self.uuids.view("u8")
        do(np.bitwise_xor, uuids, do.copy(sent, to=self.uuids.copy()).view("u8"), to=uuids)

    def drop_huge_covariances(self) -> None:
        do, covariances = self.program, self.values[rows.XX : rows.YAW_VARIANCE]
        do.put(0.0, to=covariances, where=do(np.greater_equal, covariances, _UNKNOWN_COVARIANCE))

    def clean_covariances(self) -> None:
        """Make 0 of what is not provided, and of cross terms that no covariance can have."""
        do, values = self.program, self.values
        variances, xy = values[rows.XX : rows.XY], values[rows.XY : rows.YAW_VARIANCE]
        xx, yy = values[rows.XX : rows.YY], values[rows.YY : rows.XY]
        do.put(0.0, to=variances, where=do(np.less_equal, variances, 0.0))
        do.put(0.0, to=xy, where=do(np.equal, xy, messages.NOT_PROVIDED))
        do.copy(do(np.logical_and, xx, yy), to=values[rows.HAS_VARIANCES : rows.TRACK_HEADING])
        bound = do(np.multiply, do(np.multiply, xx, yy), _ROUNDING_ALLOWANCE)
        impossible: Array = np.ndarray(xy.shape, bool, self.impossible)
        do.put(0.0, to=xy, where=do(np.greater, do(np.multiply, xy, xy), bound, to=impossible))

    def find_what_is_measured(self) -> None:
        """Without RadarInfo, a z or a size of 0 is not provided. Such a size gets its default."""
        do, values = self.program, self.values
        do.copy(do(np.not_equal, values[Z], 0.0), to=values[rows.Z_MEASURED])
        sizes = values[rows.SIZES]
        given = do(np.greater, sizes, 0.0)
        footprints = np.zeros((self.capacity, 2), "f4")
        do.copy(sizes[:2], to=footprints.T)
        varies = do(np.not_equal, footprints.view("u8")[:, 0], _ARS408_SIZE)
        measured = do(np.logical_and, do(np.logical_and, given[0], given[1]), varies)
        do.copy(measured, to=values[rows.SIZE_MEASURED])
        defaults = self.constants["defaults"][rows.SIZES]
        do.copy(defaults, to=sizes, where=do(np.logical_not, given))

    def add_own_motion(self) -> None:
        """Add the velocity of the point of the vehicle's frame where each object is."""
        do, values, own = self.in_vehicle_frame, self.values, np.frombuffer(self._twist)
        ahead, aside, up, yaw_rate = (own[index, ...] for index in range(len(own)))
        for axis, added in (
            (X, do(np.subtract, ahead, do(np.multiply, yaw_rate, values[Y]))),
            (Y, do(np.add, aside, do(np.multiply, yaw_rate, values[X]))),
            (Z, up),
        ):
            do(np.add, values[axis + VELOCITY], added, to=values[axis + VELOCITY])
        do.copy(0.0, to=values[rows.vector(ACCELERATION)])

    def head_along_the_velocity(self) -> None:
        """What stands gets the vehicle's heading, as one that is unavailable."""
        do, values = self.in_vehicle_frame, self.values
        x, y = values[X + VELOCITY], values[Y + VELOCITY]
        standing = do(np.less, do(np.hypot, x, y), _STANDING)
        do.put(0.0, to=do(np.arctan2, y, x, to=values[rows.YAW]), where=standing)
        flags = values[rows.TRACK_HEADING : rows.DETECTION_HEADING + 1]
        do.call(_MOTION_FLAGS.take, standing, 1, flags, "clip")


class RecordStage(FrameStage):
    """A stage with room for the bytes of a message's objects, which all have one layout."""

    def __init__(self, capacity: int, layout: Layout, order: str, classes: int) -> None:
        super().__init__(capacity, classes)
        self._records = memoryview(bytearray(capacity * layout.size))
        self._layout, self._order = layout, order

    def fill(self, frame: Frame, salt: bytes, constants: bytes) -> FrameStage:
        frame.unpack_into(self._records)
        self.stamp, self.frame_id = frame.stamp, frame.frame_id
        self.class_counts = frame.class_counts
        self.run(frame.count, salt, constants)
        return self

    def field(self, names: object, code: str = "") -> Array:
        return self._layout.block(names, self._order, code).view(self._records, self.capacity)

    def copy(self, names: object, to: int | slice) -> Array:
        """Copy a field, or evenly spaced ones, to some rows."""
        sent = self.field(names)
        return self.program.copy(sent, to=self.values[to].reshape(sent.shape))

    def copy_vectors(self) -> None:
        """Copy the vectors and covariances, which RadarObject and RadarTrack name alike."""

        def covariances(entry: int) -> list[str]:
            return [f"{vector}_covariance.{entry}" for vector in _VECTORS[: rows.SIZE]]

        self.copy([[f"{of}.{axis}" for of in _VECTORS] for axis in "xyz"], to=slice(X, rows.XX))
        self.copy([covariances(_XX), covariances(_YY)], to=slice(rows.XX, rows.XY))
        self.copy(covariances(_XY), to=slice(rows.XY, rows.YAW_VARIANCE))

    def copy_classes(self, name: str) -> None:
        """Copy a list of labels with their probabilities, and remap the labels."""
        do, entries = self.program, [f"{name}.{index}" for index in range(self.classes)]
        self.copy(f"{name}.count", to=rows.CLASS_COUNT)
        self.copy([f"{entry}.probability" for entry in entries], to=rows.PROBABILITIES)
        numbers = bytearray(self.classes * self.capacity)
        labels = np.frombuffer(numbers, "u1").reshape(self.classes, self.capacity)
        do.copy(self.field([f"{entry}.label" for entry in entries]), to=labels)
        do.call(_translate, numbers, self.constants["labels"].data)
        do.copy(labels, to=self.values[rows.LABELS])


def _translate(labels: bytearray, remap: memoryview) -> None:
    labels[:] = labels.translate(remap)
