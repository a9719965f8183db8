"""Collect a vehicle's values from its files, each with the place where it is written."""

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from fleet_adapter.config.autoware_files import read_adapter_file, read_sorter_file
from fleet_adapter.config.document import MAX_DEPTH, Budget, Document
from fleet_adapter.config.keep import GHOST_LIMITS
from fleet_adapter.config.mistakes import ConfigError, Entry, Layer, Mistakes, Place
from fleet_adapter.config.models import MAX_RADARS
from fleet_adapter.config.validation import by_section, validate
from fleet_adapter.config.values import as_mapping

_Reader = Callable[[Entry, Mistakes], Layer]


class Layers:
    """A vehicle file laid over those that it extends.

    Its sections are named "common", "ego", "merge" and "radars.<name>".
    """

    def __init__(self, file: Path) -> None:
        self.mistakes = Mistakes()
        self.sections: dict[str, Layer] = defaultdict(dict)
        # Where each section, and `radars` as a whole, was last written.
        self.places = {"radars": Place(str(file), 1, "radars")}
        self.radars: list[str] = []
        self._budget = Budget()
        self._extended: set[str] = set()
        self._param_files: dict[tuple[Path, _Reader], Layer] = {}
        self._add(Document(file, self._budget).read(self.mistakes), [os.path.realpath(file)])
        # If an extended file is missing, further mistakes might only follow from that.
        if any(place.name == "extends" for place, _ in self.mistakes.found):
            self.mistakes.raise_if_any()

    def lay_over(self, below: Layer, written: Layer, folder: Path) -> None:
        """Put values into `below`: first those of each `param_file` in `folder`, then the rest."""
        for path, (name, place) in written.items():
            if path[-1] == "param_file":
                parent = path[:-1]  # Empty for a radar, else such as ("keep", "tracks").
                reader = read_sorter_file if parent else read_adapter_file
                values = self._read_param_file(folder / os.path.expanduser(name), place, reader)
                # A sorter's file is complete, so no label keeps an earlier limit of its kinds.
                for old in list(below):
                    if values and old[:3] == (*parent, "by_label") and old[-1] not in GHOST_LIMITS:
                        del below[old]
                below |= {parent + key: entry for key, entry in values.items()}
        below |= {path: entry for path, entry in written.items() if path[-1] != "param_file"}

    def _add(self, content: Entry, chain: list[str]) -> None:
        """Add a file. `chain` has the real paths of the files that lead to it, and its own."""
        folder = Path(content.place.file).parent
        try:
            top = dict(as_mapping(content.value))
        except ValueError as error:
            self.mistakes.add(content.place, str(error))
            return
        if "extends" in top:
            for names, place in validate({"extends": top.pop("extends")}, self.mistakes).values():
                for name in names:
                    self._extend(folder / os.path.expanduser(name), place, chain)
        radars = top["radars"].children if "radars" in top else {}
        self.places |= {
            entry.place.name: entry.place for entry in (*top.values(), *radars.values())
        }
        self.radars = list(dict.fromkeys([*self.radars, *radars]))
        if len(self.radars) > MAX_RADARS:
            cause = f"{len(self.radars)} radars are over the limit of {MAX_RADARS}"
            self._stop(self.places["radars"], cause)
        for section, written in by_section(validate(top, self.mistakes)).items():
            self.lay_over(self.sections[section], written, folder)

    def _extend(self, file: Path, place: Place, chain: list[str]) -> None:
        """Add an extended file, but only once: a second time would undo what was laid over it."""
        if (real := os.path.realpath(file)) in chain:
            loop = [*chain[chain.index(real) :], real]
            self._stop(place, f"the files extend each other in a loop: {' -> '.join(loop)}")
        if len(chain) >= MAX_DEPTH:
            self._stop(place, f"the chain of files is longer than the limit of {MAX_DEPTH}")
        if real not in self._extended:
            self._extended.add(real)
            if content := self._open(file, place):
                self._add(content, [*chain, real])

    def _read_param_file(self, file: Path, place: Place, reader: _Reader) -> Layer:
        """Read a file once, so that it counts once against the limits though all radars name it."""
        if (file, reader) not in self._param_files and (content := self._open(file, place)):
            self._param_files[file, reader] = reader(content, self.mistakes)
        return self._param_files.get((file, reader), {})

    def _open(self, file: Path, named_at: Place) -> Entry | None:
        try:
            return Document(file, self._budget).read(self.mistakes)
        except ConfigError as error:
            report = self._stop if self._budget.spent else self.mistakes.add
            report(named_at, str(error))
            return None

    def _stop(self, place: Place, cause: str) -> None:
        """Raise ConfigError for a mistake after which nothing more should be read."""
        self.mistakes.add(place, cause)
        self.mistakes.raise_if_any()
