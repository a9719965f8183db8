"""Read an MCAP file of any layout in the order of its record times.

The `mcap` library reads the summary, the chunks and the descriptions. Its `iter_messages` is not
used: that holds a whole file in memory if it has no index or is far out of order, and it builds an
object for every message, wanted or not, which takes several times as long as skipping them.
"""

import os
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from io import BytesIO
from itertools import chain
from operator import itemgetter
from typing import IO, NamedTuple

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import MAGIC_SIZE, get_chunk_data_stream
from mcap.summary import Summary

from fleet_adapter.tools.bags.ordering import merged, most_held, sorted_on_disk
from fleet_adapter.tools.bags.storage import Channel, FileMessage, Span

MOST_IN_MEMORY = 2**26  # Bytes. A file that is further out of order is sorted on disk.

_BLOCK_SIZE = 2**20
_INDEX_HEAD, _INDEX_ENTRY = 15, 16  # A chunk's index has so many bytes per channel and per message.
_RECORD = struct.Struct("<BQ")  # Every record starts with its opcode and its content's length.
_MESSAGE = struct.Struct("<H4xQ8x")  # A message starts with its channel id and its record time.
_FOOTER = struct.Struct("<B8xQ8xI8x")  # Its opcode, the summary's offset and CRC, and the magic.
_CRC = struct.Struct("<I")
_IS_MESSAGE, _IS_CHUNK = int(Opcode.MESSAGE), int(Opcode.CHUNK)  # Looking up an enum is slow.

# The opcode, a stream that stands at the content, and the offsets of the content's start and end.
Record = tuple[int, IO[bytes], int, int]


class _Block(NamedTuple):
    """A range of the file that is read in one go: a chunk, or a run of other records."""

    offset: int
    stop: int
    first_time: int
    last_time: int
    channel_ids: Collection[int]
    size: int  # When decompressed.


class McapFile:
    def __init__(self, stream: IO[bytes]) -> None:
        """Find the blocks and the counts in the summary or, if that lacks any, in the data."""
        self._stream = stream
        summary, data_end = _read_summary(stream)
        self.counts = Counter(getattr(summary.statistics, "channel_message_counts", {}))
        chunks = [chunk for chunk in summary.chunk_indexes if chunk.message_index_offsets]
        self._blocks = sorted(map(_block_of, chunks))
        if not self._can_rely_on(summary, data_end):
            self._blocks, found = _scan(stream, data_end, summary)
            self.counts |= found  # Keep the greater count, so that missing messages are noticed.
        self.channels = described_channels(summary)
        self.qos = {
            key: channel.metadata.get("offered_qos_profiles", "")
            for key, channel in summary.channels.items()
        }
        self.span = (
            min((block.first_time for block in self._blocks), default=0),
            max((block.last_time for block in self._blocks), default=0),
        )

    def read(self, ids: set[int], span: Span) -> Iterator[FileMessage]:
        blocks = [
            block
            for block in self._blocks
            if block.first_time < span[1] and block.last_time >= span[0]
            if not ids.isdisjoint(block.channel_ids)
        ]
        pieces = [(block.first_time, self._load(block, ids, span)) for block in blocks]
        largest = max((block.size for block in blocks), default=0)
        held = most_held((block.first_time, block.last_time, block.size) for block in blocks)
        if held > MOST_IN_MEMORY + 2 * largest:
            return sorted_on_disk(chain.from_iterable(messages for _, messages in pieces))
        return merged(pieces)

    def _load(self, block: _Block, ids: set[int], span: Span) -> Iterator[FileMessage]:
        """Read a block when its first message is asked for, and not before."""
        yield from sorted(self._messages_in(block, ids, span), key=itemgetter(1))

    def _messages_in(self, block: _Block, ids: set[int], span: Span) -> Iterator[FileMessage]:
        for record in records_between(self._stream, block.offset, block.stop):
            for opcode, stream, start, end in unchunked(record):
                if opcode == _IS_MESSAGE:
                    key, time = _MESSAGE.unpack(stream.read(_MESSAGE.size))
                    if key in ids and span[0] <= time < span[1]:
                        yield key, time, stream.read(end - start - _MESSAGE.size)

    def _can_rely_on(self, summary: Summary, data_end: int) -> bool:
        """Say whether the summary indexes and describes every message, and no CRC goes unused."""
        indexed = sum(
            chunk.message_index_length - _INDEX_HEAD * len(chunk.message_index_offsets)
            for chunk in summary.chunk_indexes
        )
        described = set(+self.counts) <= set(described_channels(summary))
        if not (described and indexed == _INDEX_ENTRY * self.counts.total() > 0):
            return False
        # Only a scan checks the CRC of the whole data. That matters if the chunks have none.
        self._stream.seek(data_end - _CRC.size)
        if not any(self._stream.read(_CRC.size)):
            return True
        self._stream.seek(self._blocks[0].offset + _RECORD.size)
        return bool(records.Chunk.read(ReadDataStream(self._stream)).uncompressed_crc)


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
    """Add the record to the summary if it describes a message type or a channel."""
    opcode, stream, start, end = record
    if opcode == Opcode.SCHEMA:
        schema = records.Schema.read(ReadDataStream(BytesIO(stream.read(end - start))))
        summary.schemas[schema.id] = schema
    elif opcode == Opcode.CHANNEL:
        channel = records.Channel.read(ReadDataStream(BytesIO(stream.read(end - start))))
        summary.channels[channel.id] = channel


def described_channels(summary: Summary) -> dict[int, Channel]:
    types = {0: ""} | {key: schema.name for key, schema in summary.schemas.items()}  # 0 means none.
    return {
        key: Channel.stored(channel.topic, types[channel.schema_id])
        for key, channel in summary.channels.items()
        if channel.schema_id in types
    }


def _read_summary(stream: IO[bytes]) -> tuple[Summary, int]:
    """Give the summary, which may be empty, and the offset at which the data before it ends."""
    reader = SeekingReader(stream)
    size = stream.seek(0, os.SEEK_END)
    footer = stream.seek(max(0, size - _FOOTER.size))
    opcode, start, crc = _FOOTER.unpack(stream.read().ljust(_FOOTER.size))
    if opcode != Opcode.FOOTER or start > footer:
        raise ValueError("it has no footer")
    # The library does not check this CRC.
    _check_crc(stream, start or footer, size - MAGIC_SIZE - _CRC.size, crc, "summary")
    return reader.get_summary() or Summary(), start or footer


def _block_of(chunk: records.ChunkIndex) -> _Block:
    place = chunk.chunk_start_offset, chunk.chunk_start_offset + chunk.chunk_length
    times = chunk.message_start_time, chunk.message_end_time
    return _Block(*place, *times, tuple(chunk.message_index_offsets), chunk.uncompressed_size)


def _scan(stream: IO[bytes], data_end: int, summary: Summary) -> tuple[list[_Block], Counter[int]]:
    """Read all data to find the blocks and the counts. Add the descriptions to the summary."""
    blocks: list[_Block] = []
    counts: Counter[int] = Counter()
    found: list[tuple[int, int]] = []  # The channel id and time of each message of this block.
    offset, size = MAGIC_SIZE, 0
    for outer in records_between(stream, offset, data_end):
        for record in unchunked(outer):
            opcode, content, start, end = record
            if opcode == _IS_MESSAGE:
                found.append(_MESSAGE.unpack(content.read(_MESSAGE.size)))
                size += end - start
            elif opcode == Opcode.DATA_END:
                (crc,) = _CRC.unpack(content.read(_CRC.size))
                _check_crc(stream, 0, start - _RECORD.size, crc, "data")
            else:
                note_description(summary, record)
        stop = outer[-1]
        if not found:
            offset = stop
        elif size >= _BLOCK_SIZE or stop == data_end:
            ids, times = zip(*found, strict=True)
            blocks.append(_Block(offset, stop, min(times), max(times), set(ids), size))
            counts.update(ids)
            offset, size, found = stop, 0, []
    return blocks, counts


def _check_crc(stream: IO[bytes], offset: int, stop: int, expected: int, section: str) -> None:
    """Check a range of the file, unless the writer left its CRC at 0."""
    if expected:
        stream.seek(offset)
        crc = 0
        for at in range(offset, stop, _BLOCK_SIZE):
            crc = zlib.crc32(stream.read(min(_BLOCK_SIZE, stop - at)), crc)
        if crc != expected:
            raise ValueError(f"its {section} fails its checksum")
