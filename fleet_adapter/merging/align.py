"""Move the objects of several frames to one moment."""

import math
from typing import NamedTuple

from fleet_adapter import objects as row
from fleet_adapter.ego import Twist
from fleet_adapter.objects import POSITION, VELOCITY, X, Y, turned
from fleet_adapter.wire.table import Array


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


def align(values: Array, shifts: list[Array], turning: bool) -> None:
    """`shifts` has the fields of Shift, each with an entry for each object."""
    seconds, ahead, aside, angle, cos, sin = shifts
    values[X] += values[X + VELOCITY] * seconds - ahead
    values[Y] += values[Y + VELOCITY] * seconds - aside
    if turning:
        results = turned(values, cos, sin)
        for start, result in zip((X, Y, row.XX, row.YY, row.XY), results, strict=True):
            values[start : start + row.SIZE] = result
        values[row.YAW] += angle


def greatest_move(values: Array, shifts: list[Shift]) -> float:
    """Return a distance in m by which `align` moves no object."""
    x, y = (
        abs(values[axis + POSITION : axis + VELOCITY + 1]).max(axis=1).tolist() for axis in (X, Y)
    )
    farthest, fastest = map(math.hypot, x, y)
    return max(
        shift.seconds * fastest + math.hypot(shift.ahead, shift.aside) + abs(shift.angle) * farthest
        for shift in shifts
    )
