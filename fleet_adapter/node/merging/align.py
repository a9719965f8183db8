"""Move the reports of several frames to one moment."""

import cmath
import math
from typing import NamedTuple, TypeVar

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.ego import Twist
from fleet_adapter.node.merging.queue import QueuedFrame
from fleet_adapter.node.objects import VELOCITY, Objects, X, Y, turned
from fleet_adapter.node.wire.table import Array

Place = TypeVar("Place", complex, Array)

# The rows of `Reports.about`. The first six take a report from the vehicle's frame at the time of
# its measurement to that at the message's stamp: how long that takes, how far the vehicle has gone
# ahead and aside, and by which angle the reports turn around it.
_SECONDS, _AHEAD, _ASIDE, _ANGLE, _COS, _SIN = range(6)
RADAR, IS_NEW, IS_OVERDUE = range(6, 9)


class FrameAtTick(NamedTuple):
    frame: QueuedFrame
    radar: int  # Its place among the vehicle's radars.
    age: float  # s from its measurement to the message's stamp.
    motion: Twist | None  # The vehicle's over that time. Without it, the reports stay put.
    is_overdue: bool  # The radar's next frame should have come by now.

    def about(self) -> tuple[float, ...]:
        frame, radar, seconds, motion, is_overdue = self
        travelled, turn = motion.travel(seconds) if motion else (0j, 0.0)
        return (
            *(seconds if motion else 0.0, travelled.real, travelled.imag),
            *(-turn, math.cos(turn), -math.sin(turn)),
            *(radar, frame.is_new, is_overdue),
        )


class Reports:
    """All reports of one tick, side by side. Each array has an entry or a column for each."""

    def __init__(self, frames: list[FrameAtTick]) -> None:
        self.frames = frames
        lists = [entry.frame.objects for entry in frames]
        about = [entry.about() for entry in frames]
        self.objects = Objects.joined(lists)  # Moved, but not yet turned: see `select`.
        self.labels = self.objects.likeliest_labels()
        self.about = each = np.array(about).T.repeat([len(of.uuids) for of in lists], axis=1)
        self._turns = any(of[_ANGLE] for of in about)

        values, seconds = self.objects.values, each[_SECONDS]
        x, y = values[X], values[Y]
        x += values[X + VELOCITY] * seconds - each[_AHEAD]
        y += values[Y + VELOCITY] * seconds - each[_ASIDE]

    def positions(self) -> tuple[Array, Array]:
        """Return x and y in the vehicle's frame at the message's stamp."""
        x, y = self.objects.values[X], self.objects.values[Y]
        cos, sin = self.about[_COS], self.about[_SIN]
        return (cos * x - sin * y, sin * x + cos * y) if self._turns else (x, y)

    def ages(self) -> Array:
        """Return for how long its radar has reported each id. They may not have been counted."""
        ages = []
        for frame, *_ in self.frames:
            if frame.ages is None:
                ages.append(np.full(len(frame.objects.uuids), math.inf))
            else:
                ages.append(frame.ages if frame.passed is None else frame.ages[frame.passed])
        return np.concatenate(ages)

    def select(self, which: Array) -> tuple[Objects, Array]:
        """Copy some reports, in order, with their `about`. Only these are turned whole."""
        objects, about = self.objects, self.about
        if len(which) < len(self.labels):
            objects, about = objects.select(which), about.take(which, 1)
        else:  # A plain copy is several times as fast.
            objects = Objects(objects.values.copy(), objects.uuids)
        if self._turns:
            # Position, velocity and acceleration turn alike. Broadcasting takes twice as long.
            values, cos_and_sin = objects.values, about[_COS : _SIN + 1].repeat(row.SIZE, axis=0)
            results = turned(values, cos_and_sin[: row.SIZE], cos_and_sin[row.SIZE :])
            for start, result in zip((X, Y, row.XX, row.YY, row.XY), results, strict=True):
                values[start : start + row.SIZE] = result
            values[row.YAW] += about[_ANGLE]
        return objects, about


def predicted(position: Place, velocity: Place, seconds: float, motion: Twist | None) -> Place:
    """Predict a position (x + iy) in the vehicle's frame, as that will be after some seconds."""
    if not motion:
        return position
    travelled, turn = motion.travel(seconds)
    return (position + velocity * seconds - travelled) * cmath.rect(1, -turn)
