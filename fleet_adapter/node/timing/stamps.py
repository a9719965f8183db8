"""The one verdict on each radar's stamps, which merging and diagnostics both read."""

from collections.abc import Iterable
from typing import NamedTuple

from fleet_adapter.node.events.report import Event
from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.intervals import Intervals
from fleet_adapter.node.timing.stalls import Stalls

EARLY = 0.15  # s by which a frame may arrive before its stamp.
LATE = 0.3  # s by which it may arrive after its stamp, unless `max_age` is more.

_RUN = 6  # Wrong frames that show a wrong clock. A queue holds five, so a hiccup gives no more.
_AFTERMATH = 1.0  # s for which a stall or a step of the clock explains wrong frames.
_WILD = 1.0  # s. No hiccup puts a frame so far off.
_LONGEST_PERIOD = 0.1  # s. It is assumed until two frames have come.


class FrameTime(NamedTuple):
    """When a frame was stamped, and when it came."""

    stamp: int  # ns, as the driver gave it.
    smooth_stamp: int  # See Clock.
    received: float
    is_right: bool  # It keeps to the node's clock.


class Timing(Intervals):
    """One radar's frames in time. An offset is a stamp minus the clock at its arrival, in s."""

    def __init__(self, clock: Clock, stalls: Stalls) -> None:
        super().__init__(stalls)
        self.late = LATE  # The merger raises this to `max_age`.
        self.offset: float | None = None  # That of the last frame.
        self.off = Event()  # The verdict: its stamps do not keep to the node's clock.
        self.stray = Event()  # Frames that were far off between right ones, as without a stamp.
        self.wrong_offset = 0.0  # That of the last frame which either of these has counted.
        self.period = _LONGEST_PERIOD  # The shorter of its last two intervals, in s.
        self.last: FrameTime | None = None
        self._clock = clock
        self._uncounted: list[tuple[int | None, float]] = []
        self._wrong_in_a_row = _RUN  # So the first frame is no stray.
        self._strikes = 0.0  # Each wrong frame adds 1, and each right one takes 0.5 off.
        self._usual_offset = 0.0  # Before any step of the clock.
        self._interval = _LONGEST_PERIOD

    def note(self, stamp: int, now: float) -> FrameTime:
        """Judge a frame that arrived at `now`."""
        clock, last = self._clock, self.last
        late = self.late + clock.resolution
        offset, smooth_stamp = stamp / 1e9 - clock.at(now), stamp - clock.steps
        # A frame that was under way when the clock was set still has a stamp of the time before.
        just_stepped, error = now < clock.jumped.last + late, offset - self._usual_offset
        if just_stepped and abs(error + clock.last_step) < abs(error):
            offset += clock.last_step
            smooth_stamp += round(clock.last_step * 1e9)

        is_right = clock.is_set and -late <= offset <= EARLY + clock.resolution
        if is_right:
            self._count_right(now)
            self._usual_offset = self._usual_offset if just_stepped else offset
        else:
            self._count_wrong(offset, now)
        if last and last.is_right and is_right and smooth_stamp > last.smooth_stamp:
            before, self._interval = self._interval, (smooth_stamp - last.smooth_stamp) / 1e9
            self.period = min(before, self._interval)
        # A few wrong stamps say nothing about the rate.
        self._uncounted.append((None if 0 < self._wrong_in_a_row < _RUN else smooth_stamp, now))
        self.offset, self.last = offset, FrameTime(stamp, smooth_stamp, now, is_right)
        return self.last

    def note_unreadable(self) -> None:
        self._uncounted.append((None, 0.0))

    def count_intervals(self, now: float) -> None:
        noted, self._uncounted = self._uncounted, []
        self.add(noted, now)

    def _count_right(self, now: float) -> None:
        if 0 < self._wrong_in_a_row < _RUN and self.offset and abs(self.offset) > self.late + _WILD:
            for _ in range(self._wrong_in_a_row):
                self.stray.record(now)
            self.wrong_offset = self.offset
        self._wrong_in_a_row, self._strikes = 0, max(self._strikes - 0.5, 0.0)

    def _count_wrong(self, offset: float, now: float) -> None:
        self._wrong_in_a_row += 1
        self._strikes = min(self._strikes + 1, 2 * _RUN)
        just_stepped = now < self._clock.jumped.last + _AFTERMATH
        excused = just_stepped or self._stalls.explain(now - _AFTERMATH)
        if self._strikes >= (2 * _RUN if excused else _RUN):
            self.off.record(now)
            self.wrong_offset = offset


def common_offset(radars: Iterable[Timing], since: float) -> float | None:
    """Return the offset of the radars that have sent since a time, if all are off alike."""
    sending = [radar for radar in radars if radar.last and radar.last.received >= since]
    if not sending or any(radar.last and radar.last.is_right for radar in sending):
        return None
    offsets = [radar.offset or 0.0 for radar in sending]
    is_sure = any(radar.off.last >= since for radar in sending)
    return offsets[0] if is_sure and max(offsets) - min(offsets) <= _WILD else None
