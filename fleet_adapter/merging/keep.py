"""Pass on only the objects that perception wants from radars, as Autoware's sorter does."""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce

import numpy as np

from fleet_adapter.config import Keep, Limits
from fleet_adapter.merging.associate import slowest_partner
from fleet_adapter.objects import VELOCITY, Objects, X, Y, vector
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.table import Array

# In the order in which they are applied.
KEYS = ("labels", "min_speed", "min_range", "max_range", "min_x", "max_x", "min_y", "max_y")

_ROUNDING = 1e-9  # An object that is on a limit stays there when it is turned.
_LABEL_SETS_KEPT = 64
_MEASURES: dict[str, Callable[[Objects, complex], Array]] = {
    "speed": lambda objects, _: _length(*objects.values[vector(VELOCITY)]),
    "range": lambda objects, offset: _length(
        objects.values[X] - offset.real, objects.values[Y] - offset.imag
    ),
    "x": lambda objects, offset: objects.values[X] - offset.real,
    "y": lambda objects, offset: objects.values[Y] - offset.imag,
}


class Sorter:
    def __init__(self, keep: Keep) -> None:
        self._offset = complex(keep.offset_x, keep.offset_y)
        by_label, no_limits = keep.limits(), Limits()
        self._labels = np.array([label in by_label for label in LABELS])
        self._limits: dict[str, Array] = {}  # For each label. A key that sets no limit is not here.
        for key in KEYS[1:]:
            limits = [getattr(by_label.get(label, keep), key) for label in LABELS]
            if set(limits) != {getattr(no_limits, key)}:
                self._limits[key] = np.array(limits) + (_ROUNDING if "max" in key else -_ROUNDING)
        self._drops_labels = len(by_label) < len(LABELS)
        self._loosest = lru_cache(_LABEL_SETS_KEPT)(self._loosest_limits)

    def failed_keys(self, objects: Objects, labels: Array) -> Array:
        """Give each object the index of the first of KEYS that it fails, or -1."""
        failed = np.zeros(len(labels), int) - 1
        for key, fails in reversed(
            self._failures(objects, {key: of[labels] for key, of in self._limits.items()})
        ):
            failed[fails] = KEYS.index(key)
        if self._drops_labels:
            failed[~self._labels[labels]] = KEYS.index("labels")
        return failed

    def within_reach(self, objects: Objects, labels: Array, margin: float) -> Array | None:
        """Select the objects that may be kept, or may be joined with one that is. None means all.

        `margin` is how far, in m, an object may yet be moved or be from one that it is joined with.
        Any of these labels may pass to a group, so the loosest of their limits hold.
        """
        loosest = self._loosest(np.bincount(labels).astype(bool).tobytes())
        if not (slowest := slowest_partner(loosest.get("min_speed", 0.0) + _ROUNDING)):
            return None  # Slow objects are joined by their past as well, so all must be followed.
        widened = {
            key: limit + (margin if "max" in key else -margin) for key, limit in loosest.items()
        }
        failures = self._failures(objects, widened | {"min_speed": slowest})
        within: Array = (~reduce(np.logical_or, [fails for _, fails in failures])).nonzero()[0]
        return within

    def _loosest_limits(self, present: bytes) -> dict[str, float]:
        """`present` says for each label, from the first on, whether any object has it."""
        labels = [label for label, found in enumerate(present) if found and self._labels[label]]
        return {
            key: float((max if "max" in key else min)(limits[labels]))
            for key, limits in self._limits.items()
            if labels
        }

    def _failures(
        self, objects: Objects, limits: Mapping[str, Array | float]
    ) -> list[tuple[str, Array]]:
        measured: dict[str, Array] = {}
        failures = []
        for key, limit in limits.items():
            side, _, what = key.partition("_")
            if what not in measured:
                measured[what] = _MEASURES[what](objects, self._offset)
            failures.append(
                (key, measured[what] < limit if side == "min" else measured[what] > limit)
            )
        return failures


def _length(*components: Array) -> Array:
    length: Array = np.sqrt(reduce(np.add, [entry * entry for entry in components]))
    return length
