"""Notice a radar that sees far fewer objects than usual, or far less far.

That alone is no fault: the road may be empty, or a wall may be near. It is one where the radar
misses objects that are known to be in its field of view.
"""

import math
from collections import deque
from statistics import median_high
from typing import NamedTuple

from fleet_adapter.events.report import Finding
from fleet_adapter.watching.field_of_view import Sector, is_blocked, misses_objects
from fleet_adapter.watching.sample import Sample
from fleet_adapter.watching.usual import Usual

BLIND, SHORT_RANGE = "radar is blind", "range has shrunk"

# A healthy radar that looks ahead or back falls to about half of its usual count and reach.
_FEW, _STILL_FEW, _SHORT = 0.35, 0.45, 0.45
_SPARSE = 12  # A radar that usually has fewer objects is blind only with one or none.
_ALIKE = 0.7  # Of the usual count of a radar of the same kind, if its own is lower.
_LEAST_REACH = 80.0  # m. Any radar of a vehicle sees so far, also if it has not yet shown that.
_FULL = 0.85  # Of the usual count. A radar whose list is full may drop the far objects.
_FULL_AT_FIRST = 30  # Objects, before there is a usual count.

_SHORT_WINDOW, _LONG_WINDOW = 7, 11  # Samples. All but one of them must be poor,
_MISSES_LENGTHWISE, _MISSES_SIDEWAYS = 3, 6  # and so many must miss known objects.
# A radar that looks sideways is often behind a wall, so it is given more doubt.
_PATIENCE = 45  # Poor samples in a row, before it is called blind.
_WALL = 10.0  # m. If it has objects further aside than this, a wall is not what limits its range.
_OVERLAP = math.cos(math.radians(75))  # Radars whose axes are further apart are no witnesses.
_RECOVERY, _SLOW_RECOVERY = 2, 15  # Samples in a row that are as usual, or that miss nothing.
_SAME_TIME, _MEMORY = 1.7e9, 15e9  # ns
_LAG = 60.0  # m of driving, after which the radars at the other end see the same stretch of road.


class _Sight(NamedTuple):
    sample: Sample
    objects: int
    reach: float  # m
    few: bool
    near: bool  # All of its objects are.

    @property
    def short(self) -> bool:
        return self.near and self.objects > 1


class _Comparison(NamedTuple):
    own: _Sight
    others: list[Sample]  # The other radars' at that time.
    misses: bool


class SightCheck:
    """One for each radar. They are each other's witnesses."""

    def __init__(self, kind: object, all_radars: list["SightCheck"]) -> None:
        """Radars of an equal `kind` are taken to report about as many objects."""
        self.finding: Finding | None = None
        self._kind, self._all_radars, self._usual = kind, all_radars, Usual()
        self._latest: _Sight | None = None
        self._last_good: Sample | None = None
        self._window: deque[_Comparison] = deque(maxlen=_LONG_WINDOW)  # Empty while all is well.
        self._good = self._poor = self._missing_nothing = 0  # Samples in a row.
        self._of_its_kind = 0  # The usual count of the others that look ahead or back, if it does.

    def add(self, sample: Sample) -> None:
        sample = self._usual.with_axis(sample)
        self._latest = sight = self._measure(sample)
        if not (sight.few or sight.short):
            self._usual.add(sample, sight.reach)
            self._last_good, self._good = sample, self._good + 1
            if self._good >= _RECOVERY:
                self.finding, self._poor, self._missing_nothing = None, 0, 0
                self._window.clear()
            elif self._window:
                self._window.append(_Comparison(sight, [], False))
            return
        self._good, self._poor = 0, self._poor + 1
        if sample.axis is None:
            return
        if not (sample.is_lengthwise or self.finding or self._is_suspect_sideways(sight)):
            self._window.append(_Comparison(sight, [], False))
            return
        if is_blocked(sample):
            return
        self._window.append(entry := self._compare(sight))
        seems_sound = sight.objects and not (entry.misses or sight.near)
        self._missing_nothing = self._missing_nothing + 1 if seems_sound else 0
        if self._missing_nothing >= _SLOW_RECOVERY:  # The road has become emptier.
            self._usual.add(sample, sight.reach)
            self.finding = None
        elif poor := self._lasting(sample.is_lengthwise):
            self.finding = self._describe(poor)

    def _measure(self, sample: Sample) -> _Sight:
        usual, distance = self._usual, abs(sample.position - sample.seat)
        distance.sort()
        count = len(distance)
        reach = distance.item(-2 if count > 3 else -1) if count else 0.0  # One may be a ghost.
        if not reach < 1e4:  # Values that are not finite have a warning of their own.
            reach = max(usual.reach, _LEAST_REACH)
        if sample.is_lengthwise and usual.is_new:  # It may have been under snow from the start.
            self._of_its_kind = max(
                (
                    other._usual.objects
                    for other in self._all_radars
                    if other._kind == self._kind
                    and other._latest
                    and other._latest.sample.is_lengthwise
                ),
                default=0,
            )
        expected = max(usual.objects, _ALIKE * self._of_its_kind)
        share = _STILL_FEW if self.finding else _FEW
        few = count <= (share * expected if expected >= _SPARSE else 1)
        full = count >= (max(_FULL * expected, _SPARSE) if usual.objects else _FULL_AT_FIRST)
        near = not full and reach < _SHORT * max(usual.reach, _LEAST_REACH)
        return _Sight(sample, count, reach, few, near)

    def _compare(self, sight: _Sight) -> _Comparison:
        now = sight.sample
        others = [
            (latest, other._usual.objects)
            for other in self._all_radars
            if other is not self
            and (latest := other._latest)
            and latest.objects > 1
            and abs(latest.sample.stamp - now.stamp) < _SAME_TIME
        ]
        # If all radars see little at once, the cause is around the vehicle.
        if sight.short:
            do_better = any(other.reach > 2 * sight.reach for other, _ in others)
        else:
            do_better = 2 * sum(other.objects for other, _ in others) > sum(n for _, n in others)
        samples = [
            other.sample
            for other, _ in others
            if now.is_lengthwise or ((other.sample.axis or 0) / (now.axis or 1)).real > _OVERLAP
        ]
        return _Comparison(
            sight, samples, do_better and bool(samples) and self._misses(sight, samples)
        )

    def _is_suspect_sideways(self, sight: _Sight) -> bool:
        if self._poor > _PATIENCE - _MISSES_SIDEWAYS:
            return True
        if not (sight.short and self._poor >= _LONG_WINDOW - _MISSES_SIDEWAYS - 2):
            return False
        return bool(abs(sight.sample.position.imag - sight.sample.seat.imag).max() > _WALL)

    def _misses(self, sight: _Sight, others: list[Sample]) -> bool:
        now, far = sight.sample, max(self._usual.reach, _LEAST_REACH)

        def misses(own: _Sight, witnesses: list[Sample], limit: float, at_once: bool) -> bool:
            near = 1.3 * own.reach + 5 if sight.short else 0.0
            sector = Sector(near, limit, *self._usual.view)
            return misses_objects(own.sample, sector, witnesses, only_standing=not at_once)

        # What stands on or beside the road ahead is seen from behind a little later. To the side
        # that does not hold: buildings hide from one place what can be seen from the next.
        if now.is_lengthwise and not now.odometry_is_suspect:
            good = self._last_good
            if good and 0 < now.stamp - good.stamp < _MEMORY and misses(sight, [good], far, False):
                return True
            if earlier := [entry for entry in self._window if entry.others]:
                passed = [e for e in earlier if abs(e.own.sample.place - now.place) > _LAG]
                then = passed[-1] if passed else earlier[0]
                if 0 < now.stamp - then.own.sample.stamp < _MEMORY and (
                    misses(then.own, others, _LEAST_REACH, False)
                    or misses(sight, then.others, _LEAST_REACH, False)
                ):
                    return True
        return misses(sight, others, far, True)

    def _lasting(self, lengthwise: bool) -> list[_Sight]:
        """Give the poor samples of a window that shows a fault. Few objects show it sooner."""
        window = list(self._window)
        least = _MISSES_LENGTHWISE if lengthwise else _MISSES_SIDEWAYS
        for size in (_SHORT_WINDOW, _LONG_WINDOW) if lengthwise else (_LONG_WINDOW,):
            latest = window[-size:]
            poor = [own for own, *_ in latest if own.few or (own.short and size == _LONG_WINDOW)]
            if len(poor) >= size - 1 and sum(entry.misses for entry in latest) >= least:
                return poor
        return []

    def _describe(self, poor: list[_Sight]) -> Finding:
        usual, count = self._usual, median_high(sight.objects for sight in poor)
        objects = f"{count} object{'s' * (count != 1)}"
        if usual.objects < _ALIKE * self._of_its_kind:
            objects += f" (another of its kind has {self._of_its_kind})"
        elif usual.objects:
            objects += f" (usually {usual.objects})"
        cure = "Clear snow, ice or dirt from the radar and its cover, and check that it is level"
        # On a stretch with nothing near, a radar that is short of range has no objects at all.
        was_short = self.finding is not None and self.finding.cause == SHORT_RANGE
        if not ((count or was_short) and all(sight.near for sight in poor)):
            where = "where the other radars show that there is more to see"
            return Finding(BLIND, f": it has {objects}, {where}. {cure}")
        distance = f"{max(sight.reach for sight in poor):.0f} m"
        distance += f" (usually {usual.reach:.0f} m)" if usual.objects else ""
        where = "and is blind to what the other radars show beyond"
        return Finding(SHORT_RANGE, f": it sees {distance} with {objects}, {where}. {cure}")
