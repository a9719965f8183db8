"""The vehicle's recent odometry."""

import cmath
import math
import struct
from bisect import bisect
from functools import lru_cache
from typing import NamedTuple

from fleet_adapter.node.ego.transform import UNIT_TOLERANCE, Transform
from fleet_adapter.node.wire.cdr import AFTER_STAMP, ORIGIN, UINT32, DecodeError, byte_order, text
from fleet_adapter.node.wire.messages import FIELDS, ODOMETRY
from fleet_adapter.node.wire.table import layout

REACH = 5 * 10**8  # ns. Odometry that is further from a stamp counts as missing.

_SAMPLES_KEPT = 1024
_FASTEST = 1000.0  # m/s and rad/s
_FARTHEST = 1e9  # m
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
        return complex(self.x, self.y) * seconds * cmath.rect(1, half_turn), 2 * half_turn


class Pose(NamedTuple):
    """Where the vehicle is on the map. It may jump when the vehicle is localised anew."""

    position: complex  # m, as x + iy
    heading: float | None  # rad. None if the orientation is not a unit quaternion.


# An odometry's position and quaternion as they were sent, and the mount of its child frame unless
# that is the vehicle's. Few poses are ever asked for, so they are worked out only then.
SentPose = tuple[tuple[float, ...], Transform | None]


@lru_cache(16)
def _form(order: str, id_length: int, child_length: int) -> struct.Struct:
    """Lay out an Odometry with frame ids of these lengths, skipping the covariances."""
    start = f"{order}{ORIGIN}x iI 4x{id_length + -id_length % 4}x 4x{child_length}s"
    padding = (ORIGIN - struct.calcsize(start)) % 8
    return struct.Struct(f"{start} {padding}x 7d{_POSE.size - 7 * 8}x 6d{_TWIST.size - 6 * 8}x")


def decode_odometry(data: bytes) -> tuple[int, str, tuple[float, ...], tuple[float, ...]]:
    """Return the stamp in ns, the child frame, the pose's seven numbers and the twist's six."""
    order = byte_order(data)
    read = UINT32[order].unpack_from
    try:
        (id_length,) = read(data, AFTER_STAMP)
        (child_length,) = read(data, AFTER_STAMP + 4 + id_length + -id_length % 4)
        values = _form(order, id_length, child_length).unpack_from(data)
    except struct.error:
        raise DecodeError("the message is cut short") from None
    pose, twist = values[3:10], values[10:]
    if not math.hypot(*twist) < _FASTEST:
        raise DecodeError(f"its twist has the size {math.hypot(*twist):.3g}")
    return values[0] * 10**9 + values[1], text(values[2]), pose, twist


def _in_the_plane(sent: SentPose | None) -> Pose | None:
    if sent is None:
        return None
    (east, north, _, x, y, z, w), mount = sent
    if not math.hypot(east, north) < _FARTHEST:
        return None
    position = complex(east, north)
    if not abs(math.hypot(x, y, z, w) - 1) <= UNIT_TOLERANCE:
        return Pose(position, None)
    if mount is None:
        return Pose(position, math.atan2(2 * (x * y + w * z), w * w + x * x - y * y - z * z))
    child = Transform.of_quaternion((x, y, z, w), (east, north, 0.0))
    vehicle = child.after(mount.inverse())
    return Pose(vehicle.position, vehicle.yaw)


class Motion:
    def __init__(self) -> None:
        self.stamps: list[int] = []
        self._twists: list[Twist] = []
        self._poses: list[SentPose | None] = []

    def add(self, stamp: int, twist: Twist, pose: SentPose | None = None) -> None:
        stamps, twists, poses = self.stamps, self._twists, self._poses
        if stamps and stamp <= stamps[-1]:  # A replay has looped, or a later stamp was wrong.
            kept = bisect(stamps, stamp - 1)
            del stamps[kept:], twists[kept:], poses[kept:]
        elif len(stamps) >= 2 * _SAMPLES_KEPT:
            del stamps[:_SAMPLES_KEPT], twists[:_SAMPLES_KEPT], poses[:_SAMPLES_KEPT]
        stamps.append(stamp)
        twists.append(twist)
        poses.append(pose)

    def pose_at(self, stamp: int) -> Pose | None:
        """Interpolate the pose, or carry the nearest one on by the twist."""
        stamps = self.stamps
        after = bisect(stamps, stamp)
        if after and stamps[after - 1] == stamp:
            return _in_the_plane(self._poses[after - 1])
        near = [
            (stamps[index], pose, self._twists[index])
            for index in range(max(after - 1, 0), min(after + 1, len(stamps)))
            if abs(stamps[index] - stamp) <= REACH and (pose := _in_the_plane(self._poses[index]))
        ]
        if not near:
            return None
        start, (position, heading), twist = near[0]
        if len(near) == 1:
            if heading is None:
                return None
            travelled, turned = twist.travel((stamp - start) / 1e9)
            return Pose(position + travelled * cmath.rect(1, heading), heading + turned)
        end, later, _ = near[1]
        late = (stamp - start) / (end - start)
        position += late * (later.position - position)
        if heading is None or later.heading is None:
            return Pose(position, None)
        return Pose(position, heading + late * math.remainder(later.heading - heading, math.tau))

    def mean_twist(self, start: int, end: int) -> Twist:
        """Average the samples after one stamp and up to another. There must be at least one."""
        twists = self._twists[bisect(self.stamps, start) : bisect(self.stamps, end)]
        count, (x, y, z, yaw_rate) = len(twists), map(sum, zip(*twists, strict=True))
        return Twist(x / count, y / count, z / count, yaw_rate / count)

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
