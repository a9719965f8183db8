"""Put the messages of overlapping pieces of a bag into the order of their record times."""

import heapq
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import accumulate
from typing import TypeVar

from fleet_adapter.tools.bags.storage import FileMessage, Message

_AnyMessage = TypeVar("_AnyMessage", Message, FileMessage)


def merged(pieces: Iterable[tuple[int, Iterator[_AnyMessage]]]) -> Iterator[_AnyMessage]:
    """Merge sorted pieces, each given with its first time. None is read before that time."""
    # Each piece's next time, its place in the order, its next message once begun, and the rest.
    heap: list[tuple[int, int, _AnyMessage | None, Iterator[_AnyMessage]]] = [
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
    """Give the most bytes that `merged` would hold at once, from each piece's start, end, size."""
    changes = (change for start, end, size in pieces for change in ((start, size), (end, -size)))
    return max(accumulate(size for _, size in sorted(changes)), default=0)


def sorted_on_disk(messages: Iterable[FileMessage]) -> Iterator[FileMessage]:
    with closing(sqlite3.connect("")) as database:  # A temporary file that has no name.
        database.execute("CREATE TABLE messages(channel, time, data)")
        database.execute("CREATE INDEX by_time ON messages(time)")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?)", messages)
        yield from database.execute("SELECT * FROM messages ORDER BY time, rowid")
