"""Point out radars whose yaw, range or number of objects has drifted from drive to drive."""

import math
from collections.abc import Iterator, Sequence
from statistics import median, median_high
from typing import NamedTuple

from fleet_adapter.offline.inspecting.inspection import Inspection, Verdict
from fleet_adapter.watching.mount import looks_sideways

_EARLY_DRIVES = 5  # At most so many, and at most half of all, say what is usual.
_LEAST_TURN, _TURN_MARGIN = 0.75, 0.3  # Degrees: at least, and beyond the uncertainty.
# The factors that are a drift in the last drive alone, and in both of the last two.
_FACTORS = {"ahead": (1.6, 1.3), "sideways": (3.0, 2.0)}
_FEW = 2  # Is added to each count and range, so that 1 against 3 is no factor of three.


class Drift(NamedTuple):
    radar: str
    quantity: str  # "yaw", "range" or "objects"
    before: str
    after: str
    since: Inspection  # The first of the drives that show it.

    def __str__(self) -> str:
        what = {"yaw": "yaw error", "range": "range", "objects": "object count"}[self.quantity]
        change = f"from {self.before} to {self.after}"
        return f"{self.radar}: its {what} has drifted {change}, since {self.since.bag}"


def find_drifts(drives: Sequence[Inspection]) -> Iterator[Drift]:
    """The drives are those of one vehicle, in the order of time."""
    for name in dict.fromkeys(name for drive in drives for name in drive.radars):
        own = [drive for drive in drives if name in drive.radars]
        found = _of_yaw(name, own), _of_sight(name, own, "range"), _of_sight(name, own, "objects")
        yield from filter(None, found)


def _of_yaw(name: str, drives: list[Inspection]) -> Drift | None:
    known = [(drive, yaw) for drive in drives if (yaw := drive.radars[name].mounting.yaw)]
    if len(known) < 2:
        return None
    early = [yaw for _, yaw in known[: min(len(known) // 2, _EARLY_DRIVES)]]
    usual = sorted(early)[len(early) // 2] if len(early) > 2 else early[0]
    since = None
    for drive, yaw in reversed(known):
        doubt = math.hypot(yaw.uncertainty, usual.uncertainty)
        if abs(math.remainder(yaw.error - usual.error, 360)) < max(
            _LEAST_TURN, doubt + _TURN_MARGIN
        ):
            break
        since = drive
    return since and Drift(name, "yaw", str(usual), str(known[-1][1]), since)


def _of_sight(name: str, drives: list[Inspection], quantity: str) -> Drift | None:
    """Both depend on the road, so a change counts only as far as like radars do not share it."""
    drives = [drive for drive in drives if _value(drive, name, quantity) is not None]
    if len(drives) < 2:
        return None
    early = drives[: min((len(drives) + 1) // 2, _EARLY_DRIVES)]

    def values(radar: str, some: list[Inspection]) -> list[float]:
        return [v + _FEW for drive in some if (v := _value(drive, radar, quantity)) is not None]

    def change(radar: str, drive: Inspection) -> float | None:
        before, now = values(radar, early), values(radar, [drive])
        return math.log(now[0] / median_high(before)) if before and now else None

    view, usual = _view(drives[-1].radars[name]), values(name, early)
    changes = []
    for drive in drives[len(early) :]:
        alike = [other for other, of in drive.radars.items() if other != name and _view(of) == view]
        shared = [of for other in alike if (of := change(other, drive)) is not None]
        own = change(name, drive) or 0.0
        changes.append(median([0, own, own - median(shared or [0])]))

    sudden, lasting = map(math.log, _FACTORS[view])
    if view == "sideways":  # What stands beside the road differs much more than what is ahead.
        if quantity == "objects" and len(early) < 2:
            return None
        spread = math.log(max(usual) / min(usual))
        sudden, lasting = max(sudden, 3 * spread), max(lasting, 2 * spread)
    showing = 0
    while showing < len(changes) and math.copysign(1, changes[-1]) * changes[~showing] > lasting:
        showing += 1
    if showing < (1 if abs(changes[-1]) > sudden else 2):
        return None
    unit = " m" if quantity == "range" else ""
    before, after = (
        f"{of - _FEW:.0f}{unit}" for of in (median_high(usual), *values(name, drives[-1:]))
    )
    return Drift(name, quantity, before, after, drives[-showing])


def _value(drive: Inspection, radar: str, quantity: str) -> float | None:
    verdict = drive.radars.get(radar)
    return getattr(verdict.measures, quantity) if verdict else None


def _view(verdict: Verdict) -> str:
    mount = verdict.mounting.mount.transform
    return "sideways" if mount and looks_sideways(mount) else "ahead"
