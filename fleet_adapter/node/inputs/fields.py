"""The fields that both kinds of radar message have, and the rules for them."""

from collections.abc import Iterable

import numpy as np

from fleet_adapter.config import DEFAULTED, LABELS, Settings
from fleet_adapter.node import objects as row
from fleet_adapter.node.objects import UUID
from fleet_adapter.node.staging import Program, Stage
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import NOT_PROVIDED
from fleet_adapter.node.wire.table import Array, Layout

_VECTORS = ("position", "velocity", "acceleration", "size")
_UUID_SIZE = UUID.itemsize
_XX, _XY, _YY = 0, 1, 3  # In the radar's upper triangle.
_ROUNDING_ALLOWANCE = 1.001

# The settings that reading depends on: the defaults, each in its row, and the label remap.
CONSTANTS = np.dtype([("defaults", "f8", (row.XX, 1)), ("labels", "u1", 256)])


def defaults(settings: Settings) -> dict[str, float]:
    """Return the value that stands in for each field that a radar may leave out."""
    return {name: getattr(settings, f"default_{name}") for name in DEFAULTED}


def row_of(field: str) -> int:
    """Find a vector's entry by its name in RadarInfo, such as size_x."""
    vector, _, axis = field.partition("_")
    return {"x": row.X, "y": row.Y, "z": row.Z}[axis] + _VECTORS.index(vector)


def constants(settings: Settings) -> Array:
    """Pack a radar's settings. A label's number without a name gives UNKNOWN."""
    packed = np.zeros((), CONSTANTS)
    for name, value in defaults(settings).items():
        packed["defaults"][row_of(name)] = value
    remap = settings.classification_remap
    packed["labels"][: len(LABELS)] = [LABELS.index(remap[label]) for label in LABELS]
    return packed


class FrameStage(Stage):
    """A stage with room for the bytes of frames and for constants, and a program to read them."""

    def __init__(self, capacity: int, layout: Layout, order: str, classes: int) -> None:
        super().__init__(capacity, classes)
        self.program = Program()
        self.passed: Array | None = None  # The objects that the noise filter leaves, unless all.
        self.impossible = bytearray(row.SIZE * capacity)  # 1 for each such cross term.
        self._rows = memoryview(bytearray(capacity * layout.size))
        self._constants = memoryview(bytearray(CONSTANTS.itemsize))
        self.constants: Array = np.ndarray((), CONSTANTS, self._constants)
        self._layout, self._order = layout, order

        def covariances(entry: int) -> list[str]:
            return [f"{vector}_covariance.{entry}" for vector in _VECTORS[: row.SIZE]]

        for rows, fields in (
            (slice(row.X, row.XX), [[f"{vector}.{axis}" for vector in _VECTORS] for axis in "xyz"]),
            (slice(row.XX, row.XY), [covariances(_XX), covariances(_YY)]),
            (slice(row.XY, row.YAW_VARIANCE), covariances(_XY)),
        ):
            sent = self.field(fields)
            self.program.copy(sent, to=self.values[rows].reshape(sent.shape))

    def field(self, names: object, code: str = "") -> Array:
        return self._layout.block(names, self._order, code).view(self._rows, self.capacity)

    def load(self, frames: Iterable[tuple[Frame, bytes]], constants: bytes) -> None:
        """Read frames, each given with its radar's salt, into one run of columns after the other.

        The program finds the salts in `uuids`, and adds the radars' ids to them.
        """
        rows, size, start = self._rows, self._layout.size, 0
        for frame, salt in frames:
            end = start + frame.count
            frame.unpack_into(rows[start * size :])
            self.uuid_bytes[start * _UUID_SIZE : end * _UUID_SIZE] = salt * frame.count
            start = end
        rows[start * size :] = bytes((self.capacity - start) * size)
        self.count, self.class_counts = start, frame.class_counts
        self._constants[:] = constants
        self.program.run()

    def clean_covariances(self) -> None:
        """Make 0 of what is not provided, and of cross terms that no covariance can have."""
        do, values = self.program, self.values
        variances, xy = values[row.XX : row.XY], values[row.XY : row.YAW_VARIANCE]
        xx, yy = values[row.XX : row.YY], values[row.YY : row.XY]
        do.put(0.0, to=variances, where=do(np.less_equal, variances, 0.0))
        do.put(0.0, to=xy, where=do(np.equal, xy, NOT_PROVIDED))
        do.copy(do(np.logical_and, xx, yy), to=values[row.HAS_VARIANCES : row.TRACK_HEADING])
        bound = do(np.multiply, do(np.multiply, xx, yy), _ROUNDING_ALLOWANCE)
        impossible: Array = np.ndarray(xy.shape, bool, self.impossible)
        do.put(0.0, to=xy, where=do(np.greater, do(np.multiply, xy, xy), bound, to=impossible))
