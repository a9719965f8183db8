"""Step through MCAP's records. The library's readers would parse, and hold, what we skip."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import IO

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode

from fleet_adapter.bags.storage import Channel

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")  # opcode, length
MESSAGE = struct.Struct("<H4xQ8x")  # channel, record time
CHUNK = struct.Struct("<QQQII")  # start, end, plain size, CRC, length of the compression's name
_LENGTH = struct.Struct("<Q")


def steps(stream: IO[bytes], offset: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Yield each record's opcode, offset and length, with the stream at its content."""
    while offset < stop:
        stream.seek(offset)
        opcode, length = RECORD.unpack(stream.read(RECORD.size))
        following = offset + RECORD.size + length
        if not opcode or following > stop:
            raise ValueError(f"the record at byte {offset} is broken")
        yield opcode, offset, length
        offset = following


def unchunked(stream: IO[bytes], offset: int, stop: int) -> Iterator[tuple[int, IO[bytes], int]]:
    """Yield each record's opcode, stream and length, and of a chunk those that are in it."""
    for opcode, _, length in steps(stream, offset, stop):
        if opcode == Opcode.CHUNK:
            plain = _unpack(stream.read(length))
            inner = BytesIO(plain)
            for code, _, size in steps(inner, 0, len(plain)):
                yield code, inner, size
        else:
            yield opcode, stream, length


def _unpack(chunk: bytes) -> bytes:
    _, _, size, crc, name_length = CHUNK.unpack_from(chunk)
    after_name = CHUNK.size + name_length
    compression = chunk[CHUNK.size : after_name]
    (length,) = _LENGTH.unpack_from(chunk, after_name)
    data = chunk[after_name + _LENGTH.size : after_name + _LENGTH.size + length]
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(size)
    elif compression == b"lz4":
        data = lz4.frame.open(BytesIO(data)).read(size)
    elif compression:
        raise ValueError(f"a chunk has the unknown compression {compression[:20]!r}")
    if len(data) != size or (crc and crc != zlib.crc32(data)):
        raise ValueError("a chunk fails its checksum")
    return data


def check_crc(stream: IO[bytes], offset: int, stop: int, expected: int, what: str) -> None:
    """Check a range of the file, unless the writer left the CRC at 0."""
    if expected:
        stream.seek(offset)
        crc = 0
        for at in range(offset, stop, 2**20):
            crc = zlib.crc32(stream.read(min(2**20, stop - at)), crc)
        if crc != expected:
            raise ValueError(f"its {what} fails its checksum")


class Catalog:
    """A file's schemas and channels by their ids."""

    def __init__(self) -> None:
        self.schemas = {0: records.Schema(id=0, name="", encoding="", data=b"")}  # 0 means none.
        self.channels: dict[int, records.Channel] = {}

    def note(self, opcode: int, stream: IO[bytes], length: int) -> None:
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(ReadDataStream(BytesIO(stream.read(length))))
            self.schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(ReadDataStream(BytesIO(stream.read(length))))
            self.channels[channel.id] = channel

    def named(self) -> dict[int, Channel]:
        return {
            key: Channel.stored(channel.topic, self.schemas[channel.schema_id].name)
            for key, channel in self.channels.items()
            if channel.schema_id in self.schemas
        }
