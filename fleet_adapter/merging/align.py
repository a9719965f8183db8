"""Move the objects of several frames to one moment."""

import math
from typing import NamedTuple

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.ego import Twist
from fleet_adapter.merging.feed import Feed
from fleet_adapter.objects import POSITION, VELOCITY, Objects, X, Y, turned
from fleet_adapter.wire.table import Array


class Aligned(NamedTuple):
    """All radars' objects at one stamp. Each array has an entry per object, vectors as x + iy."""

    stamp: int
    objects: Objects
    radar: Array  # The index of the feed.
    fresh: Array
    position: Array
    velocity: Array
    beam: Array  # From the radar to the object.
    distance: Array


def align(feeds: list[Feed], stamp: int, motions: list[Twist | None]) -> Aligned:
    """`motions` has the vehicle's for each feed. Where it is unknown, the objects stay put."""
    objects = Objects.joined([feed.objects for feed in feeds])
    steps, turning = [], False
    for feed, motion in zip(feeds, motions, strict=True):
        seconds = (stamp - feed.stamp) / 1e9 if motion else 0.0
        travelled, turn = motion.travel(seconds) if motion else (0j, 0.0)
        steps.append(
            (seconds, travelled.real, travelled.imag, -turn, math.cos(turn), -math.sin(turn))
        )
        turning = turning or turn != 0
    radar = np.arange(len(feeds)).repeat([feed.count for feed in feeds])
    age, ahead, aside, angle, cos, sin = np.array(steps).T.take(radar, 1)

    values = objects.values
    values[X] += values[X + VELOCITY] * age - ahead
    values[Y] += values[Y + VELOCITY] * age - aside
    if turning:
        # Repeating once costs less than broadcasting in every step.
        results = turned(values, np.array([cos] * row.SIZE), np.array([sin] * row.SIZE))
        for start, result in zip((X, Y, row.XX, row.YY, row.XY), results, strict=True):
            values[start : start + row.SIZE] = result
        values[row.YAW] += angle

    position, velocity = objects.plane(POSITION), objects.plane(VELOCITY)
    beam = position - np.array([feed.position for feed in feeds])[radar]
    fresh = np.array([feed.fresh for feed in feeds])[radar]
    return Aligned(stamp, objects, radar, fresh, position, velocity, beam, abs(beam) + 1e-9)
