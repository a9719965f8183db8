"""A radar's newest frame, as it waits for the next merged message."""

import math
from collections.abc import Sized
from dataclasses import dataclass, field

import numpy as np

from fleet_adapter.config import Settings
from fleet_adapter.node import objects as row
from fleet_adapter.node.ego import Ego, Unknown
from fleet_adapter.node.events.event import Event
from fleet_adapter.node.merging import fates
from fleet_adapter.node.merging.fates import Fate
from fleet_adapter.node.merging.mend import mended
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.timing.stamps import FrameTime, Timing
from fleet_adapter.node.wire.table import Array

_STUCK = 0.5  # s without a new stamp. Until then a repeated frame takes nothing away.
_FARTHEST_MOUNT = 100.0  # m. Beyond it the transform may make the objects absurd.


@dataclass(slots=True)
class HeldFrame:
    time: FrameTime
    frame_id: str  # It becomes the vehicle's once the objects have been transformed.
    reported: Objects  # All that the radar sent, in its order.
    objects: Objects  # Those that go on.
    is_sound: bool  # They have passed all checks.
    columns: Array | None = None  # Where those are in `reported`, unless they are all.
    removed: list[tuple[Array, Fate]] = field(default_factory=list)  # Where the others are.
    left_out: Fate | None = None  # Why none of them is merged.
    is_new: bool = True  # No tick has looked at it yet.

    def narrow(self, kept: Array, fate: Fate) -> None:
        """Keep only the objects with these indices, and note the fate of the rest."""
        columns = np.arange(len(self.objects.uuids)) if self.columns is None else self.columns
        self.removed.append((np.delete(columns, kept), fate))
        self.columns, self.objects = columns[kept], self.objects.select(kept)


class Feed:
    def __init__(self, name: str, timing: Timing, settings: Settings) -> None:
        self.name, self.timing, self.settings = name, timing, settings
        self.frame: HeldFrame | None = None
        self.used = -math.inf  # When a message last had a frame of it, by the steady clock.
        self.left_out = Event()
        self.absurd_objects = 0
        self.observers: Sized = ()  # The merger's. `passed_over` is filled only for them.
        self.passed_over: list[HeldFrame] = []  # Frames that were dropped before any tick saw them.

    def offer(self, frame: HeldFrame, now: float) -> None:
        """Replace the frame at hand, unless the new one only repeats its stamp."""
        dropped = self.frame
        if frame.time.is_repeat:
            dropped = frame
            if now - self.used > _STUCK:
                self.left_out.record(now, "its stamps do not advance")
        else:
            self.frame = frame
        if self.observers and dropped and dropped.is_new:
            dropped.left_out = fates.REPEATED if dropped is frame else fates.NEWER_FRAME
            self.passed_over.append(dropped)

    def review(self, ego: Ego, pace: float, now: float) -> HeldFrame | None:
        """Return the newest frame if it can be merged, in the vehicle's frame."""
        if not (frame := self.frame):
            return None
        if frame.left_out is fates.TOO_OLD:
            self.frame = None
            return None
        unknown = None if frame.frame_id == ego.frame else self.place(frame, ego)
        if self.timing.has_expired(frame.time, pace):
            frame.left_out = fates.TOO_OLD
        elif unknown:
            frame.left_out = fates.NO_TRANSFORM
            self.left_out.record(now, unknown)
        elif not self.settings.merged:
            frame.left_out = fates.NOT_MERGED
        elif not frame.time.is_right:
            frame.left_out = fates.WRONG_CLOCK
            if frame.is_new and (blame := self.timing.blame(now)):
                self.left_out.record(now, blame)
        elif not frame.left_out:
            if not frame.is_sound:
                self._mend(frame)
            return frame
        return None

    def place(self, frame: HeldFrame, ego: Ego) -> str:
        """Transform a frame into the vehicle's, or return why that cannot be done."""
        try:
            mount = ego.mount(frame.frame_id)
        except Unknown as unknown:
            return str(unknown)
        frame.reported = whole = Objects(frame.reported.values.copy(), frame.reported.uuids)
        mount.move(whole.values)
        frame.objects = whole if frame.columns is None else whole.select(frame.columns)
        frame.frame_id = ego.frame
        frame.is_sound &= abs(mount.position) < _FARTHEST_MOUNT
        return ""

    def keep_nearest(self, frame: HeldFrame, count: int) -> None:
        ranges = abs(frame.objects.plane(row.POSITION))
        frame.narrow(np.sort(ranges.argsort()[:count]), fates.OVER_LIMIT)

    def _mend(self, frame: HeldFrame) -> None:
        default_size = [getattr(self.settings, f"default_size_{axis}") for axis in "xyz"]
        frame.objects, absurd = mended(frame.objects, default_size)
        frame.is_sound = True
        if absurd.any():
            self.absurd_objects += int(absurd.sum())
            frame.narrow(np.flatnonzero(~absurd), fates.ABSURD)
