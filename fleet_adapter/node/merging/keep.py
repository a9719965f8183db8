"""Judge each report on its own values: by the zones, and by `keep` as Autoware's sorter does.

A report's place is where its radar saw it. That at the message's stamp depends on the other radars.
"""

import math
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS, Keep, Limits
from fleet_adapter.node.ego.zones import Zones, inside
from fleet_adapter.node.merging.align import Reports
from fleet_adapter.node.objects import EXISTENCE, VELOCITY, Z_MEASURED, X, Y, Z
from fleet_adapter.node.wire.table import Array

# Each key, in the order in which they are applied, and by how much a value may miss it. A report
# on a limit must stay there when it is turned, and where its driver sends 32-bit numbers.
_ROUNDING = {
    **dict.fromkeys(("min_speed", "min_range", "max_range"), 1e-9),
    **dict.fromkeys(("min_x", "max_x", "min_y", "max_y"), 1e-9),
    **dict.fromkeys(("max_z", "min_existence", "min_age"), 1e-6),
}


class Failure(NamedTuple):
    reason: str  # A key, or the name of a zone.
    reports: Array  # Whether each one fails it.


class _Limit(NamedTuple):
    key: str
    quantity: str  # The key without "min_" or "max_".
    is_upper: bool
    by_label: Array


class Sorter:
    def __init__(self, keep: Keep) -> None:
        self._offset = keep.offset_x, keep.offset_y
        kept, no_limits = keep.limits(), Limits()
        self._is_unwanted = None if len(kept) == len(LABELS) else ~np.isin(LABELS, list(kept))
        self._limits: list[_Limit] = []  # A key that sets no limit is not here.
        for key, rounding in _ROUNDING.items():
            side, quantity = key.split("_")
            loose = 1 if side == "max" else -1  # The direction in which the limit lets more pass.
            if any(getattr(of, key) != getattr(no_limits, key) for of in kept.values()):
                limits = [getattr(kept.get(label), key, loose * math.inf) for label in LABELS]
                by_label = np.array(limits) + loose * rounding
                self._limits.append(_Limit(key, quantity, side == "max", by_label))
        self.quantities = {limit.quantity for limit in self._limits}

    def failures(self, reports: Reports) -> list[Failure]:
        labels, failures = reports.labels, []
        if self._is_unwanted is not None:
            failures.append(Failure("labels", self._is_unwanted[labels]))
        measured = {quantity: self._measure(quantity, reports) for quantity in self.quantities}
        for key, quantity, is_upper, by_label in self._limits:
            value, limit = measured[quantity], by_label[labels]
            failures.append(Failure(key, value > limit if is_upper else value < limit))
        return failures

    def _measure(self, quantity: str, reports: Reports) -> Array:
        """A radar that gives no height or existence passes: its readers make the latter 1."""
        values = reports.objects.values
        if quantity == "speed":
            return _length(values[X + VELOCITY], values[Y + VELOCITY], values[Z + VELOCITY])
        if quantity == "z":
            return np.where(values[Z_MEASURED], values[Z], -math.inf)
        if quantity == "existence":
            return np.asarray(values[EXISTENCE])
        if quantity == "age":
            return reports.ages()
        x, y = values[X], values[Y]
        if any(self._offset):
            x, y = x - self._offset[0], y - self._offset[1]
        return _length(x, y) if quantity == "range" else {"x": x, "y": y}[quantity]


def in_zones(zones: Zones, reports: Reports) -> list[Failure]:
    failures, values = [], reports.objects.values
    for name, zone in zones.by_name.items():
        if zone.enabled and len(found := inside(zone, values[X], values[Y])):
            applies = np.array([zone.applies_to(frame.queue.name) for frame in reports.frames])
            is_inside = np.zeros(len(reports.labels), bool)
            is_inside[found] = applies[reports.frame_of[found]]
            failures.append(Failure(name, is_inside))
    return failures


def passing(failures: list[Failure], reports: Reports) -> Array:
    """Return the indices of the reports that reach the filter, and fail nothing."""
    failed = np.zeros(len(reports.labels), bool)
    for failure in failures:
        failed |= failure.reports
    if reports.removed:
        failed[reports.removed] = True
    return (~failed).nonzero()[0]


def _length(first: Array, *others: Array) -> Array:
    """Several times as fast as np.hypot, whose care for overflow sound values do not need."""
    squares = first * first
    for other in others:
        squares += other * other
    length: Array = np.sqrt(squares)
    return length
