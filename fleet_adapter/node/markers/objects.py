"""Draw objects: each radar's as dots in its colour, and the merged and removed ones as outlines."""

import math
from collections.abc import Mapping
from itertools import product

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.markers.array import WHITE, Colour, MarkerArray, Point
from fleet_adapter.node.merging.fates import ALREADY_SENT, NEWER_FRAME, REPEATED, Fates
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
    chosen = _has_place(objects)
    array.dots(f"objects/{radar}", _centres(objects)[chosen], _DOT, colour)
    array.lines(f"objects/{radar}", _outlines(objects.values[:, chosen]), _LINE, colour)


def draw_fates(array: MarkerArray, fates: Fates, colours: Mapping[str, Colour]) -> None:
    """Draw one tick of the merger: a dot for each report, and an outline for each object."""
    reports, detections, tracks = fates.reports, fates.detections, fates.tracks
    in_detections = (detections.source >= 0) | (detections.fate == ALREADY_SENT)
    in_tracks = tracks.source >= 0
    published, centres = in_detections | in_tracks, _centres(reports)
    reasons = np.array(fates.reasons)
    shown = _has_place(reports) & ~np.isin(reasons, (NEWER_FRAME, REPEATED))[tracks.reason]
    for frame in fates.frames:
        shown[frame.columns] &= frame.is_placed  # Without a transform, the radar's state says so.
        here, colour = shown[frame.columns], colours[frame.radar]
        for opacity, chosen in (1, published[frame.columns]), (_DIMMED, ~published[frame.columns]):
            dots = centres[frame.columns][here & chosen]
            array.dots(f"objects/{frame.radar}", dots, _DOT, colour._replace(alpha=opacity))

    # Of an object's reports, the one that stands for it gets the outline: in the tracks, if it can.
    each = np.arange(len(centres))
    _, firsts, groups = np.unique(detections.uuid, return_index=True, return_inverse=True)
    detected = np.where(detections.source >= 0, detections.source, firsts[groups])
    source = np.where(in_tracks, tracks.source, np.where(in_detections, detected, each))
    in_detections[source[in_detections]] = True
    shown &= source == each
    values = reports.values.copy()
    for output in detections, tracks:
        values[:, output.columns] = output.objects.values
    for namespace, colour, chosen in (
        ("merged/outlines", WHITE, in_detections & in_tracks),
        ("merged/only in tracks", _IN_ONE_OUTPUT, in_tracks & ~in_detections),
        ("merged/only in detections", _IN_ONE_OUTPUT, in_detections & ~in_tracks),
        ("removed/outlines", _REMOVED, ~published),
    ):
        array.lines(namespace, _outlines(values[:, shown & chosen]), _LINE, colour)

    uuids, texts = np.where(in_tracks, tracks.uuid, detections.uuid), _TextPlaces()
    why = np.where(in_detections, "", reasons[detections.reason]), reasons[tracks.reason]
    labelled = (column[shown].tolist() for column in (centres, published, uuids, *why))
    for place, is_published, uuid, *both in zip(*labelled, strict=True):
        if is_published:
            at = texts.beside(place, _LEFT)
            array.text("merged/uuids", uuid.hex()[:_UUID_DIGITS], at, _TEXT, WHITE)
        if (reason := _why_missing(*both)) and not texts.is_said_near(place, reason):
            array.text("removed/reasons", reason, texts.beside(place, _RIGHT), _TEXT, _REASON)


def _why_missing(from_detections: str, from_tracks: str) -> str:
    if from_detections == from_tracks:
        return from_tracks
    both = {"detections": from_detections, "tracks": from_tracks}
    return "\n".join(f"{output}:{reason}" for output, reason in both.items() if reason)


class _TextPlaces:
    """Keeps the texts of close objects, such as two people, from being drawn over each other."""

    def __init__(self) -> None:
        self._taken: set[tuple[int, int]] = set()  # A cell is half a text wide and a text high.
        self._said: set[tuple[str, int, int]] = set()  # A cell is as large as a text's offset.

    def is_said_near(self, place: Point, text: str) -> bool:
        """Removed reports are not joined, so several radars may give one object one reason."""
        x, y = (round(value / _TEXT_OFFSET) for value in place[:2])
        if (text, x, y) in self._said:
            return True
        self._said.update(product([text], (x - 1, x, x + 1), (y - 1, y, y + 1)))
        return False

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
    placed: Array = abs(objects.plane(rows.POSITION)) < _DRAWABLE
    return placed


def _drawable(values: Array) -> Array:
    """Replace what a viewer would refuse by 0."""
    return np.where(abs(values) < _DRAWABLE, values, 0.0)


def _centres(objects: Objects) -> Array:
    return _drawable(objects.values[[rows.X, rows.Y, rows.Z]].T)


def _outlines(values: Array) -> Array:
    """Return the ends of each footprint's four edges, and of a line along each velocity."""
    values = _drawable(values[: rows.CLASSES])
    centre, size, velocity = (
        values[rows.X + each] + 1j * values[rows.Y + each]
        for each in (rows.POSITION, rows.SIZE, rows.VELOCITY)
    )
    corners = np.outer(size.real, _EDGES.real) + 1j * np.outer(size.imag, _EDGES.imag)
    corners *= np.exp(1j * values[rows.YAW])[:, np.newaxis]
    ends = centre[:, np.newaxis] + np.column_stack((corners, np.outer(velocity, (0, _AHEAD))))
    heights = np.broadcast_to(values[rows.Z][:, np.newaxis], ends.shape)
    drawn = np.ones(ends.shape, bool)
    drawn[values[rows.STATIONARY] != 0, len(_EDGES) :] = False  # No line for a velocity.
    points: Array = np.stack((ends.real, ends.imag, heights), axis=-1)[drawn]
    return points
