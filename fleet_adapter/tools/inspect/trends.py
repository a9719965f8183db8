"""Draw each radar's yaw error, range and object count from drive to drive."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fleet_adapter.tools.clock_times import zone
from fleet_adapter.tools.inspect.fleet import Drift
from fleet_adapter.tools.inspect.inspection import Inspection, Verdict
from fleet_adapter.tools.inspect.report import BAD, COLOURS
from fleet_adapter.tools.pictures.picture import literal

_TITLES = {"yaw": "yaw error (°)", "range": "range (m)", "objects": "objects in a frame"}
_LETTERS = 14  # Of a bag's name, from its end.


def draw_trends(drives: Sequence[Inspection], drifts: Sequence[Drift]) -> Figure:
    names = list(dict.fromkeys(name for drive in drives for name in drive.radars))
    figure = Figure(figsize=(14.5, 1.35 * len(names) + 1.8), layout="constrained")
    grid = figure.subplots(len(names), len(_TITLES), squeeze=False, sharex=True, sharey="col")
    drifted = {(drift.radar, "yaw"): drift for drift in drifts}
    for name, row in zip(names, grid, strict=True):
        verdicts = [drive.radars.get(name) for drive in drives]
        row[0].set_ylabel(literal(name), rotation=0, ha="right", va="center", weight="bold")
        for quantity, axes in zip(_TITLES, row, strict=True):
            values, errors = zip(*(_point(of, quantity) for of in verdicts), strict=True)
            axes.errorbar(range(len(drives)), values, errors, fmt="o-", ms=3, c=COLOURS[quantity])
            faulty = [at for at, verdict in enumerate(verdicts) if verdict and verdict.findings]
            axes.plot(faulty, [values[at] for at in faulty], "x", color=BAD, markersize=8)
            axes.axhline(0, color="0.6", linewidth=0.8)
            axes.margins(y=0.12)
            axes.grid(color="0.92")
            axes.tick_params(labelsize=8)
            if drift := drifted.get((name, quantity)):
                since = [drive.bag for drive in drives].index(drift.since.bag)
                axes.axvspan(since - 0.5, len(drives) - 0.5, color=BAD, alpha=0.12, linewidth=0)
                words = f"drifted from {drift.before} to {drift.after}"
                axes.set_title(words, loc="right", size=8, color=BAD)
    for title, top, bottom in zip(_TITLES.values(), grid[0], grid[-1], strict=True):
        top.set_title(title, loc="left", size=10, weight="bold")
        bottom.set_xlim(-0.5, len(drives) - 0.5)
        ticks = MaxNLocator(4, integer=True, min_n_ticks=1).tick_values(0, len(drives) - 1)
        shown = [int(tick) for tick in ticks if 0 <= tick < len(drives)]
        bottom.set_xticks(shown, [_label(drives[at]) for at in shown])
    figure.suptitle(
        f"{len(drives)} drives by their start, {zone(drives[0].start)}. "
        "Bars: 95% uncertainty. Red cross: the radar had a fault in that drive."
    )
    return figure


def _label(drive: Inspection) -> str:
    return "\n".join([*drive.began.split(), literal(drive.bag.absolute().name[-_LETTERS:])])


def _point(verdict: Verdict | None, quantity: str) -> tuple[float, float]:
    """Give a value and its uncertainty. NaN leaves a hole in the line."""
    if verdict and quantity == "yaw" and (yaw := verdict.mounting.yaw):
        return yaw.value, yaw.uncertainty
    value = getattr(verdict.measures, quantity) if verdict and quantity != "yaw" else None
    return math.nan if value is None else value, 0.0
