"""Say what is wrong with a configuration, and where."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from fleet_adapter.text import printable

KeyPath = tuple[str, ...]


class Mistake(NamedTuple):
    """What is wrong with the key at a path."""

    path: KeyPath
    cause: str


class Place(NamedTuple):
    """Where a value is written. An override from the command line has no file."""

    file: str
    line: int
    name: str

    @property
    def origin(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"parameter {self.name}"

    def says(self, cause: str) -> str:
        return f"{self.origin}: {f'{self.name}: ' if self.file and self.name else ''}{cause}"


class Entry(NamedTuple):
    """A value, and where it is written."""

    value: Any
    place: Place


Layer = dict[KeyPath, Entry]


class InnerMistakes(ValueError):
    """What a rule raises to blame entries of its value, by paths relative to that value."""

    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__("has mistakes")
        self.mistakes = mistakes


class ConfigError(Exception):
    """The configuration is refused. The message has one mistake per line."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__("\n".join(printable(line) for line in dict.fromkeys(lines)))


def quote(value: object) -> str:
    """Show a user's value in a few words."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, bool):
        return f"the boolean {str(value).lower()}"
    if value is None or value == "":
        return "empty"
    shown = repr(value)
    return shown if len(shown) <= 100 else shown[:100] + "..."


def unknown(what: str, word: str, choices: Iterable[str]) -> str:
    """Refuse a word. Suggest the nearest choice or, if none is near and they are few, all."""
    known = tuple(choices)
    if near := nearest(word, known, 0.6 if len(known) < 20 else 0):
        return f"unknown {what}; did you mean '{near}'?"
    return f"unknown {what}; expected one of {', '.join(known)}"


def nearest(word: str, choices: Iterable[str], cutoff: float) -> str | None:
    """Find the most similar choice in any letter case, if its similarity reaches `cutoff`."""
    return _nearest(word[:100].lower(), tuple(choices), cutoff)


@lru_cache(maxsize=1024)  # An outdated dump has the same mistake in every radar.
def _nearest(word: str, choices: tuple[str, ...], cutoff: float) -> str | None:
    known = {choice.lower(): choice for choice in choices}
    matches = [word] if word in known else get_close_matches(word, known, n=1, cutoff=cutoff)
    return known[matches[0]] if matches else None
