"""Work out which objects a radar should see, from what was seen at other times and by others."""

import math
from typing import NamedTuple

import numpy as np

from fleet_adapter.watching.sample import Sample
from fleet_adapter.wire.table import Array

_FEWEST_KNOWN = 4  # Objects.
_MORE = 1.5  # Times the objects that the radar itself has there.
_CELL = 4.0  # m. Objects in a square of this size count once, since several radars may have them.
_STANDING = 1.5  # m/s
_CLOSE = 0.7, 8.0  # m. A nearer echo may be the snow on the radar itself.


class Sector(NamedTuple):
    near: float  # m
    far: float
    right: float  # rad from the radar's axis
    left: float


def misses_objects(
    viewer: Sample, sector: Sector, witnesses: list[Sample], only_standing: bool
) -> bool:
    """Say whether the witnesses have far more objects in a sector of the viewer's than it has."""
    known = np.concatenate([_carried(witness, viewer, only_standing) for witness in witnesses])
    expected = _count(known, viewer, sector)
    if expected < _FEWEST_KNOWN:
        return False
    return expected >= _FEWEST_KNOWN + _MORE * _count(viewer.position, viewer, sector)


def is_blocked(sample: Sample) -> bool:
    """Say whether something stays close before the radar, as a truck does in a jam."""
    seat, axis, own = sample.seat, sample.axis or 1, sample.own_velocity
    for position, velocity in zip(sample.position.tolist(), sample.velocity.tolist(), strict=True):
        beam, relative = (position - seat) / axis, velocity - own
        is_close = _CLOSE[0] < beam.real < _CLOSE[1] and abs(beam.imag) < beam.real
        if is_close and math.hypot(relative.real, relative.imag) < _STANDING:
            return True
    return False


def _carried(witness: Sample, viewer: Sample, only_standing: bool) -> Array:
    """Give the positions of the witness's objects in the vehicle's frame at the viewer's time."""
    if only_standing:
        position = witness.position[abs(witness.velocity) < _STANDING]
    else:
        position = witness.position + witness.velocity * ((viewer.stamp - witness.stamp) / 1e9)
    turn, shift = witness.forward / viewer.forward, (witness.place - viewer.place) / viewer.forward
    carried: Array = position * turn + shift
    return carried


def _count(positions: Array, viewer: Sample, sector: Sector) -> int:
    beam = (positions - viewer.seat) / (viewer.axis or 1)
    distance, bearing = abs(beam), np.arctan2(beam.imag, beam.real)
    inside = (sector.near < distance) & (distance < sector.far)
    inside &= (sector.right < bearing) & (bearing < sector.left)
    return len(set((beam[inside] / _CELL).round().tolist()))
