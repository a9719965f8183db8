"""Learn a radar's usual period from its stamps, and count the frames that did not come."""

from collections import deque
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

_REMEMBERED = 64  # The number of intervals from which the period is found.
_ENOUGH = 8  # Intervals from which a period is first learnt.
_STEADY = 0.25  # Of a period. A steady radar's intervals are this close to whole periods.
_SLOWER = 1.4  # Two periods that differ by this factor count as different rates.
_LOW = 1.6  # A period that is steadily this many times the usual one is a fault.
_RELEARN = 60.0  # s. After this long at most, a faster rate becomes the usual one.
# Each missed frame adds this to the sum in `Losses`, and each frame that comes takes 1 off.
_FRAMES_PER_LOSS = 4
_ALARM, _MOST, _RECOVERED = 26, 36, 12  # The sum that raises the alarm, its cap, and the all-clear.


class Beat(NamedTuple):
    period: float
    longest: float  # An interval above this has lost a frame.


def find_beat(intervals: list[float]) -> Beat:
    """Find the period, even if most frames are lost, and allow for as much jitter as there is."""
    ordered = sorted(intervals)
    short = ordered[len(ordered) // 7]  # One period, unless nearly all frames are lost.
    base = median([interval for interval in ordered if interval < _SLOWER * short])
    beats = [interval / base for interval in ordered]
    off_beat = sum(abs(count - max(round(count), 1)) > _STEADY for count in beats)
    # A steady radar's intervals are whole numbers of periods.
    if off_beat <= len(ordered) // 10 and (not off_beat or len(ordered) > 3 * _ENOUGH):
        return Beat(base, 1.6 * base)
    # Otherwise its period varies, and only an interval far beyond the others has lost a frame.
    middle = median(ordered)
    jitter = median([abs(interval - middle) for interval in ordered])
    longest = max(1.8 * middle, middle + 8 * jitter)
    if len(ordered) > 3 * _ENOUGH:
        longest = min(longest, max(4 * short, 1.8 * middle))
    return Beat(fmean(interval for interval in ordered if interval <= longest), longest)


class Cadence:
    """Takes the intervals between a radar's stamps, in seconds."""

    def __init__(self) -> None:
        self.usual: Beat | None = None
        self._intervals: deque[float] = deque(maxlen=_REMEMBERED)
        self._waiting: list[float] = []  # Intervals that are not judged yet.
        self._credit = 0.0  # Seconds for which the usual period has held.

    def add(self, lengths: list[float]) -> int:
        """Return how many more frames are now certain to have been missed."""
        self._intervals.extend(lengths)
        usual = self.usual
        if usual and not self._waiting and len(self._intervals) == _REMEMBERED:
            # Nearly always nothing is amiss, and the period need not be found again.
            margin = _STEADY * usual.period
            if usual.period - margin < min(lengths) and max(lengths) < usual.period + margin:
                self._credit = min(self._credit + sum(lengths), _RELEARN)
                return 0
        self._waiting += lengths
        if len(self._intervals) < _ENOUGH:
            return 0
        usual = self._learn(find_beat(list(self._intervals)), lengths)

        # A frame that is only late is followed by a short interval, so the next one decides.
        missed = sum(
            max(1, round(length / usual.period) - 1)
            for length, after in pairwise(self._waiting)
            if length - max(usual.period - after, 0) > usual.longest
        )
        self._waiting = [last for last in self._waiting[-1:] if last > usual.longest]
        return missed

    def low_rate(self) -> float | None:
        """Return the rate of the last intervals, if it is steady and well under the usual one."""
        if not self.usual or self._intervals[-1] < self.usual.period * _LOW / _SLOWER:
            return None
        *recent, longest = sorted(list(self._intervals)[-_ENOUGH:])
        is_low = longest < _SLOWER * recent[0] and fmean(recent) > _LOW * self.usual.period
        return 1 / fmean(recent) if is_low else None

    def _learn(self, found: Beat, lengths: list[float]) -> Beat:
        """Update the usual beat from the one that the latest intervals show.

        A slower beat never becomes the usual one, since it is a fault. A faster one does once it
        has lasted longer than the usual one had, so that a short flood does not.
        """
        usual, seconds = self.usual, sum(lengths)
        if usual is None or 1 / _SLOWER < found.period / usual.period < _SLOWER:
            # A settled period is kept, or a rate that sinks slowly would never be noticed.
            settled = usual and len(self._intervals) == _REMEMBERED
            usual = Beat(usual.period, found.longest) if usual and settled else found
            self._credit = min(self._credit + seconds, _RELEARN)
        elif len(self._intervals) < 2 * _ENOUGH and found.period < usual.period:
            usual = found
        elif max(found.period, _SLOWER * median(lengths)) < usual.period:  # It still goes on.
            self._credit -= seconds
            if self._credit < 0:
                usual, self._credit = found, 0.0
        self.usual = usual
        return usual


class Losses:
    """Tells a fault from the few frames that every real radar misses, by a cumulative sum.

    The sum grows while more than a fifth of the frames are missed. A third raises the alarm after
    about 40 frames, and so does a gap of eight. A healthy radar's 7% practically never does.
    """

    def __init__(self) -> None:
        self.too_many = False
        self.missed = self.due = 0  # Frames since the sum was last at 0.
        self._owed = 0

    def add(self, received: int, missed: int) -> None:
        self._owed = min(max(self._owed - received + _FRAMES_PER_LOSS * missed, 0), _MOST)
        self.too_many = self._owed >= (_RECOVERED if self.too_many else _ALARM)
        self.missed, self.due = (
            (self.missed + missed, self.due + missed + received) if self._owed else (0, 0)
        )
