"""Notice a radar that repeats one list of objects with fresh stamps, while the vehicle moves."""

import math
from typing import NamedTuple

from fleet_adapter.node.ego import Ego, Pose, Twist
from fleet_adapter.node.objects import POSITION, VELOCITY, Objects, X, Y

_LEAST_TIME = 1.0  # s. A driver may send faster than its radar measures.
_LEAST_TRAVEL = 1.0  # m
_LONGEST_INTERVAL = 0.5  # s. No more counts between two frames, since a stamp may be wrong.
_STANDING = 0.2  # m/s. A slower twist may be the bias of a vehicle that stands.
_MANY = 5  # This many objects never all keep pace with the vehicle to the last digit.


class Freeze(NamedTuple):
    objects: int
    seconds: float  # Of driving, in which the list has not changed.
    metres: float  # That the vehicle has moved meanwhile.


class FrozenCheck:
    """It may be given every frame or only some. The first one that differs ends a freeze."""

    def __init__(self, ego: Ego, radar: str) -> None:
        self.found: Freeze | None = None
        self._radar, self._ego = radar, ego
        self._stamp, self._list = 0, (b"", b"", b"")  # The last frame's.
        self._seconds, self._travelled = 0.0, 0j  # Since the list has stayed the same.
        self._start: Pose | None = None  # Where the vehicle was then.

    def add(self, stamp: int, frame_id: str, objects: Objects) -> None:
        (values, uuids), before, last_list = objects, self._stamp, self._list
        # Evenly spaced posts can be in the same places a second later, but with other ids.
        self._stamp, self._list = stamp, (values[X].tobytes(), values[Y].tobytes(), uuids.tobytes())
        if self._list != last_list or not len(uuids):
            self.found, self._seconds, self._travelled = None, 0.0, 0j
            return
        twist, seconds = self._ego.motion.at(stamp), min((stamp - before) / 1e9, _LONGEST_INTERVAL)
        if not twist or seconds <= 0 or math.hypot(twist.x, twist.y) < _STANDING:
            return
        if not self._seconds:
            self._start = self._ego.motion.pose_at(before)
        self._seconds += seconds
        self._travelled += twist.travel(seconds)[0]
        metres = self._metres(stamp)
        is_due = self._seconds >= _LEAST_TIME and metres >= _LEAST_TRAVEL
        if self.found or (is_due and self._must_have_moved(frame_id, objects, twist)):
            self.found = Freeze(len(objects.uuids), self._seconds, metres)

    def _metres(self, stamp: int) -> float:
        """Go by the twist or, if that says less, by the pose. Either may be wrong."""
        start, end = self._start, self._ego.motion.pose_at(stamp)
        if start and end and end.position:  # A pose that is not filled in is at 0.
            return min(abs(self._travelled), abs(end.position - start.position))
        return abs(self._travelled)

    def _must_have_moved(self, frame_id: str, objects: Objects, twist: Twist) -> bool:
        """Echoes in a zone keep their places. So may a few others, unless one claims not to."""
        if not (mount := self._ego.mounts.between(frame_id, self._ego.frame)):
            return len(objects.uuids) >= _MANY
        beams = mount.turn(objects.plane(POSITION)) + mount.position
        relative = mount.turn(objects.plane(VELOCITY)) - complex(twist.x, twist.y)
        range_rates = abs((relative * beams.conj()).real) / (abs(beams) + 1e-9)
        changes = range_rates[self._ego.zones.outside(self._radar, beams)] * self._seconds
        return len(changes) >= _MANY or bool((changes >= _LEAST_TRAVEL).any())
