"""The node's clock."""

from dataclasses import dataclass


@dataclass(slots=True)
class Clock:
    """The time that stamps are compared with: the system's, /clock's, or a bag's record time."""

    simulated: bool = False  # If so, it stands still between two calls of `set`.
    _seconds: float = 0.0
    _set_at: float = 0.0

    def set(self, seconds: float, now: float) -> None:
        self._seconds, self._set_at = seconds, now

    def at(self, now: float) -> float:
        return self._seconds if self.simulated else self._seconds + now - self._set_at

    def pace(self, now: float) -> float:
        """Return a time to measure ages by: simulated time once there is any, else `now`."""
        return self._seconds if self.simulated and self._seconds else now
