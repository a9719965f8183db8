"""Put users' text into messages and tables, so that it stays text."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache


def printable(text: str) -> str:
    """Escape control characters, so that the text cannot start a line or steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def columns(rows: Sequence[Sequence[object]]) -> str:
    """Align rows of cells."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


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
    """Word the error for an unknown name: suggest the nearest choice, or list a few choices."""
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


def paragraphs(*blocks: list[str]) -> str:
    """Put lines on a terminal, with an empty one between the blocks that have any."""
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)
