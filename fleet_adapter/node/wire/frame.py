"""Take a list of objects apart into a header and regular rows, and put such messages together.

On the wire a frame is almost a table. Two things make it irregular, and both end here. The
padding before the first object's first float64 depends on the frame id. And class counts may
differ, so short class lists are filled up on the way in and cut back on the way out.
"""

import struct
from functools import lru_cache

import numpy as np

from fleet_adapter.node.wire.cdr import (
    AFTER_STAMP,
    LITTLE_ENDIAN,
    ORIGIN,
    UINT32,
    DecodeError,
    byte_order,
    text,
)
from fleet_adapter.node.wire.messages import RADAR_OBJECT
from fleet_adapter.node.wire.table import Layout, Table, layout

MAX_OBJECTS = 5000
MAX_CLASSES = 64

_BARE = layout(RADAR_OBJECT, 0)
_CLASS_SIZE = layout(RADAR_OBJECT, 1).size - _BARE.size
_CLASS_COUNT = _BARE.offset("classifications.count")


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
    return data[:ORIGIN] + data[AFTER_STAMP:]


def stamp_of(data: bytes) -> int:
    """Read only the stamp, in ns, of a message that starts with a header."""
    if len(data) < AFTER_STAMP:
        raise DecodeError("the message is cut short")
    sec, nanosec = struct.unpack_from(byte_order(data) + "iI", data, ORIGIN)
    return int(sec * 10**9 + nanosec)


def header_at(stamp: int, frame_id: str, count: int) -> bytes:
    """Write all that precedes the first object, for a stamp in nanoseconds."""
    sec = min(max(stamp // 10**9, -(2**31)), 2**31 - 1)  # A driver's nanosec may hold seconds.
    nanosec = min(max(stamp - sec * 10**9, 0), 2**32 - 1)
    return pack_header(sec, nanosec, frame_id.encode() + b"\0", count)


def with_count(header: bytes, count: int) -> bytes:
    return header[:-4] + UINT32["<"].pack(count)


class Frame:
    """A RadarObjects or RadarTracks message whose counts and length have been checked."""

    __slots__ = (
        *("_data", "_start", "class_counts", "count"),
        *("frame_id", "header", "layout", "order", "stamp"),
    )

    def __init__(self, data: bytes, bare: Layout) -> None:
        """`bare` is the layout of its objects without classes."""
        self._data, self.layout = data, bare
        self.order = order = byte_order(data)
        self.class_counts: list[int] | None = None  # Given only where they differ.
        try:
            (id_length,) = UINT32[order].unpack_from(data, AFTER_STAMP)
            _, sec, nanosec, _, frame_id, count = _header(id_length, order).unpack_from(data)
            self.frame_id = text(frame_id)
            if count > MAX_OBJECTS:
                raise DecodeError(f"{count} objects are over the limit of {MAX_OBJECTS}")
            self.count: int = count
            self.stamp: int = sec * 10**9 + nanosec  # ns
            self.header = pack_header(sec, nanosec, frame_id, count)
            # Where the first object would start if it were padded as the others are.
            head_end = len(self.header) + bare.head
            self._start = head_end + (ORIGIN - head_end) % 8 - bare.first_float64
            end = (
                self._count_classes()
                if count and bare is _BARE
                else self._start + count * bare.size
            )
        except struct.error:
            raise DecodeError("the message is cut short") from None
        if count and end > len(data):
            raise DecodeError("the message is cut short")

    def _count_classes(self) -> int:
        """Return where the last object ends."""
        data, read = self._data, UINT32[self.order].unpack_from
        at = self._start + _CLASS_COUNT
        (widest,) = read(data, at)
        size = _BARE.size + widest * _CLASS_SIZE
        end: int = self._start + self.count * size
        if end > len(data) or not all_equal(data, at, self.count, size):
            self.class_counts = counts = []
            for _ in range(self.count):
                (classes,) = read(data, at)
                counts.append(classes)
                at += _BARE.size + classes * _CLASS_SIZE
            end, widest = at - _CLASS_COUNT, max(counts)
        if end <= len(data):
            if widest > MAX_CLASSES:
                raise DecodeError(f"{widest} classes are over the limit of {MAX_CLASSES}")
            self.layout = layout(RADAR_OBJECT, widest)
        return end

    def unpack_into(self, rows: memoryview) -> None:
        """Copy the objects into the first rows of `layout`."""
        data, start, size = self._data, self._start, self.layout.size
        end = self.count * size
        if not end:
            return
        if self.class_counts is None:
            rows[:end] = memoryview(data)[start : start + end]
        else:
            objects = []
            for classes in self.class_counts:
                stop = start + _BARE.size + classes * _CLASS_SIZE
                objects.append(data[start:stop].ljust(size, b"\0"))
                start = stop
            rows[:end] = b"".join(objects)
        start, head = len(self.header), self.layout.head
        rows[:head] = data[start : start + head]


def all_equal(data: bytes, first: int, count: int, step: int) -> bool:
    """Say whether evenly spaced 32-bit numbers are all the same."""
    return (
        np.ndarray(count, "u4", data, first, (step,)).tobytes() == data[first : first + 4] * count
    )


def pack_message(header: bytes, table: Table) -> bytes:
    """Write a header and a table's objects as one message."""
    return pack_rows(header, table.layout, table.bytes)


def pack_rows(
    header: bytes, layout: Layout, rows: memoryview, class_counts: list[int] | None = None
) -> bytes:
    """`class_counts` is for outputs, whose class lists end at the first float64."""
    if not rows:
        return header
    head = layout.head
    padding = bytes((ORIGIN - len(header) - head) % 8)
    if class_counts is None:
        return b"".join((header, rows[:head], padding, rows[layout.first_float64 :]))
    pieces: list[bytes | memoryview] = [header]
    start, size, widest = 0, layout.size, layout.classes
    for classes in class_counts:
        pieces.append(rows[start : head - (widest - classes) * _CLASS_SIZE])
        start, head = head, head + size
    pieces.append(rows[start:])
    pieces.insert(2, padding)
    return b"".join(pieces)
