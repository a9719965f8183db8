"""The fields that both kinds of radar message have, and the rules for them."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import DEFAULTED, Settings
from fleet_adapter.wire.frame import Frame
from fleet_adapter.wire.messages import LABELS, NOT_PROVIDED
from fleet_adapter.wire.table import Array, Block, Layout

_VECTORS = ("position", "velocity", "acceleration", "size")
_XX, _XY, _YY = 0, 1, 3  # In the radar's upper triangle.
_ROUNDING_ALLOWANCE = 1.001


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


@cache
def _blocks(layout: Layout, order: str) -> tuple[Block, Block, Block]:
    def covariances(entry: int) -> list[str]:
        return [f"{vector}_covariance.{entry}" for vector in _VECTORS[: row.SIZE]]

    return (
        layout.block([[f"{vector}.{axis}" for vector in _VECTORS] for axis in "xyz"], order),
        layout.block([covariances(_XX), covariances(_YY)], order),
        layout.block(covariances(_XY), order),
    )


def read_vectors(frame: Frame, classes: int) -> Array:
    """Start a frame's `Objects.values` with its vectors and covariances, as they were sent."""
    count, rows = frame.objects, frame.rows
    values = np.zeros((row.CLASSES + 2 * classes, count))
    vectors, variances, cross_terms = _blocks(frame.layout, frame.order)
    values[row.X : row.XX].reshape(3, 4, count)[...] = vectors.view(rows, count)
    values[row.XX : row.XY].reshape(2, 3, count)[...] = variances.view(rows, count)
    values[row.XY : row.XY + 3] = cross_terms.view(rows, count)
    return values


def clean_covariances(values: Array) -> int:
    """Make 0 of what is not provided and of impossible cross terms, and count the latter."""
    variances, xy = values[row.XX : row.XY], values[row.XY : row.XY + 3]
    xx, yy = values[row.XX : row.YY], values[row.YY : row.XY]
    variances[variances <= 0.0] = 0.0
    xy[xy == NOT_PROVIDED] = 0.0
    values[row.HAS_VARIANCES : row.HAS_VARIANCES + 3] = np.logical_and(xx, yy)
    impossible: Array = xy * xy > xx * yy * _ROUNDING_ALLOWANCE
    xy[impossible] = 0.0
    return impossible.tobytes().count(1)
