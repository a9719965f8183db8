"""Put a bag's messages into the order in which they were recorded.

That is the order of their record times, unless the recorder's clock was set meanwhile.
"""

import heapq
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple, TypeVar

from fleet_adapter.tools.bags import FileMessage, Message

_LEAST_STEP = 2 * 10**8  # ns. A recorder's threads may write a little out of order.
_LONGEST_PAUSE = 30 * 86_400 * 10**9  # ns. No recorder waits longer: its clock was set forward.
_MOST_STEPS = 16  # A file with more is out of order.

_AnyMessage = TypeVar("_AnyMessage", Message, FileMessage)


class ClockStep(NamedTuple):
    """The recorder's clock was set between two messages of a file's busiest channel."""

    messages: int  # Of that channel, before the step.
    before: int  # The two messages' record times.
    after: int
    size: int  # ns by which the clock was set forward.


def merged(pieces: Iterable[tuple[int, Iterator[_AnyMessage]]]) -> Iterator[_AnyMessage]:
    """Merge sorted pieces, which come with their first times and in the order of those."""
    # For each piece that has begun: its next time, its place in the order, that message, the rest.
    heap: list[tuple[int, int, _AnyMessage, Iterator[_AnyMessage]]] = []

    def until(end: float) -> Iterator[_AnyMessage]:
        while heap and heap[0][0] <= end:
            _, place, message, messages = heapq.heappop(heap)
            yield message
            take(place, messages)

    def take(place: int, messages: Iterator[_AnyMessage]) -> None:
        if message := next(messages, None):
            heapq.heappush(heap, (message[1], place, message, messages))

    for place, (start, messages) in enumerate(pieces):
        yield from until(start)
        take(place, messages)
    yield from until(float("inf"))


def sorted_on_disk(messages: Iterable[FileMessage]) -> Iterator[FileMessage]:
    with closing(sqlite3.connect("")) as database:  # A temporary file that has no name.
        database.execute("CREATE TABLE messages(channel, time, data)")
        database.execute("CREATE INDEX by_time ON messages(time)")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?)", messages)
        yield from database.execute("SELECT * FROM messages ORDER BY time, rowid")


def find_steps(times: Iterable[int]) -> list[ClockStep]:
    """Find where the clock was set, from one channel's record times in the order of the file."""
    steps: list[ClockStep] = []
    start = after = period = longest = 0
    for count, (before, after) in enumerate(pairwise(times), 1):
        start = start or before
        if -_LEAST_STEP < after - before < _LONGEST_PAUSE or not before:  # 0 is no time yet.
            period = max(after - before, 0) if before else 0
            longest = max(longest, period)
        elif len(steps) == _MOST_STEPS or not after:
            return []
        else:
            steps.append(ClockStep(count, before, after, after - before - period))
    # Messages that are merely out of place leap forward as far as back, or end where others start.
    out_of_place = any(abs(step.size) < 2 * longest for step in steps)
    return [] if out_of_place or abs(after - start) <= 2 * longest else steps


def without_steps(
    messages: Iterable[FileMessage], busiest: int, steps: Sequence[ClockStep]
) -> Iterator[FileMessage]:
    """Take messages in the order of the file, and date them by the clock's last setting."""
    ahead, shift = list(steps), sum(step.size for step in steps)
    seen = latest = 0
    for key, time, data in messages:
        if ahead and seen >= (step := ahead[0]).messages:  # The step comes with one of the next.
            shift -= ahead.pop(0).size if abs(time - step.after) < abs(time - step.before) else 0
        seen += key == busiest
        latest = max(latest, time + shift)
        yield key, latest, data
