"""Draw what is fixed to the vehicle: each radar's mount, name and state, and the zones."""

import cmath
from collections.abc import Mapping
from itertools import cycle

import numpy as np

from fleet_adapter.config import Zone
from fleet_adapter.node.ego.transform import Transform
from fleet_adapter.node.events.report import Level, Status
from fleet_adapter.node.markers.array import Colour, MarkerArray, Point

_ALARMS = {Level.WARN: Colour(1, 0.85, 0), Level.ERROR: Colour(1, 0.2, 0.2)}
_PALETTE = (  # Red and yellow are kept for faults.
    Colour(1, 0.6, 0.2),
    Colour(0.35, 0.6, 1),
    Colour(0.3, 0.9, 0.3),
    Colour(1, 0.45, 0.85),
    Colour(0.2, 0.95, 0.95),
    Colour(0.7, 0.5, 1),
    Colour(0.75, 0.9, 0.55),
    Colour(0.8, 0.65, 0.55),
)
_ZONE_ON, _ZONE_OFF = Colour(0.85, 0.85, 0.6), Colour(0.85, 0.85, 0.6, 0.3)
_AXIS = 7.0  # m. A line of this length shows where a radar looks.
_LABEL = 15.0  # m from the mount to its name, in the same direction.
_LINE_WIDTH, _TEXT_HEIGHT = 0.2, 1.8  # m
_LIST_TOP, _LIST_STEP = -22.0, -6.0  # m, as y in the vehicle's frame.
_CAUSES_SHOWN = 2


def radar_colours(names: list[str]) -> dict[str, Colour]:
    return dict(zip(names, cycle(_PALETTE)))


def draw_mount(
    array: MarkerArray, name: str, status: Status | None, mount: Transform, colour: Colour
) -> None:
    axis, height = cmath.rect(1, mount.yaw), mount.translation[2]
    start, end, label = (mount.position + axis * length for length in (0, _AXIS, _LABEL))
    points = np.array([(start.real, start.imag, height), (end.real, end.imag, height)])
    array.lines("radars/mounts", points, _LINE_WIDTH, colour)
    _draw_state(array, name, status, (label.real, label.imag, height), colour)


def draw_in_list(
    array: MarkerArray, name: str, status: Status | None, line: int, colour: Colour
) -> None:
    """Show a state that has no mount to stand at, in a list to the right of the vehicle."""
    _draw_state(array, name, status, (0, _LIST_TOP + line * _LIST_STEP, 0), colour)


def draw_zones(array: MarkerArray, zones: Mapping[str, Zone]) -> None:
    for name, zone in zones.items():
        colour = _ZONE_ON if zone.enabled else _ZONE_OFF
        corners = np.array([(x, y, 0) for x, y in zone.polygon])
        edges = np.roll(corners.repeat(2, axis=0), -1, axis=0)
        array.lines("zones", edges, _LINE_WIDTH, colour)
        x, y, _ = corners.mean(axis=0)
        array.text(
            "zones", name if zone.enabled else f"{name}:off", (x, y, 0), _TEXT_HEIGHT, colour
        )


def _draw_state(
    array: MarkerArray, name: str, status: Status | None, at: Point, colour: Colour
) -> None:
    lines = [f"{name}:{status.level.name}" if status else name]
    if status:
        lines += [finding.cause.phrase for finding in status.findings[:_CAUSES_SHOWN]]
        colour = _ALARMS.get(status.level, colour)
    array.text("radars/states", "\n".join(lines), at, _TEXT_HEIGHT, colour)
