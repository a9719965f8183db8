"""A vehicle under the dotted names of ROS parameters, and changes to it while the node runs."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fleet_adapter.config.mistakes import Mistake, nearest
from fleet_adapter.config.models import Merge, Settings
from fleet_adapter.config.section import (
    AnySection,
    Key,
    Section,
    Values,
    key_at,
    keys,
    leaves,
    nest,
    validate_dotted,
)
from fleet_adapter.config.vehicle import Radar, Vehicle

FIXED = "cannot be changed while the node runs"
_NO_MERGE = Merge(enabled=False)


def sections(vehicle: Vehicle) -> dict[str, Section]:
    """List the sections by the prefix of their parameters."""
    radars = {f"radars.{radar.name}": radar.settings for radar in vehicle.radars}
    return {**radars, "ego": vehicle.ego, "merge": vehicle.merge or _NO_MERGE}


def split(name: str) -> tuple[str, str]:
    """Split a parameter's name into its section's prefix and the rest."""
    *prefix, rest = name.split(".", maxsplit=2 if name.startswith("radars.") else 1)
    return ".".join(prefix), rest


def flatten(section: Section) -> dict[str, Any]:
    """List a section's effective settings by dotted name. If it is disabled, that is all."""
    if not getattr(section, "enabled", True):
        return {"enabled": False}
    return {
        ".".join(path): list(value) if isinstance(value, tuple) else value
        for path, value in leaves(section).items()
        if value != ""  # Humble's `ros2 param load` crashes on an empty string.
    }


def parameters(vehicle: Vehicle) -> dict[str, Any]:
    return {
        f"{prefix}.{name}": value
        for prefix, section in sections(vehicle).items()
        for name, value in flatten(section).items()
    }


def differences(old: Vehicle, new: Vehicle) -> dict[str, tuple[Any, Any]]:
    """List the old and new value of each parameter that tuning changed. A new one was None."""
    found = {}
    for (prefix, section), tuned in zip(sections(old).items(), sections(new).values(), strict=True):
        if tuned is not section:
            before = flatten(section)
            for name, value in flatten(tuned).items():
                if value != before.get(name):
                    found[f"{prefix}.{name}"] = before.get(name), value
    return found


def is_label_limit(vehicle: Vehicle, name: str) -> bool:
    """Say whether the name is under `by_label`, where setting a parameter creates it."""
    return bool(vehicle.merge and re.match(r"merge\.keep\.\w+\.by_label\.", name))


def key_of(section: Section, name: str) -> Key:
    return key_at(type(section), tuple(name.split(".")))


def explain_unknown(vehicle: Vehicle, name: str) -> str:
    """Say why a parameter does not exist. Matching part by part keeps that cheap."""
    radars = {radar.name: radar.settings for radar in vehicle.radars}
    tree: Any = {"radars": radars, "ego": vehicle.ego, "merge": vehicle.merge or _NO_MERGE}
    tree |= {"config": None, "use_sim_time": None}
    parts = name.split(".", maxsplit=4)
    if parts[0] == "common" or parts[0] in keys(Settings):
        return "an override for all radars works only at start; set radars.<name>.<key>"
    if parts[-1] == "param_file":
        return "a file is read only at start; set the keys that it would change"
    found: list[str] = []
    while parts and isinstance(tree, Section | dict):
        if not getattr(tree, "enabled", True):
            return f"unknown parameter; {'.'.join(found)} is disabled"
        branches = tree if isinstance(tree, dict) else vars(tree)
        if not (near := nearest(parts.pop(0), branches, 0.5)):
            break
        found.append(near)
        tree = branches[near]
    if isinstance(tree, Section | dict):
        return "unknown parameter; `ros2 param list` shows them all"
    meant = ".".join(found)
    return FIXED if meant == name else f"unknown parameter; did you mean '{meant}'?"


def tune(section: AnySection, values: Mapping[str, Any]) -> tuple[AnySection, list[Mistake]]:
    """Return a section with some values changed, and the reasons to refuse that."""
    model, before = type(section), leaves(section)
    changes: Values = {}
    mistakes = []
    for name, value in values.items():
        clean, wrong = validate_dotted(model, name, value)
        changes |= {path: new for path, new in clean.items() if new != before.get(path)}
        mistakes += wrong
    mistakes += [Mistake(path, FIXED) for path in changes if not key_at(model, path).live]
    if mistakes or not changes:
        return section, mistakes
    tuned = model(**nest(before | changes))
    # A conflict is blamed on the key that was set: of several, the one whose path is most alike.
    return tuned, [
        Mistake(max(changes, key=lambda changed: len({*changed} & {*path})), cause)
        for path, cause in tuned.conflicts()
    ]


def tune_vehicle(vehicle: Vehicle, values: Mapping[str, Any]) -> tuple[Vehicle, list[str]]:
    """Change some of a vehicle's `parameters`. Untouched sections stay the same objects."""
    grouped: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in values.items():
        prefix, rest = split(name)
        grouped[prefix][rest] = value
    tuned: dict[str, Any] = sections(vehicle)
    reasons = []
    for prefix, changes in grouped.items():
        tuned[prefix], mistakes = tune(tuned[prefix], changes)
        reasons += [f"{prefix}.{'.'.join(path)}: {cause}" for path, cause in mistakes]
    radars = [
        Radar(radar.name, tuned[key]) if (key := f"radars.{radar.name}") in grouped else radar
        for radar in vehicle.radars
    ]
    merge = vehicle.merge and tuned["merge"]
    return replace(vehicle, radars=radars, ego=tuned["ego"], merge=merge), reasons
