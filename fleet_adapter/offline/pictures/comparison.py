"""Draw a comparison: the shares of the fates, their course, and the moments that differ most."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch, Polygon

from fleet_adapter.offline.clock_times import describe_drive, time_of_day
from fleet_adapter.offline.comparing import screen
from fleet_adapter.offline.comparing.comparison import Comparison
from fleet_adapter.offline.comparing.outcomes import numbered_fates
from fleet_adapter.offline.comparing.tally import (
    COLUMNS,
    DISTANCE_STEP,
    MOMENTS,
    Moment,
    Section,
    apart,
)
from fleet_adapter.offline.pictures.picture import literal, on_page
from fleet_adapter.offline.pictures.plot import outline
from fleet_adapter.offline.pictures.snapshot import Box, boxes_of, is_drawable
from fleet_adapter.offline.tracing.pairs import FARTHEST

_COLOURS = dict(
    zip(COLUMNS, ("#009e73", "#0072b2", "#e69f00", "#b8b8b8", "#8e5ea2", "#e0001b"), strict=True)
)
_MARGIN = 8.0  # m
_WIDTH, _SECTION_HEIGHT, _MOMENTS_HEIGHT, _LINE_HEIGHT = 17.0, 2.9, 8.0, 0.19  # inches


def draw_comparison(comparison: Comparison) -> Figure:
    recording = comparison.recording
    shown = [of for of in comparison.sections if of.merged or of.by_label[:, -1].any()]
    shown = shown or comparison.sections
    words = [*screen.findings(comparison), "", *screen.notes(comparison)]
    heights = [_SECTION_HEIGHT] * len(shown) + [_LINE_HEIGHT * (len(words) + 1), _MOMENTS_HEIGHT]
    figure = Figure(figsize=(_WIDTH, sum(heights) + 1), layout="constrained")
    figure.suptitle(
        literal(f"{recording.path.absolute().name}: {describe_drive(recording)}")
        + f"\n{screen.verdict(comparison)}",
        color=_COLOURS["unexplained"] if comparison.unexplained else "black",
        size=14,
    )
    parts: Any = figure.subfigures(len(heights), 1, height_ratios=heights)
    for section, part in zip(shown, parts, strict=False):
        part.suptitle(literal(section.title), weight="bold", x=0.005, ha="left")
        shares, course, distances = part.subplots(1, 3, gridspec_kw={"width_ratios": (3, 4, 2)})
        _draw_shares(shares, section)
        _draw_course(course, section)
        _draw_distances(distances, section)
    text = "\n".join(map(literal, words))
    parts[-2].text(0.005, 0.5, text, family="monospace", size=9, va="center")
    _draw_moments(parts[-1], comparison, shown)
    keys = [Patch(color=colour, label=kind) for kind, colour in _COLOURS.items()]
    figure.legend(handles=keys, loc="upper right", ncol=3)
    return figure


def _draw_shares(axes: Axes, section: Section) -> None:
    rows = screen.breakdown(section)
    counts = np.array([row for _, row in rows]).reshape(-1, len(COLUMNS))
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    # A gap sets the ranges apart from the labels.
    places = np.arange(len(rows)) + 0.6 * (
        np.arange(len(rows)) >= section.by_label.any(axis=1).sum()
    )
    starts = shares.cumsum(axis=1) - shares
    for colour, widths, left in zip(_COLOURS.values(), shares.T, starts.T, strict=True):
        axes.barh(places, widths, left=left, color=colour)
    axes.set_yticks(places, [f"{name} ({row.sum():,})" for name, row in rows], size=8)
    axes.invert_yaxis()
    axes.set(xlim=(0, 100), xlabel="% of the old objects")


def _draw_course(axes: Axes, section: Section) -> None:
    steps = max(section.messages_by_time.nonzero()[0], default=0) + 1
    counts, messages = section.by_time[:steps], section.messages_by_time[:steps, np.newaxis]
    edges = np.arange(steps + 1) * section.seconds_per_step
    means = np.vstack((counts / np.maximum(messages, 1), np.zeros(len(COLUMNS))))
    axes.stackplot(edges, means.T, colors=list(_COLOURS.values()), step="post", linewidth=0)
    marked = edges[:-1][counts[:, -1] > 0] + section.seconds_per_step / 2
    top = 1.06 * max(means.sum(axis=1).max(), 1)
    axes.plot(marked, np.full(len(marked), top), "v", color=_COLOURS["unexplained"])
    axes.set(xlim=(0, edges[-1]), xlabel="seconds into the bag", ylabel="objects in an old message")


def _draw_distances(axes: Axes, section: Section) -> None:
    for kind, label in ("published", "published: moved"), ("joined", "joined: from its stand-in"):
        if (counts := section.distances[kind]).any():
            counts = counts[: counts.nonzero()[0][-1] + 2]
            metres, below = np.arange(len(counts)) * DISTANCE_STEP, counts.cumsum() / counts.sum()
            axes.plot([0, *metres], [0, *100 * below], color=_COLOURS[kind], label=label)
            axes.legend(loc="lower right", fontsize=8)
    axes.grid(color="0.92")
    axes.set(xlabel="distance (m)", ylabel="% of objects within it", ylim=(0, 102))


def _draw_moments(part: SubFigure, comparison: Comparison, sections: list[Section]) -> None:
    """Those with unexplained objects come first, and then each section's weightiest in turn."""
    ranked = sorted(
        (
            (-moment.weight[0], rank, moment)
            for of in sections
            for rank, moment in enumerate(of.moments)
        ),
        key=lambda entry: entry[:2],
    )
    part.suptitle("The moments that differ most", weight="bold", x=0.005, ha="left")
    frames: Any = part.subfigures(1, MOMENTS)
    for moment, frame in zip(apart([moment for *_, moment in ranked]), frames, strict=False):
        seconds = moment.old.seconds
        when = time_of_day(comparison.recording.start + round(seconds * 1e9))
        frame.suptitle(f"{literal(moment.old.topic)}\nat {when} ({seconds:.2f} s)", size=9)
        left, right = frame.subplots(1, 2, sharex=True, sharey=True)
        _draw_moment(left, right, moment)


def _draw_moment(left: Axes, right: Axes, moment: Moment) -> None:
    old, fates = moment.old, numbered_fates()
    kinds = [fates[number].kind for number in old.fates.tolist()]
    old_boxes = [
        box._replace(position=place, heading=box.heading * moment.turn)
        for box, place in zip(boxes_of(old.message), old.places.tolist(), strict=True)
    ]
    ours = boxes_of(moment.ours) if moment.ours else []
    points = [0j]
    for axes, title, boxes, colours in (
        (left, "old chain", old_boxes, [_COLOURS[kind] for kind in kinds]),
        (right, "this node", ours, ["black"] * len(ours)),
    ):
        axes.set_title(f"{title}: {len(boxes)}", size=9)
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        axes.plot(0, 0, "k^", markersize=5)
        for box, colour in zip(boxes, colours, strict=True):
            if is_drawable(box) and abs(box.position) < FARTHEST:
                points.append(box.position)
                _draw_box(axes, box, colour)
                for both in (left, right) if colour == _COLOURS["unexplained"] else ():
                    both.plot(*on_page(box.position), "o", color=colour, fillstyle="none", ms=16)
    ys, xs = zip(*map(on_page, points), strict=True)
    spare = max((max(xs) - min(xs)) / 3 - (max(ys) - min(ys)), 0) / 2 + _MARGIN
    left.set(xlim=(max(ys) + spare, min(ys) - spare), ylim=(min(xs) - _MARGIN, max(xs) + _MARGIN))
    left.set_ylabel("x, forward (m)")
    for axes in left, right:
        axes.set(aspect="equal", xlabel="y, to the left (m)")


def _draw_box(axes: Axes, box: Box, colour: str) -> None:
    """The dot keeps a small object visible from far above."""
    axes.add_artist(Polygon(outline(box), color=colour, alpha=0.5, linewidth=0.6))
    axes.plot(*on_page(box.position), ".", color=colour, markersize=4)
