"""The fields that both kinds of radar message have, and the rules for them."""

from collections.abc import Mapping

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import DEFAULTED, Settings
from fleet_adapter.wire.frame import Frame
from fleet_adapter.wire.messages import LABELS, NOT_PROVIDED
from fleet_adapter.wire.table import Array, Layout
from fleet_adapter.workspace import Copies, run

_VECTORS = ("position", "velocity", "acceleration", "size")
_XX, _XY, _YY = 0, 1, 3  # In the radar's upper triangle.
# As arrays, since a plain float would be converted in every call.
_ZERO, _NOT_PROVIDED, _ROUNDING_ALLOWANCE = map(np.array, (0.0, NOT_PROVIDED, 1.001))


def defaults(settings: Settings) -> dict[str, float]:
    """Return the value that stands in for each field that a radar may leave out."""
    return {name: getattr(settings, f"default_{name}") for name in DEFAULTED}


def row_of(field: str) -> int:
    """Find a vector's entry by its name in RadarInfo, such as size_x."""
    vector, _, axis = field.partition("_")
    return {"x": row.X, "y": row.Y, "z": row.Z}[axis] + _VECTORS.index(vector)


def label_table(remap: Mapping[str, str]) -> bytes:
    """Give the output label for each number of the radar. One without a name is UNKNOWN."""
    return bytes(LABELS.index(remap[label]) for label in LABELS).ljust(256, b"\0")


class Stage:
    """Room for a frame's bytes, and the copies of its vectors and covariances into rows."""

    def __init__(self, capacity: int, layout: Layout, order: str, classes: int) -> None:
        self.values = values = np.zeros((row.CLASSES + 2 * classes, capacity))
        self._bytes = memoryview(bytearray(capacity * layout.size))
        self._where = layout, order, capacity

        def covariances(entry: int) -> list[str]:
            return [f"{vector}_covariance.{entry}" for vector in _VECTORS[: row.SIZE]]

        vectors = [[f"{vector}.{axis}" for vector in _VECTORS] for axis in "xyz"]
        variances = [covariances(_XX), covariances(_YY)]
        self.copies: Copies = [
            (values[row.X : row.XX].reshape(3, -1, capacity), self.field(vectors)),
            (values[row.XX : row.XY].reshape(2, -1, capacity), self.field(variances)),
            (values[row.XY : row.YAW_VARIANCE], self.field(covariances(_XY))),
        ]

    def field(self, names: object, code: str = "") -> Array:
        layout, order, capacity = self._where
        return layout.block(names, order, code).view(self._bytes, capacity)

    def load(self, frame: Frame) -> None:
        size = frame.objects * frame.layout.size
        self._bytes[:size] = frame.rows[:size]
        run(self.copies)


def clean_covariances(values: Array) -> int:
    """Make 0 of what is not provided and of impossible cross terms, and count the latter."""
    variances, xy = values[row.XX : row.XY], values[row.XY : row.YAW_VARIANCE]
    xx, yy = values[row.XX : row.YY], values[row.YY : row.XY]
    np.maximum(variances, _ZERO, out=variances)
    xy[xy == _NOT_PROVIDED] = _ZERO
    values[row.HAS_VARIANCES : row.TRACK_HEADING] = np.logical_and(xx, yy)
    impossible: Array = xy * xy > xx * yy * _ROUNDING_ALLOWANCE
    xy[impossible] = _ZERO
    return impossible.tobytes().count(1)
