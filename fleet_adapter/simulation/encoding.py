"""What the simulator's messages have in common: a header, and often a list of objects."""

from collections.abc import Callable
from typing import Any

from fleet_adapter.node.wire.frame import header_at, pack_message
from fleet_adapter.node.wire.table import Layout, Table
from fleet_adapter.simulation.objects import Targets


def header(stamp: int, frame_id: str) -> dict[str, Any]:
    """Give a header as `cdr.encode` takes it. The stamp is in ns."""
    sec, nanosec = divmod(stamp, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame_id}


class EncodedObjects:
    """Objects in a message's layout. Encoding many frames at once costs little more than one."""

    def __init__(
        self, objects: Targets, layout: Layout, fill: Callable[[Table, Targets], None]
    ) -> None:
        self._layout, self._count = layout, len(objects.id)
        self._bytes = memoryview(bytearray(self._count * layout.size))
        if self._count:  # An empty table has no columns to write to.
            fill(Table(layout, self._count, self._bytes), objects)

    def message(self, stamp: int, frame_id: str, rows: slice = slice(None)) -> bytes:
        """Write a message with all objects, or with some consecutive ones."""
        start, stop, _ = rows.indices(self._count)
        table = Table(self._layout, stop - start, self._bytes[start * self._layout.size :])
        return pack_message(header_at(stamp, frame_id, table.rows), table)
