"""Say what is wrong with a configuration, and where."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from fleet_adapter.config.text import printable

KeyPath = tuple[str, ...]  # Such as ("topics", "tracks").


class Place(NamedTuple):
    """Where a value is written. A parameter from the command line has no file."""

    file: str = ""
    line: int = 0
    name: str = ""  # The dotted path of its key, such as "radars.front.timeout".

    @property
    def origin(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"parameter {self.name}"

    def child(self, key: str) -> "Place":
        key = key[:255]  # Every key below repeats this name, so a huge one would fill the memory.
        return self._replace(name=f"{self.name}.{key}" if self.name else key)

    def message(self, cause: str) -> str:
        key = f"{self.name}: " if self.file and self.name else ""
        return f"{self.origin}: {key}{cause}"


class Entry(NamedTuple):
    """A value, and where it is written. The values of a mapping are entries in turn."""

    value: Any
    place: Place

    @property
    def children(self) -> dict[str, "Entry"]:
        return self.value if isinstance(self.value, dict) else {}


Layer = dict[KeyPath, Entry]  # Checked values by their paths.


class ConfigError(Exception):
    """The configuration is refused. The message has one mistake per line."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__("\n".join(printable(line) for line in dict.fromkeys(lines)))


class Mistakes:
    """Collects what is wrong, so that the user sees all of it at once."""

    def __init__(self) -> None:
        self.found: list[tuple[Place, str]] = []

    def add(self, place: Place, cause: str) -> None:
        self.found.append((place, cause))

    def raise_if_any(self) -> None:
        """Raise ConfigError with the mistakes in order, file by file and line by line."""
        files = list(dict.fromkeys(place.file for place, _ in self.found))
        self.found.sort(key=lambda mistake: (files.index(mistake[0].file), mistake[0].line))
        if self.found:
            raise ConfigError(place.message(cause) for place, cause in self.found)
