"""A vehicle under the dotted names of ROS parameters: overrides at start, and live changes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fleet_adapter.config.autoware_files import ROS_KEYS
from fleet_adapter.config.layers import Layers
from fleet_adapter.config.mistakes import Entry, Layer, Mistakes, Place
from fleet_adapter.config.models import ADAPTER_KEYS, Merge, Settings, VehicleFile
from fleet_adapter.config.section import Key, Section, build, key_at, keys, leaves
from fleet_adapter.config.text import nearest, unknown
from fleet_adapter.config.validation import by_section, validate_dotted
from fleet_adapter.config.values import as_list
from fleet_adapter.config.vehicle import Radar, Vehicle

FIXED = "cannot be changed while the node runs"
# The node's own parameters beside `config`. They are no keys of a vehicle file.
NODE_SWITCHES = {"use_sim_time": False, "locked": False, "protect_slow_links": True}

_NO_MERGE = Merge(enabled=False)
_SECTIONS = ("radars", "ego", "merge")
# Other nodes have a `common` too, so only these keys in it are ours.
_COMMON_KEYS = [name for name in keys(Settings) if name != "param_file"]


def sections(vehicle: Vehicle) -> dict[str, Section]:
    """List the sections by the prefix of their parameters."""
    radars = {f"radars.{radar.name}": radar.settings for radar in vehicle.radars}
    return {**radars, "ego": vehicle.ego, "merge": vehicle.merge or _NO_MERGE}


def split(name: str) -> tuple[str, str]:
    """Split a name into its section and the rest, such as "radars.front" and "topics.tracks"."""
    *prefix, rest = name.split(".", maxsplit=2 if name.startswith("radars.") else 1)
    return ".".join(prefix), rest


def settings(section: Section) -> dict[str, Any]:
    """List a section's effective settings by dotted name. If it is disabled, that is all."""
    if not getattr(section, "enabled", True):
        return {"enabled": False}
    reads_cloud = getattr(section, "input", None) == "point_cloud"
    return {
        ".".join(path): value
        for path, value in leaves(section).items()
        # Humble's `ros2 param load` crashes on an empty string, and an empty list has no type.
        if value not in ("", ()) and (reads_cloud or path[0] not in ("fields", "labels"))
    }


def flatten(section: Section) -> dict[str, Any]:
    """List the settings as ROS takes them. It has no lists of lists, so a polygon is x, y, x, y."""
    return {
        name: [part for item in value for part in as_list(item)] if type(value) is tuple else value
        for name, value in settings(section).items()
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


def key_of(name: str) -> Key:
    prefix, setting = split(name)
    section = "common" if prefix.startswith("radars.") else prefix
    return key_at(VehicleFile, (section, *setting.split(".")))


def explain_unknown(vehicle: Vehicle, name: str) -> str:
    """Say why a parameter does not exist, or suggest one.

    The name is matched part by part, since comparing it with all names would hold up frames.
    """
    radars = {radar.name: radar.settings for radar in vehicle.radars}
    tree: Any = {"radars": radars, "ego": vehicle.ego, "merge": vehicle.merge or _NO_MERGE}
    tree |= dict.fromkeys(("config", *NODE_SWITCHES))
    parts = name.split(".", maxsplit=4)
    if parts[-1] == "param_file":
        return "a file is read only at start; set the keys that it would change"
    if parts[0] == "common" or parts[0] in keys(Settings):
        return "an override for all radars works only at start; set radars.<name>.<key>"
    found: list[str] = []
    while parts and isinstance(tree, Section | dict):
        if isinstance(tree, Settings | Merge) and not tree.enabled:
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


def tune_vehicle(vehicle: Vehicle, values: Mapping[str, Any]) -> tuple[Vehicle, list[str]]:
    """Return the vehicle with some of its `parameters` changed, and the reasons to refuse that.

    Untouched sections stay the same objects.
    """
    mistakes = Mistakes()
    tuned: dict[str, Any] = sections(vehicle)
    checked: Layer = {}
    for name, value in values.items():
        checked |= validate_dotted(name, Entry(value, Place(name=name)), mistakes)
    written = by_section(checked)
    for prefix, layer in written.items():
        model, before = type(tuned[prefix]), leaves(tuned[prefix])
        changes = {path: new for path, (new, _) in layer.items() if new != before.get(path)}
        for path in changes:
            if not key_at(model, path).live:
                mistakes.add(layer[path].place, FIXED)
        if changes and not mistakes.found:
            tuned[prefix] = build(model, before | changes)
            for path, cause in tuned[prefix].conflicts():
                # Blame the key that was set: of several, the one whose path is most alike.
                culprit = max(changes, key=lambda changed: len({*changed} & {*path}))
                mistakes.add(layer[culprit].place, cause)
    radars = [
        Radar(radar.name, tuned[prefix]) if (prefix := f"radars.{radar.name}") in written else radar
        for radar in vehicle.radars
    ]
    merge = vehicle.merge and tuned["merge"]
    vehicle = replace(vehicle, radars=radars, ego=tuned["ego"], merge=merge)
    return vehicle, [f"{place.name}: {cause}" for place, cause in mistakes.found]


def sort_overrides(
    parameters: Mapping[str, Any], files: Layers
) -> tuple[dict[str, Layer], dict[str, str | None]]:
    """Return our overrides by section, and each other name with the one of ours that it resembles.

    A value that was read from a file may come as an Entry, so that a mistake can name its line.
    """
    radars, mistakes = files.radars, files.mistakes
    ours: Layer = {}
    of_adapter: Layer = {}  # A bare default_size_z means common.default_size_z, but loses to it.
    ignored = {}
    for name, value in parameters.items():
        entry = value if isinstance(value, Entry) else Entry(value, Place(name=name))
        first, _, rest = name.partition(".")
        second = rest.partition(".")[0]
        if ".fields." in name and isinstance(entry.value, bool):
            entry = Entry(_field_letter(name, entry.value, files), entry.place)
        if name in NODE_SWITCHES and not isinstance(entry.value, bool):
            mistakes.add(entry.place, "must be true or false")
        elif first == "radars" and rest and second not in radars:
            mistakes.add(entry.place, unknown("radar", second, radars))
        elif (first in _SECTIONS and rest) or (first == "common" and second in _COMMON_KEYS):
            ours |= validate_dotted(name, entry, mistakes)
        elif first in ADAPTER_KEYS:
            of_adapter |= validate_dotted(f"common.{name}", entry, mistakes)
        elif name not in ("config", *NODE_SWITCHES) and first not in ROS_KEYS:
            ignored[name] = _intended_name(name, radars)
    return by_section(of_adapter | ours), ignored


def _field_letter(name: str, value: bool, files: Layers) -> str:
    """Undo that ROS reads a dump's unquoted y, Y, n and N as booleans. The files tell the case."""
    section, setting = split(name)
    written = (files.sections["common"] | files.sections[section]).get(tuple(setting.split(".")))
    letter = "y" if value else "n"
    return letter.upper() if written and written.value == letter.upper() else letter


def _intended_name(name: str, radars: list[str]) -> str | None:
    """Find the parameter of ours that a user may have meant by this one."""
    first, dot, rest = name.partition(".")
    if first in radars and rest:
        return f"radars.{name}"
    if name == "velocity_y_threshold":  # From the noise filter's parameter file.
        return "common.max_lateral_speed"
    if name in _COMMON_KEYS or first == "topics":
        return f"common.{name}"
    if first == "common":
        return (near := nearest(rest, _COMMON_KEYS, 0.8)) and f"common.{near}"
    near = nearest(first, [*_SECTIONS, "common", *ADAPTER_KEYS, *NODE_SWITCHES], 0.8)
    return near + dot + rest if near and near != first else None
