"""Find out what an MCAP file holds and where: from its summary, or else by a pass over it."""

import os
import struct
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Statistics

from fleet_adapter.bags.mcap_records import (
    CHUNK,
    MAGIC,
    MESSAGE,
    RECORD,
    Catalog,
    check_crc,
    steps,
    unchunked,
)

_FOOTER = struct.Struct("<BQQ8xI8s")  # opcode, length, the summary's offset and CRC, magic
_CRC = struct.Struct("<I")
_CHUNK_INDEX = struct.Struct("<QQQQI")  # start, end, offset, length, bytes of channel entries
_CHANNEL_ENTRY = struct.Struct("<H8x")
_BLOCK_SIZE = 2**20
_shared = lru_cache(maxsize=1024)(lambda channels: channels)  # Most blocks have the same ones.


class FileBlock(NamedTuple):
    """A chunk, or a run of records outside chunks."""

    offset: int
    stop: int
    start: int  # The first and the last record time.
    end: int
    channels: frozenset[int]  # Empty if unknown.
    size: int  # When unpacked.


class Index:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.catalog = Catalog()
        self.counts: Counter[int] = Counter()
        self._chunks: dict[int, FileBlock] = {}  # Those that the summary lists, by offset.
        self._data_crc = 0, 0  # Where the data ends, and its CRC.
        self._unguarded = False  # Whether some message has no chunk's CRC over it.

        data_stop = self._read_summary()
        known = self.catalog.named()
        self._counted = bool(self.counts) and all(key in known for key in +self.counts)
        listed = self.counts.copy()
        if not self._counted:
            self.counts.clear()
        self.blocks = list(self._walk(data_stop))
        self.counts |= listed  # So that a read notices if some are missing.
        if self._unguarded:
            check_crc(stream, 0, *self._data_crc, "data")

    def _read_summary(self) -> int:
        stream = self._stream
        if stream.read(len(MAGIC)) != MAGIC:
            raise ValueError("it does not start as an MCAP file does")
        footer = stream.seek(max(0, stream.seek(0, os.SEEK_END) - _FOOTER.size))
        opcode, _, summary, crc, magic = _FOOTER.unpack(stream.read().ljust(_FOOTER.size))
        if (opcode, magic) != (Opcode.FOOTER, MAGIC) or summary > footer:
            raise ValueError("it has no footer")
        summary = summary or footer
        check_crc(stream, summary, footer + _FOOTER.size - len(MAGIC) - _CRC.size, crc, "summary")
        for opcode, _, length in steps(stream, summary, footer):
            self.catalog.note(opcode, stream, length)
            if opcode == Opcode.STATISTICS:
                statistics = Statistics.read(ReadDataStream(stream))
                if sum(statistics.channel_message_counts.values()) == statistics.message_count:
                    self.counts.update(statistics.channel_message_counts)
            elif opcode == Opcode.CHUNK_INDEX:
                start, end, offset, size, entries = _CHUNK_INDEX.unpack(
                    stream.read(_CHUNK_INDEX.size)
                )
                keys = frozenset(key for (key,) in _CHANNEL_ENTRY.iter_unpack(stream.read(entries)))
                indexes, name_length = struct.unpack("<QI", stream.read(12))
                (plain,) = struct.unpack(f"<{name_length}x8xQ", stream.read(name_length + 16))
                stop = offset + size + indexes
                self._chunks[offset] = FileBlock(offset, stop, start, end, _shared(keys), plain)
        return int(summary)

    def _walk(self, stop: int) -> Iterator[FileBlock]:
        """Take the listed chunks on trust, and look at whatever lies between them."""
        offset = len(MAGIC)
        listed = sorted(self._chunks.values()) if self._counted else []
        if listed:
            self._stream.seek(listed[0].offset + RECORD.size)
            self._unguarded = not CHUNK.unpack(self._stream.read(CHUNK.size))[3]
        for chunk in listed:
            yield from self._scan(offset, chunk.offset)
            if chunk.end:
                yield chunk
            else:  # It has no messages, or all of them at time 0.
                yield from self._scan(chunk.offset, chunk.stop)
            offset = chunk.stop
        yield from self._scan(offset, stop)

    def _scan(self, first: int, stop: int) -> Iterator[FileBlock]:
        stream = self._stream
        times: list[int] = []
        keys: set[int] = set()
        size = 0
        for opcode, offset, length in steps(stream, first, stop):
            following = offset + RECORD.size + length
            found = [(opcode, stream, length)]
            if opcode == Opcode.CHUNK:
                self._unguarded |= not CHUNK.unpack(stream.read(CHUNK.size))[3]
            elif opcode == Opcode.DATA_END:
                self._data_crc = offset, _CRC.unpack(stream.read(_CRC.size))[0]
            self._unguarded |= opcode == Opcode.MESSAGE
            inside = unchunked(stream, offset, following) if opcode == Opcode.CHUNK else found
            for code, source, content in inside:
                if code == Opcode.MESSAGE:
                    key, time = MESSAGE.unpack(source.read(MESSAGE.size))
                    self.counts[key] += not self._counted
                    keys.add(key)
                    times.append(time)
                    size += content
                else:
                    self.catalog.note(code, source, content)
            if times and (size >= _BLOCK_SIZE or following == stop):
                channels = _shared(frozenset(keys))
                yield FileBlock(first, following, min(times), max(times), channels, size)
                first, times, keys, size = following, [], set(), 0
