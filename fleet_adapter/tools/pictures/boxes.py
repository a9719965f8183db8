"""Draw objects from above as boxes, with labels where there is room."""

import math
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from fleet_adapter.node.objects import POSITION, SIZE, YAW, Objects
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.ledger.pairs import FARTHEST

LABEL_POINTS = 7.0

_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2
_LETTER_WIDTH = 0.6  # Of the text's height.
_MOST_LABELS = 150  # In one panel.
_LARGEST_BOX = 40  # Cells to a side that a box can claim.


def drawable(objects: Objects) -> Array:
    """Give the indices of what matplotlib can draw. It fails on NaN, and on some huge numbers."""
    with np.errstate(all="ignore"):
        numbers = np.abs([objects.plane(POSITION), objects.plane(SIZE), objects.values[YAW]])
        return np.flatnonzero(numbers.max(axis=0) < FARTHEST)


def corners(objects: Objects, margin: float = 0.0) -> Array:
    """Give a row of four corners for each object, as x + iy."""
    size = objects.plane(SIZE) + 2 * margin * (1 + 1j)
    around = np.outer(_CORNERS.real, size.real) + 1j * np.outer(_CORNERS.imag, size.imag)
    return np.transpose(objects.plane(POSITION) + around * np.exp(1j * objects.values[YAW]))


def draw_boxes(axes: Axes, boxes: Array, **style: Any) -> None:
    """`boxes` has rows of corners, with the page's horizontal axis as their real part."""
    axes.add_collection(PolyCollection(list(np.stack((boxes.real, boxes.imag), 2)), **style))


def write_labels(
    axes: Axes, boxes: Array, labels: list[tuple[str, Any]], text_height: float
) -> int:
    """Write each box's text in its colour on a side where it covers nothing, in their order.

    What is covered is noted on a grid of cells that are as high as the text. A box whose text is
    empty only takes room. Return how many labels found none.
    """

    def cells(middle: complex, size: complex) -> set[tuple[int, int]]:
        columns = _span(middle.real, size.real, text_height)
        return set(product(columns, _span(middle.imag, size.imag, text_height)))

    middles = boxes.mean(axis=1).tolist()
    sizes = (np.ptp(boxes.real, axis=1) + 1j * np.ptp(boxes.imag, axis=1)).tolist()
    covered = set().union(*map(cells, middles, sizes))
    written = 0
    for (text, colour), middle, size in zip(labels, middles, sizes, strict=True):
        room = complex(len(text) * _LETTER_WIDTH, 0.8) * text_height
        aside, above = (size + room).real / 2 + text_height / 2, size.imag / 2 + text_height
        for step in (-aside, aside, -1j * above, 1j * above) if text else ():
            needed = cells(at := middle + step, room) - cells(middle, size)
            if written < _MOST_LABELS and covered.isdisjoint(needed):
                covered |= needed
                written += 1
                style: Any = {"size": LABEL_POINTS, "ha": "center", "va": "center", "clip_on": True}
                axes.text(at.real, at.imag, text, color=colour, **style)
                break
    return sum(bool(text) for text, _ in labels) - written


def _span(middle: float, length: float, cell: float) -> range:
    half = min(length / cell, _LARGEST_BOX) / 2
    return range(math.floor(middle / cell - half), math.floor(middle / cell + half) + 1)
