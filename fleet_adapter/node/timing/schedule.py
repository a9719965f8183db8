"""When to merge: by the steady clock or, in a replay of any speed, by simulated time."""

import math

from fleet_adapter.node.timing.clock import Clock

_STUCK = 0.25  # s. If simulated time stands still for longer, the steady clock takes over.


class Schedule:
    def __init__(self, rate: float, clock: Clock, now: float) -> None:
        self._period, self._clock = 1 / rate, clock
        self.deadline = self._next = now + self._period
        self._seen, self._moved = -math.inf, now

    def due(self, now: float) -> bool:
        """Say whether to merge now, and set `deadline` to when this should be asked again."""
        period, time = self._period, self._clock.pace(now)
        if time != self._seen:
            self._seen, self._moved = time, now
        elif now - self._moved > _STUCK:
            time = now
        if due := not self._next - 2 * period < time < self._next:
            self._next = (self._next if 0 <= time - self._next < period else time) + period
        self.deadline = self._next if time == now else now + period / 2
        return due
