"""Collect a vehicle's values from its files, each with the place where it is written."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fleet_adapter.config.document import MAX_DEPTH, Budget, Document
from fleet_adapter.config.mistakes import ConfigError, KeyPath, Place, unknown
from fleet_adapter.config.models import (
    UPSTREAM_KEYS,
    VEHICLE_SECTIONS,
    Settings,
    TopLevel,
    WrittenSettings,
)
from fleet_adapter.config.section import leaves, validate, validate_dotted

MAX_RADARS = 64
COMMON = ("common",)


class Entry(NamedTuple):
    value: Any
    place: Place


Layer = dict[KeyPath, Entry]


class Layers:
    """A vehicle file laid over those that it extends. Sections go by path: ("radars", "front")."""

    def __init__(self, file: Path) -> None:
        self.sections: dict[KeyPath, Layer] = defaultdict(dict)
        self.places: dict[KeyPath, Place] = {}  # Of each section that some file has.
        self.radars: list[str] = []
        self.doubtful: dict[KeyPath, set[KeyPath]] = defaultdict(set)  # Refused keys, by section.
        self._mistakes: list[tuple[Place, str]] = []
        self._budget = Budget()
        self._read: set[str] = set()
        self._param_files: dict[Path, Layer] = {}
        self._whole = True
        self.top = Document(file, self._budget)
        self._add(self.top, [os.path.realpath(file)])
        if not self._whole:  # Further mistakes might only follow from the missing file.
            self.raise_mistakes()

    def blame(self, place: Place, cause: str) -> None:
        self._mistakes.append((place, cause))

    def raise_mistakes(self) -> None:
        """Raise ConfigError if anything was blamed, file by file and line by line."""
        files = list(dict.fromkeys(place.file for place, _ in self._mistakes))
        self._mistakes.sort(key=lambda mistake: (files.index(mistake[0].file), mistake[0].line))
        if self._mistakes:
            raise ConfigError(place.says(cause) for place, cause in self._mistakes)

    def _add(self, document: Document, chain: list[str]) -> None:
        top, mistakes = validate(TopLevel, document.data)
        self._whole &= not any(path[:1] == ("extends",) for path, _ in mistakes)
        for name in top.pop("extends", ()):
            self._extend(_beside(document, name), document.place(("extends",)), chain)
        for path, cause in document.mistakes + mistakes:
            self.blame(document.place(path), cause)
        radars = top.pop("radars", {})
        self.radars = list(dict.fromkeys([*self.radars, *radars]))
        if len(self.radars) > MAX_RADARS:
            cause = f"{len(self.radars)} radars are over the limit of {MAX_RADARS}"
            self.blame(document.place(("radars",)), cause)
            self.raise_mistakes()
        for name, data in top.items():
            self._add_section(document, (name,), data)
        for name, data in radars.items():
            self._add_section(document, ("radars", name), data)

    def _extend(self, file: Path, place: Place, chain: list[str]) -> None:
        """Add a base. One that two files share counts once, or it would undo the first of them."""
        if not (document := self._open(file, place)):
            self._whole = False
        elif (real := os.path.realpath(file)) in chain:
            loop = [*chain[chain.index(real) :], real]
            self.blame(place, f"the files extend each other in a loop: {' -> '.join(loop)}")
            self.raise_mistakes()
        elif len(chain) >= MAX_DEPTH:
            self.blame(place, f"the chain of files is longer than the limit of {MAX_DEPTH}")
            self.raise_mistakes()
        elif real not in self._read:
            self._read.add(real)
            self._add(document, [*chain, real])

    def _open(self, file: Path, place: Place) -> Document | None:
        try:
            return Document(file, self._budget)
        except ConfigError as error:
            self.blame(place, str(error))
        if self._budget.spent:
            self.raise_mistakes()
        return None

    def _add_section(self, document: Document, section: KeyPath, data: Any) -> None:
        clean, mistakes = validate(VEHICLE_SECTIONS.get(section[0], WrittenSettings), data)
        self.places[section] = document.place(section)
        for path, cause in mistakes:
            self.blame(document.place(section + path), cause)
            self.doubtful[section].add(path[:1])
        if "param_file" in clean:
            file = _beside(document, clean.pop("param_file"))
            if file not in self._param_files and (
                opened := self._open(file, document.place((*section, "param_file")))
            ):
                self._param_files[file] = self._upstream_settings(opened)
            self.sections[section] |= self._param_files.get(file, {})
        for path, value in leaves(clean).items():
            self.sections[section][path] = Entry(value, document.place(section + path))

    def _upstream_settings(self, document: Document) -> Layer:
        for path, cause in document.mistakes:
            self.blame(document.place(path), cause)
        nodes = list(node_sections(document.data))
        if len(nodes) != 1:
            cause = f"must have one ros__parameters mapping, but has {len(nodes)}"
            self.blame(document.place(()), cause)
            return {}
        [(node, parameters)] = nodes
        layer: Layer = {}
        for name, value in parameters.items():
            key, *inner = name.split(".")
            if key in UPSTREAM_KEYS:
                values, mistakes = validate_dotted(Settings, name, value)
                for path, cause in mistakes:
                    self.blame(document.place((*node, *((name,) if inner else path))), cause)
                for path, clean in values.items():
                    place = document.place((*node, *((name,) if inner else path)))
                    if layer.setdefault(path, entry := Entry(clean, place)) is not entry:
                        self.blame(place, "repeated key")
            elif name != "use_sim_time":
                self.blame(document.place((*node, name)), unknown("key", key, UPSTREAM_KEYS))
        return layer


def node_sections(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """Find each `ros__parameters` mapping of a ROS parameter file."""
    if isinstance(data, dict) and path[-1:] == ("ros__parameters",):
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from node_sections(value, (*path, key))


def _beside(document: Document, name: str) -> Path:
    return document.file.parent / os.path.expanduser(name)
