"""Record numpy calls once, to replay them for every frame."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from fleet_adapter.wire.table import Array

ZERO = np.array(0.0)  # A plain float would be converted in every call.

_PUTMASK = inspect.unwrap(np.putmask)  # Without its dispatch to other array libraries.


class Program:
    """A list of calls, which `run` makes again.

    With `do = Program()`, `total = do(np.add, a, b)` records an addition and returns the array
    that each run writes to. A plain `a + b` would be worked out once, and never again.
    """

    def __init__(self) -> None:
        self._steps: list[tuple[Callable[..., object], tuple[Any, ...]]] = []

    def __call__(self, function: np.ufunc, *operands: Array, to: Array | None = None) -> Array:
        result: Array = function(*operands) if to is None else to
        self.call(function, *operands, result)
        return result

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        self._steps.append((function, arguments))

    def copy(self, source: Array, *, to: Array) -> Array:
        self.call(operator.setitem, to, ..., source)
        return to

    def put(self, value: Array, *, to: Array, where: Array) -> None:
        self.call(_PUTMASK, to, where, value)

    def run(self) -> None:
        for function, arguments in self._steps:
            function(*arguments)
