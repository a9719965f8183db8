"""Give a live node the `now` that the manager counts in, as a bag's reader does."""

from collections import deque
from statistics import median

from fleet_adapter.node.timing.clock import Clock

_LEAST_JUMP = 0.1  # s beyond what the speed of a replay explains.
_COARSEST = 2.0  # s. The most that two values of /clock are taken to be apart.
_FINE = 0.05  # s. A /clock that moves by no more than a tick at once is followed as it is.
_POLL = 0.01  # s between two looks at /clock, which ends no wait.


class Pace:
    """The steady clock or, under `use_sim_time`, simulated time without its jumps.

    So all ages, rates and timeouts run faster in a fast replay, and stand still in a pause.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._follows = False  # /clock has been heard.
        self._now = self._steady = self._seconds = 0.0  # At its last value.
        self._speed = 1.0
        self._latest = 0.0  # The last `now` that was given.
        self._increments: deque[tuple[float, float]] = deque(maxlen=5)  # Simulated and steady.

    def now(self, steady: float) -> float:
        self._latest = max(self._latest, self.at(steady))
        return self._latest

    def at(self, steady: float) -> float:
        """Convert a steady time, which may be in the recent past."""
        elapsed = (steady - self._steady) * self._speed
        if self._follows:  # In a fast replay, several ticks fall between two values of /clock.
            elapsed = min(elapsed, max(self._clock.resolution - _FINE, 0.0))
        return self._now + elapsed

    def seconds_until(self, deadline: float, steady: float) -> float:
        return _POLL if self._clock.simulated else deadline - self.at(steady)

    def switch(self, simulated: bool, steady: float) -> None:
        """Change to another source of time, which has not been heard yet."""
        self._now, self._steady = self.now(steady), steady
        self._follows, self._speed = False, 1.0
        self._increments.clear()
        self._clock.simulated, self._clock.is_set, self._clock.resolution = simulated, False, 0.0

    def follow(self, seconds: float, steady: float) -> None:
        """Take a value of /clock. As in ROS, 0 means that there is no time yet."""
        if not self._follows:
            if not seconds:
                return
            self._now, self._follows = self.now(steady), True
        elif seconds == self._seconds:
            return
        else:
            self._now += self._time_passed(seconds - self._seconds, steady - self._steady)
        self._steady, self._seconds = steady, seconds
        self._clock.set(seconds, self._now)

    def _time_passed(self, increment: float, elapsed: float) -> float:
        """Return the part of an increment of /clock that is no jump."""
        clock, increments = self._clock, self._increments
        if increment < 0:
            return clock.resolution
        usual = max(clock.resolution, elapsed * self._speed)
        has_jumped = len(increments) > 2 and increment > _LEAST_JUMP + 3 * usual
        increments.append((increment, elapsed))
        simulated, steady = map(median, zip(*increments, strict=True))
        clock.resolution, self._speed = min(simulated, _COARSEST), simulated / max(steady, 1e-4)
        return usual if has_jumped else increment
