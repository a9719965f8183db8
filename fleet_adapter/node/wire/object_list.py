"""Read DetectedObjects or TrackedObjects into arrays, whichever node has written them."""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.wire.cdr import ORIGIN, UINT32, DecodeError, byte_order, read_header
from fleet_adapter.node.wire.frame import MAX_CLASSES, all_equal
from fleet_adapter.node.wire.messages import (
    DETECTED_OBJECT,
    DETECTED_OBJECTS,
    TRACKED_OBJECT,
    TRACKED_OBJECTS,
)
from fleet_adapter.node.wire.table import Array, Layout, layout

TYPES = {"detections": DETECTED_OBJECTS, "tracks": TRACKED_OBJECTS}

_OBJECT = {"detections": DETECTED_OBJECT, "tracks": TRACKED_OBJECT}
POSE = "kinematics.pose_with_covariance"
TWIST = "kinematics.twist_with_covariance"
ACCEL = "kinematics.acceleration_with_covariance"
_ENTRIES = (0, 1, 7, 14, 35)  # xx, xy, yy, zz and the yaw's variance, in the 6x6 matrix.
# The fields of each quantity. Those that a kind of message lacks are read as 0.
_QUANTITIES = {
    "position": [f"{POSE}.pose.position.{axis}" for axis in "xyz"],
    "orientation": [f"{POSE}.pose.orientation.{axis}" for axis in "xyzw"],
    "twist": [f"{TWIST}.twist.linear.{axis}" for axis in "xyz"],
    "yaw rate": [f"{TWIST}.twist.angular.z"],
    "acceleration": [f"{ACCEL}.accel.linear.{axis}" for axis in "xyz"],
    "size": [f"shape.dimensions.{axis}" for axis in "xyz"],
    "position covariance": [f"{POSE}.covariance.{entry}" for entry in _ENTRIES],
    "twist covariance": [f"{TWIST}.covariance.{entry}" for entry in _ENTRIES],
    "acceleration covariance": [f"{ACCEL}.covariance.{entry}" for entry in _ENTRIES],
    "orientation_availability": ["kinematics.orientation_availability"],
    "is_stationary": ["kinematics.is_stationary"],
    "has_position_covariance": ["kinematics.has_position_covariance"],
    "has_twist_covariance": ["kinematics.has_twist_covariance"],
    "existence probability": ["existence_probability"],
    "label": ["label"],  # The most probable one.
}
_FIELDS = [field for fields in _QUANTITIES.values() for field in fields]
_ENDS = accumulate(map(len, _QUANTITIES.values()))
_COLUMNS = {
    name: slice(end - len(fields), end)
    for (name, fields), end in zip(_QUANTITIES.items(), _ENDS, strict=True)
}
_CLASS_SIZE = layout(DETECTED_OBJECT, 1).size - layout(DETECTED_OBJECT, 0).size
_LABEL, _UUID = _COLUMNS["label"].start, np.dtype("V16")
_POINT_SIZE = struct.calcsize("3f")  # Of a footprint.
_MATRIX = {"xx": 0, "xy": 1, "yx": 6, "yy": 7, "yaw": 35}


def entries(entry: str, *blocks: str) -> list[str]:
    """Name the field of one entry, such as "xy", in each block's covariance."""
    return [f"{block}.covariance.{_MATRIX[entry]}" for block in blocks]


class ObjectList(NamedTuple):
    """One message. Vectors in the plane are x + iy in the message's frame."""

    stamp: int  # ns
    frame_id: str
    values: Array  # A row for each object.
    uuids: Array  # Zeros in detections.

    @classmethod
    def joined(cls, parts: Sequence["ObjectList"]) -> "ObjectList":
        """Put the objects of several messages under the header of the first."""
        uuids = np.frombuffer(b"".join([part.uuids.tobytes() for part in parts]), _UUID)
        return parts[0]._replace(values=np.concatenate([of.values for of in parts]), uuids=uuids)

    def select(self, indices: Array) -> "ObjectList":
        return ObjectList(
            self.stamp, self.frame_id, self.values.take(indices, 0), self.uuids.take(indices)
        )

    def quantity(self, name: str) -> Array:
        """View a quantity, with a column for each of its fields."""
        return self.values[:, _COLUMNS[name]]

    def plane(self, name: str) -> Array:
        vector: Array = self.quantity(name)[:, :2].copy().view(complex)[:, 0]
        return vector

    @property
    def headings(self) -> Array:
        """Give each heading as a vector of length 1."""
        x, y, z, w = self.quantity("orientation").T
        heading: Array = np.exp(1j * np.arctan2(2 * (x * y + w * z), w * w + x * x - y * y - z * z))
        return heading

    @property
    def velocities(self) -> Array:
        """Turn the twist, which is in the object's frame, back into the message's."""
        velocity: Array = self.plane("twist") * self.headings
        return velocity

    @property
    def labels(self) -> Array:
        """Give each most probable label. A number without a name counts as UNKNOWN."""
        labels = self.quantity("label")[:, 0].astype(int)
        return np.where(labels < len(LABELS), labels, 0)


class Records(NamedTuple):
    """One message, with its objects as rows of bytes that all have one layout."""

    stamp: int  # ns
    frame_id: str
    rows: Array
    layout: Layout
    order: str
    class_counts: list[int] | None  # Given only where they may differ.


def read_objects(kind: str, data: bytes) -> ObjectList:
    """Read a message of a kind in TYPES, or raise DecodeError."""
    stamp, frame_id, rows, shape, order, _ = read_records(kind, data)
    return ObjectList(stamp, frame_id, *_form(kind, shape.classes, order).read(rows))


def read_records(kind: str, data: bytes, limit: int = 2**32) -> Records:
    order, (stamp, frame_id, at) = byte_order(data), read_header(data)
    try:
        (count,) = UINT32[order].unpack_from(data, at)
        if count > limit:
            raise DecodeError(f"{count} objects are over the limit of {limit}")
        rows, form, class_counts = _rows(kind, data, at + 4, count, order)
    except struct.error:
        raise DecodeError("the message is cut short") from None
    return Records(stamp, frame_id, rows, form.layout, order, class_counts)


class _Form:
    """Where the fields lie in objects with so many classes and no footprint."""

    def __init__(self, kind: str, classes: int, order: str) -> None:
        self.layout = shape = layout(_OBJECT[kind], classes)
        self.size, self.head = shape.size, shape.head  # The head ends with the classes.
        self.uint32 = struct.Struct(order + "I").unpack_from
        self.class_count = shape.offset("classification.count")
        self.point_count = shape.offset("shape.footprint.points.count")
        self.dimensions = shape.offset("shape.dimensions.x")
        self._has_uuids = kind == "tracks"
        self._first_class = shape.offset("classification.0.label") if classes else None
        self._float32 = np.dtype(order + "f")
        self._types = []  # Each with its fields' columns, and their places in a row of that type.
        for code in "dfB":
            pairs = [
                (column, shape.offset(name) // struct.calcsize(code))
                for column, name in enumerate(_FIELDS)
                if name in shape.fields and shape.fields[name][1].replace("?", "B") == code
            ]
            columns, places = np.array(pairs).T
            self._types.append((np.dtype(order + code), columns, places))

    def read(self, rows: Array) -> tuple[Array, Array]:
        """Give the values and the UUIDs of objects that are rows of bytes."""
        count = len(rows)
        values = np.zeros((count, len(_FIELDS)))
        for dtype, columns, places in self._types:
            values[:, columns] = rows.view(dtype).take(places, 1)
        if (first := self._first_class) is not None:
            probabilities = rows.view(self._float32)[:, first // 4 + 1 : self.head // 4 : 2]
            likeliest = np.arange(count), probabilities.argmax(1)
            values[:, _LABEL] = rows[:, first : self.head : _CLASS_SIZE][likeliest]
        uuids = rows[:, :16].tobytes() if self._has_uuids else bytes(16 * count)
        return values, np.frombuffer(uuids, _UUID)


_form = cache(_Form)


def _rows(
    kind: str, data: bytes, at: int, count: int, order: str
) -> tuple[Array, _Form, list[int] | None]:
    """Give the objects as rows of bytes that all have one form."""
    bare = form = _form(kind, 0, order)
    heads, bodies, class_counts = [], [], []
    for number in range(count):
        (classes,) = bare.uint32(data, at + bare.class_count)
        if classes > MAX_CLASSES:
            raise DecodeError(f"{classes} classes are over the limit of {MAX_CLASSES}")
        own = _form(kind, classes, order)
        form = own if own.size > form.size else form
        heads.append(data[at : at + own.head])
        class_counts.append(classes)
        at += (ORIGIN - at - own.head) % 8  # Where the object would start without its padding.
        if not number:  # In most messages all objects have the form of the first.
            alike = heads[0] + memoryview(data)[at + own.head : at + count * own.size]
            if (
                len(alike) == count * own.size
                and not bare.uint32(alike, own.point_count)[0]
                and all_equal(alike, own.class_count, count, own.size)
                and all_equal(alike, own.point_count, count, own.size)
            ):
                return np.ndarray((count, own.size), "u1", alike), own, None
        footprint = bare.uint32(data, at + own.point_count)[0] * _POINT_SIZE
        moved = at + footprint + -footprint % 8
        body = data[at + own.head : at + own.dimensions]
        bodies.append(body + data[moved + own.dimensions : moved + own.size])
        at = moved + own.size
    if at > len(data):
        raise DecodeError("the message is cut short")
    joined = b"".join([h.ljust(form.head, b"\0") + b for h, b in zip(heads, bodies, strict=True)])
    return np.frombuffer(joined, "u1").reshape(count, form.size), form, class_counts or None
