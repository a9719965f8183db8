"""Collect a vehicle's values from its files, each with the place where it is written."""

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fleet_adapter.config.autoware_file import read_adapter_file
from fleet_adapter.config.document import MAX_DEPTH, Budget, Document
from fleet_adapter.config.mistakes import ConfigError, Entry, KeyPath, Layer, Place
from fleet_adapter.config.models import VEHICLE_SECTIONS, TopLevel, WrittenSettings
from fleet_adapter.config.section import leaves, validate
from fleet_adapter.config.sorter_file import read_sorter_file
from fleet_adapter.config.vehicle import MAX_RADARS

COMMON = ("common",)
_Reader = Callable[[Document], Layer]


class Layers:
    """A vehicle file laid over those that it extends. A section's path is, say, ("radars", "a")."""

    def __init__(self, file: Path) -> None:
        self.sections: dict[KeyPath, Layer] = defaultdict(dict)
        self.places: dict[KeyPath, Place] = {}  # Where each section was last written.
        self.radars: list[str] = []
        # Each section's keys whose values were refused. Checks that depend on them are skipped.
        self.refused: dict[KeyPath, set[KeyPath]] = defaultdict(set)
        self._mistakes: list[tuple[Place, str]] = []
        self._budget = Budget()
        self._read: set[str] = set()
        self._param_files: dict[tuple[Path, _Reader], Layer] = {}
        self._all_files_read = True
        self.top = Document(file, self._budget)
        self._add(self.top, [os.path.realpath(file)])
        if not self._all_files_read:  # Further mistakes might only follow from the missing file.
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
        self._all_files_read &= not any(path[:1] == ("extends",) for path, _ in mistakes)
        for name in top.pop("extends", ()):
            base = document.file.parent / os.path.expanduser(name)
            self._extend(base, document.place(("extends",)), chain)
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
        """Add an extended file, but only once: a second time would undo what was laid over it."""
        if (real := os.path.realpath(file)) in chain:
            loop = [*chain[chain.index(real) :], real]
            self.blame(place, f"the files extend each other in a loop: {' -> '.join(loop)}")
            self.raise_mistakes()
        elif len(chain) >= MAX_DEPTH:
            self.blame(place, f"the chain of files is longer than the limit of {MAX_DEPTH}")
            self.raise_mistakes()
        elif real not in self._read:
            self._read.add(real)
            if document := self._open(file, place):
                self._add(document, [*chain, real])
            else:
                self._all_files_read = False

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
            self.refused[section].add(path[:1])
        written = {
            path: Entry(value, document.place(section + path))
            for path, value in leaves(clean).items()
        }
        below = self.sections[section]
        below |= self.with_param_files(written, below, document.file.parent)

    def with_param_files(self, written: Layer, below: Layer, folder: Path) -> Layer:
        """Replace each `param_file` with that file's values. The keys beside it win over them.

        `below` is what the result will be laid over, and paths are relative to `folder`.
        """
        layer: Layer = {}
        for path, (name, place) in written.items():
            if path[-1] != "param_file":
                continue
            parent = path[:-1]  # Empty for a radar, else ("keep", output).
            reader = read_sorter_file if parent else read_adapter_file
            values = self._read_param_file(folder / os.path.expanduser(name), place, reader)
            if values:
                # A sorter's file is complete, so no label keeps a limit from an earlier layer.
                labels_limits = [old for old in below if old[:-2] == (*parent, "by_label")]
                layer |= {old: values[old[-1:]] for old in labels_limits}
            layer |= {parent + key: entry for key, entry in values.items()}
        return layer | {path: entry for path, entry in written.items() if path[-1] != "param_file"}

    def _read_param_file(self, file: Path, place: Place, reader: _Reader) -> Layer:
        if (file, reader) not in self._param_files and (document := self._open(file, place)):
            self._param_files[file, reader] = reader(document)
            for path, cause in document.mistakes:
                self.blame(document.place(path), cause)
        return self._param_files.get((file, reader), {})
