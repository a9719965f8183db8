"""Read and write whole messages as dictionaries. Too slow for frames, right for the rest."""

import struct
from typing import Any

from fleet_adapter.node.wire.messages import FIELDS, PRIMITIVES

LITTLE_ENDIAN = b"\x00\x01\x00\x00"
ORIGIN = len(LITTLE_ENDIAN)  # Alignment counts from here.
AFTER_STAMP = ORIGIN + struct.calcsize("<iI")  # In a message that starts with a header.
UINT32 = {order: struct.Struct(order + "I") for order in "<>"}
_HEADER = {order: struct.Struct(order + "iII") for order in "<>"}
_BYTE_ORDERS = {b"\x00\x01": "<", b"\x00\x00": ">"}


class DecodeError(ValueError):
    """The bytes are not a message of the expected type."""


def byte_order(data: bytes) -> str:
    """Return the struct prefix for a message's encapsulation."""
    try:
        return _BYTE_ORDERS[data[:2]]
    except KeyError:
        raise DecodeError(f"unknown encapsulation 0x{data[:2].hex()}") from None


def text(raw: bytes) -> str:
    """Turn the bytes of a CDR string into text."""
    if not raw.endswith(b"\0"):
        raise DecodeError("a string has no terminator")
    try:
        return raw[:-1].decode()
    except UnicodeDecodeError:
        raise DecodeError("a string is not UTF-8") from None


def read_header(data: bytes) -> tuple[int, str, int]:
    """Return a message's stamp in ns, its frame id, and where a 32-bit number would follow."""
    try:
        sec, nanosec, length = _HEADER[byte_order(data)].unpack_from(data, ORIGIN)
    except struct.error:
        raise DecodeError("the message is cut short") from None
    end = AFTER_STAMP + 4 + length
    if end > len(data):
        raise DecodeError("the message is cut short")
    return sec * 10**9 + nanosec, text(data[end - length : end]), end + -end % 4


def padded_string(content: str) -> bytes:
    """Write a little-endian CDR string, padded so that a 32-bit number can follow."""
    raw = content.encode()
    return struct.pack(f"<I{len(raw) // 4 * 4 + 4}s", len(raw) + 1, raw)


def decode(message: str, data: bytes, longest_list: int = 1000) -> Any:
    """Read a message into dictionaries and lists. Trailing bytes are ignored."""
    order = byte_order(data)
    offset = ORIGIN

    def read(kind: str) -> Any:
        nonlocal offset
        if kind in PRIMITIVES:
            code = order + PRIMITIVES[kind]
            size = struct.calcsize(code)
            offset += (ORIGIN - offset) % size + size
            return struct.unpack_from(code, data, offset - size)[0]
        if kind in FIELDS:
            return {name: read(field) for name, field in FIELDS[kind].items()}
        if kind == "string":
            size = read("uint32")
            offset += size
            if offset > len(data):
                raise DecodeError("the message is cut short")
            return text(data[offset - size : offset])
        item, length = kind[:-1].split("[")
        count = int(length) if length else read("uint32")
        if count > longest_list:
            raise DecodeError(f"a list of {count} entries is over the limit of {longest_list}")
        return [read(item) for _ in range(count)]

    try:
        return read(message)
    except struct.error:
        raise DecodeError("the message is cut short") from None


def encode(message: str, content: dict[str, Any]) -> bytes:
    """Write dictionaries and lists as a little-endian message."""
    data = bytearray(LITTLE_ENDIAN)

    def write(kind: str, value: Any) -> None:
        if kind in PRIMITIVES:
            packed = struct.pack("<" + PRIMITIVES[kind], value)
            data.extend(bytes((ORIGIN - len(data)) % len(packed)) + packed)
        elif kind in FIELDS:
            for name, field in FIELDS[kind].items():
                write(field, value[name])
        elif kind == "string":
            raw = value.encode() + b"\0"
            write("uint32", len(raw))
            data.extend(raw)
        else:
            item, length = kind[:-1].split("[")
            if not length:
                write("uint32", len(value))
            for entry in value:
                write(item, entry)

    write(message, content)
    return bytes(data)
