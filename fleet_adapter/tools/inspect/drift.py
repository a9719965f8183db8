"""Point out radars whose yaw, range or number of objects has drifted from drive to drive."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median, median_high
from typing import NamedTuple

from fleet_adapter.node.watching.mount import looks_sideways
from fleet_adapter.tools.inspect.inspection import Inspection, Verdict

_EARLY_DRIVES = 5  # The first half of the drives, but at most this many, say what is usual.
_LEAST_TURN, _TURN_MARGIN = 0.75, 0.3  # Degrees: at least, and beyond the uncertainty.
# The factors that are a drift in the last drive alone, and in both of the last two.
_FACTORS, _FACTORS_SIDEWAYS = (1.6, 1.3), (3.0, 2.0)
_PADDING = 2  # Is added to each count and range, so that 1 against 3 is no factor of three.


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
        limit = max(_LEAST_TURN, math.hypot(yaw.uncertainty, usual.uncertainty) + _TURN_MARGIN)
        if abs(math.remainder(yaw.error - usual.error, 360)) < limit:
            break
        since = drive
    return since and Drift(name, "yaw", str(usual), str(known[-1][1]), since)


def _of_sight(name: str, drives: list[Inspection], quantity: str) -> Drift | None:
    """Range and count depend on the road, so a change that similar radars share does not count."""
    known = [(drive, values) for drive in drives if name in (values := _values(drive, quantity))]
    if len(known) < 2:
        return None
    early_drives = min((len(known) + 1) // 2, _EARLY_DRIVES)
    early: dict[str, list[float]] = {}  # Each radar's values in those drives.
    for _, values in known[:early_drives]:
        for radar, value in values.items():
            early.setdefault(radar, []).append(value)

    last_drive, last_values = known[-1]
    sideways = _is_sideways(last_drive.radars[name])
    changes = []  # For each later drive, the logarithm of the factor.
    for drive, values in known[early_drives:]:
        of = {r: math.log(values[r] / median_high(early[r])) for r in values if r in early}
        own = of.pop(name)
        shared = [of[radar] for radar in of if _is_sideways(drive.radars[radar]) == sideways]
        changes.append(median([0, own, own - median(shared or [0])]))  # It can only get smaller.

    sudden, lasting = map(math.log, _FACTORS_SIDEWAYS if sideways else _FACTORS)
    if sideways:  # What stands beside the road differs much more than what is ahead.
        if quantity == "objects" and early_drives < 2:
            return None
        spread = math.log(max(early[name]) / min(early[name]))
        sudden, lasting = max(sudden, 3 * spread), max(lasting, 2 * spread)
    sign = math.copysign(1, changes[-1])
    in_a_row = len(list(takewhile(lambda change: sign * change > lasting, reversed(changes))))
    if in_a_row < (1 if abs(changes[-1]) > sudden else 2):
        return None
    form = "{:.0f} m" if quantity == "range" else "{:.0f}"
    before, after = median_high(early[name]) - _PADDING, last_values[name] - _PADDING
    return Drift(name, quantity, form.format(before), form.format(after), known[-in_a_row][0])


def _values(drive: Inspection, quantity: str) -> dict[str, float]:
    values = {name: getattr(verdict.measures, quantity) for name, verdict in drive.radars.items()}
    return {name: value + _PADDING for name, value in values.items() if value is not None}


def _is_sideways(verdict: Verdict) -> bool:
    mount = verdict.mounting.mount.transform
    return mount is not None and looks_sideways(mount)
