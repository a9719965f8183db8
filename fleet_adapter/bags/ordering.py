"""Put the messages of overlapping pieces of a bag into the order of their record times."""

import heapq
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from fleet_adapter.bags.storage import Channel, Message


def merged(pieces: Iterable[tuple[int, Iterator[Message]]]) -> Iterator[Message]:
    """Merge sorted pieces, each given with its start. None is touched before its time has come."""
    heap: list[tuple[int, int, Message | None, Iterator[Message]]] = [
        (start, place, None, messages) for place, (start, messages) in enumerate(pieces)
    ]
    heapq.heapify(heap)
    while heap:
        _, place, message, messages = heap[0]
        if message:
            yield message
        if message := next(messages, None):
            heapq.heapreplace(heap, (message[1], place, message, messages))
        else:
            heapq.heappop(heap)


def most_held(pieces: Iterable[tuple[int, int, int]]) -> int:
    """Give the most bytes that a merge would hold at once, from each piece's start, end, size."""
    held = most = 0
    ends: list[tuple[int, int]] = []
    for start, end, size in sorted(pieces):
        while ends and ends[0][0] <= start:
            held -= heapq.heappop(ends)[1]
        heapq.heappush(ends, (end, size))
        held += size
        most = max(most, held)
    return most


def sorted_on_disk(messages: Iterable[Message]) -> Iterator[Message]:
    with closing(sqlite3.connect("")) as spill:  # A temporary file that has no name.
        spill.execute("CREATE TABLE messages(topic, type, time, data)")
        spill.execute("CREATE INDEX by_time ON messages(time)")
        rows = ((*channel, time, data) for channel, time, data in messages)
        spill.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        for topic, kind, time, data in spill.execute("SELECT * FROM messages ORDER BY time, rowid"):
            yield Channel(topic, kind), time, data
