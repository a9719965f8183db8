"""Notice when the node itself has fallen behind, so that the radars are not blamed."""

import math
from time import perf_counter

from fleet_adapter.node.events.report import Event

HEARTBEAT = 0.1  # s. The manager asks for a tick at least this often.

_LATE = 0.2  # s. A tick this late is a stall: at 20 Hz, the input queues have overflowed by then.
_BUSY = 0.7  # The node is overloaded if converting and merging take this share of the time.


class Stalls:
    def __init__(self) -> None:
        self.event = Event()
        self.seconds = 0.0  # Of the last stall.
        self.began = math.inf  # Of the last stall, or run of stalls.
        self._overloaded = -math.inf
        self._load: tuple[float, float] | None = None

    def note_tick(self, due: float, now: float) -> None:
        if now - due > _LATE:
            if due - self.event.last > 2 * HEARTBEAT:
                self.began = due - HEARTBEAT
            self.event.record(now)
            self.seconds = now - due

    def note_load(self, processing_seconds: float, now: float) -> None:
        steady = perf_counter()  # `now` may be simulated time.
        if self._load and processing_seconds - self._load[0] > _BUSY * (steady - self._load[1]):
            self._overloaded = now
        self._load = processing_seconds, steady

    def explain(self, since: float) -> bool:
        """Say whether the node has stalled, or had no time to spare, since a time."""
        return max(self.event.last, self._overloaded) >= since
