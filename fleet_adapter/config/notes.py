"""Tell the user what the overrides at start have done, and which settings do nothing."""

import math
from collections import defaultdict

from fleet_adapter.config.parameters import parameters, split
from fleet_adapter.config.vehicle import Vehicle


def changes(vehicle: Vehicle) -> list[str]:
    """Describe each override that differs from the files, in one line for all its radars."""
    values, provenance = parameters(vehicle), vehicle.provenance
    # For each override and each value that it replaces, the sections that had that value.
    replaced: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    without_effect = {}
    for name, (before, after) in provenance.overridden.items():
        origin, (prefix, key) = provenance.origins[name], split(name)
        if name in values:
            replaced[f"{origin} sets {key} to {_show(after)}"][_show(before)].append(prefix)
        elif not prefix.startswith("radars."):
            without_effect[origin] = f"{origin} has no effect while {prefix}.enabled is false"
    return [
        f"{change}; the vehicle file gives "
        + " and ".join(f"{old} for {', '.join(sections)}" for old, sections in by_old.items())
        for change, by_old in replaced.items()
    ] + list(without_effect.values())


def _show(value: object) -> str:
    return "none" if value is None else repr(list(value) if isinstance(value, tuple) else value)


def live_change(name: str, old: object, new: object) -> str:
    return f"setting changed: {name} from {'unset' if old is None else repr(old)} to {new!r}"


def others(vehicle: Vehicle) -> list[str]:
    """List the parameters that are ignored because they belong to other nodes, if any."""
    names = [name for name, meant in vehicle.provenance.ignored.items() if not meant]
    return [f"ignoring parameters of other nodes: {', '.join(names)}"] if names else []


def warnings(vehicle: Vehicle) -> list[str]:
    """Warn of ignored overrides that resemble a name of ours, and of settings without effect."""
    typos = [
        f"ignoring the parameter {name}; did you mean '{meant}'?"
        for name, meant in vehicle.provenance.ignored.items()
        if meant
    ]
    # A key under `common` may be meant for only some radars, so warn only if none uses it.
    causes: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    for name, origin in vehicle.provenance.origins.items():
        causes[origin, split(name)[1]].append(why_no_effect(vehicle, name))
    return typos + [
        f"{origin}: {key} {found[0]}" for (origin, key), found in causes.items() if all(found)
    ]


def why_no_effect(vehicle: Vehicle, name: str) -> str | None:
    """Say why a parameter's value does nothing on this vehicle, if that is so."""
    prefix, key = split(name)
    if key.startswith("exclude.") and key.endswith(".polygon") and not vehicle.merge:
        return "removes no object, since the merged output is off"
    if not prefix.startswith("radars."):
        return None
    [radar] = [radar.settings for radar in vehicle.radars if prefix == f"radars.{radar.name}"]
    if key == "merged" and not radar.merged and not vehicle.merge:
        return "has no effect, since the merged output is off"
    limits_speed = key == "max_lateral_speed" and radar.max_lateral_speed < math.inf
    sets_velocities = key == "velocities" and radar.velocities
    if (limits_speed or sets_velocities) and radar.input not in ("radar_tracks", "point_cloud"):
        return f"has no effect on {radar.input}; it needs 'input: radar_tracks' or 'point_cloud'"
    if key.startswith(("fields.", "labels.")) and radar.input != "point_cloud":
        return f"has no effect on {radar.input}; it needs 'input: point_cloud'"
    if key.startswith("labels.") and not radar.fields.label:
        return "has no effect without 'fields.label'"
    return None
