"""The one verdict on each radar's stamps, which merging and diagnostics both read."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleet_adapter.node.events.event import Event
from fleet_adapter.node.timing.intervals import Intervals
from fleet_adapter.node.timing.reference import Reference
from fleet_adapter.node.timing.stalls import Stalls

_RUN = 6  # Wrong frames that show a wrong clock. A queue holds five, so a hiccup gives no more.
_AFTERMATH = 1.0  # s for which a stall or a step of the clock explains wrong frames.
_SENDING = 0.25  # s since its last frame, for which a radar has a say in what the time is.
_OVERDUE = 1.4  # The next frame is overdue this many periods after the last.
_LONGEST_PERIOD = 0.1  # s. It is assumed until two frames have come.


@dataclass(slots=True)
class FrameTime:
    """When a frame was measured, and when it came."""

    stamp: int  # ns, as the radar gave it.
    arrived: float  # By `Clock.pace`.
    received: float  # By the steady clock.
    is_repeat: bool  # It has the stamp of the frame before.
    is_right: bool = False  # It keeps to the right clock.
    shift: int = 0  # ns by which the clock has stepped since the frame was stamped.

    def offset(self, origin: float) -> float:
        """Give the stamp minus the clock at arrival. `origin` is the clock at a `pace` of 0."""
        return self.stamp / 1e9 - origin - self.arrived


class Timing(Intervals):
    """One radar's frames in time. They are only noted as they come, and judged in batches."""

    def __init__(self, reference: Reference, stalls: Stalls) -> None:
        super().__init__(stalls)
        self.newest: FrameTime | None = None
        self.offset: float | None = None  # The last stamp minus the node's clock at its arrival.
        self.off = Event()  # The verdict: its stamps do not keep to the node's clock.
        self.wrong_offset = 0.0  # The last offset that was off.
        self.wrong_in_a_row = 0  # Frames that did not keep to the right clock.
        self._reference, self._clock = reference, reference.clock
        self._unjudged: list[FrameTime | None] = []
        self._uncounted: list[tuple[int | None, float]] = []
        # Each frame that is off the node's clock adds 1, and each other one takes 0.5 off. This
        # also counts in a replay, where the frames are right although they are off.
        self._strikes = 0.0
        self._usual_offset = 0.0  # From the right clock, before any step of it.
        self._periods, self._judged_stamp = (_LONGEST_PERIOD, _LONGEST_PERIOD), 0  # The last two.

    def note(self, stamp: int, now: float) -> FrameTime:
        """Note a frame's arrival. `judge` fills in the verdict on it later."""
        clock, before = self._clock, self.newest
        if clock.simulated:
            clock.catch_up(stamp)
        frame = FrameTime(stamp, clock.pace(now), now, before is not None and stamp == before.stamp)
        if not frame.is_repeat:
            self.newest = frame
        self._unjudged.append(frame)
        return frame

    def note_unreadable(self) -> None:
        self._unjudged.append(None)

    def count_intervals(self, now: float) -> None:
        noted, self._uncounted = self._uncounted, []
        self.add(noted, now)

    def newest_if_sending(self, now: float) -> FrameTime | None:
        newest = self.newest
        return newest if newest and (self._unjudged or now - newest.received <= _SENDING) else None

    def has_expired(self, frame: FrameTime, pace: float) -> bool:
        return abs(pace - frame.arrived) > self._reference.max_age + self._reference.slack

    def is_overdue(self, frame: FrameTime, pace: float) -> bool:
        """Say whether the frame after this one should have come by now."""
        return pace - frame.arrived > _OVERDUE * min(self._periods) + self._reference.slack

    def blame(self, now: float) -> str:
        """Say what is wrong with a frame that is not right, unless that may be a mere hiccup."""
        if self.offset is None or (self.off.last < now and self.wrong_in_a_row < 2 * _RUN):
            return ""
        error = self.offset - self._reference.offset
        whose = "the node's" if self._reference.is_node_clock else "the recording's"
        side = "ahead of" if error > 0 else "behind"
        return f"its stamps are {abs(error):.2f} s {side} {whose} clock"

    def judge(self, origin: float, pace: float, now: float) -> None:
        """Decide for each frame since the last call whether it keeps to the right clock."""
        reference, clock, newest = self._reference, self._clock, self.newest
        just_stepped = pace - clock.stepped_at < _AFTERMATH
        for frame in self._unjudged:
            self._uncounted.append((frame.stamp, frame.received) if frame else (None, now))
            if not frame:
                continue
            if frame.stamp > self._judged_stamp:
                self._periods = self._periods[1], (frame.stamp - self._judged_stamp) / 1e9
            self._judged_stamp = frame.stamp
            offset = frame.offset(origin)
            if just_stepped:
                offset += self._follow_step(frame, offset)
            self.offset, frame.is_right = offset, reference.fits(offset)
            self.wrong_in_a_row = 0 if frame.is_right else self.wrong_in_a_row + 1
            if frame.is_right and not just_stepped:
                self._usual_offset = offset - reference.offset
            if frame.is_right if reference.is_node_clock else reference.fits_node_clock(offset):
                self._strikes = max(self._strikes - 0.5, 0.0)
                continue
            self._strikes = min(self._strikes + 1, 2 * _RUN)
            excused = just_stepped or self._stalls.explain(now - _AFTERMATH)
            if self._strikes >= (2 * _RUN if excused else _RUN):
                self.off.record(now)
                self.wrong_offset = offset
        if newest and newest.is_right and (just_stepped or not reference.is_node_clock):
            # The right clock may have jumped since this frame came, and the merger still holds it.
            if just_stepped:
                self._follow_step(newest, newest.offset(origin))
            offset = (newest.stamp + newest.shift) / 1e9 - origin - newest.arrived
            newest.is_right = reference.fits(
                offset - (pace - newest.arrived), 2 * reference.max_age
            )
        self._unjudged.clear()

    def _follow_step(self, frame: FrameTime, offset: float) -> float:
        """Shift a frame that was stamped before the clock's step, and return by how much."""
        step, error = self._clock.last_step, offset - self._reference.offset - self._usual_offset
        was_under_way = frame.arrived < self._clock.stepped_at + self._reference.late
        shift = step if was_under_way and abs(error + step) < abs(error) else 0.0
        frame.shift = round(shift * 1e9)
        return shift


def judge_stamps(radars: Sequence[Timing], reference: Reference, now: float) -> None:
    """Decide which clock is right, and then which frames keep to it."""
    pace = reference.clock.pace(now)
    origin = reference.clock.at(now) - pace
    offsets, unblamed = [], []
    for radar in radars:
        if frame := radar.newest_if_sending(now):
            offsets.append(frame.offset(origin))
            if radar.wrong_in_a_row < 2 * _RUN:
                unblamed.append(offsets[-1])
    reference.choose(offsets, unblamed, now)
    for radar in radars:
        radar.judge(origin, pace, now)
