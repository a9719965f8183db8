"""The machinery of the per-frame path: reading, checking and converting on shared buffers.

A frame has too few objects for arithmetic to matter. The time goes into slicing and allocating
arrays, and into loading code, since the node sleeps between frames and wakes with cold caches.
So the arrays of a `Stage` are made once, a `Program` records the numpy calls on them once, and
each frame only replays those calls. What leaves a stage is a copy: bytes, or Objects.
"""

import inspect
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from fleet_adapter.node.objects import CLASS_COUNT, CLASSES, UUID, Objects
from fleet_adapter.node.wire.table import Array

Kind = TypeVar("Kind")

_STAGES_KEPT = 64
_LARGEST_KEPT = 1024  # Objects. The memory of a larger frame is given back.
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


class Stage:
    """The rows of Objects with some columns to spare. The next frame overwrites them."""

    def __init__(self, capacity: int, classes: int) -> None:
        self.capacity, self.classes = capacity, classes
        self.values = np.zeros((CLASSES + 2 * classes, capacity))
        self.uuid_bytes = bytearray(capacity * UUID.itemsize)
        self.uuids = np.frombuffer(self.uuid_bytes, UUID)
        self.count = 0
        self.class_counts: list[int] | None = None  # Given only where they differ.
        self._parts: dict[object, Any] = {}

    def part(self, kind: Callable[..., Kind], *options: bool) -> Kind:
        """Return `kind(self, *options)`, which is made once. It must not keep the stage."""
        if not (part := self._parts.get((kind, options))):
            part = self._parts[kind, options] = kind(self, *options)
        return part

    def objects(self) -> Objects:
        return Objects(self.values[:, : self.count].copy(), self.uuids[: self.count].copy())


def _build(kind: Callable[..., Any], *arguments: object) -> Any:
    return kind(*arguments)


class Workspace:
    """Radars share one, which keeps its memory warm. It serves one thread."""

    def __init__(self) -> None:
        self._kept = lru_cache(_STAGES_KEPT)(_build)

    def stage(self, kind: Callable[..., Kind], count: int, *shape: Any) -> Kind:
        """Return `kind(capacity, *shape)`. Few capacities serve all counts, so few are made."""
        step = 16 if count < 256 else 1 << count.bit_length() - 4
        capacity = count + -count % step or step
        stage: Kind = (self._kept if capacity <= _LARGEST_KEPT else _build)(kind, capacity, *shape)
        return stage

    def staged(self, objects: Objects, which: Array) -> Stage:
        """Put the objects with these indices on a stage."""
        values, uuids = objects
        count, classes = len(which), (len(values) - CLASSES) // 2
        stage = self.stage(Stage, count, classes)
        stage.count, stage.class_counts = count, None
        if count:
            padded = np.zeros(stage.capacity, int)
            padded[:count] = which
            values.take(padded, 1, stage.values, "wrap")  # The default mode would make a copy.
            uuids.take(padded, 0, stage.uuids, "wrap")
            if np.count_nonzero(stage.values[CLASS_COUNT] < classes):
                stage.class_counts = stage.values[CLASS_COUNT, :count].astype(int).tolist()
        return stage
