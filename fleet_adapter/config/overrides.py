"""Sort the ROS parameters that the node is started with into the sections of its vehicle."""

from collections.abc import Mapping
from typing import Any

from fleet_adapter.config.autoware_file import ROS_KEYS
from fleet_adapter.config.mistakes import Entry, Layer, Mistakes, Place, nearest, unknown
from fleet_adapter.config.models import ADAPTER_KEYS, Settings
from fleet_adapter.config.section import keys
from fleet_adapter.config.validation import by_section, validate_dotted

_SECTIONS = ("radars", "ego", "merge")
# Other nodes have a `common` too, so only these keys in it are ours.
_COMMON_KEYS = [name for name in keys(Settings) if name != "param_file"]


def sort_overrides(
    parameters: Mapping[str, Any], radars: list[str], mistakes: Mistakes
) -> tuple[dict[str, Layer], dict[str, str | None]]:
    """Return our overrides by section, and each other name with the one of ours that it resembles.

    A value that was read from a file may come as an Entry, so that a mistake can name its line.
    """
    ours: Layer = {}
    of_adapter: Layer = {}  # A bare default_size_z means common.default_size_z, but loses to it.
    ignored = {}
    for name, value in parameters.items():
        entry = value if isinstance(value, Entry) else Entry(value, Place(name=name))
        first, _, rest = name.partition(".")
        second = rest.partition(".")[0]
        if name == "use_sim_time" and not isinstance(entry.value, bool):
            mistakes.add(entry.place, "must be true or false")
        elif first == "radars" and rest and second not in radars:
            mistakes.add(entry.place, unknown("radar", second, radars))
        elif (first in _SECTIONS and rest) or (first == "common" and second in _COMMON_KEYS):
            ours |= validate_dotted(name, entry, mistakes)
        elif first in ADAPTER_KEYS:
            of_adapter |= validate_dotted(f"common.{name}", entry, mistakes)
        elif name != "config" and first not in ROS_KEYS:
            ignored[name] = _intended_name(name, radars)
    return by_section(of_adapter | ours), ignored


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
    near = nearest(first, [*_SECTIONS, "common", *ADAPTER_KEYS, "use_sim_time"], 0.8)
    return near + dot + rest if near and near != first else None
