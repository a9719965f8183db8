"""Draw objects: each radar's as dots in its colour, and the merged and removed ones as outlines."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.markers.array import WHITE, Colour, MarkerArray, Point
from fleet_adapter.node.merging.fates import Fate, Fates
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.wire.table import Array

_IN_ONE_OUTPUT = Colour(1, 1, 1, 0.6)
_REMOVED = Colour(0.7, 0.7, 0.7, 0.35)
_REASON = Colour(0.7, 0.7, 0.7, 0.8)
_DIMMED = 0.55  # The opacity of a removed object's dot.

_DOT, _LINE, _TEXT = 0.9, 0.15, 1.6  # m: a dot's diameter, a line's width and a text's height.
_TEXT_OFFSET = 2.3  # m from an object to its text.
_LEFT, _RIGHT = 1, -1  # The sign of y.
_TEXT_WIDTH = 10.0  # m, roughly.
_STACKED = 4  # At most so many texts stand above each other, for objects that are close.
_AHEAD = 0.2  # s. A line shows where an object will be after this long.
_UUID_DIGITS = 12  # Eight for the radar's own id, and four that tell the radars apart.
_DRAWABLE = 1e5  # m and m/s. A viewer refuses a whole marker for one point that is not finite.
# The corners of a square of side 1 as x + iy, and the two ends of each of its edges.
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2
_EDGES = _CORNERS[[0, 1, 1, 2, 2, 3, 3, 0]]


def draw_frame(array: MarkerArray, radar: str, objects: Objects, colour: Colour) -> None:
    """Draw a radar's frame on a vehicle that does not merge."""
    chosen = np.flatnonzero(_has_place(objects))
    array.dots(f"objects/{radar}", _centres(objects)[chosen], _DOT, colour)
    array.lines(f"objects/{radar}", _outlines(objects.select(chosen)), _LINE, colour)


def draw_fates(array: MarkerArray, fates: Fates, colours: Mapping[str, Colour]) -> None:
    """Draw one tick of the merger, with the newest frame of each radar."""
    placed, centres = _has_place(fates.objects), _centres(fates.objects)
    places, sources, texts = centres.tolist(), fates.source.tolist(), _TextPlaces()
    outlined: dict[tuple[str, Colour], list[int]] = defaultdict(list)
    # A radar's last batch is its newest. If that has no transform, the radar's state says so.
    newest = {batch.radar: batch for batch in fates.batches if batch.is_placed}
    for radar, batch in newest.items():
        bright: list[int] = []
        dimmed: list[int] = []
        for index in (batch.columns.start + np.flatnonzero(placed[batch.columns])).tolist():
            style = _style(fates.detections[index], fates.tracks[index])
            (bright if style.is_published else dimmed).append(index)
            if sources[index] not in (index, -1):
                continue  # It was joined to another object, which gets the outline and the texts.
            outlined[style.namespace, style.colour].append(index)
            if style.is_published:
                uuid = fates.merged_uuids[index].tobytes().hex()[:_UUID_DIGITS]
                array.text("merged/uuids", uuid, texts.beside(places[index], _LEFT), _TEXT, WHITE)
            if style.reason:
                at = texts.beside(places[index], _RIGHT)
                array.text("removed/reasons", style.reason, at, _TEXT, _REASON)
        colour = colours[radar]
        array.dots(f"objects/{radar}", centres[bright], _DOT, colour)
        array.dots(f"objects/{radar}", centres[dimmed], _DOT, colour._replace(alpha=_DIMMED))
    for (namespace, colour), indices in outlined.items():
        array.lines(namespace, _outlines(fates.objects.select(np.array(indices))), _LINE, colour)


class _Style(NamedTuple):
    namespace: str  # Of the outline.
    colour: Colour
    is_published: bool  # In at least one output.
    reason: str = ""  # Why the object is missing from an output.


@cache
def _style(in_detections: Fate, in_tracks: Fate) -> _Style:
    """Say how to draw an object, from its fate in each merged output."""
    fates = {"detections": in_detections, "tracks": in_tracks}
    missing = {
        output: fate.reason
        for output, fate in fates.items()
        if fate.kind in ("filtered", "left_out")
    }
    reasons = "\n".join(f"{output}:{reason}" for output, reason in missing.items())
    if not missing:
        return _Style("merged/outlines", WHITE, True)
    if len(missing) == 1:
        [other] = fates.keys() - missing.keys()
        return _Style(f"merged/only in {other}", _IN_ONE_OUTPUT, True, reasons)
    same = in_detections.reason == in_tracks.reason
    return _Style("removed/outlines", _REMOVED, False, in_tracks.reason if same else reasons)


class _TextPlaces:
    """Keeps the texts of close objects, such as two people, from being drawn over each other."""

    def __init__(self) -> None:
        self._taken: set[tuple[int, int]] = set()  # A cell is half a text wide and a text high.

    def beside(self, place: Point, side: int) -> Point:
        """Return the nearest free place for a text on one side of an object, and take it."""
        x, y, z = place
        column = round(2 * x / _TEXT_WIDTH)
        for step in range(_STACKED):
            text_y = y + side * (_TEXT_OFFSET + step * _TEXT)
            line = math.floor(text_y / _TEXT)
            if (column, line) not in self._taken and (column, line + 1) not in self._taken:
                break
        self._taken.update(product((column - 1, column, column + 1), (line, line + 1)))
        return x, text_y, z


def _has_place(objects: Objects) -> Array:
    placed: Array = abs(objects.plane(row.POSITION)) < _DRAWABLE
    return placed


def _drawable(values: Array) -> Array:
    """Replace what a viewer would refuse by 0."""
    return np.where(abs(values) < _DRAWABLE, values, 0.0)


def _centres(objects: Objects) -> Array:
    return _drawable(objects.values[[row.X, row.Y, row.Z]].T)


def _outlines(objects: Objects) -> Array:
    """Return the ends of each footprint's four edges, and of a line along each velocity."""
    objects = objects._replace(values=_drawable(objects.values))
    centre, size, velocity = map(objects.plane, (row.POSITION, row.SIZE, row.VELOCITY))
    corners = np.outer(size.real, _EDGES.real) + 1j * np.outer(size.imag, _EDGES.imag)
    corners *= np.exp(1j * objects.values[row.YAW])[:, np.newaxis]
    ends = centre[:, np.newaxis] + np.column_stack((corners, np.outer(velocity, (0, _AHEAD))))
    heights = np.broadcast_to(objects.values[row.Z][:, np.newaxis], ends.shape)
    drawn = np.ones(ends.shape, bool)
    drawn[objects.values[row.STATIONARY] != 0, len(_EDGES) :] = False  # No line for a velocity.
    return np.stack((ends.real, ends.imag, heights), axis=-1)[drawn]
