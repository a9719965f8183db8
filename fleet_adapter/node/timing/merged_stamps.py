"""Whether a tick gives a merged message, and with which stamp."""

import math

from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.stamps import EARLY, FrameTime

_ADVANCE = 10**7  # ns from one stamp to the next, at least.
_LEAST_ADVANCE = 1000  # ns, where the clock hardly moves. It survives conversion to float64.
_FIRST_FRAMES = 1.0  # s after the start, for which frames are awaited in silence.
_LONGEST_WAIT = 0.25  # s for a new frame, whatever `max_age` is. The tracker waits with us.
# Empty messages keep the tracker's time going, but each one lowers its trust in the lidar's
# tracks. So they come at the full rate only until the radars' own tracks have died.
_FULL_RATE, _SPARSE_PERIOD = 1.0, 0.5  # s


class MergedStamps:
    def __init__(self, clock: Clock, period: float, now: float) -> None:
        """`period` is that of the ticks."""
        self._clock, self._period, self._started = clock, period, now
        self._last: int | None = None  # The last message's smooth stamp: see Clock.
        self._last_sent = self._next_after_error = -math.inf
        self._silent_since: float | None = None

    def with_new_frame(self, frames: list[FrameTime], now: float) -> int:
        self._silent_since = None
        return self._advance(max([frame.smooth_stamp for frame in frames]), now)

    def without_new_frame(self, holds_frames: bool, now: float) -> int | None:
        """Return the clock's time, if a message is due all the same."""
        clock, waited = self._clock, now - self._last_sent
        if not clock.is_set or (self._last is None and now - self._started < _FIRST_FRAMES):
            return None
        if self._silent_since is None:
            if holds_frames and waited <= _LONGEST_WAIT + clock.resolution:
                return None
            self._silent_since = now
        is_sparse = now - self._silent_since >= _FULL_RATE
        if waited <= (_SPARSE_PERIOD - self._period / 2 if is_sparse else 0):
            return None
        return self._present(now)

    def after_error(self, now: float) -> int | None:
        """Return the clock's time, if an empty message is due in place of one that has failed."""
        if now < self._next_after_error or not self._clock.is_set:
            return None
        self._next_after_error = now + _SPARSE_PERIOD - self._period / 2
        return self._present(now)

    def _present(self, now: float) -> int:
        return self._advance(round(self._clock.at(now) * 1e9) - self._clock.steps, now)

    def _advance(self, stamp: int, now: float) -> int:
        """Return a smooth stamp as a real one, and later if it is too near the last message's."""
        clock, last = self._clock, self._last
        if last is not None:
            lead = (last + _ADVANCE + clock.steps) / 1e9 - clock.at(now)
            has_room = lead <= EARLY + clock.resolution  # It has none in a very slow replay.
            stamp = max(stamp, last + (_ADVANCE if has_room else _LEAST_ADVANCE))
        # rclcpp throws on a time below 0, which frames may have where simulated time starts anew.
        self._last, self._last_sent = max(stamp, -clock.steps), now
        return self._last + clock.steps
