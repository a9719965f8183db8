"""Record numpy calls once, to replay them for every frame of the same shape.

A node wakes with cold caches, and then slicing, allocating and choosing cost more than the
arithmetic. So a program holds finished calls on views of buffers that never move.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from fleet_adapter.wire.table import Array

Step = tuple[Callable[..., object], tuple[Any, ...]]

_ZERO = np.array(0.0)
_PUTMASK = inspect.unwrap(np.putmask)  # Without its dispatch to other array libraries.


class Program:
    """A list of calls, and the scratch arrays that they pass values in."""

    def __init__(self, rows: int, scratch: memoryview) -> None:
        self._steps: list[Step] = []
        self._rows = rows
        self._free = scratch

    def scratch(self, code: str, *shape: int) -> Array:
        """Reserve an array whose last axis is the objects. Other programs overwrite it."""
        array: Array = np.ndarray((*shape, self._rows), code, self._free)
        self._free = self._free[array.nbytes + -array.nbytes % 16 :]
        return array

    def finish(self) -> list[Step]:
        """Return the calls so far, and start a new list."""
        steps, self._steps = self._steps, []
        return steps

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        self._steps.append((function, arguments))

    def copy(self, source: Array, *, to: Array) -> Array:
        self.call(operator.setitem, to, ..., source)
        return to

    def apply(self, function: np.ufunc, *operands: Array, to: Array) -> Array:
        self.call(function, *operands, to)
        return to

    def zero(self, values: Array, *, where: Array) -> None:
        self.call(_PUTMASK, values, where, _ZERO)
