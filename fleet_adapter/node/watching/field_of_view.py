"""Work out which objects a radar should see, from what was seen at other times and by others."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.watching.sample import Sample
from fleet_adapter.node.wire.table import Array

# A radar misses objects if others have this many in its view, plus a multiple of those that it has.
_FEWEST_KNOWN, _TIMES_ITS_OWN = 4, 1.5
_CELL = 4.0  # m. Objects in a square of this size count once, since several radars may have them.
_STANDING = 1.5  # m/s
_BLOCKS_FROM, _BLOCKS_TO = 0.7, 8.0  # m. A nearer echo may be the snow on the radar itself.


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


def is_blocked(sample: Sample) -> bool:
    """Say whether something stays close in front of the radar, as a truck does in a jam."""
    beams, speeds = sample.beams / sample.radar.axis, abs(sample.velocities - sample.own_velocity)
    return any(
        _BLOCKS_FROM < beam.real < _BLOCKS_TO and abs(beam.imag) < beam.real and speed < _STANDING
        for beam, speed in zip(beams.tolist(), speeds.tolist(), strict=True)
    )


def _as_seen_from(own: Sample, other: Sample, only_standing: bool) -> Array:
    """Give the beams that another sample's objects would have in our own, at its time and place."""
    if only_standing:
        beams = other.beams[abs(other.velocities) < _STANDING]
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
