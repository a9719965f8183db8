"""What the manager says twice a second, and every cause of it. docs/diagnostics.md lists them."""

import math
from dataclasses import dataclass
from enum import Enum, IntEnum, unique
from typing import Any, NamedTuple

PERIOD = 0.5  # Seconds between two reports.
START_UP = 5.0  # Seconds that inputs may take to find their publishers.


@unique
class Cause(Enum):
    """The value is the phrase that a finding starts with. Users' scripts rely on the names."""

    # A radar has no output:
    NO_PUBLISHER = "no publisher"
    WRONG_TYPE = "publisher of another type"
    NO_RADAR_INFO = "no RadarInfo yet"
    RADAR_INFO_INCOMPLETE = "RadarInfo lacks"
    RADAR_INFO_UNDECODABLE = "RadarInfo cannot be decoded"
    NO_OBJECTS = "RadarInfo arrives but no objects"
    NO_FRAMES = "no frames yet"
    STOPPED = "objects stopped"
    UNDECODABLE = "frames cannot be decoded"
    UNPUBLISHABLE = "frames cannot be published"
    NO_TRANSFORM = "no transform"

    # Its frames are doubtful:
    SOME_UNDECODABLE = "some frames cannot be decoded"
    SOME_UNPUBLISHABLE = "some frames cannot be published"
    STAMPS_OFF = "stamps are off"
    STRAY_STAMPS = "some stamps are off"
    STAMPS_OUT_OF_ORDER = "stamps are out of order"
    FRAMES_REPEATED = "frames are repeated"
    GAP = "gap"
    FRAMES_MISSED = "frames are missed"
    BURSTS = "frames come in bursts"
    LOW_RATE = "rate is low"
    TWO_PUBLISHERS = "two publishers"
    DUPLICATE_IDS = "one id twice in a frame"
    OUT_OF_RANGE = "values out of range"
    NON_FINITE = "non-finite values"
    EMPTY_SLOTS = "empty slots are sent as objects"
    RELATIVE_DYNAMICS = "radar declares relative dynamics"
    RADAR_INFO_CHANGED = "RadarInfo declares other fields"
    LEFT_OUT = "left out of the merged output"

    # Its objects or its mount are wrong:
    FROZEN = "objects are frozen"
    BLIND = "radar is blind"
    SHORT_RANGE = "range has shrunk"
    WRONG_VELOCITIES = "standing objects move"
    YAW_OFF = "mounting yaw is off"
    MISPLACED = "mount is misplaced"
    LATE = "objects are late"
    YAW_CHANGED = "mounting yaw changed"
    IMPROVABLE = "a correction is worthwhile"
    MIRRORED = "radar is mirrored"
    SWAPPED = "radars are swapped"
    READ_TWICE = "one radar is read twice"
    SHARED_FRAME = "radars share a frame"

    # No radar is to blame:
    NO_ODOMETRY = "no odometry"
    OLD_ODOMETRY = "odometry is old"
    BAD_ODOMETRY = "bad odometry"
    BAD_TRANSFORM = "bad transform"
    ODOMETRY_STAMPS_OFF = "odometry's stamps are off"
    ODOMETRY_CONTRADICTION = "odometry contradicts itself"
    ODOMETRY_MIRRORED = "odometry is left-handed"
    NO_TWIST = "odometry has no twist"
    ALL_TURNED = "mounting yaw is off on all radars"
    MOUNTS_DISAGREE = "mounts disagree"
    SLOW_ODOMETRY = "odometry is slow"
    CLOCK_OFF = "stamps are off on all inputs"
    CLOCK_SET = "clock was set"
    RECORDING_GAP = "the recording is at fault"
    ALL_RADARS = "all radars at once"
    FELL_BEHIND = "node fell behind"
    INTERNAL_ERROR = "internal error"
    OUTPUT_TAKEN = "another node publishes our output"

    # The merged output:
    NO_RADAR_USED = "no radar is used"
    RADARS_MISSING = "radars are missing"
    RADARS_IN_DOUBT = "radars are in doubt"
    TOO_MANY_OBJECTS = "too many objects"

    @property
    def code(self) -> str:
        """The stable name in tables and JSON, such as `no_publisher`."""
        return self.name.lower()

    @property
    def phrase(self) -> str:
        return self.value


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


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Finding:
    """A cause and its numbers. It becomes a sentence only where a person is to read it.

    `wording` follows the cause's phrase, and is a literal template for `str.format`:
    `Finding(Cause.LOW_RATE, " on {topic}: {rate:.1f} Hz", topic=topic, rate=1 / period)`.
    Names of topics, frames and radars go among the numbers too, never into the template.
    """

    __slots__ = "cause", "numbers", "wording"

    def __init__(self, cause: Cause, wording: str = "", **numbers: Any) -> None:
        self.cause, self.wording, self.numbers = cause, wording, numbers

    def followed_by(self, wording: str, **numbers: Any) -> "Finding":
        return Finding(self.cause, self.wording + wording, **self.numbers | numbers)

    def __str__(self) -> str:
        try:
            return self.cause.phrase + self.wording.format_map(self.numbers)
        except (LookupError, TypeError, ValueError):  # A slip in a wording must not end the node.
            return f"{self.cause.phrase}: {self.numbers}"

    def __repr__(self) -> str:
        return f"<{self.cause.code}: {self}>"


def on_topic(cause: Cause, topic: str, wording: str = "", **numbers: Any) -> Finding:
    """Make a finding of the usual form, "<phrase> on <topic>: <wording>"."""
    return Finding(cause, " on {topic}" + ": " * bool(wording) + wording, topic=topic, **numbers)


def of_event(cause: Cause, topic: str, event: Event) -> Finding:
    return on_topic(cause, topic, "{detail}", detail=event.detail)


class Status(NamedTuple):
    level: Level
    findings: list[Finding]

    @property
    def message(self) -> str:
        return "; ".join(map(str, self.findings)) or "OK"

    @property
    def codes(self) -> list[str]:
        """The code of each cause, once."""
        return list(dict.fromkeys(finding.cause.code for finding in self.findings))


class Report(NamedTuple):
    name: str  # A radar's, or "merged".
    status: Status
    values: dict[str, object]  # A name always has the same keys.
    starting_up: bool  # Inputs may still be finding their publishers, so a fault is no news.
    news: list[str]  # Lines to log once.
