"""Read an MCAP file of any layout in the order of its record times."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain
from operator import itemgetter
from pathlib import Path

from mcap.opcode import Opcode

from fleet_adapter.bags.mcap_index import FileBlock, Index
from fleet_adapter.bags.mcap_records import MESSAGE, unchunked
from fleet_adapter.bags.ordering import merged, most_held, sorted_on_disk
from fleet_adapter.bags.storage import Channel, Contents, Message, Span, count_profiles

MOST_IN_MEMORY = 2**26  # Bytes. A file that is further out of order is sorted on disk.


class McapFile:
    def __init__(self, path: Path) -> None:
        self._stream = path.open("rb")
        try:
            index = Index(self._stream)
            self._blocks, self._channels = index.blocks, index.catalog.named()
            if unknown := set(+index.counts) - set(self._channels):
                raise ValueError(f"channel {min(unknown)} has messages but no description")
        except Exception:
            self.close()
            raise
        start = min((block.start for block in self._blocks), default=0)
        end = max((block.end for block in self._blocks), default=0)
        self.contents = Contents(Counter(), Counter(), (start, end))
        for key, channel in self._channels.items():
            offered = index.catalog.channels[key].metadata.get("offered_qos_profiles", "")
            self.contents.counts[channel] += index.counts[key]
            self.contents.publishers[channel] += count_profiles(offered)

    def read(self, wanted: Collection[Channel], span: Span) -> Iterator[Message]:
        channels = {key: channel for key, channel in self._channels.items() if channel in wanted}
        blocks = [
            block
            for block in self._blocks
            if block.start < span[1] and block.end >= span[0]
            if not block.channels or not block.channels.isdisjoint(channels)
        ]
        pieces = [(block.start, self._load(block, channels, span)) for block in blocks]
        largest = max((block.size for block in blocks), default=0)
        held = most_held((block.start, block.end, block.size) for block in blocks)
        if held > MOST_IN_MEMORY + 2 * largest:
            return sorted_on_disk(chain.from_iterable(messages for _, messages in pieces))
        return merged(pieces)

    def close(self) -> None:
        self._stream.close()

    def _load(
        self, block: FileBlock, channels: dict[int, Channel], span: Span
    ) -> Iterator[Message]:
        messages = []
        for opcode, stream, length in unchunked(self._stream, block.offset, block.stop):
            if opcode == Opcode.MESSAGE:
                if length < MESSAGE.size:
                    raise ValueError("a message is shorter than its header")
                key, time = MESSAGE.unpack(stream.read(MESSAGE.size))
                if key in channels and span[0] <= time < span[1]:
                    messages.append((channels[key], time, stream.read(length - MESSAGE.size)))
        yield from sorted(messages, key=itemgetter(1))
