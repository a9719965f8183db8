"""Turn the errors that were measured into the keys of `correction`."""

import math
from collections.abc import Mapping

from fleet_adapter.config import Correction
from fleet_adapter.node.watching.alignment import Alignment, Estimate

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


def worthwhile(radars: Mapping[str, Alignment]) -> dict[str, list[str]]:
    """Give each radar's keys that should be changed."""
    worth = {
        (name, key): abs(change.value) / max(change.uncertainty, _LEAST[key])
        for name, radar in radars.items()
        for key, change in changes_of(radar).items()
        if change
    }
    worth |= {(name, "mirrored"): math.inf for name, radar in radars.items() if radar.mirrored}
    keys: dict[str, list[str]] = {}
    if max(worth.values(), default=0) >= _CLEARLY:
        for (name, key), times in worth.items():
            if times >= 1:
                keys.setdefault(name, []).append(key)
    return keys
