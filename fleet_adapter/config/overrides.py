"""Sort the ROS parameters that the node is started with into the sections of its vehicle."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fleet_adapter.config.autoware_file import ROS_KEYS
from fleet_adapter.config.layers import COMMON, Layers
from fleet_adapter.config.mistakes import Entry, KeyPath, Layer, Place, nearest, unknown
from fleet_adapter.config.models import UPSTREAM_KEYS, VEHICLE_SECTIONS, Settings
from fleet_adapter.config.section import keys, validate_dotted

UPSTREAM = ()  # The section for the adapter's own names, such as default_size_z, for all radars.


class Overrides:
    """The overrides by section. Their mistakes are recorded in `layers`, with those of the files.

    A value that was read from a file may come as an Entry, so that a mistake can name its line.
    """

    def __init__(self, parameters: Mapping[str, Any], layers: Layers) -> None:
        self.sections: dict[KeyPath, Layer] = defaultdict(dict)
        self.ignored: dict[str, str | None] = {}
        self._layers = layers
        for name, value in parameters.items():
            self._add(name, *(value if isinstance(value, Entry) else (value, Place("", 0, name))))
        for section, written in self.sections.items():
            below = layers.sections[section]
            self.sections[section] = layers.with_param_files(written, below, Path())

    def _add(self, name: str, value: Any, place: Place) -> None:
        first, _, rest = name.partition(".")
        second, _, setting = rest.partition(".")
        if name == "use_sim_time" and not isinstance(value, bool):
            self._layers.blame(place, "must be true or false")
        elif name == "config" or first in ROS_KEYS:
            pass
        elif first == "radars" and rest:
            if second in self._layers.radars:
                self._check((first, second), setting, value, place)
            else:
                self._layers.blame(place, unknown("radar", second, self._layers.radars))
        # Other nodes have a `common` too, so only our keys in it are ours.
        elif (first in VEHICLE_SECTIONS and rest) or (
            first == "common" and second in keys(Settings)
        ):
            self._check((first,), rest, value, place)
        elif first in UPSTREAM_KEYS:
            self._check(UPSTREAM, name, value, place)
        else:
            self.ignored[name] = self._meant(name)

    def _check(self, section: KeyPath, name: str, value: Any, place: Place) -> None:
        values, mistakes = validate_dotted(
            VEHICLE_SECTIONS.get(".".join(section), Settings), name, value
        )
        for path, cause in mistakes:
            self._layers.blame(place, cause)
            self._layers.refused[section or COMMON].add(path[:1])
        self.sections[section] |= {path: Entry(clean, place) for path, clean in values.items()}

    def _meant(self, name: str) -> str | None:
        """Find the name of ours that this one may be a slip for."""
        first, dot, rest = name.partition(".")
        if first in self._layers.radars and rest:
            return f"radars.{name}"
        if name == "velocity_y_threshold":  # From the noise filter's parameter file.
            return "common.max_lateral_speed"
        if name in keys(Settings) or first == "topics":
            return f"common.{name}"
        if first == "common":
            return (near := nearest(rest, keys(Settings), 0.8)) and f"common.{near}"
        ours = ["radars", "common", *VEHICLE_SECTIONS, *UPSTREAM_KEYS, "use_sim_time"]
        near = nearest(first, ours, 0.8)
        return near + dot + rest if near and near != first else None
