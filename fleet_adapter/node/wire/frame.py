"""Take a list of objects apart into a header and regular rows, and put such messages together.

On the wire a frame is almost a table. Two things make it irregular, and both end here. The
padding before the first object's first float64 depends on the frame id. And class counts may
differ, so short class lists are filled up on the way in and cut back on the way out.
"""

import struct
from functools import lru_cache
from typing import Any, NamedTuple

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

_LAYOUTS_REMEMBERED, _LONGEST_REMEMBERED = 128, 256  # For each radar, and objects in each.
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
        if end > len(data) or not _same_uint32(data, at, end, size):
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
        """Copy the objects into the first rows of `layout`. This works once."""
        data, start, size = self._data, self._start, self.layout.size
        self._data = b""  # A remembered frame must not keep its message.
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


class _KnownLayout(NamedTuple):
    form: struct.Struct  # Unpacks the stamp, and then all that says how a message is laid out.
    expected: tuple[Any, ...]
    frame_id: str
    after_stamp: bytes  # The rest of the header.
    frame: Frame


class FrameReader:
    """Reads one radar's frames. A frame that is laid out as an earlier one is checked in one step.

    That takes half of the time, which is mostly that of loading code into cold caches.
    """

    def __init__(self, bare: Layout) -> None:
        self._bare = bare
        self._known: dict[int, _KnownLayout] = {}  # By the length of the message.

    def read(self, data: bytes) -> Frame:
        """Return a frame that is valid until the next call, or raise DecodeError."""
        if known := self._known.get(len(data)):
            form, expected, frame_id, after_stamp, frame = known
            found = form.unpack_from(data)
            if found[2:] == expected and data[:2] == LITTLE_ENDIAN[:2]:
                frame._data, frame.frame_id = data, frame_id
                frame.stamp = found[0] * 10**9 + found[1]
                frame.header = LITTLE_ENDIAN + data[ORIGIN:AFTER_STAMP] + after_stamp
                return frame
        frame = Frame(data, self._bare)
        if frame.order == "<" and not frame.class_counts and frame.count <= _LONGEST_REMEMBERED:
            self._remember(frame, data)
        return frame

    def _remember(self, frame: Frame, data: bytes) -> None:
        if len(self._known) >= _LAYOUTS_REMEMBERED:
            self._known.clear()
        id_length = len(frame.frame_id.encode()) + 1
        form = f"<{ORIGIN}x iI I{id_length}s{-id_length % 4}x I"
        if frame.count and self._bare is _BARE:
            form += f"{frame._start + _CLASS_COUNT - len(frame.header)}x I"
            form += f"{frame.layout.size - 4}x I" * (frame.count - 1)
        checked = struct.Struct(form)
        expected = checked.unpack_from(data)[2:]
        self._known[len(data)] = _KnownLayout(
            checked, expected, frame.frame_id, frame.header[AFTER_STAMP:], frame
        )


def _same_uint32(data: bytes, first: int, end: int, step: int) -> bool:
    """Say whether evenly spaced numbers are all equal, comparing them byte by byte."""
    for at in first, first + 1, first + 2, first + 3:
        column = data[at:end:step]
        if column != column[:1] * len(column):
            return False
    return True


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
