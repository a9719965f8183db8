"""The node's clock (the system's, /clock, or a bag's), and the `now` that never jumps."""

from collections import deque
from statistics import median

from fleet_adapter.node.events.report import Event

_LEAST_STEP = 0.02  # s. Less than a radar's period, and more than a clock drifts between readings.

_LEAST_JUMP = 0.1  # s beyond what the speed of a replay explains.
_COARSEST = 2.0  # s. The most that two values of /clock are taken to be apart.
_FINE = 0.05  # s. A /clock that moves by no more than a tick at once is followed as it is.
_POLL = 0.01  # s between two looks at /clock, which ends no wait.


class Clock:
    """The time that stamps are compared with. Only the shell sets it, and no input does.

    Every `now` is in seconds that run at this clock's speed, but never jump: see Pace. A stamp
    minus `steps` is a *smooth stamp*, which does not jump either. The merger works with those.
    """

    def __init__(self) -> None:
        self.simulated = False  # Whether it follows /clock.
        self.is_set = False  # Until then it shows 0, as in ROS.
        self.resolution = 0.0  # s that /clock moves at once: 0.25 at ten times the speed and 40 Hz.
        self.steps = 0  # ns. The sum of all its steps.
        self.jumped = Event()
        self.last_step = 0.0  # s, forward or back.
        self._seconds = self._set_at = 0.0

    def set(self, seconds: float, now: float) -> None:
        """Take the clock's time at a moment, and notice if it has jumped."""
        step = seconds - self._seconds - (now - self._set_at)
        if abs(step) >= _LEAST_STEP:
            self.steps += round(step * 1e9)
            if self.is_set:
                self.last_step = step
                self.jumped.record(now)
        self._seconds, self._set_at, self.is_set = seconds, now, True

    def at(self, now: float) -> float:
        """Return the clock's time in seconds. `now` may also be a moment in the recent past."""
        return self._seconds + (now - self._set_at) if self.is_set else 0.0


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
