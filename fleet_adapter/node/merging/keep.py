"""Pass on only the objects that perception wants from radars, as Autoware's sorter does."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS, Keep, Limits
from fleet_adapter.node.merging.associate import slowest_partner
from fleet_adapter.node.objects import VELOCITY, X, Y, Z
from fleet_adapter.node.wire.table import Array

# In the order in which they are applied.
KEYS = ("labels", "min_speed", "min_range", "max_range", "min_x", "max_x", "min_y", "max_y")

_ROUNDING = 1e-9  # An object that is on a limit stays there when it is turned.
_LABEL_SETS_KEPT = 64


class _Limit(NamedTuple):
    key: int  # An index into KEYS.
    quantity: str  # "speed", "range", "x" or "y".
    is_upper: bool
    by_label: Array


class Sorter:
    def __init__(self, keep: Keep) -> None:
        self._offset = keep.offset_x, keep.offset_y
        kept, no_limits = keep.limits(), Limits()
        self._label_verdicts = np.array([-1 if label in kept else 0 for label in LABELS])
        self._limits: list[_Limit] = []  # A key that sets no limit is not here.
        for index, key in enumerate(KEYS[1:], 1):
            side, quantity = key.split("_")
            loose = 1 if side == "max" else -1  # The direction in which the limit lets more pass.
            if any(getattr(of, key) != getattr(no_limits, key) for of in kept.values()):
                limits = [getattr(kept.get(label), key, loose * math.inf) for label in LABELS]
                by_label = np.array(limits) + loose * _ROUNDING
                self._limits.append(_Limit(index, quantity, side == "max", by_label))
        self._loosest = lru_cache(_LABEL_SETS_KEPT)(self._loosest_limits)

    def failed_keys(self, values: Array, labels: Array) -> Array:
        """Give each object the index of the first of KEYS that it fails, or -1."""
        failed: Array = self._label_verdicts[labels]
        measured = self._measure(values)
        for key, quantity, is_upper, by_label in reversed(self._limits):
            value, limit = measured[quantity], by_label[labels]
            failed[value > limit if is_upper else value < limit] = key
        return failed

    def within_reach(self, values: Array, labels: Array, margin: float) -> Array | None:
        """Select the objects that may be kept, or may be joined with one that is. None means all.

        `margin` is how far, in m, an object may yet be moved or be from one that it is joined with.
        Any of these labels may pass to a group, so the loosest of their limits hold.
        """
        slowest, limits = self._loosest(np.bincount(labels).astype(bool).tobytes())
        if not slowest:
            return None  # Slow objects are joined by their past as well, so all must be followed.
        measured = self._measure(values)
        within = measured["speed"] >= slowest
        for quantity, is_upper, limit in limits:
            value = measured[quantity]
            within &= value <= limit + margin if is_upper else value >= limit - margin
        indices: Array = within.nonzero()[0]
        return indices

    def _loosest_limits(self, present: bytes) -> tuple[float, list[tuple[str, bool, float]]]:
        """Return the least speed that matters, and the limits of place.

        `present` says for each label, from the first on, whether any object has it.
        """
        labels = [at for at, found in enumerate(present) if found and self._label_verdicts[at]]
        slowest, limits = 0.0, []
        for _, quantity, is_upper, by_label in self._limits if labels else ():
            loosest = float((max if is_upper else min)(by_label[labels]))
            if quantity == "speed":
                slowest = slowest_partner(loosest + _ROUNDING)
            else:
                limits.append((quantity, is_upper, loosest))
        return slowest, limits

    def _measure(self, values: Array) -> dict[str, Array]:
        if not self._limits:
            return {}
        x, y = values[X], values[Y]
        if any(self._offset):
            x, y = x - self._offset[0], y - self._offset[1]
        speed = np.hypot(np.hypot(values[X + VELOCITY], values[Y + VELOCITY]), values[Z + VELOCITY])
        return {"speed": speed, "range": np.hypot(x, y), "x": x, "y": y}
