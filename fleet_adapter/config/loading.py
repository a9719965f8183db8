"""Work out a vehicle's effective settings, and what is wrong between them."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fleet_adapter.config.layers import COMMON, Layers
from fleet_adapter.config.mistakes import KeyPath, Layer
from fleet_adapter.config.models import BUILT_IN_REMAP, EgoSettings, Merge, Settings
from fleet_adapter.config.names import TOKEN, TOKEN_RULE, NodeName, check_topic
from fleet_adapter.config.overrides import UPSTREAM, Overrides
from fleet_adapter.config.rules import TOPIC, VEHICLE_TOPIC
from fleet_adapter.config.section import AnySection, Values, key_at, leaves, nest
from fleet_adapter.config.sorter_file import SORTER_FRAME
from fleet_adapter.config.vehicle import Provenance, Radar, Vehicle
from fleet_adapter.wire.roles import TF_STATIC

_EGO, _MERGE = ("ego",), ("merge",)


def load_vehicle(
    file: str | os.PathLike[str],
    node: NodeName = NodeName(),  # noqa: B008 (it is frozen)
    overrides: Mapping[str, Any] | None = None,
    remap: Callable[[str], str] = str,
) -> Vehicle:
    """Return the vehicle, or raise ConfigError with every mistake.

    `overrides` are the ROS parameters that the node is started with, and `remap` applies ROS
    remapping rules to an absolute topic.
    """
    layers = Layers(Path(os.path.expanduser(file)))
    return _Loader(layers, Overrides(overrides or {}, layers), node, remap).load()


class _Loader:
    def __init__(
        self, layers: Layers, overrides: Overrides, node: NodeName, remap: Callable[[str], str]
    ) -> None:
        self._layers, self._overrides, self._node, self._remap = layers, overrides, node, remap
        self._written: dict[KeyPath, Layer] = {}
        self._unremapped: dict[str, str] = {}
        self._provenance = Provenance(ignored=overrides.ignored)

    def load(self) -> Vehicle:
        radars = []
        for name in self._layers.radars:
            if re.fullmatch(TOKEN, name):
                radars.append(Radar(name, self._build(Settings, ("radars", name))))
            else:
                self._blame(("radars", name), (), f"not a legal radar name: {TOKEN_RULE}")
        if len(radars) == len(self._layers.radars) and not any(r.settings.enabled for r in radars):
            self._blame(("radars",), (), "no radar is enabled; list at least one under 'radars'")
        ego, merge = self._build(EgoSettings, _EGO), self._build(Merge, _MERGE)
        if merge.enabled and not self._was_refused(_EGO, "frame"):
            self._check_sorter_frames(ego.frame)
        if merge.enabled and any(r.name == "merged" and r.settings.enabled for r in radars):
            self._blame(("radars", "merged"), (), "the merged output has this name; choose another")
        tf_static = self._remap(TF_STATIC)
        self._unremapped[tf_static] = TF_STATIC
        vehicle = Vehicle(
            radars,
            ego,
            merge if merge.enabled else None,
            tf_static,
            self._unremapped,
            self._provenance,
        )
        self._check_shared_topics(vehicle)
        self._layers.raise_mistakes()
        return vehicle

    def _build(self, model: type[AnySection], section: KeyPath) -> AnySection:
        """Lay the files over the built-in defaults, and the overrides over both."""
        stack = [UPSTREAM, COMMON, section] if section[0] == "radars" else [section]
        filed, overriding = (
            {path: entry for source in stack for path, entry in of.sections[source].items()}
            for of in (self._layers, self._overrides)
        )
        written = self._written[section] = filed | overriding
        defaults = self._defaults(model, section)
        values: Values = {}
        for path, default in defaults.items():
            name = ".".join(section + path)
            is_topic = key_at(model, path).rule in (TOPIC, VEHICLE_TOPIC)
            value = written[path].value if path in written else default
            try:
                values[path] = self._resolve(section, value) if is_topic else value
            except ValueError as error:
                self._blame(section, path, str(error))
                self._layers.refused[section].add(path[:1])
                continue
            if path in written:
                self._provenance.origins[name] = written[path].place.origin
            if path in overriding:
                before = filed[path].value if path in filed else default
                if values[path] != (self._remapped(section, before) if is_topic else before):
                    self._provenance.overridden[name] = before
        built = model(**nest(values))
        if not self._was_refused(section, "enabled", "input", "velocities", "keep"):
            for path, cause in built.conflicts():
                self._blame(section, path, cause)
        return built

    def _defaults(self, model: type[AnySection], section: KeyPath) -> Values:
        """Give each key that the section will have its default. A label's limit has none."""
        defaults = leaves(model())
        if section == _MERGE:
            defaults["enabled",] = section in self._layers.places
            defaults |= {path: None for path in self._written[section] if "by_label" in path}
        if kind := self._written[section].get(("input",)):
            defaults |= leaves(BUILT_IN_REMAP[kind.value], ("classification_remap",))
        return defaults

    def _expand(self, section: KeyPath, topic: str) -> str:
        return check_topic(self._node.expand(topic.replace("{name}", section[-1])))

    def _resolve(self, section: KeyPath, topic: str) -> str:
        expanded = self._expand(section, topic)
        resolved = check_topic(self._remap(expanded))
        self._unremapped[resolved] = expanded
        return resolved

    def _remapped(self, section: KeyPath, topic: str) -> str | None:
        """Resolve a topic that an override replaces, and that therefore need not be legal."""
        try:
            return self._remap(self._expand(section, topic))
        except ValueError:
            return None

    def _was_refused(self, section: KeyPath, *keys: str) -> bool:
        """Say whether one of these keys was refused, so that its value is not known."""
        refused = self._layers.refused[section]
        if section[0] == "radars":
            refused = refused | self._layers.refused[COMMON]
        return not refused.isdisjoint([(), *zip(keys)])

    def _blame(self, section: KeyPath, path: KeyPath, cause: str) -> None:
        """Point to where the value is written or, for a default, to its section."""
        name = ".".join(section + path)
        if entry := self._written.get(section, {}).get(path):
            is_shared = section[0] == "radars" and entry.place.name != name
            shared = f" (for {section[-1]})" if is_shared else ""
            self._layers.blame(entry.place, cause + shared)
        else:
            place = self._layers.places.get(section) or self._layers.top.place(section)
            self._layers.blame(place._replace(name=name), cause)

    def _check_sorter_frames(self, frame: str) -> None:
        for path, (value, place) in self._written[_MERGE].items():
            if path[-1:] == SORTER_FRAME and value != frame:
                cause = (
                    f"ranges count in ego.frame, which is {frame}, not {value}; make the two "
                    "equal, and move the origin with range_calc_offset"
                )
                self._layers.blame(place, cause)

    def _check_shared_topics(self, vehicle: Vehicle) -> None:
        """Refuse a topic with two uses. Only one RadarInfo may serve several radars."""
        users: dict[str, tuple[KeyPath, KeyPath]] = {}
        for section, path, topic in vehicle.topic_uses():
            if self._was_refused(section, "enabled", "input", "topics", "odometry"):
                continue
            other, role = users.setdefault(topic, (section, path))
            if role != path or (other != section and path[-1] != "radar_info"):
                cause = f"{topic} is already the {role[-1]} topic of {other[-1]}"
                if first := self._written[other].get(role):
                    cause += f", by {first.place.origin}"
                self._blame(section, path, cause)
