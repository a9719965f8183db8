"""A radar's objects, as every input gives them and as the conversion and merging take them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.table import Array

# The rows of `Objects.values`. Vectors are in the frame of the message, and motion is over ground.
# X, Y and Z each start four rows: position (m), velocity (m/s), acceleration (m/s²) and size (m).
X, Y, Z = 0, 4, 8
# XX, YY and XY each start three rows: the covariances of the first three. 0 is "not provided".
XX, YY, XY = 12, 15, 18
POSITION, VELOCITY, ACCELERATION, SIZE = range(4)  # Add these to the above.
SIZES = slice(X + SIZE, XX, Y - X)
YAW_VARIANCE, YAW_RATE_VARIANCE = 21, 22  # rad², rad²/s²
YAW, YAW_RATE, EXISTENCE = 23, 24, 25  # rad, rad/s, probability
HAS_VARIANCES = 26  # Starts three rows like XX: 1 if both xx and yy were provided.
TRACK_HEADING, STATIONARY, DETECTION_HEADING = 29, 30, 31  # The headings' availability.
SIZE_MEASURED = 32  # 0 if the length or the width is a default, or a driver's constant.
Z_MEASURED = 33  # 0 if the radar gives no height of its objects' positions.
STATUS = 34  # RadarObject's measurement_status.
CLASS_COUNT = 35
CLASSES = 36  # From here on, a label and a probability for each class. Short lists end in zeros.
LABELS, PROBABILITIES = slice(CLASSES, None, 2), slice(CLASSES + 1, None, 2)

UUID = np.dtype("V16")


def vector(quantity: int) -> slice:
    """Select the rows with a vector's x, y and z."""
    return slice(X + quantity, XX, Y - X)


class Objects(NamedTuple):
    """A column of `values` and a UUID for each object. No other Objects shares its columns."""

    values: Array
    uuids: Array

    @classmethod
    def none(cls) -> "Objects":
        return cls(np.zeros((CLASSES, 0)), np.zeros(0, UUID))

    @classmethod
    def joined(cls, parts: Sequence["Objects"]) -> "Objects":
        rows = max(CLASSES + 2, *[len(values) for values, _ in parts])  # Room for one class.
        tables = [
            values if len(values) == rows else _with_rows(values, rows) for values, _ in parts
        ]
        uuids = b"".join([uuids.tobytes() for _, uuids in parts])
        return cls(np.concatenate(tables, axis=1), np.frombuffer(uuids, UUID))

    def select(self, indices: Array) -> "Objects":
        return Objects(self.values.take(indices, axis=1), self.uuids.take(indices))

    def plane(self, quantity: int) -> Array:
        """Copy a vector's x and y, as x + iy."""
        vector = np.empty(len(self.uuids), complex)
        vector.real, vector.imag = self.values[X + quantity], self.values[Y + quantity]
        return vector

    def likeliest_labels(self) -> Array:
        """Return each object's most probable label, which is UNKNOWN if it has none."""
        values = self.values
        if len(values) == CLASSES:
            return np.zeros(len(self.uuids), int)
        best = values[PROBABILITIES].argmax(axis=0)
        labels: Array = values[LABELS][best, np.arange(len(best))].astype(int)
        if np.count_nonzero(values[CLASS_COUNT]) < len(best):
            labels[values[CLASS_COUNT] == 0] = 0
        return labels


def _with_rows(values: Array, rows: int) -> Array:
    filled = np.zeros((rows, values.shape[1]))
    filled[: len(values)] = values
    return filled


class RadarFrame(NamedTuple):
    """One frame of one radar, with its correction applied to the objects."""

    stamp: int  # ns, as the driver gave it. The objects are `correction.delay` older.
    frame_id: str
    objects: Objects


def _at_once(function: np.ufunc, first: Array, second: Array, to: Array | None = None) -> Array:
    result: Array = function(first, second, to)
    return result


def turn(
    values: Array,
    cos: Array,
    sin: Array,
    quantities: slice = slice(POSITION, SIZE),
    do: Callable[..., Array] = _at_once,
) -> None:
    """Rotate some of position, velocity and acceleration, with their covariances, in place.

    Every step goes through `do`, so that the per-frame path can record it.
    """

    def rotate(x: Array, y: Array) -> None:
        sin_x, sin_y = do(np.multiply, sin, x), do(np.multiply, sin, y)
        do(np.subtract, do(np.multiply, cos, x, to=x), sin_y, to=x)
        do(np.add, do(np.multiply, cos, y, to=y), sin_x, to=y)

    x, y, xx, yy, xy = [
        values[start + quantities.start : start + quantities.stop] for start in (X, Y, XX, YY, XY)
    ]
    rotate(x, y)
    # This is R C Rᵀ multiplied out, in half of the steps that the matrix products take:
    #   xx' = xx - sin * (sin * (xx - yy) + cos * 2xy), and yy gains what xx loses
    #   xy' = xy + sin * (cos * (xx - yy) - sin * 2xy)
    stretch, shear = do(np.subtract, xx, yy), do(np.add, xy, xy)
    rotate(stretch, shear)
    exchanged = do(np.multiply, sin, shear)
    do(np.subtract, xx, exchanged, to=xx)
    do(np.add, yy, exchanged, to=yy)
    do(np.add, xy, do(np.multiply, sin, stretch), to=xy)
