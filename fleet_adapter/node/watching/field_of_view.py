"""Work out what a radar should see, from what it usually sees and from what others have seen."""

import math
from collections import deque
from collections.abc import Iterable
from statistics import median_high
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.watching.sample import RadarPose, Sample
from fleet_adapter.node.wire.table import Array

_REMEMBERED = 45  # Samples.
_EARLY, _THINNING = (1, 3, 5, 8, 12), 20  # The samples that are kept: these, and every 20th.
_LEAST_VIEW = math.radians(40)  # To each side. Every radar of a vehicle has at least this.
_FAR = 30.0  # m. Nearer objects do not widen the view, since many radars are wider at short range.
# This angle is narrow, since a side radar's objects lie along the road too.
_ALONG_ROAD = math.cos(math.radians(15))

# A radar misses objects if others have this many in its view, plus a multiple of those that it has.
_FEWEST_KNOWN, _TIMES_ITS_OWN = 4, 1.5
_CELL = 4.0  # m. Objects in a square of this size count once, since several radars may have them.
STANDING = 1.5  # m/s
_CLOSE = 8.0  # m
_SAME_PLACE, _LONG_WAY = 1.0, 50.0  # m that an echo may wander, and that the vehicle drives.


class Usual:
    """Medians over about the last quarter of an hour, so that snow cannot slowly become usual."""

    def __init__(self) -> None:
        self.objects, self.reach = 0, 0.0  # How many it has, and how far it sees in m.
        self.view = -_LEAST_VIEW, _LEAST_VIEW  # rad from its axis, to the right and to the left.
        self.pose = RadarPose()  # For an unknown mount: it looks where its objects usually are.
        self._kept: deque[tuple[int, float, float, float]] = deque(maxlen=_REMEMBERED)
        self._offered = 0
        self._directions = 0j  # The sum of the unit vectors to its objects.

    @property
    def is_new(self) -> bool:
        return self._offered < _EARLY[-1]

    def add(self, sample: Sample, reach: float) -> None:
        self._offered += 1
        if self._offered not in _EARLY and self._offered % _THINNING:
            return
        if not sample.radar.position:
            self._directions += complex(np.nansum(np.exp(1j * np.angle(sample.beams))))
            mean = self._directions / (abs(self._directions) or 1)
            self.pose = RadarPose(0j, mean, sideways=abs(mean.real) <= _ALONG_ROAD)
        if not (axis := sample.radar.axis or self.pose.axis):
            return
        beams = sample.beams / axis
        bearings = [_LEAST_VIEW, -_LEAST_VIEW, *np.angle(beams[abs(beams) > _FAR]).tolist()]
        self._kept.append((len(beams), reach, min(bearings), max(bearings)))
        objects, self.reach, right, left = map(median_high, zip(*self._kept, strict=True))
        self.objects, self.view = int(objects), (right, left)


class Sector(NamedTuple):
    near: float  # m
    far: float
    right: float  # rad from the radar's axis
    left: float


def misses_objects(
    own: Sample, sector: Sector, others: Iterable[Sample], only_standing: bool
) -> bool:
    """Say whether other samples have far more objects in a sector of the radar's than its own."""
    known = np.concatenate([_as_seen_from(own, other, only_standing) for other in others])
    expected, seen = (_count(beams / own.radar.axis, sector) for beams in (known, own.beams))
    return expected >= _FEWEST_KNOWN + _TIMES_ITS_OWN * seen


class Blockage:
    """Notices something that stays close in front of a radar, as a truck does in a jam.

    No other vehicle keeps its exact place for long. What does is a part of this one, or ice.
    """

    def __init__(self) -> None:
        self._beam, self._since = 0j, 0j  # Such an echo, and where the vehicle was when it came.
        self._is_attached = False

    def excuses(self, sample: Sample) -> bool:
        beams, relative = sample.beams / sample.radar.axis, sample.velocities - sample.own_velocity
        in_front = (beams.real < _CLOSE) & (abs(beams.imag) < beams.real)
        if not len(close := beams[in_front & (abs(relative) < STANDING)]):
            return False
        if not self._beam or abs(close - self._beam).min() > _SAME_PLACE:
            self._beam, self._since = close[abs(close).argmin()], sample.place
            self._is_attached = False
        self._is_attached |= abs(sample.place - self._since) > _LONG_WAY
        return not self._is_attached


def _as_seen_from(own: Sample, other: Sample, only_standing: bool) -> Array:
    """Give the beams that another sample's objects would have in our own, at its time and place."""
    if only_standing:
        beams = other.beams[abs(other.velocities) < STANDING]
    else:
        beams = other.beams + other.velocities * ((own.stamp - other.stamp) / 1e9)
    turn, shift = other.forward / own.forward, (other.place - own.place) / own.forward
    moved: Array = beams * turn + (other.radar.position * turn + shift - own.radar.position)
    return moved


def _count(beams: Array, sector: Sector) -> int:
    """Count the occupied cells in a sector. The beams' x is along the radar's axis."""
    distance, bearing = abs(beams), np.arctan2(beams.imag, beams.real)
    inside = (sector.near < distance) & (distance < sector.far)
    inside &= (sector.right < bearing) & (bearing < sector.left)
    return len(set((beams[inside] / _CELL).round().tolist()))
