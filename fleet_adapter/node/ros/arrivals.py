"""Work out when each message reached its queue. The time that it waits there adds to its age."""

from collections.abc import Mapping
from time import monotonic, time

STALL = 0.25  # s. Queues that were not read for this long may hold old messages.

_TRANSIT = 0.05  # s. A message may take this long from its sender to the queue.


class Arrivals:
    """Turns the middleware's timestamps of one subscription into times on the steady clock.

    Only the time of sending is of use everywhere: as that of reception, Cyclone DDS gives 0 on
    Humble, and the moment of taking on Jazzy. The sender's clock may be wrong, and any system
    clock may be set. But a message must have arrived after its queue was last read, and before now.
    A timestamp that says otherwise corrects the offset between the two clocks.
    """

    __slots__ = ("_offset", "earliest")

    def __init__(self) -> None:
        self.earliest = monotonic()  # No message that is still to be taken came before this.
        self._offset = self.earliest - time()

    def of(self, info: Mapping[str, int], now: float) -> float:
        """Return the arrival of the message that rclpy has just given with this `info`."""
        stamp = info["source_timestamp"] * 1e-9
        arrival, earliest = stamp + self._offset, self.earliest
        if arrival < earliest:
            if arrival > earliest - _TRANSIT or now - earliest > STALL:
                return earliest
            arrival, self._offset = now, now - stamp
        elif arrival > now and arrival > (now := monotonic()):
            arrival, self._offset = now, now - stamp
        self.earliest = arrival
        return arrival
