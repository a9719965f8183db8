"""Put the reports of one tick side by side, and move those that pass to one moment."""

import cmath
import math
from typing import TypeVar

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.ego import Twist
from fleet_adapter.node.merging.choose import handicap
from fleet_adapter.node.merging.fates import ABSURD
from fleet_adapter.node.merging.mend import SAME_PLACE, at_origin
from fleet_adapter.node.merging.queue import QueuedFrame
from fleet_adapter.node.objects import VELOCITY, Objects, X, Y, turn
from fleet_adapter.node.wire.table import Array

Place = TypeVar("Place", complex, Array)

# What is known about each frame at a tick, and so about each of its reports. The first six take it
# from the vehicle's frame at the time of its measurement to that at the message's stamp: how long
# that takes, how far the vehicle has gone ahead and aside, and by which angle the reports turn.
_SECONDS, _AHEAD, _ASIDE, _ANGLE, _COS, _SIN, _ORIGIN_X, RADAR, IS_NEW, HANDICAP = range(10)


class Reports:
    """The reports of some frames, where the radars saw them. Each array has an entry for each."""

    def __init__(self, frames: list[QueuedFrame]) -> None:
        self.frames = frames
        self.objects = Objects.joined([frame.objects for frame in frames])
        self.labels = self.objects.likeliest_labels()
        counts = [len(frame.objects.uuids) for frame in frames]
        self.frame_of = np.arange(len(frames)).repeat(counts)  # An index into `frames`.
        about = [_about(frame) for frame in frames]
        self._about, self._turns = np.array(about, float).T, any(of[_ANGLE] for of in about)

        # Only a frame with a report beside its radar can have empty slots.
        ahead = self.objects.values[X] - self._about[_ORIGIN_X].take(self.frame_of)
        for number in set(self.frame_of[abs(ahead) < SAME_PLACE].tolist()):
            frame = frames[number]
            frame.remove(at_origin(frame.objects, frame.origin).tolist(), ABSURD)
        self.removed: list[int] = []  # The indices of those that never reach the filter.
        for number, frame in enumerate(frames):
            if frame.removed:
                start = sum(counts[:number])
                self.removed += [start + index for index in frame.removed]

    def ages(self) -> Array:
        """Return for how long its radar has reported each id. They may not have been counted."""
        return np.concatenate(
            [
                np.full(len(frame.objects.uuids), math.inf) if frame.ages is None else frame.ages
                for frame in self.frames
            ]
        )

    def aligned(self, which: Array) -> tuple[Objects, Array]:
        """Copy some reports, in order, and move them to the message's stamp.

        Also return the rows RADAR, IS_NEW and HANDICAP about them.
        """
        about = self._about.take(self.frame_of.take(which), 1)
        if len(which) < len(self.labels):
            objects = self.objects.select(which)
        else:  # A plain copy is several times as fast.
            objects = Objects(self.objects.values.copy(), self.objects.uuids)

        values, seconds = objects.values, about[_SECONDS]
        x, y = values[X], values[Y]
        x += values[X + VELOCITY] * seconds - about[_AHEAD]
        y += values[Y + VELOCITY] * seconds - about[_ASIDE]
        if self._turns:
            # Position, velocity and acceleration turn alike. Broadcasting takes twice as long.
            cos_and_sin = about[_COS : _SIN + 1].repeat(rows.SIZE, axis=0)
            turn(values, cos_and_sin[: rows.SIZE], cos_and_sin[rows.SIZE :])
            values[rows.YAW] += about[_ANGLE]
        return objects, about


def _about(frame: QueuedFrame) -> tuple[float, ...]:
    seconds = frame.seconds_to_stamp if frame.motion else 0.0
    travelled, angle = frame.motion.travel(seconds) if frame.motion else (0j, 0.0)
    move = seconds, travelled.real, travelled.imag, -angle, math.cos(angle), -math.sin(angle)
    radar = frame.queue.number
    return (*move, frame.origin.real, radar, frame.is_new, handicap(radar, frame.is_overdue))


def predicted(position: Place, velocity: Place, seconds: float, motion: Twist | None) -> Place:
    """Predict a position (x + iy) in the vehicle's frame, as that will be after some seconds."""
    if not motion:
        return position
    travelled, angle = motion.travel(seconds)
    return (position + velocity * seconds - travelled) * cmath.rect(1, -angle)
