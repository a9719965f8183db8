"""Draw converted objects from above, with forward up and left to the left."""

import cmath
import io
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from fleet_adapter.analysis.labels import POINTS, Labels
from fleet_adapter.analysis.snapshot import Box, View, snapshot
from fleet_adapter.bags import BagError
from fleet_adapter.text import printable

_ARROW_SECONDS = 0.5
_SLOWEST_ARROW = 0.3  # m/s
_MARGIN = 8.0  # m
_PANEL_INCHES = 11.0


def plot(bag: Path, target: Path, seconds: float | None, reach: float) -> None:
    """Write a picture of what lies within `reach` metres, ahead and to the sides."""
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BagError(f"{target} must end in .png, .svg or .pdf")
    if not reach > 0:
        raise BagError("--range must be greater than 0")
    seconds, views = snapshot(bag, seconds)
    picture = io.BytesIO()
    with matplotlib.rc_context({"text.usetex": False}):
        figure = draw(views, f"{bag.absolute().name} at {seconds:.2f} s", reach)
        figure.savefig(picture, format=target.suffix[1:].lower(), dpi=110, bbox_inches="tight")
    target.write_bytes(picture.getvalue())


def draw(views: dict[str, View | None], title: str, reach: float) -> Figure:
    """Give each frame id a panel, and each radar a colour."""
    colours = dict(zip(views, _colours(len(views)), strict=True))
    panels: dict[str, list[tuple[Box, Any]]] = {}
    for name, view in views.items():
        if view:
            near = [b for b in view.boxes if max(map(abs, _on_page(b.position))) <= reach]
            panels.setdefault(view.frame_id, []).extend((box, colours[name]) for box in near)

    # All panels show the same area, so that they have the same scale.
    points = [0j, *(box.position for boxes in panels.values() for box, _ in boxes)]
    ys, xs = zip(*map(_on_page, points), strict=True)
    height, width = (max(values) - min(values) + 2 * _MARGIN for values in (xs, ys))
    widen = max(0, height / 2.5 - width) / 2 + _MARGIN
    width += 2 * (widen - _MARGIN)
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    inches_per_metre = _PANEL_INCHES / max(height, width) / down**0.5
    size = across * (width * inches_per_metre + 1), down * (height * inches_per_metre + 1) + 1
    figure = Figure(figsize=size, layout="constrained")

    for number, (frame_id, boxes) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(down, across, number)
        axes.set(
            xlim=(max(ys) + widen, min(ys) - widen), ylim=(min(xs) - _MARGIN, max(xs) + _MARGIN)
        )
        axes.set(aspect="equal", xlabel="y, to the left (m)", ylabel="x, forward (m)")
        axes.set_title(_literal(frame_id) or "(no frame id)", fontsize="medium")
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        axes.plot(0, 0, "k^")
        _draw_boxes(axes, boxes, POINTS / 72 / inches_per_metre)

    figure.suptitle(f"{_literal(title)}\narrows: {_ARROW_SECONDS} s of travel")
    keys = [Patch(color=colours[name], label=_legend(name, view)) for name, view in views.items()]
    figure.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncol=2 * across)
    return figure


def _draw_boxes(axes: Axes, boxes: list[tuple[Box, Any]], text_height: float) -> None:
    labels = Labels(axes, text_height)
    for box, colour in boxes:
        half = box.size / 2
        corners = half, half.conjugate(), -half, -half.conjugate()
        outline = [_on_page(box.position + corner * box.heading) for corner in corners]
        axes.add_artist(Polygon(outline, edgecolor=colour, facecolor=(*colour[:3], 0.25)))
        labels.add(box.label.lower(), outline)
        if cmath.isfinite(box.velocity) and abs(box.velocity) >= _SLOWEST_ARROW:
            travel = box.velocity * _ARROW_SECONDS
            head = min(0.7 * text_height, abs(travel) / 2)
            start, step = _on_page(box.position), _on_page(travel)
            axes.arrow(*start, *step, color=colour, head_width=head, length_includes_head=True)
    labels.draw()


def _literal(text: str) -> str:
    """Keep matplotlib from reading users' text as a formula."""
    return printable(text).replace("$", r"\$")


def _on_page(vector: complex) -> tuple[float, float]:
    return vector.imag, vector.real


def _colours(count: int) -> list[Any]:
    if count <= 10:
        return [matplotlib.colormaps["tab10"](index) for index in range(count)]
    return [matplotlib.colormaps["turbo"](index / (count - 1)) for index in range(count)]


def _legend(name: str, view: View | None) -> str:
    name = _literal(name).lstrip("_")  # matplotlib hides labels that start with an underscore.
    if view is None:
        return f"{name} (no frame)"
    return f"{name} ({view.non_finite} non-finite, not drawn)" if view.non_finite else name
