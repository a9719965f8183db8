"""Read the few fields of a TrackedObjects message that a score needs, and read them quickly."""

import struct
from typing import NamedTuple

from fleet_adapter.wire.cdr import ORIGIN
from fleet_adapter.wire.frame import stamp_of
from fleet_adapter.wire.messages import TRACKED_OBJECT
from fleet_adapter.wire.table import layout

_BARE = layout(TRACKED_OBJECT, 0)
_CLASS_SIZE = layout(TRACKED_OBJECT, 1).size - _BARE.size
_POSITION = _BARE.offset("kinematics.pose_with_covariance.pose.position.x")
_TO_TWIST = _BARE.offset("kinematics.twist_with_covariance.twist.linear.x") - _POSITION
_HEAD = struct.Struct("<16s4xI")  # The UUID, the existence probability and the class count.
_VECTOR = struct.Struct("<3d")


class ScoredTrack(NamedTuple):
    uuid: bytes
    position: complex  # m, as x + iy in the message's frame
    z: float  # m
    speed: float  # m/s


def read_tracks(data: bytes) -> tuple[int, list[ScoredTrack]]:
    """Give the stamp in ns and the objects of a little-endian message without footprints."""
    (id_length,) = struct.unpack_from(f"<{ORIGIN}x8xI", data)
    header = struct.Struct(f"<{ORIGIN}x12x{id_length + -id_length % 4}xI")
    at, tracks = header.size, []
    for _ in range(*header.unpack_from(data)):
        uuid, classes = _HEAD.unpack_from(data, at)
        at += _HEAD.size + classes * _CLASS_SIZE
        at += (ORIGIN - at) % 8
        x, y, z = _VECTOR.unpack_from(data, at)
        forward, sideways, _ = _VECTOR.unpack_from(data, at + _TO_TWIST)
        tracks.append(ScoredTrack(uuid, complex(x, y), z, abs(complex(forward, sideways))))
        at += _BARE.size - _POSITION
    return stamp_of(data), tracks
