"""Judge a radar's stamps against each other: repeats, steps back, pairs and missed frames."""

from collections.abc import Callable
from typing import NamedTuple

from fleet_adapter.events.event import Event
from fleet_adapter.timing.cadence import Cadence
from fleet_adapter.timing.stalls import Stalls

_LEAP = 1.0  # s by which stamps may advance more than the steady clock. More is a leap, not a gap.
_RECENT = 1.0  # s
_RESTART = 5.0  # s. After a longer silence the radar may have been set to another rate.
_CLOSE = 0.03  # s. No radar of a vehicle has so short a period.
_RUN = 6  # More frames than a queue holds.


class Gap(NamedTuple):
    start: int  # The stamp of the last frame before it, in ns.
    seconds: float  # To the next frame.
    frames: int


class Intervals:
    """Knows nothing of the node's clock. It takes the frames in batches, twice a second."""

    def __init__(self, stalls: Stalls) -> None:
        self.cadence = Cadence()
        self.frames = self.missed_frames = 0
        self.repeated, self.disordered, self.paired = Event(), Event(), Event()
        self.missed, self.overrun = Event(), Event()  # The second: while the node was behind.
        self.on_gap: Callable[[Gap], object] = lambda _: None
        self._stalls = stalls
        self._last: tuple[int, float] | None = None  # The latest stamp, and when it came.
        self._since_step_back = _RUN
        self._steps, self._pairs_in_a_row = (0.0, 0.0), 0

    def add(self, frames: list[tuple[int | None, float, float]], now: float) -> None:
        """Take each frame's stamp (None if unreadable), clock time and steady time of arrival."""
        intervals = []
        for stamp, _, arrived in frames:
            if stamp is None:
                self._last = None
                continue
            self.frames += 1
            if (interval := self._step(stamp, arrived)) is not None:
                intervals.append(interval)
        if max(self.paired.last, self.disordered.last) >= now - _RECENT:
            self.relearn()
        elif intervals:
            for gap in map(Gap._make, self.cadence.add(intervals)):
                self.missed_frames += gap.frames
                (self.overrun if self._stalls.explain(now - _RECENT) else self.missed).record(now)
                self.on_gap(gap)

    def relearn(self) -> None:
        self.cadence = Cadence()

    def _step(self, stamp: int, arrived: float) -> tuple[int, float] | None:
        last, self._last = self._last, (stamp, arrived)
        self._since_step_back += 1
        if last is None:
            return None
        step, waited = (stamp - last[0]) / 1e9, arrived - last[1]
        if step == 0:
            self.repeated.record(arrived)
        elif step < 0:
            if self._since_step_back <= _RUN:  # One step back is a replay that loops.
                self.disordered.record(arrived, f"{-step:.3f} s")
            self._since_step_back = 0
        elif step - waited < _LEAP and self._since_step_back > 1:  # Else the stamps have leapt.
            if step > _RESTART:
                self._restart(last[0], step)
            else:
                self._find_pairs(step, arrived)
                return last[0], step
        return None

    def _find_pairs(self, step: float, now: float) -> None:
        """Two streams of one rate give a short and a long interval in turn."""
        earlier, before = self._steps
        self._steps = before, step
        short, long = sorted(self._steps)
        alternates = short < _CLOSE and long > 1.4 * short and abs(step - earlier) < _CLOSE / 3
        self._pairs_in_a_row = self._pairs_in_a_row + 1 if alternates else 0
        if self._pairs_in_a_row >= _RUN:
            self.paired.record(now, f"{short * 1e3:.0f} ms")

    def _restart(self, start: int, seconds: float) -> None:
        if usual := self.cadence.usual:
            gap = Gap(start, seconds, round(seconds / usual.period) - 1)
            self.missed_frames += gap.frames
            self.on_gap(gap)
            self.relearn()
