"""Pass on only the objects that perception wants from radars, as Autoware's sorter does."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import Keep, Limits
from fleet_adapter.objects import Objects
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.table import Array

# In the order in which they are applied.
KEYS = ("labels", "min_speed", "min_range", "max_range", "min_x", "max_x", "min_y", "max_y")

_ROUNDING = 1e-9  # An object that is on a limit stays there when it is turned.
_SIGNS = np.array([-1.0 if key.startswith("max") else 1.0 for key in KEYS])[:, np.newaxis]


class Sorter:
    """Holds each limit as a least value, so a greatest one is negated, and so is its measure."""

    def __init__(self, keep: Keep) -> None:
        self._offset = complex(keep.offset_x, keep.offset_y)
        by_label, nothing = keep.limits(), Limits()
        table = [
            [0.0 if label in by_label else np.inf]
            + [getattr(by_label.get(label, nothing), key) for key in KEYS[1:]]
            for label in LABELS
        ]
        self._least = np.array(table).T * _SIGNS - _ROUNDING  # By key and label.
        self.keeps_all = keep == Keep()

    def failed_keys(self, objects: Objects, labels: Array) -> Array:
        """Give each object the index of the first of KEYS that it fails, or -1."""
        if self.keeps_all:
            return np.full(len(labels), -1)
        velocity = objects.values[row.vector(row.VELOCITY)]
        speed = np.sqrt((velocity * velocity).sum(axis=0))
        fails = self._measures(objects.plane(row.POSITION), speed) < self._least.take(labels, 1)
        return np.where(fails.any(axis=0), fails.argmax(axis=0), -1)

    def _measures(self, position: Array, speed: Array) -> Array:
        position = position - self._offset
        distance, x, y = abs(position), position.real, position.imag
        measures: Array = np.array((speed, speed, distance, distance, x, x, y, y)) * _SIGNS
        return measures
