"""Views that are bound once, for copying between a message's bytes and the rows of Objects.

Making a view of a buffer costs several times the copy through it. So the per-frame path keeps
its views, for a few sizes of frame, and nothing else may hold them: what leaves it is a copy.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from fleet_adapter.wire.table import Array

Copies = list[tuple[Array, Array]]  # Target and source.
Stage = TypeVar("Stage")

_STAGES_KEPT = 64
_LARGEST_KEPT = 1024  # Objects. The memory of a larger frame is given back.


def run(copies: Copies) -> None:
    for target, source in copies:
        target[...] = source


def _build(kind: Callable[..., Any], *arguments: object) -> Any:
    return kind(*arguments)


class Workspace:
    """Radars share one, which keeps its memory warm. It serves one thread."""

    def __init__(self) -> None:
        self._kept = lru_cache(_STAGES_KEPT)(_build)

    def stage(self, kind: Callable[..., Stage], count: int, *shape: Any) -> Stage:
        """Return `kind(capacity, *shape)` with room for `count` objects, and an eighth at most
        to spare. The spare columns hold what earlier frames left.
        """
        step = 1 << max(count.bit_length() - 4, 3)
        capacity = count + -count % step
        stage: Stage = (self._kept if capacity <= _LARGEST_KEPT else _build)(kind, capacity, *shape)
        return stage
