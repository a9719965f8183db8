"""Draw an inspection: a timeline for each radar, and the mounts with their errors."""

import cmath
import math
import re
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon

from fleet_adapter.offline.clock_times import describe_drive, time_of_day
from fleet_adapter.offline.inspecting.inspection import Inspection, Verdict
from fleet_adapter.offline.inspecting.verdicts import yaw_text
from fleet_adapter.offline.pictures.picture import literal, on_page

_GOOD, _BAD, _WARNED, _UNKNOWN, _RATE = "#1a7f37", "#cf222e", "#f0b429", "0.45", "#7aa6d6"
_RAY = 4.0  # m
_LINE = 115  # Letters.


def draw(inspection: Inspection) -> Figure:
    recording, radars = inspection.recording, inspection.radars
    length = max((recording.end - recording.start) / 1e9, 1e-3)
    captions = [_caption(verdict) for verdict in radars.values()]
    height = sum(1.0 + 0.16 * len(lines) for lines in captions) + 1.3
    figure = Figure(figsize=(14.5, max(height, 4.5)), layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(9, 5.5))
    left, right = map(figure.add_subfigure, (grid[0], grid[1]))
    rows = left.subplots(len(radars), squeeze=False, sharex=True)[:, 0]
    for axes, (name, verdict), lines in zip(rows, radars.items(), captions, strict=True):
        _draw_timeline(axes, verdict)
        colour = _BAD if verdict.findings else _GOOD
        axes.set_title("\n".join(map(literal, lines)), loc="left", size=9, color=colour)
        axes.set_ylabel(
            f"{literal(name)}\n(Hz)", rotation=0, ha="right", va="center", weight="bold"
        )
    rows[-1].set(xlim=(0, length), xlabel="clock time, and seconds from the start")
    rows[-1].xaxis.set_major_formatter(
        lambda at, _: f"{time_of_day(recording.start + round(at * 1e9))}\n{at:g} s"
    )
    keys = [
        Patch(color=_RATE, label="frames per second"),
        Line2D([], [], color="0.2", linestyle=":", label="usual rate"),
        Patch(color=_BAD, alpha=0.35, label="gap"),
        Patch(color=_WARNED, label="another fault is reported"),
    ]
    left.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncol=4, frameon=False)
    _draw_mounts(right.subplots(), inspection)
    title = f"{recording.path.absolute().name}: {describe_drive(recording)}"
    figure.suptitle("\n".join(map(literal, [title, *inspection.faults])))
    return figure


def _caption(verdict: Verdict) -> list[str]:
    return [line for text in verdict.findings or ["OK"] for line in textwrap.wrap(text, _LINE)]


def _draw_timeline(axes: Axes, verdict: Verdict) -> None:
    timeline = verdict.timeline
    rates = np.array(timeline.bins) / timeline.bin_seconds
    axes.stairs(rates, np.arange(len(rates) + 1) * timeline.bin_seconds, fill=True, color=_RATE)
    top = 1.3 * max(rates.max(), timeline.usual_rate or 1)
    if timeline.usual_rate:
        axes.axhline(timeline.usual_rate, color="0.2", linestyle=":", linewidth=1)
    # The edge keeps a short gap visible in a long drive.
    axes.broken_barh(timeline.gaps, (0, top), color=_BAD, alpha=0.35, linewidth=1)
    spans = [(start, end - start) for of in verdict.episodes for start, end in of.spans]
    axes.broken_barh(spans, (0.87 * top, 0.13 * top), color=_WARNED, linewidth=1)
    axes.set_ylim(0, top)
    axes.tick_params(labelsize=8)


def _draw_mounts(axes: Axes, inspection: Inspection) -> None:
    points, unplaced = [0j], []
    for name, verdict in inspection.radars.items():
        mounting = verdict.mounting
        colour = _UNKNOWN if mounting.error is None else _BAD if mounting.is_off else _GOOD
        reason = re.split(":| on | past ", mounting.missing)[0]
        text = literal(name), reason or yaw_text(mounting)
        if not mounting.mount:
            unplaced.append(": ".join(text))
            continue
        seat, ray = mounting.mount.position, cmath.rect(_RAY, mounting.mount.yaw)
        axes.plot(*zip(on_page(seat), on_page(seat + ray), strict=True), "k--", linewidth=0.8)
        axes.plot(*on_page(seat), "o", color=colour)
        if mounting.error is not None:  # Objects appear to the left if the radar looks right.
            doubt = mounting.uncertainty or 0
            edges = (cmath.rect(1, math.radians(side - mounting.error)) for side in (-doubt, doubt))
            wedge = [on_page(seat), *(on_page(seat + ray * edge) for edge in edges)]
            axes.add_patch(Polygon(wedge, color=colour, linewidth=1.5))
        place = seat + 1.1 * ray
        below = ray.real < -0.01
        axes.text(
            *on_page(place + (-0.3 if below else 0.3)),
            "\n".join(text),
            color=colour,
            size=9,
            ha="center",
            va="top" if below else "bottom",
        )
        points += [seat, place]
    ys, xs = zip(*map(on_page, points), strict=True)
    axes.plot(0, 0, "k^")
    axes.set(xlim=(max(*ys, 3) + 2.2, min(*ys, -3) - 2.2), ylim=(min(xs) - 1.8, max(xs) + 1.8))
    axes.set(aspect="equal", ylabel="x, forward (m)")
    axes.set_xlabel("\n".join(["y, to the left (m)", *unplaced]))
    axes.set_title(
        f"Mounts in {literal(inspection.frame)}, with yaw errors (+: objects appear to the left)\n"
        "dashed: as declared; solid: where the radar really looks",
        size=9,
    )
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
