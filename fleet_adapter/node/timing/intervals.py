"""Judge a radar's stamps against each other: repeats, steps back, pairs, bursts and gaps."""

from fleet_adapter.node.events.report import Event
from fleet_adapter.node.timing.cadence import Cadence, Losses
from fleet_adapter.node.timing.stalls import Stalls

_LEAP = 1.0  # s by which stamps may advance more than the steady clock. More is a leap, not a gap.
_RECENT = 1.0  # s for which a fault of the stamps, or a stall, explains odd intervals.
_RESTART = 5.0  # s. After a longer silence the radar may have been set to another rate.
_CLOSE = 0.03  # s. No radar of a vehicle has so short a period.
_SAME_RATE = 0.2  # The share by which two measurements of one rate may differ.
_RUN = 6  # A pattern must last this many frames, which is more than a queue holds.
_BURST = 0.004  # s. Frames that are closer are of one burst.
_SMALLEST_BURST, _BURSTS = 4, 3  # Frames in a burst, and bursts in a row.


class Intervals:
    """Knows nothing of the node's clock. It takes the frames in batches, twice a second."""

    def __init__(self, stalls: Stalls) -> None:
        self.cadence, self.losses = Cadence(), Losses()
        self.frames = self.missed_frames = 0
        self.repeated, self.disordered = Event(), Event()
        self.paired, self.in_bursts = Event(), Event()
        self.overrun = Event()  # Frames were lost while the node was behind.
        self._stalls = stalls
        self._last: tuple[int, float] | None = None  # The latest stamp, and when it came.
        self._since_step_back = _RUN
        self._steps, self._pairs_in_a_row = (0.0, 0.0), 0
        self._pair_period = 0.0  # s from pair to pair, when there last were pairs.
        self._steps_in_burst = self._bursts_in_a_row = 0

    def add(self, frames: list[tuple[int | None, float]], now: float) -> None:
        """Take each frame's stamp (None if unreadable) and steady time of arrival."""
        intervals = []
        for stamp, arrived in frames:
            if stamp is None:
                self._last = None
                continue
            self.frames += 1
            if (interval := self._step(stamp, arrived)) is not None:
                intervals.append(interval)
        if max(self.paired.last, self.disordered.last, self.in_bursts.last) >= now - _RECENT:
            self.relearn()
        elif intervals:
            missed = self.cadence.add(intervals)
            self.missed_frames += missed
            if missed and self._stalls.explain(now - _RECENT):
                self.overrun.record(now)
                missed = 0
            self.losses.add(len(intervals), missed)
            # Pairs that drift apart look like one stream of twice the rate, until one half ends.
            if (low := self.cadence.low_rate()) and abs(low * self._pair_period - 1) < _SAME_RATE:
                self.relearn()

    def relearn(self) -> None:
        """Forget the rate, since what was seen of it cannot be trusted."""
        self.cadence, self.losses = Cadence(), Losses()

    def _step(self, stamp: int, arrived: float) -> float | None:
        """Return the seconds since the frame before, if that tells anything about the rate."""
        last, self._last = self._last, (stamp, arrived)
        self._since_step_back += 1
        if last is None:
            return None
        step, waited = (stamp - last[0]) / 1e9, arrived - last[1]
        if 0 <= step < _BURST and (step or waited < _BURST):
            self._steps_in_burst += 1
        elif self._steps_in_burst or self._bursts_in_a_row:
            self._end_burst(arrived)
        if step == 0:
            self.repeated.record(arrived)
        elif step < 0:
            if self._since_step_back <= _RUN:  # One step back is a replay that loops.
                self.disordered.record(arrived, f"{-step:.3f} s")
            self._since_step_back = 0
        elif step - waited < _LEAP and self._since_step_back > 1:  # Else the stamps have leapt.
            if step > _RESTART:
                self._restart(step)
            else:
                self._find_pairs(step, arrived)
                if self._steps_in_burst <= 1:
                    return step
        return None

    def _end_burst(self, now: float) -> None:
        """One burst is a queue that empties. Several in a row are the driver's way of sending."""
        frames, self._steps_in_burst = self._steps_in_burst + 1, 0
        self._bursts_in_a_row = self._bursts_in_a_row + 1 if frames >= _SMALLEST_BURST else 0
        if self._bursts_in_a_row >= _BURSTS:
            self.in_bursts.record(now, f"{frames} frames under {_BURST * 1e3:g} ms apart")

    def _find_pairs(self, step: float, now: float) -> None:
        """Two streams of one rate give a short and a long interval in turn."""
        earlier, before = self._steps
        self._steps = before, step
        short, long = sorted(self._steps)
        alternates = short < _CLOSE and long > 1.4 * short and abs(step - earlier) < _CLOSE / 3
        self._pairs_in_a_row = self._pairs_in_a_row + 1 if alternates else 0
        if self._pairs_in_a_row >= _RUN:
            self.paired.record(now, f"{short * 1e3:.0f} ms")
            self._pair_period = short + long

    def _restart(self, seconds: float) -> None:
        if usual := self.cadence.usual:
            self.missed_frames += round(seconds / usual.period) - 1
            self.relearn()
