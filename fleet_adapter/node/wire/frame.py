"""Take a list of objects apart into a header and regular rows, and put such messages together.

On the wire such a list is almost a table. What makes it irregular ends here. The padding before
the first object's first float64 depends on the frame id. Class counts may differ, so short class
lists are filled up on the way in and cut back on the way out. And footprints are left out.
"""

import struct
from functools import lru_cache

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
from fleet_adapter.node.wire.table import Layout, layout

MAX_OBJECTS = 5000
MAX_CLASSES = 64

_CLASS_SIZE = layout(RADAR_OBJECT, 1).size - layout(RADAR_OBJECT, 0).size
_POINT_SIZE = struct.calcsize("3f")  # Of a footprint.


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
    """A message with a header and a list of objects, whose counts and length have been checked."""

    def __init__(self, data: bytes, bare: Layout, limit: int = MAX_OBJECTS) -> None:
        """`bare` is the layout of its objects without classes. Raises DecodeError."""
        self.order = order = byte_order(data)
        self.layout = bare  # With as many classes as any object has.
        self.class_counts: list[int] | None = None  # Given only where they may differ.
        self._rows: bytes | memoryview = b""
        self._head = b""  # The start of the first row, where that in `_rows` is displaced.
        try:
            (id_length,) = UINT32[order].unpack_from(data, AFTER_STAMP)
            _, sec, nanosec, _, frame_id, count = _header(id_length, order).unpack_from(data)
            self.frame_id = text(frame_id)
            if count > limit:
                raise DecodeError(f"{count} objects are over the limit of {limit}")
            self.count: int = count
            self.stamp: int = sec * 10**9 + nanosec  # ns
            self.header = pack_header(sec, nanosec, frame_id, count)
            if count:
                self._find_rows(data, bare)
        except struct.error:
            raise DecodeError("the message is cut short") from None

    def unpack_into(self, rows: memoryview) -> None:
        """Copy the objects into the first rows of `layout`, and clear the other rows."""
        end = len(self._rows)
        rows[:end], rows[end:] = self._rows, bytes(len(rows) - end)
        rows[: len(self._head)] = self._head

    def _find_rows(self, data: bytes, bare: Layout) -> None:
        """In most messages all objects have the layout of the first, and are rows as they lie."""
        at, count, shape = len(self.header), self.count, bare
        # Where the first object would start if it were padded as the others are.
        start = at + bare.head + (ORIGIN - at - bare.head) % 8 - bare.first_float64
        if classes_at := bare.class_count:
            first = classes_at + (at if classes_at < bare.head else start)
            (classes,) = UINT32[self.order].unpack_from(data, first)
            if classes * _CLASS_SIZE > len(data):
                raise DecodeError("the message is cut short")
            self.layout = shape = _with_classes(bare, classes)
        size, head = shape.size, data[at : at + shape.head]
        rows = memoryview(data)[start : start + count * size]
        if is_regular := len(rows) == count * size:
            words, step = rows.cast("I"), size // 4
            if classes_at:
                others = words[step + classes_at // 4 :: step].tobytes()
                is_regular = others == data[first : first + 4] * (count - 1)
            if shape.point_count:
                is_regular &= words[shape.point_count // 4 :: step].tobytes() == bytes(4 * count)
        if is_regular:
            self._head, self._rows = head, rows
        elif classes_at:
            self._even_out(head + data[start + shape.head :], bare)
        else:
            raise DecodeError("the message is cut short")

    def _even_out(self, objects: bytes, bare: Layout) -> None:
        """Go from object to object, fill its classes up, and leave its footprint out."""
        read, at = UINT32[self.order].unpack_from, 0
        fronts, backs, counts = [], [], []  # Each one's bytes up to its last class, and after it.
        for _ in range(self.count):
            (classes,) = read(objects, at + bare.class_count)
            shift = at + classes * _CLASS_SIZE  # Of the fields that follow the classes.
            split, end = shift + bare.class_count + 4, shift + bare.size
            back = objects[split:end]
            if bare.point_count and (points := read(objects, shift + bare.point_count)[0]):
                first_point, length = shift + bare.point_count + 4, points * _POINT_SIZE
                length += -length % 8
                end += length
                back = objects[split:first_point] + objects[first_point + length : end]
            fronts.append(objects[at:split])
            backs.append(back)
            counts.append(classes)
            at = end
        if at > len(objects):
            raise DecodeError("the message is cut short")
        self.layout, self.class_counts = _with_classes(bare, max(counts)), counts
        width = self.layout.size - len(back)
        rows = [front.ljust(width, b"\0") + back for front, back in zip(fronts, backs, strict=True)]
        self._rows = b"".join(rows)


@lru_cache(256)
def _with_classes(bare: Layout, classes: int) -> Layout:
    if classes > MAX_CLASSES:
        raise DecodeError(f"{classes} classes are over the limit of {MAX_CLASSES}")
    return layout(bare.message, classes)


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
