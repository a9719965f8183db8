"""Tell the user what the overrides at start have done, and which settings do nothing."""

import math
from collections import defaultdict

from fleet_adapter.config.parameters import parameters, split
from fleet_adapter.config.vehicle import Vehicle


def changes(vehicle: Vehicle) -> list[str]:
    """Describe each override that differs from the files, in one line for all its radars."""
    values, provenance = parameters(vehicle), vehicle.provenance
    reached: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    idle = {}
    for name, before in provenance.overridden.items():
        origin, (prefix, key) = provenance.origins[name], split(name)
        if name in values:
            shown = list(before) if isinstance(before, tuple) else before
            filed = "none" if before is None else repr(shown)
            reached[f"{origin} sets {key} to {values[name]!r}"][filed].append(prefix)
        elif not prefix.startswith("radars."):
            idle[origin] = f"{origin} has no effect while {prefix}.enabled is false"
    return [
        f"{change}; the vehicle file gives "
        + " and ".join(f"{before} in {', '.join(where)}" for before, where in befores.items())
        for change, befores in reached.items()
    ] + list(idle.values())


def live_change(name: str, old: object, new: object) -> str:
    """Word the log line for a setting that changed while the node ran. `tracks` reads it."""
    return f"setting changed: {name} from {'unset' if old is None else repr(old)} to {new!r}"


def others(vehicle: Vehicle) -> list[str]:
    """Name the overrides that are taken for other nodes', in one line or none."""
    names = [name for name, meant in vehicle.provenance.ignored.items() if not meant]
    return [f"ignoring parameters of other nodes: {', '.join(names)}"] if names else []


def warnings(vehicle: Vehicle) -> list[str]:
    """Warn of ignored overrides that resemble a name of ours, and of settings without effect."""
    slips = [
        f"ignoring the parameter {name}; did you mean '{meant}'?"
        for name, meant in vehicle.provenance.ignored.items()
        if meant
    ]
    # A key under `common` may be meant for only some radars, so one that heeds it is enough.
    causes: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    for name, origin in vehicle.provenance.origins.items():
        causes[origin, split(name)[1]].append(why_no_effect(vehicle, name))
    return slips + [
        f"{origin}: {key} {found[0]}" for (origin, key), found in causes.items() if all(found)
    ]


def why_no_effect(vehicle: Vehicle, name: str) -> str | None:
    """Say why a parameter's value does nothing on this vehicle, if that is so."""
    prefix, key = split(name)
    if key not in ("max_lateral_speed", "merged"):
        return None
    [radar] = [radar.settings for radar in vehicle.radars if prefix == f"radars.{radar.name}"]
    if key == "merged" and not radar.merged and not vehicle.merge:
        return "has no effect, since the merged output is off"
    if key != "merged" and radar.max_lateral_speed < math.inf and radar.input != "radar_tracks":
        return "has no effect on RadarObjects; it needs 'input: radar_tracks'"
    return None
