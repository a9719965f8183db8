"""Notice a radar that sees far fewer objects than usual, or far less far.

Such a sample is called poor. That alone is no fault: the road may be empty, or a wall may be near.
It is one if most recent samples are poor, and several miss objects that are known to be in view.
"""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median_high

from fleet_adapter.node.events.report import Cause, Finding
from fleet_adapter.node.watching.field_of_view import (
    STANDING,
    Blockage,
    Sector,
    Usual,
    misses_objects,
)
from fleet_adapter.node.watching.sample import Sample

# The shares of the usual count and reach below which a sample is poor. The second applies to the
# count too, once there is a finding. A side radar's count varies far more.
_FEW, _SHORT, _FEW_SIDEWAYS = 1 / 3, 0.45, 0.15
_SPARSE = 12  # A radar that usually has fewer objects is blind only with one or none.
# A radar is expected to have this share of the objects of another of its kind. With this share of
# its own usual count, its list may be full, and drop the far objects.
_ALIKE = 0.7
_LEAST_REACH = 80.0  # m. Any radar of a vehicle sees this far, even if it has not yet shown that.
_NEARBY = 30.0  # m. Behind a truck or in a bend a healthy radar sees little further, for a while.

# In a fault, all but one of a window's samples are poor, and half of them miss known objects.
_SHORT_WINDOW, _LONG_WINDOW = 7, 11
# Samples in a row until a side radar counts as poor, which often faces a wall or a field. A reach
# beyond what is nearby takes as long.
_PATIENCE = 45
_OVERLAP = math.cos(math.radians(75))  # It is compared only with radars that point this near to it.
_RECOVERY = 2  # Samples in a row that are as usual.
_SAME_TIME, _MEMORY = 1.7e9, 15e9  # ns within which samples count as simultaneous, and at all.
_LAG = 60.0  # m of driving, after which the rear radars see the road that the front ones saw.


@dataclass(slots=True)
class _Sight:
    """How much a radar saw in one sample."""

    sample: Sample
    objects: int
    reach: float  # m
    few: bool  # It has far fewer objects than usual.
    near: bool  # All of them are near,
    short: bool  # and there are enough to tell.
    others: tuple[Sample, ...] = ()  # The other radars' samples, if it was compared with them.
    misses: bool = False  # The result of that.


class SightCheck:
    """One for each radar. Each compares its radar with those of the others."""

    def __init__(self, kind: object, all_radars: list["SightCheck"]) -> None:
        """Radars of an equal `kind` are taken to report about as many objects."""
        self.finding: Finding | None = None
        self._kind, self._all_radars, self._usual = kind, all_radars, Usual()
        self._blockage = Blockage()
        self._latest: _Sight | None = None
        self._last_good: Sample | None = None
        self._window: deque[_Sight] = deque(maxlen=_LONG_WINDOW)  # Empty while all is well.
        self._good = self._poor = self._near = self._missing_nothing = 0  # Samples in a row.
        self._of_its_kind = 0  # The highest usual count of its kind. Side radars take no part.

    def add(self, sample: Sample) -> None:
        if not sample.radar.axis:
            sample = sample._replace(radar=self._usual.pose)
        self._latest = sight = self._measure(sample)
        if sight.few or sight.short:
            if sight.objects > 1 and abs(sample.own_velocity) < STANDING and not self.finding:
                return  # Some radars report far less while the vehicle stands.
            self._good, self._poor = 0, self._poor + 1
            if sample.radar.axis:
                self._judge(sight)
            return
        self._usual.add(sample, sight.reach)
        self._last_good, self._good = sample, self._good + 1
        if self._good >= _RECOVERY:
            self.finding, self._poor, self._missing_nothing = None, 0, 0
            self._window.clear()
        elif self._window:
            self._window.append(sight)

    def _measure(self, sample: Sample) -> _Sight:
        usual, distances = self._usual, abs(sample.beams)
        distances.sort()
        count, usual_reach = len(distances), max(usual.reach, _LEAST_REACH)
        reach = distances.item(-2 if count > 3 else -1) if count else 0.0  # One may be a ghost.
        if not sample.radar.sideways and usual.is_new:  # It may be under snow from the start.
            self._of_its_kind = max(
                (other._usual.objects for other in self._all_radars if self._is_like(other)),
                default=0,
            )
        expected = max(usual.objects, _ALIKE * self._of_its_kind)
        share = _SHORT if self.finding else _FEW_SIDEWAYS if sample.radar.sideways else _FEW
        few = count <= (share * expected if expected >= _SPARSE else 1)
        full = count >= (max(_ALIKE * expected, _SPARSE) if usual.objects else 2 * _SPARSE)
        near = not full and reach < _SHORT * usual_reach
        self._near = self._near + 1 if near else 0
        if sample.radar.sideways:  # Even its one farthest object must be nearby.
            short = near and distances.max(initial=0) < _NEARBY
        else:
            short = near and (reach < _NEARBY or self._near > _PATIENCE)
        return _Sight(sample, count, reach, few, near, short and count > 1)

    def _is_like(self, other: "SightCheck") -> bool:
        latest = other._latest
        return other._kind == self._kind and latest is not None and not latest.sample.radar.sideways

    def _judge(self, sight: _Sight) -> None:
        """Take a poor sample."""
        sideways = sight.sample.radar.sideways
        if sideways and not self.finding and self._poor <= _PATIENCE - _LONG_WINDOW // 2:
            self._window.append(sight)
            return
        if self._blockage.excuses(sight.sample):
            return
        self._compare(sight)
        self._window.append(sight)
        seems_sound = sight.objects and not (sight.misses or sight.near)
        self._missing_nothing = self._missing_nothing + 1 if seems_sound else 0
        if self._missing_nothing >= _LONG_WINDOW:  # The road has become emptier.
            self._usual.add(sight.sample, sight.reach)
            self.finding = None
        elif poor := self._lasting_fault(sideways):
            self.finding = self._describe(poor)

    def _compare(self, sight: _Sight) -> None:
        """Fill in the sight's `others` and `misses`."""
        stamp, pose = sight.sample.stamp, sight.sample.radar
        others = [
            (latest, other._usual.objects)
            for other in self._all_radars
            if other is not self
            and (latest := other._latest)
            and latest.objects > 1
            and abs(latest.sample.stamp - stamp) < _SAME_TIME
        ]
        # If all radars see little at once, the cause is around the vehicle.
        if sight.short:
            do_better = any(other.reach > 2 * sight.reach for other, _ in others)
        else:
            do_better = 2 * sum(other.objects for other, _ in others) > sum(n for _, n in others)
        sight.others = tuple(
            other.sample
            for other, _ in others
            if not pose.sideways or (other.sample.radar.axis / pose.axis).real > _OVERLAP
        )
        sight.misses = do_better and bool(sight.others) and self._misses_known_objects(sight)

    def _misses_known_objects(self, sight: _Sight) -> bool:
        now, usual_reach = sight.sample, max(self._usual.reach, _LEAST_REACH)

        def misses(own: _Sight, others: tuple[Sample, ...], far: float, standing: bool) -> bool:
            near = 1.3 * own.reach + 5 if sight.short else 0.0  # Clearly beyond what it sees.
            sector = Sector(near, far, *self._usual.view)
            return misses_objects(own.sample, sector, others, only_standing=standing)

        if misses(sight, sight.others, usual_reach, standing=False):
            return True
        # What stands on or beside the road ahead is seen from behind a little later, so samples of
        # other times count too. Not so to the side, where buildings hide much from each place.
        if now.radar.sideways or now.odometry_is_suspect:
            return False
        good = self._last_good
        if good and _is_recent(good, now) and misses(sight, (good,), usual_reach, standing=True):
            return True
        if not (compared := [earlier for earlier in self._window if earlier.others]):
            return False
        passed = [earlier for earlier in compared if abs(earlier.sample.place - now.place) > _LAG]
        then = passed[-1] if passed else compared[0]
        return _is_recent(then.sample, now) and (
            misses(then, sight.others, _LEAST_REACH, standing=True)
            or misses(sight, then.others, _LEAST_REACH, standing=True)
        )

    def _lasting_fault(self, sideways: bool) -> list[_Sight]:
        """Give the poor samples of a window that shows a fault. A short range needs a long one."""
        for size in (_LONG_WINDOW,) if sideways else (_SHORT_WINDOW, _LONG_WINDOW):
            window = list(self._window)[-size:]
            poor = [of for of in window if of.few or (of.short and size == _LONG_WINDOW)]
            is_clear = not sideways and all(of.few for of in poor)  # Then fewer misses will do.
            misses = (_SHORT_WINDOW if is_clear else size) // 2
            if len(poor) >= size - 1 and sum(of.misses for of in window) >= misses:
                return poor
        return []

    def _describe(self, poor: list[_Sight]) -> Finding:
        usual, count = self._usual, median_high(sight.objects for sight in poor)
        objects = "{objects} object" + "s" * (count != 1)
        if usual.objects < _ALIKE * self._of_its_kind:
            objects += " (another of its kind has {of_its_kind})"
        elif usual.objects:
            objects += " (usually {usual_objects})"
        # On a stretch with nothing near, a radar that is short of range has no objects at all.
        was_short = self.finding is not None and self.finding.cause is Cause.SHORT_RANGE
        if (count > 1 or was_short) and all(sight.near for sight in poor):
            cause, what = Cause.SHORT_RANGE, ": it sees {reach:.0f} m"
            what += " (usually {usual_reach:.0f} m)" if usual.objects else ""
            what += f" with {objects}, and is blind to what the other radars show beyond"
        else:
            cause = Cause.BLIND
            what = f": it has {objects}, where the other radars show that there is more to see"
        cure = ". Clear snow, ice or dirt from the radar and its cover, and check that it is level"
        return Finding(
            cause,
            what + cure,
            objects=count,
            usual_objects=usual.objects,
            of_its_kind=self._of_its_kind,
            reach=max(sight.reach for sight in poor),
            usual_reach=usual.reach,
        )


def _is_recent(earlier: Sample, now: Sample) -> bool:
    return 0 < now.stamp - earlier.stamp < _MEMORY
