"""Draw where each radar saw objects, and how well those that overlap agree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fleet_adapter.node.watching.sample import RadarPose, Sightings
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.calibrate.corrections import removed_error, worthwhile
from fleet_adapter.tools.calibrate.overlaps import pairs_of
from fleet_adapter.tools.calibrate.solving import Calibration
from fleet_adapter.tools.calibrate.survey import Survey, delayed
from fleet_adapter.tools.pictures.picture import literal, on_page

_EXTENT = 60.0  # m to each side
_NEAR = 1.0  # m within which two radars agree on an object.
_BLIND = "0.82"
_BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.07), "frameon": False}

Seen = tuple[Sightings, RadarPose]


def draw_coverage(survey: Survey, found: Calibration) -> Figure:
    before: dict[str, Seen] = {}
    after: dict[str, Seen] = {}
    changes = worthwhile(found)
    for name, samples in survey.samples.items():
        if not any(len(sample.beams) for sample in samples):
            continue
        before[name] = after[name] = Sightings.of(samples), (pose := samples[-1].radar)
        if name in changes:
            error = removed_error(found.radars[name], changes[name])
            moved = RadarPose(pose.position + error.shift, pose.axis * np.exp(-1j * error.yaw))
            on_time = Sightings.of(delayed(samples, error.delay))
            after[name] = on_time.without(error, pose.axis), moved
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    left, right = figure.subplots(1, 2, gridspec_kw={"width_ratios": (3, 2)})
    _draw_map(left, after)
    shares = {
        "\n".join(map(literal, pair)): [
            _agreement(of[pair[0]], of[pair[1]]) for of in (before, after)
        ]
        for pair in found.overlaps
    }
    # Some pairs see the same objects only one after the other.
    names = [name for name in shares if any(shares[name])]
    for at, (colour, title) in enumerate((("0.6", "before"), ("C0", "after"))):
        rows, widths = np.arange(len(names)) + 0.4 * at - 0.2, [shares[of][at] for of in names]
        bars = right.barh(rows, widths, 0.4, color=colour, label=title)
        right.bar_label(bars, fmt="%.0f%%", padding=3, size=8)
    right.set_yticks(range(len(names)), names, size=9)
    right.set(xlim=(0, 108), ylim=(max(len(names), 3) - 0.5, -0.5))
    right.set_xlabel(f"objects in the common view that both have within {_NEAR:g} m (%)")
    right.set_title("Agreement, before and after the corrections" if names else "No views overlap")
    if names:
        right.legend(ncol=2, **_BELOW)
    return figure


def _draw_map(axes: Axes, radars: dict[str, Seen]) -> None:
    line = np.linspace(-_EXTENT, _EXTENT, 400)
    grid, keys = line[:, None] + 1j * line, [Patch(color=_BLIND, label="blind zone")]
    blind = ~np.any([_in_view(grid, seen) for seen in radars.values()], axis=0)
    axes.contourf(line, line, blind, levels=(0.5, 1.5), colors=_BLIND)
    for number, (name, (sightings, pose)) in enumerate(radars.items()):
        places = sightings.at_most(6000).beam + pose.position
        axes.plot(places.imag, places.real, ".", color=f"C{number}", markersize=2, alpha=0.4)
        axes.plot(*on_page(pose.position), "o", color=f"C{number}", markeredgecolor="k", zorder=3)
        keys.append(Patch(color=f"C{number}", label=literal(name)))
    axes.set(xlim=(_EXTENT, -_EXTENT), ylim=(-_EXTENT, _EXTENT), aspect="equal")
    axes.set(xlabel="y, to the left (m)", ylabel="x, forward (m)")
    axes.set_title("Where each radar saw objects, once corrected")
    axes.legend(handles=keys, ncol=4, **_BELOW)


def _in_view(places: Array, radar: Seen) -> Array:
    """A radar's view is the sector in which it had all but its outermost objects."""
    sightings, (position, axis, _) = radar
    right, left = np.percentile(np.angle(sightings.beam / axis), (0.5, 99.5))
    bearings = np.angle((places - position) / axis)
    in_reach = abs(places - position) < np.percentile(abs(sightings.beam), 99.5)
    inside: Array = in_reach & (right < bearings) & (bearings < left)
    return inside


def _agreement(one: Seen, other: Seen) -> float:
    """Give the percentage of the common objects, of the radar that has fewer of them."""
    common = [
        sightings.select(_in_view(sightings.beam + pose.position, second))
        for (sightings, pose), second in ((one, other), (other, one))
    ]
    fewer = int(len(common[1].beam) < len(common[0].beam))
    ours = common[fewer].at_most(2000)
    first, _, gaps, _ = pairs_of(ours, (other, one)[fewer][0], looks_apart=0)
    return 100 * len(np.unique(first[abs(gaps) < _NEAR])) / max(len(ours.beam), 1)
