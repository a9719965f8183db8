"""What the simulator's messages have in common: a header, and often a list of objects."""

from typing import Any

from fleet_adapter.node.wire.frame import Frame, header_at, pack_rows
from fleet_adapter.node.wire.table import Array, Layout


def header(stamp: int, frame_id: str) -> dict[str, Any]:
    """Give a header as `cdr.encode` takes it. The stamp is in ns."""
    sec, nanosec = divmod(stamp, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame_id}


class Table:
    """Objects in a message's layout, with a numpy view for each field.

    It may hold those of many frames, since filling that in costs little more than one.
    """

    def __init__(self, layout: Layout, rows: int, order: str = "<") -> None:
        self.layout, self.rows, self._order = layout, rows, order
        self.bytes = memoryview(bytearray(max(rows, 1) * layout.size))  # A view needs one row.

    @classmethod
    def of(cls, frame: Frame) -> "Table":
        table = cls(frame.layout, frame.count, frame.order)
        frame.unpack_into(table.bytes)
        return table

    def __getitem__(self, fields: str | list[str]) -> Array:
        """View a field of every object, or evenly spaced fields with a row for each."""
        return self.column(fields, "")

    def column(self, fields: str | list[str], code: str) -> Array:
        """View the bytes from a field on as another type."""
        return self.layout.block(fields, self._order, code).view(self.bytes, self.rows)

    def xy(self, vector: str) -> Array:
        """View a vector's x and y as the complex number x + iy."""
        return self.column(f"{vector}.x", "c16")

    def message(self, stamp: int, frame_id: str, rows: slice = slice(None)) -> bytes:
        """Write a little-endian table's objects, or some consecutive ones."""
        (start, stop, _), size = rows.indices(self.rows), self.layout.size
        header = header_at(stamp, frame_id, stop - start)
        return pack_rows(header, self.layout, self.bytes[start * size : stop * size])
