"""What has happened to one radar. Times are seconds on whichever clock the caller uses."""

import math
from dataclasses import dataclass, field


@dataclass(slots=True)
class Event:
    """How often something happened, when it last did, and what was said about it then."""

    count: int = 0
    last: float = -math.inf
    detail: str = ""

    def record(self, now: float, detail: str = "") -> None:
        self.count += 1
        self.last = now
        self.detail = detail


@dataclass(slots=True)
class Counters:
    converted: Event = field(default_factory=Event)
    non_finite: Event = field(default_factory=Event)  # Converted frames with a NaN or infinity.
    before_radar_info: Event = field(default_factory=Event)
    undecodable: Event = field(default_factory=Event)
    failed: Event = field(default_factory=Event)  # The live node could not publish the frame.
    undecodable_radar_info: Event = field(default_factory=Event)
    objects_in_last_frame: int = 0
    impossible_covariances: int = 0
    processing_seconds: float = 0.0

    @property
    def drops(self) -> dict[str, Event]:
        """The dropped frames, by reason."""
        return {
            "no RadarInfo": self.before_radar_info,
            "undecodable": self.undecodable,
            "failed": self.failed,
        }
