"""Take a RadarObjects message apart into a header and a table, and put such messages together.

On the wire a frame is almost a table. Two things make it irregular, and both end here. After
some frame ids the first object starts 4 bytes off a multiple of 8, and then has padding before
its first float64. And class counts may differ, so short class lists are filled up on the way in
and cut back on the way out.
"""

import struct
from functools import lru_cache

from fleet_adapter.wire.cdr import LITTLE_ENDIAN, ORIGIN, DecodeError, byte_order, text
from fleet_adapter.wire.messages import RADAR_OBJECT
from fleet_adapter.wire.table import Table, layout

MAX_OBJECTS = 5000
MAX_CLASSES = 64

_BARE = layout(RADAR_OBJECT, 0)
_CLASS_SIZE = layout(RADAR_OBJECT, 1).size - _BARE.size
_CLASS_COUNT = _BARE.offset("classifications.count")
_UINT32 = {order: struct.Struct(order + "I") for order in "<>"}
_AFTER_STAMP = ORIGIN + struct.calcsize("<iI")
_PADDING = {0: bytes(4), 4: b""}  # Of the first object, by the header's length modulo 8.


@lru_cache(64)
def _header(id_length: int, order: str) -> struct.Struct:
    """Encapsulation, stamp, frame id and object count: all that precedes the first object."""
    return struct.Struct(f"{order}{ORIGIN}s iI I{id_length}s{-id_length % 4}x I")


def pack_header(sec: int, nanosec: int, frame_id: bytes, count: int) -> bytes:
    """Write all that precedes the first object. `frame_id` includes its terminator."""
    length = len(frame_id)
    return _header(length, "<").pack(LITTLE_ENDIAN, sec, nanosec, length, frame_id, count)


def without_stamp(data: bytes) -> bytes:
    """Cut the stamp out of a message that starts with a header, to compare it with another."""
    return data[:ORIGIN] + data[_AFTER_STAMP:]


class Frame:
    """A RadarObjects message whose counts and length have been checked."""

    __slots__ = ("_data", "_start", "class_counts", "classes", "count", "header", "order")

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.order = order = byte_order(data)
        self.classes = 0  # The largest class count.
        self.class_counts: list[int] | None = None  # Given only where they differ.
        try:
            (id_length,) = _UINT32[order].unpack_from(data, _AFTER_STAMP)
            _, sec, nanosec, _, frame_id, count = _header(id_length, order).unpack_from(data)
            text(frame_id)
            if count > MAX_OBJECTS:
                raise DecodeError(f"{count} objects are over the limit of {MAX_OBJECTS}")
            self.count: int = count
            self.header = header = pack_header(sec, nanosec, frame_id, count)
            # Where the first object would start if its padding came before it.
            self._start = len(header) + len(_PADDING[len(header) % 8])
            if count:
                self._count_classes()
        except struct.error:
            raise DecodeError("the message is cut short") from None

    def _count_classes(self) -> None:
        data, read = self._data, _UINT32[self.order].unpack_from
        at = self._start + _CLASS_COUNT
        (self.classes,) = read(data, at)
        size = _BARE.size + self.classes * _CLASS_SIZE
        end = self._start + self.count * size
        if end > len(data) or not _same_uint32(data, at, end, size):
            self.class_counts = counts = []
            for _ in range(self.count):
                (classes,) = read(data, at)
                counts.append(classes)
                at += _BARE.size + classes * _CLASS_SIZE
            if at - _CLASS_COUNT > len(data):
                raise DecodeError("the message is cut short")
            self.classes = max(counts)
        if self.classes > MAX_CLASSES:
            raise DecodeError(f"{self.classes} classes are over the limit of {MAX_CLASSES}")

    def unpack_into(self, table: Table) -> None:
        """Copy the objects into a table of `count` rows with `classes` classes."""
        data, start, rows = self._data, self._start, table.bytes
        if self.class_counts is None:
            rows[:] = memoryview(data)[start : start + len(rows)]
        else:
            objects, size = [], table.layout.size
            for classes in self.class_counts:
                end = start + _BARE.size + classes * _CLASS_SIZE
                objects.append(data[start:end].ljust(size, b"\0"))
                start = end
            rows[:] = b"".join(objects)
        start, head = len(self.header), _BARE.first_float64
        rows[:head] = data[start : start + head]


def _same_uint32(data: bytes, first: int, end: int, step: int) -> bool:
    """Say whether evenly spaced numbers are all equal, comparing them byte by byte."""
    for at in first, first + 1, first + 2, first + 3:
        column = data[at:end:step]
        if column != column[:1] * len(column):
            return False
    return True


def pack_message(header: bytes, table: Table, class_counts: list[int] | None = None) -> bytes:
    """Write a header and a table's objects as one message.

    `class_counts` is for output tables, whose class lists end at the first float64.
    """
    rows, head = table.bytes, table.layout.first_float64
    padding = _PADDING[len(header) % 8]
    if class_counts is None:
        return b"".join((header, rows[:head], padding, rows[head:]))
    pieces: list[bytes | memoryview] = [header]
    start, size, widest = 0, table.layout.size, table.layout.classes
    for classes in class_counts:
        pieces.append(rows[start : head - (widest - classes) * _CLASS_SIZE])
        start, head = head, head + size
    pieces.append(rows[start:])
    pieces.insert(2, padding)
    return b"".join(pieces)
