"""Put users' text and tables on a terminal."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Escape control characters, so that the text cannot start a line or steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def columns(rows: Sequence[Sequence[object]]) -> str:
    """Align rows of cells."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
