"""Work out which objects a radar should see, from what was seen at other times and by others."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.watching.sample import Sample
from fleet_adapter.node.wire.table import Array

# A radar misses objects if others have this many in its view, plus a multiple of those that it has.
_FEWEST_KNOWN, _TIMES_ITS_OWN = 4, 1.5
_CELL = 4.0  # m. Objects in a square of this size count once, since several radars may have them.
STANDING = 1.5  # m/s
_CLOSE = 8.0  # m
_SAME_PLACE, _LONG_WAY = 1.0, 50.0  # m that an echo may wander, and that the vehicle drives.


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
