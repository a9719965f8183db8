"""The stamps of the merged messages, with frames and without."""

import math
from typing import NamedTuple

from fleet_adapter.node.timing.reference import Reference

_ADVANCE = 10**7  # ns from one stamp to the next, at least.
_LEAST_ADVANCE = 1000  # ns, where the clock hardly moves. It survives conversion to float64.
_FIRST_FRAMES = 1.0  # s after the start, for which frames are awaited in silence.
# Empty messages keep the tracker's time going, but each one lowers its trust in the lidar's
# tracks. So they come at the full rate only until the radars' own tracks have died.
_FULL_RATE, _SPARSE_PERIOD = 1.0, 0.5  # s


class NextStamp(NamedTuple):
    stamp: int  # ns
    elapsed: float  # s since the last message, without a step of the clock. Negative after a loop.


class MergedStamps:
    def __init__(self, reference: Reference, now: float) -> None:
        self._reference, self._clock = reference, reference.clock
        self._started = now
        self._last: int | None = None
        self._last_sent = -math.inf  # By `Clock.pace`, as is the next.
        self._silent_since: float | None = None

    def with_frames(self, newest: int, now: float) -> NextStamp:
        self._silent_since = None
        return self._advance(newest, _ADVANCE, now)

    def without_frames(self, period: float, now: float) -> NextStamp | None:
        """Return the moment of an empty message, if one is due. `period` is that of the ticks."""
        reference, pace = self._reference, self._clock.pace(now)
        if self._last is None and now - self._started < _FIRST_FRAMES:
            return None
        if self._silent_since is None:
            self._silent_since = pace
        sparse = abs(pace - self._silent_since) >= _FULL_RATE
        if pace == self._last_sent or (
            sparse and abs(pace - self._last_sent) < _SPARSE_PERIOD - period / 2
        ):
            return None
        if not reference.is_node_clock:  # A replay may be paused, and will go on where it stopped.
            stamp = reference.recorded_stamp or self._last
            return self._advance(stamp, _LEAST_ADVANCE, now) if stamp else None
        stamp = round(self._clock.at(now) * 1e9)
        return self._advance(stamp, _ADVANCE, now) if stamp else None

    def _advance(self, stamp: int, least: int, now: float) -> NextStamp:
        """Return `stamp`, or a later one if it is not `least` ns after the last message's."""
        reference, clock, last = self._reference, self._clock, self._last
        if last is not None and not reference.has_gone_back(last, now):
            if reference.lead(last + least, now) > reference.early:  # As in a slow replay.
                least = _LEAST_ADVANCE
            stamp = max(stamp, last + least)
        elapsed = 0.0 if last is None else (stamp - last) / 1e9
        if clock.pace(now) - clock.stepped_at < reference.late + reference.max_age:
            elapsed = min(elapsed, elapsed - clock.last_step, key=abs)
        self._last, self._last_sent = stamp, clock.pace(now)
        return NextStamp(stamp, elapsed)
