"""Record numpy calls once, to replay them for every frame."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from fleet_adapter.node.wire.table import Array

# Without their dispatch to other array libraries.
_PUTMASK, _COPYTO = inspect.unwrap(np.putmask), inspect.unwrap(np.copyto)


class Program:
    """A list of calls, which `run` makes again.

    With `do = Program()`, `total = do(np.add, a, b)` records an addition and returns the array
    that each run writes to. A plain `a + b` would be worked out once, and never again.
    """

    def __init__(self) -> None:
        self._steps: list[tuple[Callable[..., object], tuple[Any, ...]]] = []

    def __call__(
        self, function: np.ufunc, first: Array, *others: Array | float, to: Array | None = None
    ) -> Array:
        """A number becomes a whole array, since numpy takes a slower path for scalars."""
        operands = [np.full_like(first, of) if np.isscalar(of) else of for of in others]
        result: Array = function(first, *operands) if to is None else to
        self.call(function, first, *operands, result)
        return result

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        self._steps.append((function, arguments))

    def copy(self, source: Array | float, *, to: Array, where: Array | None = None) -> Array:
        if where is None:
            self.call(operator.setitem, to, ..., np.asarray(source))
        else:
            self.call(_COPYTO, to, source, "same_kind", where)
        return to

    def put(self, value: Array | float, *, to: Array, where: Array) -> None:
        self.call(_PUTMASK, to, where, np.asarray(value, to.dtype))

    def run(self) -> None:
        for function, arguments in self._steps:
            function(*arguments)
