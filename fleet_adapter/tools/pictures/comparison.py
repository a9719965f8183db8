"""Draw a comparison, with the old chain or of two vehicle files."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from fleet_adapter.node.objects import POSITION
from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.compare import screen
from fleet_adapter.tools.compare.against import GROUPS, TwoFiles
from fleet_adapter.tools.compare.comparison import UNEXPLAINED, VERDICTS, Comparison, Moment
from fleet_adapter.tools.ledger.object_list import TYPES
from fleet_adapter.tools.ledger.pairs import FARTHEST
from fleet_adapter.tools.pictures.boxes import corners, draw_boxes, drawable
from fleet_adapter.tools.pictures.picture import literal

# One for each of VERDICTS.
_COLOURS = np.array(["#009e73", "#0072b2", "#e69f00", "#b8b8b8", "#8e5ea2", "#5a5a5a", "#e0001b"])
_CHANGES = {"in both": "#b8b8b8", "lost in B": "#d55e00", "gained in B": "#009e73"}
_MARGIN, _CLOSE_MARGIN = 8.0, 15.0  # m
_FEWEST_BARS = 6  # A panel has room for so many, so that one alone does not fill it.
_ASPECT = 2.0  # Of a moment's panels.
_WIDTH, _SECTION_HEIGHT, _MOMENT_HEIGHT, _LINE_HEIGHT = 12.0, 2.6, 3.8, 0.16  # inches
_HEADING: Any = {"x": 0.005, "ha": "left"}


def draw(result: Comparison | TwoFiles) -> Figure:
    title = f"{result.recording.path.absolute().name}: {describe_drive(result.recording)}"
    if isinstance(result, TwoFiles):
        return _draw_two_files(result, title)
    return _draw_old_chain(result, title)


def _draw_two_files(result: TwoFiles, title: str) -> Figure:
    figure = Figure(figsize=(_WIDTH, 9), layout="constrained")
    lines = [title, "A is {}, and B is {}".format(*result.names)]
    figure.suptitle("\n".join(map(literal, lines)), **_HEADING)
    parts: Any = figure.subfigures(2, 1)
    for output, part in zip(TYPES, parts, strict=True):
        heading = "{}: {:,} in A, {:,} in B".format(output, *result.totals(output))
        part.suptitle(heading, weight="bold", **_HEADING)
        groups, reasons = part.subplots(1, 2)
        rows = [row for key in GROUPS for row in result.table(output, key).items()]
        bars = {name: [in_a - lost, lost, gained] for name, (in_a, _, gained, lost) in rows}
        _draw_bars(groups, bars, _CHANGES.values(), "published objects")
        lost, gained = result.reasons(output, "lost"), result.reasons(output, "gained")
        bars = {why: [0, lost[why], gained[why]] for why, _ in (lost + gained).most_common()}
        _draw_bars(reasons, bars, _CHANGES.values(), "objects, by their fate under the other file")
    keys = [Patch(color=colour, label=name) for name, colour in _CHANGES.items()]
    figure.legend(handles=keys, loc="upper right", ncol=3)
    return figure


def _draw_old_chain(comparison: Comparison, title: str) -> Figure:
    """Draw the shares of the fates, their course, and the moments that differ most."""
    sections, moments = screen.sections(comparison), comparison.moments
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
        rows = screen.breakdown(comparison, topics).items()
        bars = {f"{of} ({sum(row):,})": 100 * np.array(row) / sum(row) for of, row in rows}
        _draw_bars(shares, bars, _COLOURS, "% of the old objects")
        _draw_course(course, comparison, topics)
    text = "\n".join(map(literal, words))
    parts[len(sections)].text(0.005, 0.5, text, family="monospace", size=8, va="center")
    for moment, part in zip(moments, parts[len(sections) + 1 :], strict=True):
        _draw_moment(part, moment, comparison.recording.start)
    keys = [Patch(color=of, label=name) for name, of in zip(VERDICTS, _COLOURS, strict=True)]
    figure.legend(handles=keys, loc="upper right", ncol=4, fontsize=8)
    return figure


def _draw_bars(axes: Axes, bars: dict[str, Any], colours: Iterable[str], unit: str) -> None:
    """Draw a stacked bar for each name, from the top down."""
    left = np.zeros(len(bars))
    for widths, colour in zip(zip(*bars.values(), strict=True), colours, strict=False):
        axes.barh(range(len(bars)), widths, left=left, color=colour)
        left += widths
    axes.set_yticks(range(len(bars)), map(literal, bars), size=8)
    axes.set(xlabel=unit, ylim=(max(len(bars), _FEWEST_BARS) - 0.4, -0.6))


def _draw_course(axes: Axes, comparison: Comparison, topics: list[str]) -> None:
    sums, step = (
        comparison.course.count("step", "verdict", topic=topics),
        comparison.seconds_per_step,
    )
    steps = range(max((at for at, _ in sums), default=0) + 1)
    counts = np.array([[sums[at, verdict] for verdict in VERDICTS] for at in steps])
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
    places = moment.old.plane(POSITION)
    placed = abs(places) < FARTHEST
    lacking = places[placed & (moment.verdicts == UNEXPLAINED)]
    shown = np.append(lacking if len(lacking) else places[placed], 0j)
    low, high = (complex(end(shown.real), end(shown.imag)) for end in (min, max))
    size = high - low + 2 * (_CLOSE_MARGIN if len(lacking) else _MARGIN) * (1 + 1j)
    half = max(size.real, size.imag * _ASPECT) * complex(1, 1 / _ASPECT) / 2
    low, high = (low + high) / 2 - half, (low + high) / 2 + half

    panels: Any = part.subplots(1, 2)
    for axes, title, objects, colours in (
        (panels[0], "old chain", moment.old, _COLOURS[moment.verdicts]),
        (panels[1], "this node", moment.ours, np.full(len(moment.ours.uuids), "black")),
    ):
        axes.set_title(f"{title}: {len(colours)} objects", size=10)
        axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal")
        axes.set(xlabel="x, forward (m)", ylabel="y, to the left (m)", axisbelow=True)
        axes.grid(color="0.92")
        axes.plot(0, 0, "k>")
        ring = {"color": _COLOURS[UNEXPLAINED], "fillstyle": "none", "markersize": 24}
        axes.plot(lacking.real, lacking.imag, "o", **ring)
        drawn, paints = objects.select(at := drawable(objects)), colours[at]
        draw_boxes(axes, corners(drawn), color=paints, alpha=0.5, linewidth=0.6)
        dots = drawn.plane(POSITION)  # They keep small objects visible from far above.
        axes.scatter(dots.real, dots.imag, s=5, c=paints)
