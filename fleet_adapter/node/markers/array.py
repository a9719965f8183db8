"""Write a visualization_msgs/MarkerArray as CDR, without ROS.

A picture has hundreds of markers, for which the general `cdr.encode` would be too slow.
"""

import struct
from collections import Counter
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.cdr import LITTLE_ENDIAN, ORIGIN, padded_string
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.table import Array

LIFETIME = 2  # s. If no further array comes, a viewer removes the markers after this long.

# The constants of visualization_msgs/Marker.
LINE_LIST, SPHERE_LIST, TEXT_VIEW_FACING = 5, 7, 9
ADD, DELETEALL = 0, 3

_uint32 = struct.Struct("<I").pack
_id_type_action = struct.Struct("<3i").pack
# Position, orientation, scale, colour, lifetime, frame_locked and the number of points.
_appearance = struct.Struct("<3d 4d 3d 4f iI ?3x I").pack
_EMPTY_STRING = padded_string("")
_EMPTY_LIST = _uint32(0)
# colors, texture_resource, texture (stamp, frame_id, format and data) and uv_coordinates.
_NO_TEXTURE = _EMPTY_LIST + _EMPTY_STRING + bytes(8) + 2 * _EMPTY_STRING + 2 * _EMPTY_LIST
# mesh_resource, mesh_file (filename and data), and mesh_use_embedded_materials with its padding.
_NO_MESH = 2 * _EMPTY_STRING + _EMPTY_LIST + bytes(4)
_NO_POINTS = np.zeros((0, 3))

Point = tuple[float, float, float]


class Colour(NamedTuple):
    red: float
    green: float
    blue: float
    alpha: float = 1.0


WHITE = Colour(1, 1, 1)


class MarkerArray:
    """A whole picture. Its first marker deletes the previous one, so each can be shown alone.

    All markers are `frame_locked`. Otherwise RViz, whose fixed frame in Autoware is `map`, would
    place each once, so that it trails the vehicle, and hide it if that transform has not come yet.
    """

    def __init__(self, stamp: int, frame_id: str) -> None:
        self._data = bytearray(LITTLE_ENDIAN + _uint32(0))
        self._counts: Counter[str] = Counter()  # By namespace. They give each marker its id.
        self.set_header(stamp, frame_id)
        self._add("", LINE_LIST, (1, 0, 0), Colour(0, 0, 0), action=DELETEALL)

    def set_header(self, stamp: int, frame_id: str) -> None:
        """Use this stamp and frame for the markers that are added from now on."""
        self._header = header_at(stamp, frame_id, 0)[ORIGIN:-4]

    def dots(self, namespace: str, points: Array, diameter: float, colour: Colour) -> None:
        """`points` has x, y and z in each row."""
        if len(points):
            self._add(namespace, SPHERE_LIST, (diameter,) * 3, colour, points=points)

    def lines(self, namespace: str, points: Array, width: float, colour: Colour) -> None:
        """Each two rows of `points` are the ends of one line."""
        if len(points):
            self._add(namespace, LINE_LIST, (width, 0, 0), colour, points=points)

    def text(self, namespace: str, text: str, at: Point, height: float, colour: Colour) -> None:
        text = text.replace(" ", "_")  # RViz 2 draws a space many letters wide.
        self._add(namespace, TEXT_VIEW_FACING, (0, 0, height), colour, at, text=text)

    def finish(self) -> bytes:
        self._data[ORIGIN : ORIGIN + 4] = _uint32(self._counts.total())
        return bytes(self._data[:-3])  # The last marker has no padding.

    def _add(
        self,
        namespace: str,
        kind: int,
        scale: Point,  # RViz warns unless it is 0 on each axis that this kind does not use.
        colour: Colour,
        at: Point = (0, 0, 0),
        points: Array = _NO_POINTS,
        text: str = "",
        action: int = ADD,
    ) -> None:
        data, number = self._data, self._counts[namespace]
        self._counts[namespace] = number + 1
        data += self._header + padded_string(namespace) + _id_type_action(number, kind, action)
        data += bytes((ORIGIN - len(data)) % 8)
        data += _appearance(*at, 0, 0, 0, 1, *scale, *colour, LIFETIME, 0, True, len(points))
        if len(points):
            data += bytes((ORIGIN - len(data)) % 8) + points.astype("<f8").tobytes()
        data += _NO_TEXTURE + padded_string(text) + _NO_MESH
