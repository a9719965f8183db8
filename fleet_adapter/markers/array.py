"""Write a visualization_msgs/MarkerArray as CDR, without ROS."""

import struct
from collections import Counter
from typing import NamedTuple

import numpy as np

from fleet_adapter.wire.cdr import LITTLE_ENDIAN, ORIGIN, padded_string
from fleet_adapter.wire.frame import header_at
from fleet_adapter.wire.table import Array

LIFETIME = 2  # s. If no further array comes, a viewer removes the markers after this long.

# The constants of visualization_msgs/Marker.
LINE_LIST, SPHERE_LIST, TEXT_VIEW_FACING = 5, 7, 9
ADD, DELETEALL = 0, 3

_uint32 = struct.Struct("<I").pack
_identity = struct.Struct("<3i").pack  # id, type and action
# Position, orientation, scale, colour, lifetime, frame_locked and the number of points.
_look = struct.Struct("<3d 4d 3d 4f iI ?3x I").pack
_EMPTY_STRING = padded_string("")
_EMPTY_LIST = _uint32(0)
# colors, texture_resource, texture (stamp, frame_id, format and data) and uv_coordinates.
_NO_TEXTURE = _EMPTY_LIST + _EMPTY_STRING + bytes(8) + 2 * _EMPTY_STRING + 2 * _EMPTY_LIST
# mesh_resource, mesh_file (filename and data), and mesh_use_embedded_materials with its padding.
_NO_MESH = 2 * _EMPTY_STRING + _EMPTY_LIST + bytes(4)
_NO_POINTS = np.zeros((0, 3))
_ORIGIN = (0.0, 0.0, 0.0)

Point = tuple[float, float, float]


class Colour(NamedTuple):
    red: float
    green: float
    blue: float
    alpha: float = 1.0


class MarkerArray:
    """A whole picture. Its first marker deletes the last picture, so any one can be shown alone."""

    def __init__(self, stamp: int, frame_id: str) -> None:
        self._data = bytearray(LITTLE_ENDIAN + _uint32(0))
        self._counts: Counter[str] = Counter()  # By namespace. They give each marker its id.
        self.place(stamp, frame_id)
        self._add("", LINE_LIST, 1.0, Colour(0, 0, 0), action=DELETEALL)

    def place(self, stamp: int, frame_id: str) -> None:
        """Give the markers that follow this header."""
        self._header = header_at(stamp, frame_id, 0)[ORIGIN:-4]

    def dots(self, namespace: str, points: Array, diameter: float, colour: Colour) -> None:
        """`points` has x, y and z in each row."""
        if len(points):
            self._add(namespace, SPHERE_LIST, diameter, colour, points=points)

    def lines(self, namespace: str, points: Array, width: float, colour: Colour) -> None:
        """Each two rows of `points` are the ends of one line."""
        if len(points):
            self._add(namespace, LINE_LIST, width, colour, points=points)

    def text(self, namespace: str, text: str, at: Point, height: float, colour: Colour) -> None:
        # RViz 2 draws a space many letters wide.
        self._add(namespace, TEXT_VIEW_FACING, height, colour, at, text=text.replace(" ", "_"))

    def finish(self) -> bytes:
        self._data[ORIGIN : ORIGIN + 4] = _uint32(self._counts.total())
        return bytes(self._data[:-3])  # The last marker has no padding.

    def _add(
        self,
        namespace: str,
        kind: int,
        size: float,
        colour: Colour,
        at: Point = _ORIGIN,
        points: Array = _NO_POINTS,
        text: str = "",
        action: int = ADD,
    ) -> None:
        data, number = self._data, self._counts[namespace]
        self._counts[namespace] = number + 1
        data += self._header + padded_string(namespace) + _identity(number, kind, action)
        data += bytes((ORIGIN - len(data)) % 8)
        # RViz warns of a scale on an axis that this kind of marker does not use.
        scale = {LINE_LIST: (size, 0, 0), TEXT_VIEW_FACING: (0, 0, size)}.get(kind, (size,) * 3)
        data += _look(*at, 0, 0, 0, 1, *scale, *colour, LIFETIME, 0, False, len(points))
        if len(points):
            data += bytes((ORIGIN - len(data)) % 8) + points.astype("<f8").tobytes()
        data += _NO_TEXTURE + padded_string(text) + _NO_MESH
