"""The vehicle's recent odometry."""

import math
import struct
from bisect import bisect
from functools import lru_cache
from typing import NamedTuple

from fleet_adapter.wire.cdr import ORIGIN, DecodeError, byte_order, text
from fleet_adapter.wire.messages import FIELDS, ODOMETRY
from fleet_adapter.wire.table import layout

REACH = 5 * 10**8  # ns. Odometry that is further from a stamp counts as missing.

_SAMPLES_KEPT = 1024
_FASTEST = 1000.0  # m/s and rad/s
_POSE, _TWIST = (layout(FIELDS[ODOMETRY][part], 0) for part in ("pose", "twist"))


class Twist(NamedTuple):
    """In the vehicle's own frame."""

    x: float  # m/s
    y: float
    z: float
    yaw_rate: float  # rad/s

    def travel(self, seconds: float) -> tuple[complex, float]:
        """Return where the vehicle is after a time on this arc, and how far it has turned."""
        half_turn = self.yaw_rate * seconds / 2
        along_chord = complex(math.cos(half_turn), math.sin(half_turn))
        return complex(self.x, self.y) * seconds * along_chord, 2 * half_turn


class Odometry(NamedTuple):
    stamp: int  # ns
    child_frame_id: str
    linear: tuple[float, ...]
    angular: tuple[float, ...]


@lru_cache(16)
def _form(order: str, id_length: int, child_length: int) -> struct.Struct:
    """Skip the pose, which may jump when the vehicle is localised anew, and the covariances."""
    start = f"{order}{ORIGIN}x iI 4x{id_length + -id_length % 4}x 4x{child_length}s"
    padding = (ORIGIN - struct.calcsize(start)) % 8
    return struct.Struct(f"{start} {padding + _POSE.size}x 6d{_TWIST.size - 6 * 8}x")


def decode_odometry(data: bytes) -> Odometry:
    order = byte_order(data)
    try:
        start = f"{order}{ORIGIN}x 8x I"
        (id_length,) = struct.unpack_from(start, data)
        after_id = struct.calcsize(start) + id_length + -id_length % 4
        (child_length,) = struct.unpack_from(order + "I", data, after_id)
        values = _form(order, id_length, child_length).unpack_from(data)
    except struct.error:
        raise DecodeError("the message is cut short") from None
    if not math.hypot(*values[3:]) < _FASTEST:
        raise DecodeError(f"its twist has the size {math.hypot(*values[3:]):.3g}")
    return Odometry(values[0] * 10**9 + values[1], text(values[2]), values[3:6], values[6:])


class Motion:
    def __init__(self) -> None:
        self.stamps: list[int] = []
        self._twists: list[Twist] = []

    def add(self, stamp: int, twist: Twist) -> None:
        stamps, twists = self.stamps, self._twists
        if stamps and stamp <= stamps[-1]:  # A replay has looped, or a later stamp was wrong.
            kept = bisect(stamps, stamp - 1)
            del stamps[kept:], twists[kept:]
        elif len(stamps) >= 2 * _SAMPLES_KEPT:
            del stamps[:_SAMPLES_KEPT], twists[:_SAMPLES_KEPT]
        stamps.append(stamp)
        twists.append(twist)

    def at(self, stamp: int) -> Twist | None:
        """Interpolate between the samples within reach."""
        stamps, twists = self.stamps, self._twists
        after = bisect(stamps, stamp)
        has_after = after < len(stamps) and stamps[after] - stamp <= REACH
        if not after or stamp - stamps[after - 1] > REACH:
            return twists[after] if has_after else None
        if not has_after:
            return twists[after - 1]
        late = (stamp - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        (x, y, z, turn), (x2, y2, z2, turn2) = twists[after - 1 : after + 1]
        return Twist(
            x + late * (x2 - x),
            y + late * (y2 - y),
            z + late * (z2 - z),
            turn + late * (turn2 - turn),
        )
