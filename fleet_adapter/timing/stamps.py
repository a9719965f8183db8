"""Judge a radar's stamps against the node's clock."""

from fleet_adapter.events.event import Event
from fleet_adapter.timing.clock import Clock
from fleet_adapter.timing.intervals import Gap, Intervals
from fleet_adapter.timing.stalls import Stalls

__all__ = ["OFF", "Gap", "Timing"]

OFF = 1.0  # s between a stamp and the node's clock.

_RUN = 6  # More frames than a queue holds.


class Timing(Intervals):
    """Frames are only noted as they come. `judge` goes through them while the caches are warm."""

    def __init__(self, clock: Clock, stalls: Stalls) -> None:
        super().__init__(stalls)
        self.noted: list[tuple[int | None, float, float]] = []  # Stamp, clock and steady time.
        self.offset: float | None = None  # The last stamp minus the clock.
        self.wrong_offset = 0.0  # The last that was off.
        self.off = Event()
        self._clock, self._off_in_a_row = clock, 0

    def judge(self, now: float) -> None:
        noted, self.noted = self.noted, []
        for stamp, clock, arrived in noted:
            if stamp is None:  # It came, but could not be read.
                continue
            self.offset = offset = stamp / 1e9 - clock
            self._off_in_a_row = self._off_in_a_row + 1 if abs(offset) > OFF else 0
            if self._off_in_a_row and not self._excused(arrived):
                self.off.record(arrived)
                self.wrong_offset = offset
        self.add(noted, now)

    def _excused(self, arrived: float) -> bool:
        """Frames are old after a stall, and /clock jumps a little before or after the stamps."""
        explained = self._clock.simulated or self._stalls.explain(arrived - OFF)
        return explained and self._off_in_a_row < 2 * _RUN
