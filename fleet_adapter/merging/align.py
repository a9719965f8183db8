"""Move the objects of several frames to one moment."""

import math

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.ego import Twist
from fleet_adapter.objects import VELOCITY, X, Y, turned
from fleet_adapter.wire.table import Array


def align(values: Array, frame: Array, ages: list[float], motions: list[Twist | None]) -> None:
    """Move each object by its velocity and the vehicle's motion, over its frame's age.

    `frame` has each object's index into both lists. Where the motion is unknown, objects stay put.
    """
    steps, turning = [], False
    for seconds, motion in zip(ages, motions, strict=True):
        travelled, turn = motion.travel(seconds) if motion else (0j, 0.0)
        steps.append(
            (
                seconds if motion else 0.0,
                travelled.real,
                travelled.imag,
                -turn,
                math.cos(turn),
                -math.sin(turn),
            )
        )
        turning = turning or turn != 0
    age, ahead, aside, angle, cos, sin = np.array(steps).T.take(frame, 1)

    values[X] += values[X + VELOCITY] * age - ahead
    values[Y] += values[Y + VELOCITY] * age - aside
    if turning:
        # Repeating once costs less than broadcasting in every step.
        results = turned(values, np.array([cos] * row.SIZE), np.array([sin] * row.SIZE))
        for start, result in zip((X, Y, row.XX, row.YY, row.XY), results, strict=True):
            values[start : start + row.SIZE] = result
        values[row.YAW] += angle
