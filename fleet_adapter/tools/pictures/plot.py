"""Draw converted objects from above, with forward up and left to the left."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from fleet_adapter.node.inputs.track_ids import radar_id
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_moment, find_moment
from fleet_adapter.tools.pictures.boxes import Box, is_sane
from fleet_adapter.tools.pictures.labels import POINTS, write_labels
from fleet_adapter.tools.pictures.picture import check_target, literal, on_page, save
from fleet_adapter.tools.pictures.snapshot import TopicView, snapshot

_ARROW_SECONDS = 0.5
_SLOWEST_ARROW = 0.3  # m/s
_MARGIN = 8.0  # m
_PANEL_INCHES = 11.0
_MERGED = (0.0, 0.0, 0.0, 1.0)
_LABEL_GREY = "0.2"
_STALE = 0.3  # s from the moment, from which the legend says so.


def plot(
    recording: Recording,
    target: Path,
    time: str | None,
    reach: float,
    ids: bool = False,
    topics: Sequence[str] = (),
) -> None:
    """Write a picture of what lies within `reach` metres, ahead and to the sides."""
    check_target(target)
    if not reach > 0:
        raise BagError("--range must be greater than 0")
    bag = recording.path
    middle = (recording.start + recording.end) // 2
    moment = middle if time is None else find_moment(time, recording)
    views = snapshot(recording, moment, topics)
    boxes = [box for view in views.values() if view for box in view.boxes]
    if ids and boxes and not any(box.uuid for box in boxes):
        raise BagError(f"--ids needs tracks, and only detections of {bag} would be drawn")
    title = [bag.absolute().name, describe_moment(moment, recording)]
    save(lambda: draw(views, title, reach, ids), target)


def draw(
    views: dict[str, TopicView | None], title: list[str], reach: float, ids: bool = False
) -> Figure:
    """Give each radar a colour, and each frame id a panel, or one for each of its merged topics."""
    colours = dict(zip(views, _colours(len(views)), strict=True))
    colours |= {name: _MERGED for name, view in views.items() if view and view.merged}
    panels: dict[str, list[tuple[Box, Any]]] = {}
    merged = {name: view.frame_id for name, view in views.items() if view and view.merged}
    for name, view in views.items():
        if view:
            near = [b for b in view.boxes if max(map(abs, on_page(b.position))) <= reach]
            over = [name] if view.merged else [of for of in merged if merged[of] == view.frame_id]
            headings = [f"{literal(of)}\nin " for of in over if len(merged) > 1] or [""]
            for heading in headings:
                heading += literal(view.frame_id) or "(no frame id)"
                panels.setdefault(heading, []).extend((box, colours[name]) for box in near)

    # All panels show the same area, so that they have the same scale.
    points = [0j, *(box.position for boxes in panels.values() for box, _ in boxes)]
    ys, xs = zip(*map(on_page, points), strict=True)
    height, width = (max(values) - min(values) + 2 * _MARGIN for values in (xs, ys))
    width = max(width, height / 2.5)  # A road alone would give a narrow strip.
    middle = (min(ys) + max(ys)) / 2
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    inches_per_metre = _PANEL_INCHES / max(height, width) / down**0.5
    size = across * (width * inches_per_metre + 1), down * (height * inches_per_metre + 1) + 1
    figure = Figure(figsize=size, layout="constrained")

    for number, (heading, boxes) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(down, across, number, axisbelow=True)
        axes.set_xlim(middle + width / 2, middle - width / 2)
        axes.set_ylim(min(xs) - _MARGIN, max(xs) + _MARGIN)
        axes.set(aspect="equal", xlabel="y, to the left (m)", ylabel="x, forward (m)")
        axes.set_title(heading, fontsize="medium")
        axes.grid(color="0.92")
        axes.plot(0, 0, "k^")
        _draw_boxes(axes, boxes, POINTS / 72 / inches_per_metre, ids)

    figure.suptitle(
        "\n".join([*map(literal, title), f"arrows: {_ARROW_SECONDS} s of travel"]), size=11
    )
    keys = [
        Patch(**_paint(colours[name]), label=_legend(name, view)) for name, view in views.items()
    ]
    figure.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncol=2 * across)
    return figure


def _draw_boxes(axes: Axes, boxes: list[tuple[Box, Any]], text_height: float, ids: bool) -> None:
    """Merged objects are outlines that lie on top, and have the first claim to a label."""
    labels = []
    only_merged = all(colour == _MERGED for _, colour in boxes)
    for box, colour in sorted(boxes, key=lambda entry: entry[1] != _MERGED):
        merged = colour == _MERGED
        margin = text_height / 4 if merged else 0  # It goes around the radar's own box.
        corners = list(map(on_page, box.corners(margin)))
        style: dict[str, Any] = {"zorder": 3, "linewidth": 0.8} if merged else {"zorder": 2}
        axes.add_artist(Polygon(corners, **_paint(colour), **style))
        if not (ids and box.uuid):
            labels.append((box.label.lower(), _LABEL_GREY, corners))
        elif only_merged or not merged:
            labels.append((f"{box.label.lower()} {radar_id(box.uuid)}", colour, corners))
        if is_sane(box.velocity) and abs(box.velocity) >= _SLOWEST_ARROW:
            travel = box.velocity * _ARROW_SECONDS
            head = min(0.5 * text_height, abs(travel) / 2)
            start, step = on_page(box.position), on_page(travel)
            axes.arrow(
                *start, *step, color=colour, head_width=head, length_includes_head=True, **style
            )
    write_labels(axes, labels, text_height)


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
    return f"{name} ({view.undrawable} absurd, not drawn)" if view.undrawable else name
