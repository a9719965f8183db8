"""Notice a radar that repeats one list of objects with fresh stamps, while the vehicle moves."""

from typing import NamedTuple

from fleet_adapter.node.ego import Ego, Twist
from fleet_adapter.node.objects import POSITION, VELOCITY, Objects, X, Y

_LEAST_TIME = 1.0  # s. A driver may send faster than its radar measures.
_LEAST_TRAVEL = 1.0  # m
_MANY = 5  # This many objects never all keep pace with the vehicle to the last digit.


class Freeze(NamedTuple):
    objects: int
    seconds: float  # For which the list has not changed.
    metres: float  # That the vehicle has moved meanwhile.


class FrozenCheck:
    """It may be given every frame or only some. The first one that differs ends a freeze."""

    def __init__(self, ego: Ego) -> None:
        self.found: Freeze | None = None
        self._ego = ego
        self._list = b""  # The positions and ids.
        self._stamp = 0
        self._seconds = self._metres = 0.0

    def add(self, stamp: int, frame_id: str, objects: Objects) -> None:
        values, uuids = objects
        # Evenly spaced posts can be in the same places a second later, but with other ids.
        listed = values[X].tobytes() + values[Y].tobytes() + uuids.tobytes()
        before, self._stamp = self._stamp, stamp
        if listed != self._list or not listed:
            self.found, self._list, self._seconds, self._metres = None, listed, 0.0, 0.0
        elif stamp > before and (twist := self._ego.motion.at(stamp)):
            self._seconds += (stamp - before) / 1e9
            self._metres += self._travel(before, stamp, twist)
            is_due = self._seconds >= _LEAST_TIME and self._metres >= _LEAST_TRAVEL
            if self.found or (is_due and self._must_have_moved(frame_id, objects, twist)):
                self.found = Freeze(len(uuids), self._seconds, self._metres)

    def _travel(self, start: int, end: int, twist: Twist) -> float:
        """Go by the twist or, if that says less, by the pose. Either may be wrong."""
        metres = abs(twist.travel((end - start) / 1e9)[0])
        first, last = map(self._ego.motion.pose_at, (start, end))
        if first and last and last.position:  # A pose that is not filled in is at 0.
            return min(metres, abs(last.position - first.position))
        return metres

    def _must_have_moved(self, frame_id: str, objects: Objects, twist: Twist) -> bool:
        """A few objects may keep their places, unless one claims to approach or to leave."""
        if len(objects.uuids) >= _MANY:
            return True
        if not (mount := self._ego.mounts.between(frame_id, self._ego.frame)):
            return False
        beams = mount.turn(objects.plane(POSITION)) + mount.position
        relative = mount.turn(objects.plane(VELOCITY)) - complex(twist.x, twist.y)
        range_rates = abs((relative * beams.conj()).real) / (abs(beams) + 1e-9)
        return bool(range_rates.max() * self._seconds >= _LEAST_TRAVEL)
