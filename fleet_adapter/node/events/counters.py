"""What has happened to one radar. Times are seconds on whichever clock the caller uses."""

import math
import traceback
from dataclasses import dataclass, field

from fleet_adapter.node.events.report import Event, Finding


@dataclass(slots=True)
class Faults:
    """What can go wrong in whatever publishes, with the blame kept apart."""

    failed: Event = field(default_factory=Event)  # The middleware refused a message.
    crashed: Event = field(default_factory=Event)  # Our own code raised.
    tracebacks: dict[str, str] = field(default_factory=dict)  # One for each place, until logged.
    processing_seconds: float = 0.0

    def crash(self, error: Exception, now: float) -> None:
        self.crashed.record(now, f"{type(error).__name__}: {error}")
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        if (place := f"{frame.f_code.co_filename}:{line}") not in self.tracebacks:
            self.tracebacks[place] = "".join(traceback.format_exception(error))

    def new_tracebacks(self) -> list[str]:
        if not self.tracebacks:
            return []
        lines = [line for text in self.tracebacks.values() for line in text.splitlines()]
        self.tracebacks = dict.fromkeys(self.tracebacks, "")
        return lines


@dataclass(slots=True)
class Counters(Faults):
    converted: Event = field(default_factory=Event)
    first_converted: float = math.inf
    before_radar_info: Event = field(default_factory=Event)
    undecodable: Event = field(default_factory=Event)
    no_transform: Event = field(default_factory=Event)
    no_odometry: Event = field(default_factory=Event)
    unknown: Finding | None = None  # What the later of those two was.
    undecodable_radar_info: Event = field(default_factory=Event)
    # Converted frames with a flaw:
    non_finite: Event = field(default_factory=Event)
    out_of_range: Event = field(default_factory=Event)
    duplicate_ids: Event = field(default_factory=Event)
    objects_in_last_frame: int = 0
    impossible_covariances: int = 0
    too_fast_sideways: int = 0  # Tracks that `max_lateral_speed` has dropped.
    drops: dict[str, Event] = field(init=False)  # The dropped frames, by reason.

    def __post_init__(self) -> None:
        self.drops = {
            "no RadarInfo": self.before_radar_info,
            "undecodable": self.undecodable,
            "no transform": self.no_transform,
            "no odometry": self.no_odometry,
            "failed": self.failed,
            "internal error": self.crashed,
        }

    def note_converted(self, now: float) -> None:
        if not self.converted.count:
            self.first_converted = now
        self.converted.record(now)

    @property
    def last_frame(self) -> float:
        """When the last frame came, whatever became of it."""
        return max(event.last for event in (self.converted, *self.drops.values()))
