"""Write each box's label on the side where it covers least."""

import math
from itertools import product
from typing import Any

from matplotlib.axes import Axes

POINTS = 7.0

_LETTER_WIDTH = 0.6  # Of the text's height.
_LARGEST_BOX = 40  # Cells to a side that a box can claim.


def write_labels(
    axes: Axes, labels: list[tuple[str, Any, list[tuple[float, float]]]], text_height: float
) -> None:
    """Each label is its text, its colour and the corners of its box. Earlier ones choose first.

    What is covered is noted on a grid of cells that are as high as the text.
    """

    def cells(across: float, up: float, width: float, height: float) -> set[tuple[int, int]]:
        return set(product(_span(across, width, text_height), _span(up, height, text_height)))

    boxes = [_bounds(corners) for *_, corners in labels]
    covered = {cell for box in boxes for cell in cells(*box)}
    written: dict[tuple[int, int], object] = {}
    for (text, colour, _), (across, up, width, height) in zip(labels, boxes, strict=True):
        if any(written.get(cell) == (text, colour) for cell in cells(across, up, 0, 0)):
            continue  # Two radars see this object, and one label is enough.
        written |= dict.fromkeys(cells(across, up, text_height, text_height), (text, colour))
        size = len(text) * _LETTER_WIDTH * text_height, 0.8 * text_height
        aside, above = (width + size[0] + text_height) / 2, height / 2 + text_height
        sides = (
            (across - aside, up),
            (across + aside, up),
            (across, up - above),
            (across, up + above),
        )
        own = cells(across, up, width, height)
        needed = {side: cells(*side, *size) - own for side in sides}
        best = min(needed, key=lambda side: len(needed[side] & covered))
        covered |= needed[best]
        axes.text(*best, text, size=POINTS, color=colour, ha="center", va="center", clip_on=True)


def _bounds(corners: list[tuple[float, float]]) -> tuple[float, float, float, float]:
    """Give the middle, the width and the height of the upright box around some corners."""
    across, up = zip(*corners, strict=True)
    width, height = max(across) - min(across), max(up) - min(up)
    return min(across) + width / 2, min(up) + height / 2, width, height


def _span(middle: float, length: float, cell: float) -> range:
    half = min(length / cell, _LARGEST_BOX) / 2
    return range(math.floor(middle / cell - half), math.floor(middle / cell + half) + 1)
