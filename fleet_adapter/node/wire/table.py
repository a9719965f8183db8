"""See objects that lie back to back in a buffer as a table, with a numpy view per field."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fleet_adapter.node.wire.messages import FIELDS, PRIMITIVES

Array = NDArray[Any]


class Block(NamedTuple):
    """Where some evenly spaced fields lie. Its views have the objects as their last axis."""

    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    offset: int
    strides: tuple[int, ...]

    def view(self, buffer: Any, rows: int) -> Array:
        shape, dtype, offset, strides = self
        return np.ndarray((*shape, rows), dtype, buffer, offset, strides)


class Layout:
    """Where CDR puts each field of an object that follows another in a list.

    Fields have dotted names. `covariance.7` is an array's entry, and `classification.count`
    a list's length. The class list has `classes` entries, and any other list is empty.
    `size` is the step from one object to the next.
    """

    def __init__(self, message: str, classes: int) -> None:
        self.message, self.classes = message, classes
        self.fields: dict[str, tuple[int, str]] = {}  # Offset and format character.
        self._blocks: dict[tuple[str, str, str], Block] = {}
        self._end = 0
        self._place(message, "")
        start = self._end  # Of the second object, whose padding all later ones have.
        self._place(message, "")
        self.size = self._end - start
        self.fields = {name: (at - start, code) for name, (at, code) in self.fields.items()}
        self.first_float64 = min(at for at, code in self.fields.values() if code == "d")
        # The bytes before that, without its padding. The first object of a list may pad otherwise.
        ends = (at + np.dtype(code).itemsize for at, code in self.fields.values())
        self.head = max((end for end in ends if end <= self.first_float64), default=0)
        # Where the lengths of the class list and of the footprint lie, or 0 without such a list.
        lengths = [at for name, (at, _) in self.fields.items() if name.endswith(".count")]
        self.class_count, self.point_count, *_ = *lengths, 0, 0

    def _place(self, kind: str, path: str) -> None:
        if kind in PRIMITIVES:
            size = np.dtype(PRIMITIVES[kind]).itemsize
            offset = self._end + -self._end % size
            self.fields[path[1:]] = offset, PRIMITIVES[kind]
            self._end = offset + size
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

    def block(self, fields: Any, order: str = "<", code: str = "") -> Block:
        """Locate a field, or nested lists of evenly spaced ones. `code` reads another type."""
        if (key := (repr(fields), order, code)) not in self._blocks:
            self._blocks[key] = self._locate(fields, order, code)
        return self._blocks[key]

    def _locate(self, fields: Any, order: str, code: str) -> Block:
        first, shape, strides = fields, [], []
        while not isinstance(first, str):
            shape.append(len(first))
            starts = [self._locate(entry, order, code).offset for entry in first]
            strides.append(starts[1] - starts[0] if len(first) > 1 else 0)
            assert all(at == starts[0] + n * strides[-1] for n, at in enumerate(starts))
            first = first[0] if first else next(iter(self.fields))
        at, own_code = self.fields[first]
        return Block(tuple(shape), np.dtype(order + (code or own_code)), at, (*strides, self.size))

    def span(self, first: str, last: str) -> Block:
        """Locate the fields from `first` to `last` as one opaque value, to copy them at once."""
        at, code = self.fields[last]
        return self.block(first, code=f"V{at + np.dtype(code).itemsize - self.offset(first)}")


layout = cache(Layout)
