"""See objects that lie back to back in a buffer as a table, with a numpy view per field."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fleet_adapter.wire.messages import FIELDS, PRIMITIVES

Array = NDArray[Any]


class Layout:
    """Where CDR puts each field of an object that starts on a multiple of 8 bytes.

    Fields have dotted names. `covariance.7` is an array's entry, and `classification.count`
    a list's length. The class list has `classes` entries, and any other list is empty.
    """

    def __init__(self, message: str, classes: int) -> None:
        self.classes = classes
        self.fields: dict[str, tuple[int, str]] = {}  # Offset and format character.
        self.size = 0
        self._place(message, "")
        self.first_float64 = min(at for at, code in self.fields.values() if code == "d")

    def _place(self, kind: str, path: str) -> None:
        if kind in PRIMITIVES:
            size = np.dtype(PRIMITIVES[kind]).itemsize
            offset = self.size + -self.size % size
            self.fields[path[1:]] = offset, PRIMITIVES[kind]
            self.size = offset + size
        elif kind in FIELDS:
            for name, field in FIELDS[kind].items():
                self._place(field, f"{path}.{name}")
        else:
            item, length = kind[:-1].split("[")
            if not length:
                self._place("uint32", f"{path}.count")
            count = self.classes if item.endswith("Classification") else int(length or 0)
            for index in range(count):
                self._place(item, f"{path}.{index}")

    def offset(self, field: str) -> int:
        return self.fields[field][0]


layout = cache(Layout)


class Table:
    """The first `rows` objects in a buffer."""

    def __init__(self, layout: Layout, rows: int, buffer: memoryview, order: str = "<") -> None:
        self.layout = layout
        self.rows = rows
        self.bytes = buffer[: rows * layout.size]
        self._order = order

    def __getitem__(self, field: str) -> Array:
        """View one field of every object."""
        return self.column(field, self.layout.fields[field][1])

    def column(self, field: str, code: str) -> Array:
        """View the bytes from a field on as another type."""
        at = self.layout.offset(field)
        return np.ndarray(self.rows, self._order + code, self.bytes, at, (self.layout.size,))

    def xy(self, vector: str) -> Array:
        """View a vector's x and y as the complex number x + iy."""
        return self.column(f"{vector}.x", "c16")

    def vector(self, name: str) -> Array:
        """View a vector's x, y and z as three rows."""
        return self.stack(*(f"{name}.{axis}" for axis in "xyz"))

    def stack(self, *fields: str) -> Array:
        """View evenly spaced fields as one array, indexed by field and then by object."""
        at, code = self.layout.fields[fields[0]]
        step = self.layout.offset(fields[1]) - at if len(fields) > 1 else 0
        assert all(self.layout.offset(name) == at + i * step for i, name in enumerate(fields))
        shape, strides = (len(fields), self.rows), (step, self.layout.size)
        return np.ndarray(shape, self._order + code, self.bytes, at, strides)

    def block(self, first: str, last: str) -> Array:
        """View the fields from `first` to `last` as one opaque value, to copy them at once."""
        at, code = self.layout.fields[last]
        return self.column(first, f"V{at + np.dtype(code).itemsize - self.layout.offset(first)}")
