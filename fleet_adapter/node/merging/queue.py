"""A radar's newest frame, as it waits for the next merged message."""

import math
from collections import deque
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field

import numpy as np

from fleet_adapter.config import Settings
from fleet_adapter.node.ego import Ego, Twist, Unknown
from fleet_adapter.node.ego.radar_mount import RadarMount
from fleet_adapter.node.events.report import Event, Finding
from fleet_adapter.node.frozen import FrozenCheck
from fleet_adapter.node.merging import fates
from fleet_adapter.node.merging.mend import mended
from fleet_adapter.node.objects import POSITION, Objects, RadarFrame
from fleet_adapter.node.timing.stamps import FrameTime, Timing
from fleet_adapter.node.wire.table import Array

_FARTHEST_MOUNT = 100.0  # m. Beyond it the transform may make the objects absurd.
# A radar that is silent for this long, and for this many periods, has stopped reporting its ids.
_BREAK, _BREAK_PERIODS = 0.5, 3
_MOST_PASSED_OVER = 1000  # Frames. No tick comes while simulated time stands.


@dataclass(slots=True, eq=False)
class QueuedFrame:
    queue: "RadarQueue"
    time: FrameTime
    frame_id: str
    reported: Objects  # All that the radar sent, in its order. Nothing writes to them.
    is_sound: bool  # They have passed all checks.
    removed: dict[int, str]  # Why a report does not reach the filter, by its index.
    left_out: str = ""  # Why none of them does.
    is_new: bool = True  # No tick has looked at it yet.
    ages: Array | None = None  # s for which the radar has reported each id.

    # These are set at its first tick.
    objects: Objects = field(init=False)  # The same reports: sound, and in the vehicle's frame.
    origin: complex = field(init=False)  # Where the radar is.
    # And these at each tick.
    seconds_to_stamp: float = field(init=False)  # From its measurement to the message's stamp.
    motion: Twist | None = field(init=False)  # The vehicle's. Without it, the reports stay put.
    is_overdue: bool = field(init=False)  # The radar's next frame should have come by now.

    @property
    def count(self) -> int:
        return len(self.reported.uuids) - len(self.removed)

    def remove(self, indices: Iterable[int], reason: str) -> None:
        """The first reason holds."""
        for index in indices:
            if index not in self.removed:
                self.removed[index] = reason
                self.queue.absurd_objects += reason == fates.ABSURD

    def keep_nearest(self, count: int) -> None:
        by_range = abs(self.objects.plane(POSITION)).argsort(kind="stable").tolist()
        self.remove([of for of in by_range if of not in self.removed][count:], fates.OVER_LIMIT)


class RadarQueue:
    """What it holds depends on the radar's frames and the ticks alone, never on a subscriber."""

    def __init__(
        self, name: str, timing: Timing, settings: Settings, mount: RadarMount, frozen: FrozenCheck
    ) -> None:
        self.name, self.timing, self.settings = name, timing, settings
        self._mount, self._frozen = mount, frozen
        self.number = 0  # Its place among the vehicle's radars, which the merger sets.
        self.frame: QueuedFrame | None = None
        self.used = -math.inf  # When a message last had a frame of it.
        self.left_out = Event()  # For a fault of the radar. The detail is a reason of fates.py.
        self.unknown: Finding | None = None  # Which transform it lacks.
        self.absurd_objects = 0
        self.counts_ages = False  # The merger sets this, while `keep` has a `min_age`.
        self.observers: Sized = ()  # The merger's. `passed_over` is filled only for them.
        self.passed_over: deque[QueuedFrame] = deque(maxlen=_MOST_PASSED_OVER)  # Since a tick.
        self._newest: FrameTime | None = None  # Of the frames that kept to the clock.
        self._first_seen: dict[bytes, float] | None = None  # Each id's first smooth stamp.

    def offer(self, read: RadarFrame, time: FrameTime, sound: bool, passed: Array | None) -> None:
        """Take a frame in place of the one at hand, unless only that one can be merged.

        `passed` has the indices of the objects that `max_lateral_speed` has left, unless all.
        """
        frame = QueuedFrame(self, time, read.frame_id, read.objects, sound, {})
        if passed is not None:
            frame.remove(set(range(frame.count)).difference(passed.tolist()), fates.NOISE)
        held, reason = self.frame, self._admit(frame)
        frame.left_out = reason if self.settings.merged else fates.NOT_MERGED
        dropped = frame if held and not held.left_out and frame.left_out else held
        if dropped is held or frame.left_out in (fates.FROZEN, fates.NOT_MERGED):
            self.frame, dropped = frame, held
        if self.observers and dropped and dropped.is_new:
            dropped.left_out = dropped.left_out or fates.NEWER_FRAME
            self.passed_over.append(dropped)
        is_hiccup = reason == fates.WRONG_CLOCK and self.timing.off.last < frame.time.received
        if frame.left_out in (fates.WRONG_CLOCK, fates.FROZEN) and not is_hiccup:
            self.left_out.record(frame.time.received, reason)

    def note_dropped(self, read: RadarFrame, time: FrameTime, reason: str) -> None:
        """Show the observers a frame that its reader has dropped."""
        reason = reason if time.is_right else fates.WRONG_CLOCK
        reason = reason if self.settings.merged else fates.NOT_MERGED
        frame = QueuedFrame(self, time, read.frame_id, read.objects, False, {}, reason)
        self.passed_over.append(frame)

    def review(self, ego: Ego, oldest: float, now: float) -> QueuedFrame | None:
        """Return the frame at hand if it can be merged. It must not have come before `oldest`."""
        if not (frame := self.frame):
            return None
        if frame.time.received < oldest:
            frame.left_out = frame.left_out or fates.TOO_OLD
            if self.observers:
                self.passed_over.append(frame)
            self.frame = None
        elif not (frame.left_out or self.settings.merged):
            frame.left_out = fates.NOT_MERGED
        elif frame.is_new and not frame.left_out:
            try:
                self._prepare(frame, ego)
            except Unknown as unknown:
                frame.left_out, self.unknown = fates.NO_TRANSFORM, unknown.finding
                self.left_out.record(now, frame.left_out)
        return None if frame.left_out else frame

    def _admit(self, frame: QueuedFrame) -> str:
        """Return why a frame that has just come cannot be merged, if so."""
        time, newest = frame.time, self._newest
        if not time.is_right:
            return fates.WRONG_CLOCK
        if newest and time.stamp <= newest.stamp and time.smooth_stamp <= newest.smooth_stamp:
            return fates.REPEATED if time.stamp == newest.stamp else fates.NEWER_FRAME
        if self.counts_ages:
            frame.ages = self._ages(frame.reported.uuids.tolist(), time.smooth_stamp)
        else:
            self._first_seen = None
        self._newest = time
        return fates.FROZEN if self._frozen.found else ""

    def _ages(self, ids: list[bytes], stamp: int) -> Array:
        """Say for how long the radar has reported each id without a break."""
        first_seen, longest = self._first_seen, max(_BREAK, _BREAK_PERIODS * self.timing.period)
        if not self._newest or stamp - self._newest.smooth_stamp > longest * 1e9:
            first_seen = {}
        elif first_seen is None:  # `min_age` has just been set. What is there must not vanish.
            first_seen = dict.fromkeys(ids, -math.inf)
        firsts = [first_seen.get(uuid, stamp) for uuid in ids]
        self._first_seen = dict(zip(ids, firsts, strict=True))
        ages: Array = (stamp - np.array(firsts, float)) / 1e9
        return ages

    def _prepare(self, frame: QueuedFrame, ego: Ego) -> None:
        """Make the frame's objects sound, and then transform them, so that no NaN can spread."""
        mount = None if frame.frame_id == ego.frame else ego.mount(frame.frame_id)
        frame.objects = frame.reported
        if not frame.is_sound:
            self._mend(frame)
        if mount:
            frame.objects = Objects(frame.objects.values.copy(), frame.objects.uuids)
            mount.move(frame.objects.values)
            if abs(mount.position) > _FARTHEST_MOUNT:
                self._mend(frame)
        sensor = self._mount.corrected() or mount
        frame.origin = sensor.position if sensor else 0j

    def _mend(self, frame: QueuedFrame) -> None:
        default_size = [getattr(self.settings, f"default_size_{axis}") for axis in "xyz"]
        frame.objects, absurd = mended(frame.objects, default_size)
        frame.remove(absurd.nonzero()[0].tolist(), fates.ABSURD)
