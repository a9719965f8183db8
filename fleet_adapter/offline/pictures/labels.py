"""Write each box's label on the side where it covers least."""

import math
from itertools import product
from typing import Any

from matplotlib.axes import Axes

POINTS = 7.0

_LETTER_WIDTH = 0.6  # Of the text's height.
_LARGEST_BOX = 40  # Cells to a side that a box can claim.


class Labels:
    """Keeps track of what is covered, on a grid of cells as high as the text."""

    def __init__(self, axes: Axes, text_height: float) -> None:
        self._axes = axes
        self._cell = text_height
        self._covered: set[tuple[int, int]] = set()
        self._boxes: list[tuple[str, Any, float, float, float, float]] = []

    def add(self, text: str, outline: list[tuple[float, float]], colour: Any = "0.2") -> None:
        across, up = zip(*outline, strict=True)
        width, height = max(across) - min(across), max(up) - min(up)
        place = min(across) + width / 2, min(up) + height / 2
        self._covered |= self._cells(*place, width, height)
        self._boxes.append((text, colour, *place, width, height))

    def draw(self) -> None:
        done: dict[tuple[int, int], object] = {}
        for text, colour, across, up, width, height in self._boxes:
            if any(done.get(cell) == (text, colour) for cell in self._cells(across, up, 0, 0)):
                continue  # Two radars see this object, and one label is enough.
            done |= dict.fromkeys(self._cells(across, up, self._cell, self._cell), (text, colour))
            own = self._cells(across, up, width, height)
            size = len(text) * _LETTER_WIDTH * self._cell, 0.8 * self._cell
            aside, above = (width + size[0] + self._cell) / 2, height / 2 + self._cell
            places = [
                (across - aside, up),
                (across + aside, up),
                (across, up - above),
                (across, up + above),
            ]
            needs = {at: self._cells(*at, *size) - own for at in places}
            place = min(needs, key=lambda at: len(needs[at] & self._covered))
            self._covered |= needs[place]
            self._axes.text(
                *place, text, size=POINTS, color=colour, ha="center", va="center", clip_on=True
            )

    def _cells(self, across: float, up: float, width: float, height: float) -> set[tuple[int, int]]:
        def span(middle: float, length: float) -> range:
            middle, half = middle / self._cell, min(length / self._cell, _LARGEST_BOX) / 2
            return range(math.floor(middle - half), math.floor(middle + half) + 1)

        return set(product(span(across, width), span(up, height)))
