"""Draw the objects of one moment from above, with forward up and left to the left."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fleet_adapter.config import LABELS, Vehicle
from fleet_adapter.node.objects import POSITION, VELOCITY, Objects
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_moment, find_moment
from fleet_adapter.tools.ledger.pairs import FARTHEST
from fleet_adapter.tools.ledger.rows import ids_of, labels_of
from fleet_adapter.tools.pictures.boxes import (
    LABEL_POINTS,
    corners,
    draw_boxes,
    drawable,
    write_labels,
)
from fleet_adapter.tools.pictures.picture import check_target, literal, save
from fleet_adapter.tools.pictures.snapshot import TopicView, snapshot

_ARROW_SECONDS = 0.5
_SLOWEST_ARROW = 0.3  # m/s
_MARGIN = 8.0  # m
_PANEL_INCHES = 11.0
_MERGED = (0.0, 0.0, 0.0, 1.0)
_LABEL_GREY = "0.2"
_ARROWS: Any = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches", "width": 0.008}
_STALE = 0.3  # s from the moment, from which the legend says so.


def plot(
    recording: Recording,
    target: Path,
    time: str | None,
    reach: float,
    ids: bool = False,
    topics: Sequence[str] = (),
    vehicle: Vehicle | None = None,
) -> None:
    """Write a picture of what lies within `reach` metres, ahead and to the sides."""
    check_target(target)
    if not reach > 0:
        raise BagError("--range must be greater than 0")
    bag = recording.path
    middle = (recording.start + recording.end) // 2
    moment = middle if time is None else find_moment(time, recording)
    views = snapshot(recording, moment, topics, vehicle)
    uuids = b"".join(view.objects.uuids.tobytes() for view in views.values() if view)
    if ids and uuids and not any(uuids):
        raise BagError(f"--ids needs tracks, and only detections of {bag} would be drawn")
    title = [bag.absolute().name, describe_moment(moment, recording)]
    save(lambda: draw(views, title, reach, ids), target)


def draw(
    views: dict[str, TopicView | None], title: list[str], reach: float, ids: bool = False
) -> Figure:
    """Give each radar a colour, and each frame id a panel, or one for each of its merged topics."""
    colours = dict(zip(views, _colours(len(views)), strict=True))
    colours |= {name: _MERGED for name, view in views.items() if view and view.merged}
    panels: dict[str, list[tuple[Objects, Any]]] = {}
    merged = {name: view.frame_id for name, view in views.items() if view and view.merged}
    for name, view in views.items():
        if view:
            at = view.objects.plane(POSITION)[near := drawable(view.objects)]
            near = near[np.maximum(abs(at.real), abs(at.imag)) <= reach]
            over = [name] if view.merged else [of for of in merged if merged[of] == view.frame_id]
            headings = [f"{literal(of)}\nin " for of in over if len(merged) > 1] or [""]
            for heading in headings:
                heading += literal(view.frame_id) or "(no frame id)"
                panels.setdefault(heading, []).append((view.objects.select(near), colours[name]))

    # All panels show the same area, so that they have the same scale.
    points = np.concatenate([[0j], *(of.plane(POSITION) for of, _ in chain(*panels.values()))])
    ys, xs = points.imag, points.real
    height, width = (max(values) - min(values) + 2 * _MARGIN for values in (xs, ys))
    width = max(width, height / 2.5)  # A road alone would give a narrow strip.
    middle = (min(ys) + max(ys)) / 2
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    inches_per_metre = _PANEL_INCHES / max(height, width) / down**0.5
    size = across * (width * inches_per_metre + 1), down * (height * inches_per_metre + 1) + 1
    figure = Figure(figsize=size, layout="constrained")

    unlabelled = 0
    for number, (heading, topics) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(down, across, number, axisbelow=True)
        axes.set_xlim(middle + width / 2, middle - width / 2)
        axes.set_ylim(min(xs) - _MARGIN, max(xs) + _MARGIN)
        axes.set(aspect="equal", xlabel="y, to the left (m)", ylabel="x, forward (m)")
        axes.set_title(heading, fontsize="medium")
        axes.grid(color="0.92")
        axes.plot(0, 0, "k^")
        unlabelled += _draw_panel(axes, topics, LABEL_POINTS / 72 / inches_per_metre, ids)

    lines = [*map(literal, title), f"arrows: {_ARROW_SECONDS} s of travel"]
    if unlabelled:
        lines.append(f"no room for {unlabelled:,} labels: a smaller --range shows more")
    figure.suptitle("\n".join(lines), size=11)
    keys = [
        Patch(**_paint(colours[name]), label=_legend(name, view)) for name, view in views.items()
    ]
    figure.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncol=2 * across)
    return figure


def _draw_panel(
    axes: Axes, topics: list[tuple[Objects, Any]], text_height: float, ids: bool
) -> int:
    """Merged objects are outlines that lie on top. Return how many labels found no room."""
    kinds, boxes, labels = {colour == _MERGED for _, colour in topics}, [], []
    for objects, colour in topics:
        merged = colour == _MERGED
        margin = text_height / 4 * merged  # So that it lies around the radar's own.
        boxes.append(_on_page(corners(objects, margin)))
        draw_boxes(axes, boxes[-1], **_paint(colour), zorder=2 + merged, linewidth=0.8)
        position, velocity = (_on_page(objects.plane(of)) for of in (POSITION, VELOCITY))
        moves = (abs(velocity) >= _SLOWEST_ARROW) & (abs(velocity) < FARTHEST)
        at, step = position[moves], velocity[moves] * _ARROW_SECONDS
        axes.quiver(at.real, at.imag, step.real, step.imag, color=colour, headwidth=6, **_ARROWS)
        # Where both are drawn, the radars' objects have the ids and the merged ones the labels.
        is_labelled, has_ids = (
            len(kinds) == 1 or merged != ids,
            ids and any(objects.uuids.tobytes()),
        )
        for label, number in zip(
            labels_of(objects).tolist(), ids_of(objects).tolist(), strict=True
        ):
            words = [LABELS[label].lower()] * bool(label) + [str(number)] * has_ids
            labels.append((" ".join(words) * is_labelled, colour if ids else _LABEL_GREY))
    each = np.concatenate(boxes)
    by_range = abs(each.mean(axis=1)).argsort().tolist()
    return write_labels(axes, each[by_range], [labels[at] for at in by_range], text_height)


def _on_page(vectors: Array) -> Array:
    """Forward is up. Left is left once the horizontal axis is inverted."""
    swapped: Array = vectors.imag + 1j * vectors.real
    return swapped


def _paint(colour: Any) -> dict[str, Any]:
    return {"edgecolor": colour, "facecolor": (*colour[:3], 0 if colour == _MERGED else 0.4)}


def _colours(count: int) -> list[Any]:
    if count <= 10:
        return [matplotlib.colormaps["tab10"](index) for index in range(count)]
    return [matplotlib.colormaps["turbo"](index / (count - 1)) for index in range(count)]


def _legend(name: str, view: TopicView | None) -> str:
    name = literal(name).lstrip("_")  # matplotlib hides labels that start with an underscore.
    if view is None:
        return f"{name} (no frame)"
    if abs(view.late) > _STALE:
        name += f" ({abs(view.late):.1f} s {'later' if view.late > 0 else 'earlier'})"
    absurd = len(view.objects.uuids) - len(drawable(view.objects))
    return f"{name} ({absurd} absurd, not drawn)" if absurd else name
