"""Draw a comparison, with the old chain or of two vehicle files."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from fleet_adapter.node.wire.object_list import TYPES
from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.compare import screen
from fleet_adapter.tools.compare.against import TwoFiles
from fleet_adapter.tools.compare.comparison import Comparison
from fleet_adapter.tools.compare.tally import RANGES, UNEXPLAINED, VERDICTS, Moment, Tally
from fleet_adapter.tools.ledger.pairs import FARTHEST
from fleet_adapter.tools.pictures.boxes import corners, draw_boxes, is_drawable
from fleet_adapter.tools.pictures.picture import literal

# One for each of VERDICTS.
_COLOURS = np.array(["#009e73", "#0072b2", "#e69f00", "#b8b8b8", "#8e5ea2", "#5a5a5a", "#e0001b"])
_BOTH, _GAINED, _LOST = "#b8b8b8", "#009e73", "#d55e00"
_MARGIN, _CLOSE_MARGIN = 8.0, 15.0  # m
_ASPECT = 2.0  # Of a moment's panels.
_WIDTH, _SECTION_HEIGHT, _MOMENT_HEIGHT, _LINE_HEIGHT = 12.0, 2.6, 3.8, 0.16  # inches
_HEADING: Any = {"x": 0.005, "ha": "left"}


def draw(result: Comparison | TwoFiles) -> Figure:
    title = f"{result.recording.path.absolute().name}: {describe_drive(result.recording)}"
    if isinstance(result, TwoFiles):
        return _draw_two_files(result, title)
    return _draw_old_chain(result, title)


def _draw_two_files(result: TwoFiles, title: str) -> Figure:
    rows = max(len(list(result.rows(output))) for output in TYPES)
    figure = Figure(figsize=(_WIDTH, 2 * (1.5 + 0.2 * rows) + 0.8), layout="constrained")
    lines = [title, "A is {}, and B is {}".format(*result.names)]
    figure.suptitle("\n".join(map(literal, lines)), **_HEADING)
    parts: Any = figure.subfigures(2, 1)
    for output, part in zip(TYPES, parts, strict=True):
        part.suptitle(
            "{}: {:,} in A, {:,} in B".format(output, *result.totals(output)),
            weight="bold",
            **_HEADING,
        )
        groups, reasons = part.subplots(1, 2)
        each = list(result.rows(output))
        keys = [key for key, _, _ in each]
        places = [index + 0.6 * len(set(keys[: index + 1])) for index in range(len(each))]
        in_a, _, gained, lost = np.array([row for *_, row in each]).reshape(-1, 4).T
        groups.barh(places, in_a - lost, color=_BOTH)
        groups.barh(places, lost, left=in_a - lost, color=_LOST)
        groups.barh(places, gained, left=in_a, color=_GAINED)
        groups.set_yticks(places, [name for _, name, _ in each], size=8)
        groups.set(xlabel="published objects")
        bars = [
            (f"{literal(reason)} ({count:,})", count, colour)
            for counts, colour in zip(result.reasons[output], (_GAINED, _LOST), strict=True)
            for reason, count in counts.most_common()
        ]
        for place, (_, count, colour) in enumerate(bars):
            reasons.barh(place, count, color=colour)
        reasons.set_yticks(range(len(bars)), [reason for reason, *_ in bars], size=8)
        reasons.set(
            xlabel="objects, by their fate under the other file", ylim=(max(len(bars), 8), -1)
        )
        groups.invert_yaxis()
    names = {"in both": _BOTH, "B gains": _GAINED, "B loses": _LOST}
    figure.legend(
        handles=[Patch(color=of, label=name) for name, of in names.items()],
        loc="upper right",
        ncol=3,
    )
    return figure


def _draw_old_chain(comparison: Comparison, title: str) -> Figure:
    """Draw the shares of the fates, their course, and the moments that differ most."""
    tally, sections, moments = comparison.tally, screen.sections(comparison), comparison.moments
    has_finding, verdict = screen.verdict(comparison)
    words = [*screen.explanations(comparison), "", *screen.notes(comparison)]
    heights = [_SECTION_HEIGHT] * len(sections) + [_LINE_HEIGHT * (len(words) + 1)]
    heights += [_MOMENT_HEIGHT] * len(moments)
    figure = Figure(figsize=(_WIDTH, sum(heights) + 1), layout="constrained")
    colour = _COLOURS[UNEXPLAINED] if has_finding else "black"
    figure.suptitle("\n".join(map(literal, [title, *verdict])), color=colour, **_HEADING)
    parts: Any = figure.subfigures(len(heights), 1, height_ratios=heights)
    for (name, topics), part in zip(sections.items(), parts, strict=False):
        part.suptitle(literal(name), weight="bold", **_HEADING)
        shares, course = part.subplots(1, 2)
        _draw_shares(shares, tally, topics)
        _draw_course(course, tally, topics)
    text = "\n".join(map(literal, words))
    parts[len(sections)].text(0.005, 0.5, text, family="monospace", size=8, va="center")
    for moment, part in zip(moments, parts[len(sections) + 1 :], strict=True):
        _draw_moment(part, moment, comparison.recording.start)
    keys = [Patch(color=of, label=name) for name, of in zip(VERDICTS, _COLOURS, strict=True)]
    figure.legend(handles=keys, loc="upper right", ncol=4, fontsize=8)
    return figure


def _draw_shares(axes: Axes, tally: Tally, topics: list[int]) -> None:
    rows = screen.breakdown(tally, topics)
    counts = np.array([row for _, row in rows]).reshape(-1, len(VERDICTS))
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    # A gap sets the ranges apart from the labels.
    places = [index + 0.6 * (name in RANGES) for index, (name, _) in enumerate(rows)]
    starts = shares.cumsum(axis=1) - shares
    for colour, widths, left in zip(_COLOURS, shares.T, starts.T, strict=True):
        axes.barh(places, widths, left=left, color=colour)
    axes.set_yticks(places, [f"{name} ({row.sum():,})" for name, row in rows], size=8)
    axes.invert_yaxis()
    axes.set(xlim=(0, 100), xlabel="% of the old objects")


def _draw_course(axes: Axes, tally: Tally, topics: list[int]) -> None:
    counts, step = tally.by_time[topics].sum(axis=0), tally.seconds_per_step
    counts = counts[: max(counts.any(axis=1).nonzero()[0], default=0) + 1]
    edges, rates = np.arange(len(counts) + 1) * step, np.vstack((counts, counts[-1])) / step
    axes.stackplot(edges, rates.T, colors=_COLOURS, step="post", linewidth=0)
    marked = edges[:-1][counts[:, UNEXPLAINED] > 0] + step / 2
    top = 1.06 * max(rates.sum(axis=1).max(), 1)
    axes.plot(marked, np.full(len(marked), top), "v", color=_COLOURS[UNEXPLAINED])
    axes.set(xlim=(0, edges[-1]), xlabel="seconds into the bag", ylabel="old objects a second")


def _draw_moment(part: SubFigure, moment: Moment, start: int) -> None:
    """Draw it with forward to the right. It is seen closely if an object is unexplained."""
    when = f"{time_of_day(start + round(moment.time * 1e9))} ({moment.time:.2f} s)"
    part.suptitle(f"{literal(moment.topic)} at {when}", weight="bold", **_HEADING)
    places = moment.old.position
    placed = abs(places) < FARTHEST
    lacking = places[placed & (moment.verdicts == UNEXPLAINED)]
    shown = np.append(lacking if len(lacking) else places[placed], 0j)
    low, high = (complex(end(shown.real), end(shown.imag)) for end in (min, max))
    size = high - low + 2 * (_CLOSE_MARGIN if len(lacking) else _MARGIN) * (1 + 1j)
    half = max(size.real, size.imag * _ASPECT) * complex(1, 1 / _ASPECT) / 2
    low, high = (low + high) / 2 - half, (low + high) / 2 + half

    panels: Any = part.subplots(1, 2)
    for axes, title, lists in (
        (panels[0], "old chain", [(moment.old, _COLOURS[moment.verdicts])]),
        (panels[1], "this node", [(of, np.full(len(of.uuid), "black")) for of in moment.ours]),
    ):
        axes.set_title(f"{title}: {sum(len(colours) for _, colours in lists)} objects", size=10)
        axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal")
        axes.set(xlabel="x, forward (m)", ylabel="y, to the left (m)", axisbelow=True)
        axes.grid(color="0.92")
        axes.plot(0, 0, "k>")
        ring = {"color": _COLOURS[UNEXPLAINED], "fillstyle": "none", "markersize": 24}
        axes.plot(lacking.real, lacking.imag, "o", **ring)
        for objects, colours in lists:
            drawn, paints = objects.select(drawable := is_drawable(objects)), colours[drawable]
            draw_boxes(axes, corners(drawn), color=paints, alpha=0.5, linewidth=0.6)
            # The dots keep small objects visible from far above.
            axes.scatter(drawn.position.real, drawn.position.imag, s=5, c=paints)
