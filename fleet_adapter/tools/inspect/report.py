"""Draw an inspection: each radar's timelines, and the mounts with their errors."""

import cmath
import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon

from fleet_adapter.tools.clock_times import time_of_day
from fleet_adapter.tools.inspect.inspection import Inspection, Verdict
from fleet_adapter.tools.pictures.picture import literal, on_page

BAD = "#cf222e"
COLOURS = {"rate": "#7aa6d6", "objects": "#6f42c1", "range": "#0b7a75", "yaw": "#24508f"}
_GOOD, _WARNED, _UNKNOWN = "#1a7f37", "#f0b429", "0.45"
_RAY = 4.0  # m: the length of the line along a radar's axis.
_LINE = 125  # Characters.


def draw_report(inspection: Inspection) -> Figure:
    radars = inspection.radars
    captions = [_caption(*radar) for radar in radars.items()]
    height = sum(1.6 + 0.16 * len(lines) for lines in captions) + 1.3
    figure = Figure(figsize=(14.5, max(height, 5)), layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(9, 5.5))
    left, right = map(figure.add_subfigure, (grid[0], grid[1]))
    rows = left.subplots(3 * len(radars), sharex=True)
    for at, (verdict, lines) in enumerate(zip(radars.values(), captions, strict=True)):
        _draw_timelines(rows[3 * at : 3 * at + 3], verdict)
        colour = BAD if verdict.findings else _GOOD
        rows[3 * at].set_title("\n".join(map(literal, lines)), loc="left", size=9, color=colour)
    rows[-1].set_xlim(0, max(inspection.length, 1e-3))
    rows[-1].set_xlabel("clock time, and seconds from the start")
    rows[-1].xaxis.set_major_formatter(
        lambda at, _: f"{time_of_day(inspection.start + round(at * 1e9))}\n{at:g} s"
    )
    left.align_ylabels(rows)
    keys = [
        Line2D([], [], color="0.2", linestyle=":", label="usual value"),
        Patch(color=BAD, alpha=0.35, label="gap"),
        Patch(color=_WARNED, alpha=0.35, label="the node reports a fault"),
    ]
    left.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncol=3, frameon=False)
    _draw_mounts(right.subplots(), inspection)
    title = f"{inspection.bag.absolute().name}: {inspection.covers}"
    faults = [line for fault in inspection.faults for line in textwrap.wrap(str(fault), _LINE)]
    figure.suptitle("\n".join(map(literal, [title, *faults])))
    return figure


def _caption(name: str, verdict: Verdict) -> list[str]:
    findings = [*map(str, verdict.findings)] or ["OK"]
    return [line for text in findings for line in textwrap.wrap(f"{name}: {text}", _LINE)]


def _draw_timelines(rows: Sequence[Axes], verdict: Verdict) -> None:
    measures, curves = verdict.measures, verdict.curves
    assert curves
    gaps = [(gap.start, gap.seconds) for gap in measures.gaps]
    reported = [(start, end - start) for start, end in verdict.reported]
    usual = {"rate": measures.usual_rate, "objects": measures.objects, "range": measures.range}
    for axes, quantity, label in zip(
        rows, usual, ("rate (Hz)", "objects", "range (m)"), strict=True
    ):
        values = np.nan_to_num(getattr(curves, quantity))
        top = 1.2 * max(values.max(), usual[quantity] or 1)
        # The edge keeps a short gap visible in a long drive.
        axes.broken_barh(gaps, (0, top), color=BAD, alpha=0.35, linewidth=1)
        axes.broken_barh(reported, (0, top), color=_WARNED, alpha=0.35, linewidth=1)
        axes.stairs(values, curves.edges, fill=True, color=COLOURS[quantity], alpha=0.6)
        if level := usual[quantity]:
            axes.axhline(level, color="0.2", linestyle=":", linewidth=1)
        axes.set_ylim(0, top)
        axes.set_ylabel(label, rotation=0, ha="right", va="center", size=8)
        axes.tick_params(labelsize=7)


def _draw_mounts(axes: Axes, inspection: Inspection) -> None:
    points, unplaced = [0j], []
    for name, verdict in inspection.radars.items():
        mounting = verdict.mounting
        mount, yaw = mounting.mount, mounting.yaw
        colour = _UNKNOWN if yaw is None else BAD if mounting.findings else _GOOD
        text = literal(name), mounting.missing.reason if mounting.missing else str(yaw)
        if not mount:
            unplaced.append(": ".join(text))
            continue
        origin, ray = mount.position, cmath.rect(_RAY, mount.yaw)
        axes.plot(*zip(on_page(origin), on_page(origin + ray), strict=True), "k--", linewidth=0.8)
        axes.plot(*on_page(origin), "o", color=colour)
        if yaw:  # Objects appear to the left if the radar looks right.
            sides = -yaw.uncertainty, yaw.uncertainty
            edges = (cmath.rect(1, math.radians(side - yaw.value)) for side in sides)
            wedge = [on_page(origin), *(on_page(origin + ray * edge) for edge in edges)]
            axes.add_patch(Polygon(wedge, color=colour, linewidth=1.5))
        place = origin + 1.1 * ray
        below = ray.real < -0.01
        # Two radars may look ahead or back side by side, so their labels go outward.
        is_beside = abs(ray.imag) < _RAY / 4 and abs(place.imag) > 0.3
        across = "center" if not is_beside else "right" if place.imag > 0 else "left"
        style = {"color": colour, "size": 9, "ha": across, "va": "top" if below else "bottom"}
        axes.text(*on_page(place + (-0.3 if below else 0.3)), "\n".join(text), fontdict=style)
        points += [origin, place]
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
