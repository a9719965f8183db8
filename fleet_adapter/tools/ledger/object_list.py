"""Read DetectedObjects or TrackedObjects into arrays, whichever node has written them."""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.objects import UUID
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import (
    ACCEL,
    DETECTED_OBJECT,
    DETECTED_OBJECTS,
    POSE,
    TRACKED_OBJECT,
    TRACKED_OBJECTS,
    TWIST,
)
from fleet_adapter.node.wire.table import Array, Layout, layout

TYPES = {"detections": DETECTED_OBJECTS, "tracks": TRACKED_OBJECTS}

_OBJECT = {"detections": DETECTED_OBJECT, "tracks": TRACKED_OBJECT}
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
_LABEL = _COLUMNS["label"].start


class ObjectList(NamedTuple):
    """One message. Vectors in the plane are x + iy in the message's frame."""

    stamp: int  # ns
    frame_id: str
    values: Array  # A row for each object.
    uuids: Array  # Zeros in detections.

    @classmethod
    def joined(cls, parts: Sequence["ObjectList"]) -> "ObjectList":
        """Put the objects of several messages under the header of the first."""
        uuids = np.frombuffer(b"".join([part.uuids.tobytes() for part in parts]), UUID)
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


def read_objects(kind: str, data: bytes) -> ObjectList:
    """Read a message of a kind in TYPES, or raise DecodeError."""
    frame = Frame(data, layout(_OBJECT[kind], 0), limit=2**32)
    count, shape = frame.count, frame.layout
    rows, values = np.empty((count, shape.size), "u1"), np.zeros((count, len(_FIELDS)))
    frame.unpack_into(rows.ravel().data)
    for code, columns, places in _places(shape):
        values[:, columns] = rows.view(frame.order + code).take(places, 1)
    if shape.classes:  # They end with the head, and each is two words: a label and a probability.
        classes = rows[:, shape.offset("classification.0.label") : shape.head].copy()
        likeliest = classes.view(frame.order + "f")[:, 1::2].argmax(1)
        values[:, _LABEL] = classes[np.arange(count), 8 * likeliest]
    uuids = rows[:, :16].tobytes() if kind == "tracks" else bytes(16 * count)
    return ObjectList(frame.stamp, frame.frame_id, values, np.frombuffer(uuids, UUID))


@cache
def _places(shape: Layout) -> list[tuple[str, Array, Array]]:
    """Give each type with its fields' columns, and their places in a row of that type."""
    types = []
    for code in "dfB":
        pairs = [
            (column, shape.offset(name) // struct.calcsize(code))
            for column, name in enumerate(_FIELDS)
            if name in shape.fields and shape.fields[name][1].replace("?", "B") == code
        ]
        columns, places = np.array(pairs).T
        types.append((code, columns, places))
    return types
