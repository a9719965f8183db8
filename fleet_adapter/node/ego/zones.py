"""The polygons of `ego.exclude`, in which reports are no objects: a trailer's echoes, say."""

from collections.abc import Mapping

import numpy as np

from fleet_adapter.config.models import Zone
from fleet_adapter.node.wire.table import Array


class Zones:
    """Positions are x + iy, in the vehicle's frame."""

    def __init__(self, zones: Mapping[str, Zone]) -> None:
        self.by_name = zones  # The manager replaces this when a zone is switched.

    def outside(self, radar: str, positions: Array) -> Array:
        """Say for each of a radar's reports whether it is clear of all zones that are in force."""
        outside = np.ones(len(positions), bool)
        for zone in self.by_name.values():
            if zone.applies_to(radar):
                outside[inside(zone, positions.real, positions.imag)] = False
        return outside


def inside(zone: Zone, x: Array, y: Array) -> Array:
    """Return the indices of the points from which a ray forward crosses an odd number of edges."""
    xs, ys = zip(*zone.polygon, strict=True)
    found: Array = ((x >= min(xs)) & (x <= max(xs)) & (y >= min(ys)) & (y <= max(ys))).nonzero()[0]
    if len(found):
        corners = np.array((*zone.polygon, zone.polygon[0]))
        ahead, aside = corners[:, :1] - x[found], corners[:, 1:] - y[found]  # A row for a corner.
        starts_left, ends_left = aside[:-1] > 0, aside[1:] > 0
        turns_left = ahead[:-1] * aside[1:] > aside[:-1] * ahead[1:]
        crosses = (starts_left != ends_left) & (turns_left == ends_left)
        found = found[np.logical_xor.reduce(crosses)]
    return found
