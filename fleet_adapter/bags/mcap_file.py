"""Read an MCAP file of any layout in the order of its record times, with the `mcap` library.

Its `iter_messages` holds a whole file in memory if that has no index or is far out of order. So
the library reads the file block by block here, and `ordering` merges the blocks.
"""

import os
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import IO, NamedTuple

from mcap import records
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.summary import Summary

from fleet_adapter.bags.ordering import merged, most_held, sorted_on_disk
from fleet_adapter.bags.storage import Channel, Contents, Message, Span, count_profiles

MOST_IN_MEMORY = 2**26  # Bytes. A file that is further out of order is sorted on disk.

_BLOCK_SIZE = 2**20
_INDEX_HEAD, _INDEX_ENTRY = 15, 16  # A chunk's index has so many bytes per channel and per message.
_FOOTER = struct.Struct("<B8xQ8xI8x")  # Its opcode, the summary's offset and CRC, and the magic.
_CRC_AND_MAGIC = 12


class _Block(NamedTuple):
    """A chunk, or a run of records outside chunks."""

    offset: int
    stop: int
    start: int  # The first and the last record time.
    end: int
    channels: Collection[int]
    size: int  # When unpacked.


class McapFile:
    def __init__(self, path: Path) -> None:
        self._stream = path.open("rb")
        try:
            self._survey()
        except Exception:
            self.close()
            raise

    def read(self, wanted: Collection[Channel], span: Span) -> Iterator[Message]:
        channels = {key: channel for key, channel in self._channels.items() if channel in wanted}
        blocks = [
            block
            for block in self._blocks
            if block.start < span[1] and block.end >= span[0]
            if not channels.keys().isdisjoint(block.channels)
        ]
        pieces = [(block.start, self._load(block, channels, span)) for block in blocks]
        largest = max((block.size for block in blocks), default=0)
        held = most_held((block.start, block.end, block.size) for block in blocks)
        if held > MOST_IN_MEMORY + 2 * largest:
            return sorted_on_disk(chain.from_iterable(messages for _, messages in pieces))
        return merged(pieces)

    def close(self) -> None:
        self._stream.close()

    def _load(self, block: _Block, channels: dict[int, Channel], span: Span) -> Iterator[Message]:
        messages = [
            (channels[record.channel_id], record.log_time, record.data)
            for record in records_between(self._stream, block.offset, block.stop)
            if isinstance(record, records.Message) and record.channel_id in channels
            if span[0] <= record.log_time < span[1]
        ]
        yield from sorted(messages, key=itemgetter(1))

    def _survey(self) -> None:
        """Find the blocks and the counts: in the summary or, if that lacks any, in the data."""
        summary, has_data_crc = _read_summary(self._stream)
        counts = Counter(summary.statistics.channel_message_counts if summary.statistics else {})
        chunks = [chunk for chunk in summary.chunk_indexes if chunk.message_index_offsets]
        self._blocks = sorted(map(_block_of, chunks))
        indexed = sum(
            chunk.message_index_length - _INDEX_HEAD * len(chunk.message_index_offsets)
            for chunk in chunks
        )
        if not (
            indexed == _INDEX_ENTRY * counts.total() > 0
            and set(+counts) <= set(described_channels(summary))
            and (not has_data_crc or self._chunks_have_crcs())
        ):
            counts |= self._scan(summary)  # A read then notices if listed messages are missing.
        self._channels = described_channels(summary)
        if unknown := set(+counts) - set(self._channels):
            raise ValueError(f"channel {min(unknown)} has messages but no description")
        start = min((block.start for block in self._blocks), default=0)
        end = max((block.end for block in self._blocks), default=0)
        self.contents = Contents(Counter(), Counter(), (start, end))
        for key, channel in self._channels.items():
            offered = summary.channels[key].metadata.get("offered_qos_profiles", "")
            self.contents.counts[channel] += counts[key]
            self.contents.publishers[channel] += count_profiles(offered)

    def _chunks_have_crcs(self) -> bool:
        self._stream.seek(self._blocks[0].offset)
        first = next(StreamReader(self._stream, skip_magic=True, emit_chunks=True).records)
        return isinstance(first, records.Chunk) and first.uncompressed_crc != 0

    def _scan(self, summary: Summary) -> Counter[int]:
        """Read the whole file and check all its CRCs. Note its blocks, schemas and channels."""
        stream, self._blocks = self._stream, []
        counts: Counter[int] = Counter()
        found: list[tuple[int, int, int]] = []  # Each message's channel, time and end in the file.
        stream.seek(0)
        first = size = 0
        # All records of a chunk come out while the stream is at the chunk's end.
        for stop, group in groupby(
            StreamReader(stream, validate_crcs=True).records, lambda _: stream.tell()
        ):
            for record in group:
                note_description(summary, record)
                if isinstance(record, records.Message):
                    found.append((record.channel_id, record.log_time, stop))
                    size += len(record.data)
            if not found:
                first = stop
            elif size >= _BLOCK_SIZE or isinstance(record, records.Footer):
                keys, times, stops = zip(*found, strict=True)
                self._blocks.append(_Block(first, stops[-1], min(times), max(times), {*keys}, size))
                counts.update(keys)
                first, found, size = stop, [], 0
        return counts


def records_between(stream: IO[bytes], offset: int, stop: int) -> Iterator[records.McapRecord]:
    """Yield the records in a range of the file. In place of a chunk, yield those that are in it."""
    stream.seek(offset)
    reader = StreamReader(stream, skip_magic=True, emit_chunks=True).records
    while stream.tell() < stop:
        record = next(reader)
        yield from breakup_chunk(record, True) if isinstance(record, records.Chunk) else [record]


def note_description(summary: Summary, record: records.McapRecord) -> None:
    if isinstance(record, records.Schema):
        summary.schemas[record.id] = record
    elif isinstance(record, records.Channel):
        summary.channels[record.id] = record


def described_channels(summary: Summary) -> dict[int, Channel]:
    types = {0: ""} | {key: schema.name for key, schema in summary.schemas.items()}  # 0 means none.
    return {
        key: Channel.stored(channel.topic, types[channel.schema_id])
        for key, channel in summary.channels.items()
        if channel.schema_id in types
    }


def _block_of(chunk: records.ChunkIndex) -> _Block:
    place = chunk.chunk_start_offset, chunk.chunk_start_offset + chunk.chunk_length
    times = chunk.message_start_time, chunk.message_end_time
    return _Block(*place, *times, tuple(chunk.message_index_offsets), chunk.uncompressed_size)


def _read_summary(stream: IO[bytes]) -> tuple[Summary, bool]:
    """Check the summary's CRC, which the library does not. Also say whether the data has a CRC."""
    reader = SeekingReader(stream)
    size = stream.seek(0, os.SEEK_END)
    footer = stream.seek(max(0, size - _FOOTER.size))
    opcode, start, crc = _FOOTER.unpack(stream.read().ljust(_FOOTER.size))
    if opcode != Opcode.FOOTER or start > footer:
        raise ValueError("it has no footer")
    stream.seek((start or footer) - 4)  # The data ends with its CRC.
    has_data_crc = any(stream.read(4))
    if crc and crc != zlib.crc32(stream.read()[:-_CRC_AND_MAGIC]):
        raise ValueError("its summary fails its checksum")
    return reader.get_summary() or Summary(), has_data_crc
