"""Load a vehicle file into the effective settings of each radar."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleet_adapter.config.document import Document
from fleet_adapter.config.mistakes import ConfigError, KeyPath, Mistake, unknown
from fleet_adapter.config.models import Settings, TopLevel, merge, validate
from fleet_adapter.config.names import TOKEN, TOKEN_RULE, NodeName, check_topic
from fleet_adapter.config.parameters import PARAMETER_KEYS, read_param_file, validate_dotted

MAX_RADARS = 64


@dataclass(frozen=True)
class Radar:
    name: str
    settings: Settings  # Its topics are fully resolved.


@dataclass(frozen=True)
class Vehicle:
    radars: list[Radar]  # Disabled ones too.
    unremapped: Mapping[str, str]  # The name to give ROS for a topic, since it remaps by itself.


def load_vehicle(
    file: str | os.PathLike[str],
    node: NodeName = NodeName(),  # noqa: B008 (it is frozen)
    overrides: Mapping[str, Any] | None = None,
    remap: Callable[[str], str] = str,
) -> Vehicle:
    """Return the vehicle, or raise ConfigError with every mistake.

    `overrides` are ROS parameters named `radars.<name>.<setting>`, and `remap` applies ROS
    remapping rules to an absolute topic.
    """
    return _Loader(Path(os.path.expanduser(file)), node, remap).load(overrides or {})


class _Loader:
    def __init__(self, file: Path, node: NodeName, remap: Callable[[str], str]) -> None:
        self._document = Document(file)
        self._node = node
        self._remap = remap
        self._unremapped: dict[str, str] = {}
        self._param_files: dict[Path, dict[str, Any]] = {}
        self._elsewhere: list[str] = []  # Mistakes in parameter files and overrides.
        self._doubtful: set[KeyPath] = set()  # Sections whose topics or switch are not known.

    def load(self, overrides: Mapping[str, Any]) -> Vehicle:
        vehicle, mistakes = validate(TopLevel, self._document.data)
        self._document.mistakes += mistakes
        sections = vehicle.get("radars", {})
        if len(sections) > MAX_RADARS:
            self._blame(("radars",), f"{len(sections)} radars are over the limit of {MAX_RADARS}")
            raise ConfigError(self._document.report())

        common = self._layers(("common",), vehicle.get("common", {}))
        overriding = self._overrides(overrides, list(sections))
        radars = []
        for name, section in sections.items():
            settings = merge(*common, *self._layers(("radars", name), section), overriding[name])
            if not re.fullmatch(TOKEN, name):
                self._blame(("radars", name), f"not a legal radar name: {TOKEN_RULE}")
            elif radar := self._resolve(name, settings):
                radars.append(radar)
        if len(radars) == len(sections) and not any(radar.settings.enabled for radar in radars):
            self._blame(("radars",), "no radar is enabled; list at least one under 'radars'")
        self._check_shared_topics(radars)

        if report := self._document.report() + self._elsewhere:
            raise ConfigError(report)
        return Vehicle(radars, self._unremapped)

    def _blame(self, path: KeyPath, cause: str) -> None:
        self._document.mistakes.append(Mistake(path, cause))

    def _layers(self, path: KeyPath, section: Any) -> list[dict[str, Any]]:
        """Return a section's parameter file, then the keys written in place."""
        layer, mistakes = validate(Settings, section)
        for inner, cause in mistakes:
            self._blame(path + inner, cause)
            if inner[:1] in ((), ("topics",), ("enabled",)):
                self._doubtful.add(path)
        if "param_file" not in layer:
            return [layer]
        file = self._document.file.parent / os.path.expanduser(layer["param_file"])
        if file not in self._param_files:
            try:
                document = Document(file)
            except ConfigError as error:
                self._blame((*path, "param_file"), str(error))
                return [layer]
            self._param_files[file] = read_param_file(document)
            self._elsewhere += document.report()
        return [self._param_files[file], layer]

    def _overrides(self, overrides: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
        values: dict[str, dict[str, Any]] = {name: {} for name in names}
        for parameter, value in overrides.items():
            name, _, setting = parameter.removeprefix("radars.").partition(".")
            if name in values:
                values[name][setting] = value
            else:
                self._elsewhere.append(f"parameter {parameter}: {unknown('radar', name, names)}")
        layers = {}
        for name in names:
            layers[name], mistakes = validate_dotted(values[name], PARAMETER_KEYS)
            self._elsewhere += [
                f"parameter {'.'.join(('radars', name, *path))}: {cause}"
                for path, cause in mistakes
            ]
        return layers

    def _resolve(self, name: str, settings: Settings) -> Radar | None:
        expanded, resolved = {}, {}
        for role, topic in settings.topics:
            try:
                expanded[role] = check_topic(self._node.expand(topic.replace("{name}", name)))
                resolved[role] = check_topic(self._remap(expanded[role]))
            except ValueError as error:
                self._blame(("radars", name, "topics", role), str(error))
        if len(resolved) < len(dict(settings.topics)):
            return None
        values = {key: value for key, value in settings if key not in ("param_file", "topics")}
        self._unremapped |= {resolved[role]: expanded[role] for role in resolved}
        return Radar(name, merge(values, {"topics": resolved}))

    def _check_shared_topics(self, radars: list[Radar]) -> None:
        """Refuse a topic with two uses. Only one RadarInfo may serve several radars."""
        users: dict[str, tuple[str, str]] = {}
        for radar in radars:
            if not radar.settings.enabled or self._doubtful & {("common",), ("radars", radar.name)}:
                continue
            for role, topic in radar.settings.topics:
                other, other_role = users.setdefault(topic, (radar.name, role))
                if role != other_role or (other != radar.name and role != "radar_info"):
                    cause = f"{topic} is already the {other_role} topic of {other}"
                    self._blame(("radars", radar.name, "topics", role), cause)
