"""Turn the errors that were measured into the keys of `correction`."""

import math

from fleet_adapter.config import Correction
from fleet_adapter.node.watching.alignment import Alignment, Estimate
from fleet_adapter.node.watching.sample import Misalignment
from fleet_adapter.tools.calibrate.solving import Calibration

# A smaller change does nothing that a user would notice.
_LEAST = {"yaw_deg": 0.2, "x": 0.25, "y": 0.25, "delay": 0.015}
# Nothing is proposed unless some change is this many times what would be entered. So a second
# run, whose figures differ a little, does not find one that the first had only just left out.
_CLEARLY = 1.5


def changes_of(radar: Alignment | None) -> dict[str, Estimate | None]:
    """Give what is to be added to each number, or None where that is not determined."""
    if not radar or radar.may_be_mirrored:
        return dict.fromkeys(_LEAST)
    yaw = radar.yaw and radar.yaw._replace(value=-radar.yaw.value)
    return {"yaw_deg": yaw, "x": radar.x, "y": radar.y, "delay": radar.delay}


def totals_of(radar: Alignment | None, present: Correction) -> dict[str, Estimate | None]:
    """Give what each number should be. The errors were measured with the present correction."""
    totals = {
        key: change and change._replace(value=change.value + getattr(present, key))
        for key, change in changes_of(radar).items()
    }
    if yaw := totals["yaw_deg"]:
        totals["yaw_deg"] = yaw._replace(value=math.remainder(yaw.value, 360))
    return totals


def worthwhile(found: Calibration) -> dict[str, list[str]]:
    """Give each radar's keys that should be changed."""
    changes = {
        (name, key): change
        for name, radar in found.radars.items()
        for key, change in changes_of(radar).items()
        if change and abs(change.value) >= _LEAST[key]
    }
    worth = {at: abs(of.value) / max(of.uncertainty, _LEAST[at[1]]) for at, of in changes.items()}
    worth |= {(name, "mirrored"): math.inf for name, of in found.radars.items() if of.mirrored}
    if max(worth.values(), default=0) < _CLEARLY:
        return {}
    # Radars that overlap are far better known relative to each other than each by itself. To turn
    # or delay only some of them would move their objects apart.
    linked = {name for pair in found.overlaps for name in pair}
    together = {key for (name, key), times in worth.items() if name in linked and times >= 1}
    keys: dict[str, list[str]] = {name: [] for name in found.radars}
    for (name, key), times in worth.items():
        if times >= 1 or (name in linked and key in together - {"x", "y"}):
            keys[name].append(key)
    return {name: own for name, own in keys.items() if own}


def removed_error(radar: Alignment, keys: list[str]) -> Misalignment:
    """Give the part of a radar's error that these keys correct."""
    changes = changes_of(radar).items()
    yaw, x, y, delay = (change.value if change and key in keys else 0 for key, change in changes)
    return Misalignment(radar.mirrored, -math.radians(yaw), delay, complex(x, y))
