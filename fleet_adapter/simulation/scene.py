"""A straight road with traffic, seen from a vehicle that drives along it."""

from typing import NamedTuple

import numpy as np

from fleet_adapter.wire.table import Array

_OWN_SPEED = 10.0  # m/s
_ROAD_LENGTH = 240.0  # m. What leaves at one end comes back at the other, with a new id.


class _Stream(NamedTuple):
    """Road users that follow each other in one lane."""

    label: str
    members: int
    lane: float  # m to the left
    speed: float  # m/s along the road
    sway: float  # m to either side
    length: float
    width: float


_STREAMS = (
    _Stream("CAR", 5, 0.0, _OWN_SPEED, 0.3, 4.5, 1.8),
    _Stream("CAR", 6, 3.7, 14.0, 0.6, 4.4, 1.8),
    _Stream("CAR", 5, 9.0, -13.0, 0.5, 4.6, 1.9),
    _Stream("TRUCK", 3, 13.0, -10.0, 0.3, 10.0, 2.5),
    _Stream("BICYCLE", 4, -4.0, 5.0, 0.4, 1.8, 0.6),
    _Stream("CAR", 4, -7.5, 0.0, 0.0, 4.3, 1.8),
    _Stream("PEDESTRIAN", 5, -14.0, 1.2, 1.5, 0.6, 0.6),
    _Stream("PEDESTRIAN", 4, 21.0, -1.2, 1.5, 0.6, 0.6),
    _Stream("HAZARD", 12, -10.5, 0.0, 0.0, 0.4, 0.4),
    _Stream("HAZARD", 12, 17.0, 0.0, 0.0, 0.4, 0.4),
)
_SWAY_RATE = 0.6  # rad/s


class Objects(NamedTuple):
    """One entry per object. Vectors are x + iy in base_link, and motion is over ground."""

    id: Array
    label: Array
    position: Array
    velocity: Array
    acceleration: Array
    size: Array

    def select(self, which: Array) -> "Objects":
        return Objects(*(column[which] for column in self))


def objects_at(seconds: float) -> Objects:
    """Place every object on the road."""
    along = _START + (_SPEED - _OWN_SPEED) * seconds
    laps, along = np.divmod(along, _ROAD_LENGTH)
    phase = _SWAY_RATE * seconds + _START
    return Objects(
        id=(np.arange(len(along)) + len(along) * laps.astype(int)) % 2**16,
        label=_LABEL,
        position=along - _ROAD_LENGTH / 2 + 1j * (_LANE + _SWAY * np.sin(phase)),
        velocity=_SPEED + 1j * _SWAY * _SWAY_RATE * np.cos(phase),
        acceleration=-1j * _SWAY * _SWAY_RATE**2 * np.sin(phase),
        size=_LENGTH + 1j * _WIDTH,
    )


def _spread_out(number: int, stream: _Stream) -> Array:
    """Space a stream evenly, with a different start for each and none on our own vehicle."""
    result: Array = (
        (np.arange(stream.members) + 0.1 + 0.37 * number) / stream.members * _ROAD_LENGTH
    )
    return result


_LABEL, _, _LANE, _SPEED, _SWAY, _LENGTH, _WIDTH = (
    np.repeat(column, [stream.members for stream in _STREAMS])
    for column in zip(*_STREAMS, strict=True)
)
_START = np.concatenate([_spread_out(*entry) for entry in enumerate(_STREAMS)])
