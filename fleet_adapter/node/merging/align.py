"""Move the objects of several frames to one moment."""

import math
from typing import NamedTuple

from fleet_adapter.node import objects as row
from fleet_adapter.node.ego import Twist
from fleet_adapter.node.objects import VELOCITY, X, Y, turned
from fleet_adapter.node.wire.table import Array

_FASTEST, _FARTHEST = 70.0, 300.0  # m/s, m


class Shift(NamedTuple):
    """From the vehicle's frame at a radar's stamp to that at the message's."""

    seconds: float
    ahead: float  # m that the vehicle has gone.
    aside: float
    angle: float  # rad by which the objects turn around it.
    cos: float
    sin: float


def shift_over(seconds: float, motion: Twist | None) -> Shift:
    """Where the vehicle's motion is unknown, objects stay put."""
    if not motion:
        return Shift(0.0, 0.0, 0.0, 0.0, 1.0, 0.0)
    travelled, turn = motion.travel(seconds)
    return Shift(seconds, travelled.real, travelled.imag, -turn, math.cos(turn), -math.sin(turn))


def align(values: Array, shifts: Array, turning: bool) -> None:
    """`shifts` has a row for each field of Shift, with an entry for each object."""
    seconds, ahead, aside, angle = shifts[0], shifts[1], shifts[2], shifts[3]
    x, y = values[X], values[Y]
    x += values[X + VELOCITY] * seconds - ahead
    y += values[Y + VELOCITY] * seconds - aside
    if turning:
        # Position, velocity and acceleration turn alike. Broadcasting takes twice as long.
        cos_and_sin = shifts[4:].repeat(row.SIZE, axis=0)
        results = turned(values, cos_and_sin[: row.SIZE], cos_and_sin[row.SIZE :])
        for start, result in zip((X, Y, row.XX, row.YY, row.XY), results, strict=True):
            values[start : start + row.SIZE] = result
        values[row.YAW] += angle


def greatest_move(shifts: list[Shift]) -> float:
    """Return the most, in m, that `align` moves a road user in a radar's view."""
    return max(
        shift.seconds * _FASTEST
        + math.hypot(shift.ahead, shift.aside)
        + abs(shift.angle) * _FARTHEST
        for shift in shifts
    )
