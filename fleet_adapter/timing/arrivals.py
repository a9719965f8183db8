"""When a radar's newest frame came."""

import math

from fleet_adapter.events.event import Event

JUMP = 0.5  # s. A stamp that is further from where it should be is on another clock.


class Arrivals:
    def __init__(self) -> None:
        self.stamp = 0  # ns
        self.arrived = -math.inf  # By `Clock.pace`.
        self.jumped = self.used = -math.inf  # By the steady clock.
        self.fresh = False  # No message has had this frame yet.
        self.outcast = False  # Its clock was shown to be wrong, and has not been set since.
        self.left_out = Event()

    def accept(self, stamp: int, time: float, now: float) -> bool:
        """Note a frame, unless it is no newer than the last."""
        if self.arrived > -math.inf:
            step, waited = (stamp - self.stamp) / 1e9, time - self.arrived
            if step == 0 or (-JUMP < step < 0 and 0 <= waited < JUMP):
                if now - self.used > JUMP:
                    self.left_out.record(now, "its stamps do not advance")
                return False
            if step < 0 or abs(step - waited) > JUMP:
                self.jumped, self.outcast = now, False
        self.stamp = stamp
        self.arrived, self.fresh = time, True
        return True
