"""Work out a vehicle's effective settings, and what is wrong between them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from fleet_adapter.config.autoware_files import SORTER_FRAME
from fleet_adapter.config.layers import Layers
from fleet_adapter.config.mistakes import KeyPath, Layer
from fleet_adapter.config.models import SAME_LABELS, EgoSettings, Merge, Settings
from fleet_adapter.config.names import TOKEN, TOKEN_RULE, NodeName, check_topic
from fleet_adapter.config.parameters import sort_overrides
from fleet_adapter.config.section import AnySection, Section, build, leaves
from fleet_adapter.config.text import quote, unknown
from fleet_adapter.config.vehicle import Provenance, Radar, Vehicle

_TOPIC_KEYS = ("topics", "odometry", "tf_static")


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
    return _Loader(Layers(Path(os.path.expanduser(file))), overrides or {}, node, remap).load()


class _Loader:
    def __init__(
        self,
        files: Layers,
        overrides: Mapping[str, Any],
        node: NodeName,
        remap: Callable[[str], str],
    ) -> None:
        self._files, self._mistakes, self._node, self._remap = files, files.mistakes, node, remap
        self._overrides, ignored = sort_overrides(overrides, files)
        self._provenance = Provenance(ignored=ignored)
        self._written: dict[str, Layer] = {}  # Each section's values from files and overrides.
        self._unremapped: dict[str, str] = {}
        # The sections and their keys that have a mistake, such as "merge" or "radars.a.topics".
        # Their values are not known, so checks that depend on them are skipped.
        self._refused = {
            ".".join(place.name.split(".")[: 3 if place.name.startswith("radars.") else 2])
            for place, _ in files.mistakes.found
        }

    def load(self) -> Vehicle:
        radars = []
        for name in self._files.radars:
            if re.fullmatch(TOKEN, name):
                radars.append(Radar(name, self._build(Settings, f"radars.{name}")))
            else:
                self._blame(f"radars.{name}", (), f"not a legal radar name: {TOKEN_RULE}")
        enabled = [radar.name for radar in radars if radar.settings.enabled]
        all_are_known = len(radars) == len(self._files.radars) and "radars" not in self._refused
        if all_are_known and not enabled:
            self._blame("radars", (), "no radar is enabled; list at least one under 'radars'")
        ego, merge = self._build(EgoSettings, "ego"), self._build(Merge, "merge")
        if merge.enabled and not self._was_refused("ego", "frame"):
            self._check_sorter_frames(ego.frame)
        if merge.enabled and "merged" in enabled:
            self._blame("radars.merged", (), "the merged output has this name; choose another")
        self._check_zones_radars(ego)
        used_merge = merge if merge.enabled else None
        vehicle = Vehicle(radars, ego, used_merge, self._unremapped, self._provenance)
        self._check_shared_topics(vehicle)
        self._mistakes.raise_if_any()
        return vehicle

    def _build(self, model: type[AnySection], section: str) -> AnySection:
        """Lay the files over the built-in defaults, and the overrides over both."""
        in_files, written = self._layers_of(section)
        defaults = dict(_defaults(model))
        # The model knows its defaults, but not those that are to be resolved, or to be added to.
        needed = {*_TOPIC_KEYS, "enabled", *(path[0] for path in written)}
        if section == "merge":
            defaults["enabled",] = "merge" in self._files.places
        if (kind := written.get(("input",))) and kind.value != "radar_objects":
            defaults |= leaves(SAME_LABELS, ("classification_remap",))
            needed.add("classification_remap")
        values = {path: value for path, value in defaults.items() if path[0] in needed} | {
            path: entry.value for path, entry in written.items() if SORTER_FRAME not in path
        }
        defaults |= {path: True for path in written if path[::2] == ("exclude", "enabled")}
        for path in values:
            in_file = comparable = in_files[path].value if path in in_files else defaults.get(path)
            if path[0] in _TOPIC_KEYS:
                values[path] = self._use_topic(section, path, values[path])
                with suppress(ValueError):  # A topic that an override replaces need not be legal.
                    comparable = self._remap(self._expand(section, str(in_file)))
            if path in written:
                name = ".".join((section, *path))
                self._provenance.origins[name] = written[path].place.origin
                if values[path] != comparable:
                    self._provenance.overridden[name] = in_file, written[path].value
        built = build(model, values)
        if not self._was_refused(
            section, "enabled", "input", "velocities", "fields", "keep", "exclude"
        ):
            for path, cause in built.conflicts():
                self._blame(section, path, cause)
        return built

    def _layers_of(self, section: str) -> tuple[Layer, Layer]:
        """Return a section's values from the files alone, and with the overrides on top."""
        in_files: Layer = {}
        for source in _sources(section):
            in_files |= self._files.sections[source]
        written = self._written[section] = dict(in_files)
        for source in _sources(section):
            self._files.lay_over(written, self._overrides[source], Path())
        # A sorter's file among the overrides removes the labels' own limits. A dump cannot say
        # "removed", so they stay as parameters, with the general value.
        for path in in_files:
            if path not in written:
                written[path] = written[(*path[:2], path[-1])]
        return in_files, written

    def _expand(self, section: str, topic: str) -> str:
        radar = section.removeprefix("radars.")
        return check_topic(self._node.expand(topic.replace("{name}", radar)))

    def _use_topic(self, section: str, path: KeyPath, topic: str) -> str:
        """Return a topic's absolute and remapped name, and note its name before remapping."""
        try:
            expanded = self._expand(section, topic)
            topic = check_topic(self._remap(expanded))
            self._unremapped[topic] = expanded
        except ValueError as error:
            self._blame(section, path, str(error))
            self._refused.add(f"{section}.{path[0]}")
        return topic

    def _was_refused(self, section: str, *keys: str) -> bool:
        """Say whether the section as a whole, or one of these keys in it, has a mistake."""
        sources = _sources(section)
        inside = [f"{source}.{key}" for source in sources for key in keys]
        return not self._refused.isdisjoint(sources + inside)

    def _blame(self, section: str, path: KeyPath, cause: str) -> None:
        """Add a mistake where the value is written or, for a default, at its section."""
        name = ".".join((section, *path))
        if entry := self._written.get(section, {}).get(path):
            is_shared = section.startswith("radars.") and entry.place.name != name
            radar = f" (for {section.removeprefix('radars.')})" if is_shared else ""
            self._mistakes.add(entry.place, cause + radar)
        else:
            place = self._files.places.get(section, self._files.places["radars"])
            self._mistakes.add(place._replace(name=name), cause)

    def _check_sorter_frames(self, frame: str) -> None:
        for path, (value, place) in self._written["merge"].items():
            if SORTER_FRAME in path and value != frame:
                cause = (
                    f"ranges count in ego.frame, which is {frame}, not {value}; make the two "
                    "equal, and move the origin with range_calc_offset"
                )
                self._mistakes.add(place, cause)

    def _check_zones_radars(self, ego: EgoSettings) -> None:
        for name, zone in ego.exclude.items():
            for radar in zone.radars:
                if radar not in self._files.radars and "radars" not in self._refused:
                    cause = unknown(f"radar {quote(radar)}", radar, self._files.radars)
                    self._blame("ego", ("exclude", name, "radars"), cause)

    def _check_shared_topics(self, vehicle: Vehicle) -> None:
        """Refuse a topic with two uses. Only one RadarInfo may serve several radars."""
        users: dict[str, tuple[str, KeyPath]] = {}
        for section, path, topic in _topic_uses(vehicle):
            if self._was_refused(section, "enabled", "input", *_TOPIC_KEYS):
                continue
            other, role = users.setdefault(topic, (section, path))
            if role != path or (other != section and path[-1] != "radar_info"):
                cause = (
                    f"{topic} is already the {role[-1]} topic of {other.removeprefix('radars.')}"
                )
                if first := self._written[other].get(role):
                    cause += f", by {first.place.origin}"
                self._blame(section, path, cause)


@cache
def _defaults(model: type[Section]) -> dict[KeyPath, Any]:
    return leaves(model())


def _sources(section: str) -> list[str]:
    """List the sections that a section takes its values from. The later one wins."""
    return ["common", section] if section.startswith("radars.") else [section]


def _topic_uses(vehicle: Vehicle) -> Iterator[tuple[str, KeyPath, str]]:
    """Yield the section, the key and the name of each topic that the node reads or writes."""
    if vehicle.needs_ego:
        yield "ego", ("tf_static",), vehicle.ego.tf_static
        yield "ego", ("odometry",), vehicle.ego.odometry
    for radar in vehicle.radars:
        for role, topic in radar.settings.topics if radar.settings.enabled else ():
            if role != "radar_info" or radar.settings.input == "radar_objects":
                yield f"radars.{radar.name}", ("topics", role), topic
    if vehicle.merge:
        yield from (("merge", ("topics", role), topic) for role, topic in vehicle.merge.topics)
