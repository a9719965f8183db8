"""Where a shell meets the manager: topics to read and to write, and the node's clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fleet_adapter.health.event import Event

Sink = Callable[[bytes], object]

# The message type of each publisher on an input's topic.
Publishers = Callable[[str], Sequence[str]]


@dataclass(eq=False, slots=True)
class Input:
    """`receive` takes a message and the steady time in seconds, and never raises."""

    topic: str
    role: str
    receive: Callable[[bytes, float], None]
    # Whether a message is worth waking for. If not, the shell may keep it until just before the
    # next tick, or RadarInfo and transforms for half a second. This changes only within a tick.
    urgent: bool = True


@dataclass(eq=False, slots=True)
class Output:
    """The shell sets `send`. Of an output that is `on_demand`, it also keeps `wanted` current."""

    topic: str
    role: str
    on_demand: bool = False
    wanted: bool = True
    send: Sink = lambda _: None
    blocked: Event = field(default_factory=Event)  # The shell records a slow subscriber here.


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
