"""Draw a comparison: the shares of the fates, their course, and the moments that differ most."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.compare import screen
from fleet_adapter.tools.compare.comparison import Comparison
from fleet_adapter.tools.compare.outcomes import FATES
from fleet_adapter.tools.compare.tally import (
    COLUMNS,
    DISTANCE_STEP,
    RANGES,
    GroupTally,
    Highlight,
    spread_out,
)
from fleet_adapter.tools.pictures.boxes import boxes_of
from fleet_adapter.tools.pictures.picture import literal
from fleet_adapter.tools.tracks.pairs import FARTHEST

_COLOURS = dict(
    zip(COLUMNS, ("#009e73", "#0072b2", "#e69f00", "#b8b8b8", "#8e5ea2", "#e0001b"), strict=True)
)
_MARGIN, _CLOSE_MARGIN = 8.0, 15.0  # m
_ASPECT = 2.0  # Of a moment's panels.
_WIDTH, _SECTION_HEIGHT, _MOMENT_HEIGHT, _LINE_HEIGHT = 16.0, 2.9, 4.5, 0.17  # inches


def draw_comparison(comparison: Comparison) -> Figure:
    recording = comparison.recording
    shown = [of for of in comparison.sections if of.merged or of.by_label[:, -1].any()]
    shown = shown or comparison.sections
    words = [*screen.findings(comparison), "", *screen.notes(comparison)]
    heights = [_SECTION_HEIGHT] * len(shown) + [_LINE_HEIGHT * (len(words) + 1)]
    moments = _weightiest(shown)
    heights += [_MOMENT_HEIGHT] * len(moments)
    figure = Figure(figsize=(_WIDTH, sum(heights) + 1), layout="constrained")
    figure.suptitle(
        literal(f"{recording.path.absolute().name}: {describe_drive(recording)}")
        + f"\n{screen.verdict(comparison)}",
        color=_COLOURS["unexplained"] if comparison.unexplained else "black",
        size=14,
        x=0.005,
        ha="left",
    )
    parts: Any = figure.subfigures(len(heights), 1, height_ratios=heights)
    for section, part in zip(shown, parts, strict=False):
        part.suptitle(literal(section.title), weight="bold", x=0.005, ha="left")
        shares, course, distances = part.subplots(1, 3, gridspec_kw={"width_ratios": (3, 4, 2)})
        _draw_shares(shares, section)
        _draw_course(course, section)
        _draw_distances(distances, section)
    text = "\n".join(map(literal, words))
    parts[len(shown)].text(0.005, 0.5, text, family="monospace", size=9, va="center")
    for moment, part in zip(moments, parts[len(shown) + 1 :], strict=True):
        _draw_moment(part, moment, recording.start)
    keys = [Patch(color=colour, label=kind) for kind, colour in _COLOURS.items()]
    figure.legend(handles=keys, loc="upper right", ncol=3)
    return figure


def _draw_shares(axes: Axes, section: GroupTally) -> None:
    rows = screen.breakdown(section)
    counts = np.array([row for _, row in rows]).reshape(-1, len(COLUMNS))
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    # A gap sets the ranges apart from the labels.
    places = [index + 0.6 * (name in RANGES) for index, (name, _) in enumerate(rows)]
    starts = shares.cumsum(axis=1) - shares
    for colour, widths, left in zip(_COLOURS.values(), shares.T, starts.T, strict=True):
        axes.barh(places, widths, left=left, color=colour)
    axes.set_yticks(places, [f"{name} ({row.sum():,})" for name, row in rows], size=8)
    axes.invert_yaxis()
    axes.set(xlim=(0, 100), xlabel="% of the old objects")


def _draw_course(axes: Axes, section: GroupTally) -> None:
    steps = max(section.messages_by_time.nonzero()[0], default=0) + 1
    counts, messages = section.by_time[:steps], section.messages_by_time[:steps, np.newaxis]
    edges = np.arange(steps + 1) * section.seconds_per_step
    means = np.vstack((counts / np.maximum(messages, 1), np.zeros(len(COLUMNS))))
    axes.stackplot(edges, means.T, colors=list(_COLOURS.values()), step="post", linewidth=0)
    marked = edges[:-1][counts[:, -1] > 0] + section.seconds_per_step / 2
    top = 1.06 * max(means.sum(axis=1).max(), 1)
    axes.plot(marked, np.full(len(marked), top), "v", color=_COLOURS["unexplained"])
    axes.set(xlim=(0, edges[-1]), xlabel="seconds into the bag", ylabel="objects in an old message")


def _draw_distances(axes: Axes, section: GroupTally) -> None:
    for kind, label in ("published", "published: moved"), ("joined", "joined: from the one sent"):
        if (counts := section.distances[kind]).any():
            counts = counts[: counts.nonzero()[0][-1] + 2]
            metres, below = np.arange(len(counts)) * DISTANCE_STEP, counts.cumsum() / counts.sum()
            axes.plot([0, *metres], [0, *100 * below], color=_COLOURS[kind], label=label)
            axes.legend(loc="lower right", fontsize=8)
    axes.grid(color="0.92")
    axes.set(xlabel="distance (m)", ylabel="% of objects within it", ylim=(0, 102))


def _weightiest(sections: list[GroupTally]) -> list[Highlight]:
    """Those with unexplained objects come first, and then each section's weightiest in turn."""
    ranked = [(rank, moment) for of in sections for rank, moment in enumerate(of.highlights)]
    ranked.sort(key=lambda entry: (-entry[1].weight[0], entry[0]))
    return spread_out([moment for _, moment in ranked])


def _draw_moment(part: SubFigure, moment: Highlight, start: int) -> None:
    """Draw it with forward to the right. It is seen closely if an object is unexplained."""
    old = moment.old
    when = f"{time_of_day(start + round(old.seconds * 1e9))} ({old.seconds:.2f} s)"
    part.suptitle(f"{literal(old.topic)} at {when}", weight="bold", x=0.005, ha="left")
    kinds = [FATES[number].kind for number in old.fates.tolist()]
    theirs = boxes_of(old.message, moment.transform)
    ours = boxes_of(moment.ours) if moment.ours else []
    placed = abs(old.places) < FARTHEST
    lacking = old.places[placed & (np.array(kinds) == "unexplained")]
    shown = np.append(lacking if len(lacking) else old.places[placed], 0j)
    low, high = (complex(end(shown.real), end(shown.imag)) for end in (min, max))
    size = high - low + 2 * (_CLOSE_MARGIN if len(lacking) else _MARGIN) * (1 + 1j)
    half = max(size.real, size.imag * _ASPECT) * complex(1, 1 / _ASPECT) / 2
    low, high = (low + high) / 2 - half, (low + high) / 2 + half

    panels: Any = part.subplots(1, 2)
    for axes, title, boxes, colours in (
        (panels[0], "old chain", theirs, [_COLOURS[kind] for kind in kinds]),
        (panels[1], "this node", ours, ["black"] * len(ours)),
    ):
        axes.set_title(f"{title}: {len(boxes)} objects", size=10)
        axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal")
        axes.set(xlabel="x, forward (m)", ylabel="y, to the left (m)", axisbelow=True)
        axes.grid(color="0.92")
        axes.plot(0, 0, "k>")
        ring = {"color": _COLOURS["unexplained"], "fillstyle": "none", "markersize": 24}
        axes.plot(lacking.real, lacking.imag, "o", **ring)
        drawn = [box for box in boxes if box.is_drawable]
        paints = [colour for box, colour in zip(boxes, colours, strict=True) if box.is_drawable]
        outlines = [[(at.real, at.imag) for at in box.corners()] for box in drawn]
        axes.add_collection(PolyCollection(outlines, color=paints, alpha=0.5, linewidth=0.6))
        # The dots keep small objects visible from far above.
        centres = np.array([box.position for box in drawn], complex)
        axes.scatter(centres.real, centres.imag, s=5, c=paints)
