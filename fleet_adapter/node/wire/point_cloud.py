"""View a PointCloud2 as a numpy array with named fields, without copying its points."""

import struct
from typing import Any, NamedTuple

import numpy as np

from fleet_adapter.node.wire.cdr import UINT32, DecodeError, byte_order, read_header, text
from fleet_adapter.node.wire.table import Array

MAX_FIELDS = 256

_LONGEST_POINT, _UUID_SIZE = 2**16, 16  # Bytes.
# By PointField's datatype. A field of another type is skipped.
_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "u1"), 1))
_SIZES = {order: struct.Struct(order + "II") for order in "<>"}


class Cloud(NamedTuple):
    stamp: int  # ns
    frame_id: str
    points: Array  # Rows and columns of points. Of a field that is an array, the first entry.
    is_dense: bool  # If not, it may have points whose position is NaN, as gaps.


class CloudReader:
    """Reads one topic's clouds. It works the layout of a point out only when that changes."""

    def __init__(self, id_field: str = "") -> None:
        """If the field of that name is an array, it is read as a UUID's bytes."""
        self._id_field = id_field
        self._form = struct.Struct("")  # Unpacks all that describes a point, without the padding.
        self._description: tuple[Any, ...] | None = None
        self._point: np.dtype[Any] = np.dtype([])

    def read(self, data: bytes) -> Cloud:
        """Raises DecodeError."""
        order, (stamp, frame_id, at) = byte_order(data), read_header(data)
        sizes = _SIZES[order]
        try:
            height, width = sizes.unpack_from(data, at)
            at += sizes.size
            form = self._form
            if at + form.size > len(data) or form.unpack_from(data, at) != self._description:
                self._describe(data, at, order)
            at += self._form.size
            row_step, length = sizes.unpack_from(data, at)
            at += sizes.size
            is_dense = bool(data[at + length])
        except (struct.error, IndexError):
            raise DecodeError("the message is cut short") from None
        if not height * width:
            return Cloud(stamp, frame_id, np.zeros((0, 0), self._point), is_dense)
        step = self._point.itemsize
        row = width * step
        row_step = row_step if height > 1 else row  # Drivers of one row may leave it at 0.
        if not 0 < row <= row_step or (height - 1) * row_step + row > length:
            shape = f"{height} rows of {width} points of {step} bytes"
            raise DecodeError(f"{shape} do not fit its {length} bytes in rows of {row_step}")
        points: Array = np.ndarray((height, width), self._point, data, at, (row_step, step))
        return Cloud(stamp, frame_id, points, is_dense)

    def _describe(self, data: bytes, start: int, order: str) -> None:
        """Read the fields, the byte order of the points, and their step."""
        uint32, at, form = UINT32[order].unpack_from, start + 4, order + "I"
        (count,) = uint32(data, start)
        if count > MAX_FIELDS:
            raise DecodeError(f"{count} fields are over the limit of {MAX_FIELDS}")
        for _ in range(count):
            (length,) = uint32(data, at)
            field = f"I{length}s{-length % 4}x I B3x I"  # Its name, offset, datatype and count.
            form, at = form + field, at + struct.calcsize(order + field)
        whole = struct.Struct(form + "?3x I")
        _, *fields, is_big_endian, step = description = whole.unpack_from(data, start)
        if step > _LONGEST_POINT:
            raise DecodeError(f"points of {step} bytes are over the limit of {_LONGEST_POINT}")
        usable: dict[str, tuple[np.dtype[Any], int]] = {}
        for at in range(0, len(fields), 5):
            _, raw, offset, datatype, length = fields[at : at + 5]
            if (name := text(raw)) and datatype in _TYPES:
                kind = np.dtype("<>"[is_big_endian] + _TYPES[datatype])
                size = length * kind.itemsize
                if name == self._id_field and length > 1 and offset + size <= step:
                    kind = np.dtype(f"S{min(size, _UUID_SIZE)}")
                if offset + kind.itemsize <= step:
                    usable.setdefault(name, (kind, offset))
        formats, offsets = ([field[part] for field in usable.values()] for part in (0, 1))
        point: Any = {"names": [*usable], "formats": formats, "offsets": offsets, "itemsize": step}
        self._form, self._description, self._point = whole, description, np.dtype(point)


def read_cloud(data: bytes) -> Cloud:
    """Read a single cloud, or raise DecodeError."""
    return CloudReader().read(data)
