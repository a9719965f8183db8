"""The node's clock: the system's, that of /clock, or a bag's record time."""

import math
from collections import deque
from statistics import median

_LEAST_STEP = 0.1  # s. Smaller steps stay within what the rules about stamps allow anyway.
_COARSEST = 2.0  # s. The most that two values of /clock are taken to be apart.
_STANDING = 0.25  # s. Simulated time that has not changed for so long is paused, or has stopped.


class Clock:
    """The time that stamps are compared with. Every `now` is in seconds on a steady clock."""

    def __init__(self) -> None:
        self.simulated = False  # If so, it does not run by itself between two calls of `set`.
        self.last_step = 0.0  # s by which the clock last jumped, forward or back.
        self.stepped_at = -math.inf  # When it did, by `pace`.
        self._given = self._set_at = 0.0  # The last arguments of `set`. A time of 0 means none yet.
        self._seconds = 0.0  # The given time, or a later one from `catch_up`.
        self._all_steps = 0.0  # The sum of all jumps.
        self._increments: deque[tuple[float, float]] = deque(maxlen=5)  # Simulated and steady.

    def set(self, seconds: float, now: float) -> None:
        """Take the clock's time at a moment, and notice if it has jumped."""
        if not (self._given and seconds):
            step = 0.0
        elif not self.simulated:
            step = seconds - self.at(now)
            step = step if abs(step) >= _LEAST_STEP else 0.0
        elif seconds == self._given:
            return
        else:
            step = self._simulated_step(seconds - self._given, now - self._set_at)
        ran_ahead = self.simulated and not step and self._given < seconds < self._seconds
        self._seconds = self._seconds if ran_ahead else seconds
        self._given, self._set_at = seconds, now
        if step:
            self._all_steps += step
            self.last_step, self.stepped_at = step, self.pace(now)

    def at(self, now: float) -> float:
        """Return the clock's time in seconds. `now` may also be a moment in the recent past."""
        elapsed = now - self._set_at
        if not self.simulated:
            return self._seconds + elapsed
        return self._seconds + min(elapsed, 0.0) if self._given else 0.0

    def pace(self, now: float) -> float:
        """Return a time to measure ages by, which runs at the clock's speed but never jumps.

        On a vehicle that is the steady clock itself. In a replay it is simulated time without
        its jumps, so it runs faster in a fast replay and stands still in a pause.
        """
        return self.at(now) - self._all_steps if self.simulated and self._given else now

    @property
    def resolution(self) -> float:
        """How far simulated time moves at once: 0.25 s at ten times the speed and 40 Hz."""
        if not (self.simulated and self._increments):
            return 0.0
        return min(median(increment for increment, _ in self._increments), _COARSEST)

    def catch_up(self, stamp: int) -> None:
        """Move simulated time on to a message's stamp, if /clock's next value will be past it."""
        if self._seconds < stamp / 1e9 <= self._given + self.resolution:
            self._seconds = stamp / 1e9

    def is_paused(self, now: float) -> bool:
        return self.simulated and (not self._given or now - self._set_at > _STANDING)

    def _simulated_step(self, increment: float, elapsed: float) -> float:
        """Return the part of an increment that the speed of the replay does not explain."""
        if increment < 0:
            return self._given + increment - self._seconds
        step = 0.0
        if increment > _LEAST_STEP and len(self._increments) > 2:
            simulated, steady = map(sum, zip(*self._increments, strict=True))
            usual = max(self.resolution, elapsed * simulated / max(steady, 1e-3))
            step = increment - usual if increment > _LEAST_STEP + 3 * usual else 0.0
        self._increments.append((increment, elapsed))
        return step
