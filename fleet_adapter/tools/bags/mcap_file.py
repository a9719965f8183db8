"""Read an MCAP file of any layout in the order of its record times.

The `mcap` library decodes single records. Its readers are not used: they hold the whole summary in
memory, and the whole file if it has no index or is far out of order, and they build an object for
every message, wanted or not, which takes several times as long as skipping them.
"""

import os
import struct
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO
from operator import itemgetter
from typing import IO, NamedTuple

import numpy as np
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import MAGIC_SIZE, get_chunk_data_stream, read_magic
from mcap.summary import Summary

from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import FOREVER, Channel, FileMessage, Span
from fleet_adapter.tools.bags.ordering import merged, sorted_on_disk

MOST_IN_MEMORY = 2**25  # Bytes. A file that is further out of order is sorted on disk.

_BLOCK_SIZE = 2**20
_INDEX_HEAD = 15  # Bytes before the entries, in a chunk's index of one channel's messages.
_INDEX_ENTRY = struct.Struct("<QQ")  # A message's record time, and its offset in the chunk.
_RECORD = struct.Struct("<BQ")  # Every record starts with its opcode and its content's length.
_MESSAGE = struct.Struct("<H4xQ8x")  # A message starts with its channel id and its record time.
_FOOTER = struct.Struct("<B8xQ8xI8x")  # Its opcode, the summary's offset and CRC, and the magic.
_UINT32 = struct.Struct("<I")
_IS_MESSAGE, _IS_CHUNK = int(Opcode.MESSAGE), int(Opcode.CHUNK)  # Looking up an enum is slow.

# The opcode, a stream that stands at the content, and the offsets of the content's start and end.
Record = tuple[int, IO[bytes], int, int]


class _Block(NamedTuple):
    """A range of the file that is read in one go: a chunk, or a run of other records."""

    offset: int
    stop: int
    first_time: int
    last_time: int
    size: int  # When decompressed.
    index_at: int = 0  # The offset of its index of the busiest channel's messages, if it has one.


class McapFile:
    def __init__(self, stream: IO[bytes]) -> None:
        """Find the blocks and the counts in the summary or, if that lacks any, in the data."""
        self._stream, summary = stream, Summary()
        data_end, footer = _find_summary(stream)
        for record in records_between(stream, data_end, footer):
            note_description(summary, record)
        self.counts = Counter(getattr(summary.statistics, "channel_message_counts", {}))
        self.busiest = max(self.counts, key=self.counts.__getitem__, default=0)
        # A long file has 100,000 blocks, so they are kept as plain numbers.
        self._blocks = array("q")
        self._channel_bits: list[int] = []  # For each block, a bit for each channel id in it.
        self._is_indexed = self._read_indexes(summary, data_end, footer)
        if not self._is_indexed:
            self._blocks, self._channel_bits = array("q"), []
            # Keep the greater count, so that missing messages are noticed.
            self.counts |= self._scan(summary, data_end)
            self.busiest = max(self.counts, key=self.counts.__getitem__, default=0)
        self.channels = described_channels(summary)
        self.qos = {
            key: channel.metadata.get("offered_qos_profiles", "")
            for key, channel in summary.channels.items()
        }
        _, _, first, last, *_ = self._select(set(self.counts), FOREVER).T
        self.span = (int(first.min()), int(last.max())) if len(first) else (0, 0)

    def read(self, ids: set[int], span: Span) -> Iterator[FileMessage]:
        def load(block: _Block) -> Iterator[FileMessage]:  # It runs only when its time has come.
            yield from sorted(self._messages_in(block, ids, span), key=itemgetter(1))

        blocks = self._select(ids, span)
        _, _, first, last, size, _ = blocks.T
        held = np.append(size, -size)[np.append(first, last).argsort(kind="stable")].cumsum()
        if held.max(initial=0) > MOST_IN_MEMORY + 2 * size.max(initial=0):
            return sorted_on_disk(self.as_written(ids, span))
        in_order = _each(blocks[first.argsort(kind="stable")])
        return merged((block.first_time, load(block)) for block in in_order)

    def as_written(self, ids: set[int], span: Span = FOREVER) -> Iterator[FileMessage]:
        for block in _each(self._select(ids, span)):
            yield from self._messages_in(block, ids, span)

    def busiest_times(self) -> Iterator[int]:
        """Yield the record times of the busiest channel, in the order of the file."""
        if not self._is_indexed:
            yield from (time for _, time, _ in self.as_written({self.busiest}))
            return
        for block in _each(self._select({self.busiest}, FOREVER)):
            self._stream.seek(block.index_at + _INDEX_HEAD - _UINT32.size)
            (length,) = _UINT32.unpack(self._stream.read(_UINT32.size))
            entries = _INDEX_ENTRY.iter_unpack(self._stream.read(min(length, block.size)))
            yield from (time for time, _ in sorted(entries, key=itemgetter(1)))

    def _select(self, ids: set[int], span: Span) -> Array:
        """Give a row for each block that may have such messages, in the order of the file."""
        blocks = np.frombuffer(self._blocks, np.int64).reshape(-1, len(_Block._fields))
        _, _, first, last, *_ = blocks.T
        wanted = _bits(ids)
        has_any = np.array([bits & wanted != 0 for bits in self._channel_bits], bool)
        chosen: Array = blocks[has_any & (first < span[1]) & (last >= span[0])]
        return chosen[chosen[:, 0].argsort()]

    def _messages_in(self, block: _Block, ids: set[int], span: Span) -> Iterator[FileMessage]:
        for record in records_between(self._stream, block.offset, block.stop):
            for opcode, stream, start, end in unchunked(record):
                if opcode == _IS_MESSAGE:
                    key, time = _MESSAGE.unpack(stream.read(_MESSAGE.size))
                    if key in ids and span[0] <= time < span[1]:
                        yield key, time, stream.read(end - start - _MESSAGE.size)

    def _read_indexes(self, summary: Summary, data_end: int, footer: int) -> bool:
        """Say whether the summary indexes and describes every message, and no CRC goes unused."""
        indexed = 0
        for opcode, stream, _, _ in records_between(self._stream, data_end, footer):
            chunk = opcode == Opcode.CHUNK_INDEX and records.ChunkIndex.read(ReadDataStream(stream))
            if chunk and (indexes := chunk.message_index_offsets):
                indexed += chunk.message_index_length - _INDEX_HEAD * len(indexes)
                place = chunk.chunk_start_offset, chunk.chunk_start_offset + chunk.chunk_length
                times = chunk.message_start_time, chunk.message_end_time
                index = indexes.get(self.busiest, 0)
                self._blocks.extend(_Block(*place, *times, chunk.uncompressed_size, index))
                self._channel_bits.append(_bits(indexes))
        described = set(+self.counts) <= set(described_channels(summary))
        if not (described and indexed == _INDEX_ENTRY.size * self.counts.total() > 0):
            return False
        # Only a scan checks the CRC of the whole data. That matters if the chunks have none.
        self._stream.seek(data_end - _UINT32.size)
        if not any(self._stream.read(_UINT32.size)):
            return True
        self._stream.seek(self._blocks[0] + _RECORD.size)
        return bool(records.Chunk.read(ReadDataStream(self._stream)).uncompressed_crc)

    def _scan(self, summary: Summary, data_end: int) -> Counter[int]:
        """Read all data to find the blocks and the counts. Add the descriptions to the summary."""
        counts: Counter[int] = Counter()
        found: list[tuple[int, int]] = []  # The channel id and time of each message of this block.
        offset, size = MAGIC_SIZE, 0
        for outer in records_between(self._stream, offset, data_end):
            for record in unchunked(outer):
                opcode, content, start, end = record
                if opcode == _IS_MESSAGE:
                    found.append(_MESSAGE.unpack(content.read(_MESSAGE.size)))
                    size += end - start
                elif opcode == Opcode.DATA_END:
                    (crc,) = _UINT32.unpack(content.read(_UINT32.size))
                    _check_crc(self._stream, 0, start - _RECORD.size, crc, "data")
                else:
                    note_description(summary, record)
            stop = outer[-1]
            if not found:
                offset = stop
            elif size >= _BLOCK_SIZE or stop == data_end:
                ids, times = zip(*found, strict=True)
                self._blocks.extend(_Block(offset, stop, min(times), max(times), size))
                self._channel_bits.append(_bits(ids))
                counts.update(ids)
                offset, size, found = stop, 0, []
        return counts


def _each(blocks: Array) -> Iterator[_Block]:
    return (_Block(*row.tolist()) for row in blocks)


def _bits(ids: Iterable[int]) -> int:
    return sum(1 << key for key in set(ids))


def records_between(stream: IO[bytes], offset: int, stop: int) -> Iterator[Record]:
    """Step through the records in a range of bytes. The caller reads what it needs of each."""
    while offset < stop:
        stream.seek(offset)
        opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
        start = offset + _RECORD.size
        offset = start + length
        if not opcode or offset > stop or (opcode == _IS_MESSAGE and length < _MESSAGE.size):
            raise ValueError("a record is broken")
        yield opcode, stream, start, offset


def unchunked(record: Record) -> Iterable[Record]:
    """Give the records in a chunk, after checking its CRC. Give any other record as it is."""
    opcode, stream, _, _ = record
    if opcode != _IS_CHUNK:
        return [record]
    chunk = records.Chunk.read(ReadDataStream(stream))
    if chunk.compression not in ("", "zstd", "lz4"):  # The library would take it for plain data.
        raise ValueError(f"a chunk has the unknown compression {chunk.compression[:20]!r}")
    content, size = get_chunk_data_stream(chunk, validate_crc=True)
    return records_between(BytesIO(content.read(size)), 0, size)


def note_description(summary: Summary, record: Record) -> None:
    """Add the record to the summary if it describes a message type, a channel or the counts."""
    opcode, stream, start, end = record
    if opcode == Opcode.SCHEMA:
        schema = records.Schema.read(ReadDataStream(BytesIO(stream.read(end - start))))
        summary.schemas[schema.id] = schema
    elif opcode == Opcode.CHANNEL:
        channel = records.Channel.read(ReadDataStream(BytesIO(stream.read(end - start))))
        summary.channels[channel.id] = channel
    elif opcode == Opcode.STATISTICS:
        summary.statistics = records.Statistics.read(ReadDataStream(stream))


def described_channels(summary: Summary) -> dict[int, Channel]:
    types = {0: ""} | {key: schema.name for key, schema in summary.schemas.items()}  # 0 means none.
    return {
        key: Channel.stored(channel.topic, types[channel.schema_id])
        for key, channel in summary.channels.items()
        if channel.schema_id in types
    }


def _find_summary(stream: IO[bytes]) -> tuple[int, int]:
    """Give the offsets of the summary's start and end. They are equal if there is none."""
    read_magic(ReadDataStream(stream))
    size = stream.seek(0, os.SEEK_END)
    footer = stream.seek(max(0, size - _FOOTER.size))
    opcode, start, crc = _FOOTER.unpack(stream.read().ljust(_FOOTER.size))
    if opcode != Opcode.FOOTER or start > footer:
        raise ValueError("it has no footer")
    _check_crc(stream, start or footer, size - MAGIC_SIZE - _UINT32.size, crc, "summary")
    return start or footer, footer


def _check_crc(stream: IO[bytes], offset: int, stop: int, expected: int, section: str) -> None:
    """Check a range of the file, unless the writer left its CRC at 0."""
    if expected:
        stream.seek(offset)
        crc = 0
        for at in range(offset, stop, _BLOCK_SIZE):
            crc = zlib.crc32(stream.read(min(_BLOCK_SIZE, stop - at)), crc)
        if crc != expected:
            raise ValueError(f"its {section} fails its checksum")
