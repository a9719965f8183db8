"""The node's clock: the system's, that of /clock, or the one that was chosen for a bag."""

from fleet_adapter.node.events.report import Event

_LEAST_STEP = 0.02  # s. Less than a radar's period, and more than a clock drifts between readings.


class Clock:
    """The time that stamps are compared with. Only the shell sets it, and no input does.

    Every `now` is in seconds that run at this clock's speed, but never jump: see pace.py. A stamp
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
