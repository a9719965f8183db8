"""Take a list of objects apart into a header and regular rows, and put such messages together.

On the wire a frame is almost a table. Two things make it irregular, and both end here. The
padding before the first object's first float64 depends on the frame id. And class counts may
differ, so short class lists are filled up on the way in and cut back on the way out.
"""

import struct
from functools import lru_cache
from typing import NamedTuple

from fleet_adapter.wire.cdr import LITTLE_ENDIAN, ORIGIN, DecodeError, byte_order, text
from fleet_adapter.wire.messages import RADAR_OBJECT, RADAR_TRACK
from fleet_adapter.wire.table import Layout, Table, layout

MAX_OBJECTS = 5000
MAX_CLASSES = 64

_BARE = layout(RADAR_OBJECT, 0)
_CLASS_SIZE = layout(RADAR_OBJECT, 1).size - _BARE.size
_CLASS_COUNT = _BARE.offset("classifications.count")
_UINT32 = {order: struct.Struct(order + "I") for order in "<>"}
_AFTER_STAMP = ORIGIN + struct.calcsize("<iI")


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


def stamp_of(data: bytes) -> int:
    """Read only the stamp, in ns, of a message that starts with a header."""
    if len(data) < _AFTER_STAMP:
        raise DecodeError("the message is cut short")
    sec, nanosec = struct.unpack_from(byte_order(data) + "iI", data, ORIGIN)
    return int(sec * 10**9 + nanosec)


class Frame(NamedTuple):
    """A message whose counts and length have been checked."""

    stamp: int  # ns
    frame_id: str
    order: str
    objects: int
    layout: Layout
    rows: bytes  # The objects, each laid out so.


def header_at(stamp: int, frame_id: str, count: int) -> bytes:
    """Write all that precedes the first object, for a stamp in nanoseconds."""
    sec, nanosec = divmod(stamp, 10**9)
    if sec >= 2**31:  # A driver's nanosec may hold whole seconds.
        sec, nanosec = 2**31 - 1, min(stamp - (2**31 - 1) * 10**9, 2**32 - 1)
    return pack_header(sec, nanosec, frame_id.encode() + b"\0", count)


def unpack_frame(data: bytes, kind: str) -> Frame:
    """Check a RadarObjects or RadarTracks message. `kind` is the type of its objects."""
    order = byte_order(data)
    try:
        (id_length,) = _UINT32[order].unpack_from(data, _AFTER_STAMP)
        form = _header(id_length, order)
        _, sec, nanosec, _, frame_id, count = form.unpack_from(data)
        if count > MAX_OBJECTS:
            raise DecodeError(f"{count} objects are over the limit of {MAX_OBJECTS}")
        shape, rows = layout(kind, 0), b""
        if count:
            body = form.size + shape.head + _padding(form.size + shape.head)
            head = data[form.size : form.size + shape.head].ljust(shape.first_float64)
            rows = head + memoryview(data)[body:]
            if kind != RADAR_TRACK:
                shape, rows = _equal_classes(rows, count, order)
    except struct.error:
        raise DecodeError("the message is cut short") from None
    if len(rows) < count * shape.size:
        raise DecodeError("the message is cut short")
    return Frame(sec * 10**9 + nanosec, text(frame_id), order, count, shape, rows)


def _padding(position: int) -> int:
    return (ORIGIN - position) % 8


def _equal_classes(rows: bytes, count: int, order: str) -> tuple[Layout, bytes]:
    read = _UINT32[order].unpack_from
    (widest,) = read(rows, _CLASS_COUNT)
    size = _BARE.size + widest * _CLASS_SIZE
    objects = []
    if count * size > len(rows) or not _same_class_counts(rows, count, size):
        end = 0
        for _ in range(count):
            start, end = end, end + _BARE.size + read(rows, end + _CLASS_COUNT)[0] * _CLASS_SIZE
            objects.append(rows[start:end])
        if end > len(rows):
            raise DecodeError("the message is cut short")
        size = max(map(len, objects))
        widest = (size - _BARE.size) // _CLASS_SIZE
    if widest > MAX_CLASSES:
        raise DecodeError(f"{widest} classes are over the limit of {MAX_CLASSES}")
    if objects:
        rows = b"".join([entry.ljust(size, b"\0") for entry in objects])
    return layout(RADAR_OBJECT, widest), rows


def _same_class_counts(rows: bytes, count: int, size: int) -> bool:
    column = memoryview(rows)[: count * size].cast("I")[_CLASS_COUNT // 4 :: size // 4].tobytes()
    return column == column[:4] * count


def pack_message(header: bytes, table: Table) -> bytes:
    """Write a header and a table's objects as one message."""
    return pack_rows(header, table.layout, table.bytes)


def pack_rows(
    header: bytes, layout: Layout, rows: memoryview, class_counts: list[float] | None = None
) -> bytes:
    """`class_counts` is for outputs, whose class lists end at the first float64."""
    if not rows:
        return header
    head = layout.head
    padding = bytes(_padding(len(header) + head))
    if class_counts is None:
        return b"".join((header, rows[:head], padding, rows[layout.first_float64 :]))
    pieces: list[bytes | memoryview] = [header]
    start, size, widest = 0, layout.size, layout.classes
    for classes in class_counts:
        pieces.append(rows[start : head - int(widest - classes) * _CLASS_SIZE])
        start, head = head, head + size
    pieces.append(rows[start:])
    pieces.insert(2, padding)
    return b"".join(pieces)
