"""The faults and situations that can be staged in a drive. docs/simulator.md describes each."""

import math
import re
from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

from fleet_adapter.config.text import quote


class Fault(Enum):
    """A fault of one radar."""

    NO_PUBLISHER = "no-publisher"
    WRONG_TYPE = "wrong-type"
    NO_INFO = "no-info"
    INCOMPLETE_INFO = "incomplete-info"
    BROKEN_INFO = "broken-info"
    NO_OBJECTS = "no-objects"
    STOPS = "stops"
    BROKEN_FRAMES = "broken-frames"
    SOME_BROKEN_FRAMES = "some-broken-frames"
    NAN = "nan"
    RELATIVE = "relative"
    CHANGED_INFO = "changed-info"
    CLOCK_AHEAD = "clock-ahead"
    REPEATS = "repeats"
    MISSED_FRAMES = "missed-frames"
    SLOW = "slow"
    TWO_PUBLISHERS = "two-publishers"
    DUPLICATE_IDS = "duplicate-ids"
    BAD_SIZES = "bad-sizes"
    BAD_PROBABILITIES = "bad-probabilities"
    GAP = "gap"
    TURNED = "turned"
    MIRRORED = "mirrored"
    LATE = "late"
    GHOST = "ghost"
    NO_TRANSFORM = "no-transform"
    FROZEN = "frozen"
    BLIND = "blind"
    SHORT_RANGE = "short-range"
    WRONG_VELOCITIES = "wrong-velocities"
    SEQUENTIAL_PUBLISH = "sequential-publish"


class OdometryFault(Enum):
    HEALTHY = "healthy"
    MISSING = "missing"
    STOPS = "stops"
    SPEED_FACTOR = "speed-factor"
    YAW_RATE_FACTOR = "yaw-rate-factor"
    UNSIGNED_SPEED = "unsigned-speed"
    MAP_FRAME = "map-frame"
    GYRO_BIAS = "gyro-bias"
    LEFT_HANDED = "left-handed"
    CLOCK_AHEAD = "clock-ahead"


class Situation(Enum):
    """Something that may look like a fault, and is none."""

    EMPTY_ROAD = "empty-road"
    WALL = "wall"
    TUNNEL = "tunnel"
    STANDSTILL = "standstill"
    CAR_PARK = "car-park"
    LOCALISATION_JUMP = "localisation-jump"


SILENCES = {Fault.NO_PUBLISHER, Fault.NO_OBJECTS, Fault.STOPS, Fault.GAP}
LONGEST_DRIVE = 86_400  # s

# For those that take an amount: its default, its minimum and its maximum.
_AMOUNTS: dict[Enum, tuple[float, float, float]] = {
    Fault.CLOCK_AHEAD: (37, -1e8, 1e8),  # s
    Fault.MISSED_FRAMES: (0.6, 0, 0.99),  # The share that is lost.
    Fault.TURNED: (5, -180, 180),  # Degrees to the left.
    Fault.LATE: (0.12, 0, 1),  # s by which the objects are older than their stamp.
    Fault.BLIND: (0, 0, 1),  # The share of its objects that the radar still reports.
    Fault.SHORT_RANGE: (20, 0, 1000),  # m
    OdometryFault.SPEED_FACTOR: (3.6, -1000, 1000),
    OdometryFault.YAW_RATE_FACTOR: (math.degrees(1), -1000, 1000),
    OdometryFault.GYRO_BIAS: (0.34, -180, 180),  # Degrees a second.
    OdometryFault.CLOCK_AHEAD: (18, -1e8, 1e8),  # s
    Situation.LOCALISATION_JUMP: (3, -1000, 1000),  # m
}
# The default start and end in seconds, where that is not the whole drive.
_TIMES: dict[Enum, tuple[float, float]] = {
    Fault.STOPS: (2, math.inf),
    Fault.CHANGED_INFO: (2, math.inf),
    Fault.SLOW: (5, math.inf),
    Fault.GAP: (3, 7),
    OdometryFault.STOPS: (2, math.inf),
    Situation.LOCALISATION_JUMP: (5, math.inf),
}
# Publishers, static transforms and delays are set up once, so these last for the whole drive.
_PERMANENT = {
    *(Fault.NO_PUBLISHER, Fault.WRONG_TYPE, Fault.TWO_PUBLISHERS, Fault.NO_TRANSFORM),
    *(Fault.LATE, OdometryFault.HEALTHY, OdometryFault.MISSING),
}
_NUMBER = r"(?:\d{1,9}(?:\.\d*)?|\.\d+)"
_SYNTAX = re.compile(rf"([^:@]*)(?::([-+]?{_NUMBER}))?(?:@({_NUMBER})(?:-({_NUMBER})?)?)?")

Wanted = str | Enum | Iterable[str | Enum]  # One fault or several, each as in "turned:3@20-40".


class Staged(NamedTuple):
    """One fault or situation, with its amount and its times."""

    kind: Enum
    amount: float
    start: float  # s since the start of the drive
    end: float

    def covers(self, seconds: Any) -> Any:
        """Say whether it is active, at one time or at each of an array."""
        return (self.start <= seconds) & (seconds < self.end)


def parse(text: str, kinds: type[Enum]) -> Staged:
    """Read NAME[:AMOUNT][@START[-END]], or raise a ValueError that says what is wrong."""
    if not (match := _SYNTAX.fullmatch(text)):
        raise ValueError(f"expected NAME[:AMOUNT][@START[-END]], but got {quote(text)}")
    name, amount, start, end = match.groups()
    try:
        kind = kinds(name)
    except ValueError:
        raise ValueError(f"{quote(name)} is not one of: {names(kinds)}") from None
    default, least, most = _AMOUNTS.get(kind, (0, 0, 0))
    if amount and kind not in _AMOUNTS:
        raise ValueError(f"{name} takes no amount")
    if amount and not least <= float(amount) <= most:
        raise ValueError(f"the amount of {name} must be from {least:g} to {most:g}")
    if start and kind in _PERMANENT:
        raise ValueError(f"{name} lasts for the whole drive, and takes no times")
    if max(float(start or 0), float(end or 0)) > LONGEST_DRIVE:
        raise ValueError(f"the times of {name} must be within a day")
    times = (float(start), float(end or "inf")) if start else _TIMES.get(kind, (0, math.inf))
    if times[0] >= times[1]:
        raise ValueError(f"{name} must end after it starts")
    return Staged(kind, float(amount or default), *times)


def names(kinds: type[Enum]) -> str:
    return ", ".join(kind.value for kind in kinds)


class Plan:
    """All that is staged for one radar, for the odometry or for the road."""

    def __init__(self, kinds: type[Enum] = Fault, wanted: Wanted = ()) -> None:
        several = [wanted] if isinstance(wanted, str | Enum) else wanted
        self.staged = [
            parse(each if isinstance(each, str) else each.value, kinds) for each in several
        ]

    def __contains__(self, kind: Enum) -> bool:
        return any(each.kind is kind for each in self.staged)

    def of(self, *kinds: Enum) -> list[Staged]:
        return [each for each in self.staged if each.kind in kinds]

    def active(self, seconds: float) -> set[Enum]:
        return {each.kind for each in self.staged if each.covers(seconds)}

    def covers(self, kind: Enum, seconds: Any) -> Any:
        """Say whether a fault is active, at one time or at each of an array."""
        return sum(each.covers(seconds) for each in self.of(kind)) > 0 * seconds

    def lasts(self, start: float, end: float, *kinds: Enum) -> bool:
        """Say whether one of these is active all the time from `start` to `end`."""
        return any(each.start <= start and end <= each.end for each in self.of(*kinds))

    def amount(self, kind: Enum, seconds: Any, otherwise: Any) -> Any:
        """Give a fault's amount while it lasts, and else `otherwise`, for one time or an array."""
        import numpy as np  # Every command loads this file for its options, and most need none.

        for each in self.of(kind):
            otherwise = np.where(each.covers(seconds), each.amount, otherwise)
        return otherwise
