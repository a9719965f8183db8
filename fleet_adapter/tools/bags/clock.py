"""Turn record times into the times of the /clock that a bag has recorded.

A simulator stamps its messages with /clock, while the recorder notes the wall clock's time. The
two may be years apart and run at different speeds. All times here are in nanoseconds.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import stamp_of
from fleet_adapter.node.wire.messages import FIELDS
from fleet_adapter.tools.bags.storage import FOREVER, Channel, Message, Span
from fleet_adapter.tools.bags.stored import StoredBag

CLOCK = Channel("/clock", "rosgraph_msgs/msg/Clock")

_SAME = 10**8  # Clocks that differ by less need not be told apart.
_NEAR = 2 * 10**9  # A stamp that is further from /clock does not follow it.
_SPACING = 5 * 10**7  # Readings of /clock are thinned to about this spacing, to save memory.
_LONGEST_PERIOD = 10**9  # /clock is published at least this often.
_FASTEST_PACE = 100  # If /clock seems to run this much faster than the wall clock, it has jumped.


class RecordedClock:
    """Interpolates between readings of /clock, and stands still before and after them.

    Its times never jump, so that they can order a bag's messages. If /clock goes from 60 s back to
    0 s, `time_of` counts on from 60 s, `steps` has 60 s, and `shown_at` turns 61 s into 1 s.
    """

    def __init__(self, readings: Iterable[tuple[int, int]]) -> None:
        """Take each message's record time and the time in it, in the order of the bag."""
        self.records, self._times = records, times = array("q"), array("q")  # Of each reading.
        self.steps = array("q")
        self._shifts = array("q", [0])  # A time minus /clock: at first, and after each step.
        for record, shown in readings:
            time = shown + self._shifts[-1]
            if times:
                passed, advance = record - records[-1], time - times[-1]
                if not -_SAME < advance < _LONGEST_PERIOD + _FASTEST_PACE * passed:  # A jump.
                    time = times[-1] + min(passed, _SPACING) + 1
                    self.steps.append(time)
                    self._shifts.append(time - shown)
                time = max(time, times[-1])
            if len(times) > 1 and max(record - records[-2], time - times[-2]) < _SPACING:
                del records[-1], times[-1]
            records.append(record)
            times.append(time)

    def extend_to(self, record: int) -> None:
        """Let the clock run at its mean pace back to an earlier record time, or on to a later."""
        records, times = self.records, self._times
        pace = (times[-1] - times[0]) / max(records[-1] - records[0], 1)
        edge, place = (0, 0) if record < records[0] else (-1, len(records))
        times.insert(place, max(0, times[edge] + round((record - records[edge]) * pace)))
        records.insert(place, record)

    def time_of(self, record: int) -> int:
        records, times = self.records, self._times
        after = bisect_right(records, record)
        if after in (0, len(records)):
            return times[-1] if after else times[0]
        passed, between = record - records[after - 1], records[after] - records[after - 1]
        return times[after - 1] + (times[after] - times[after - 1]) * passed // between

    def shown_at(self, time: int) -> int:
        return time - self._shifts[bisect_right(self.steps, time)]

    def record_span(self, span: Span) -> Span:
        """Give record times that include all of a span of the clock's times."""
        first, last = (bisect_left(self._times, time) for time in span)
        return (
            self.records[first - 1] if first else FOREVER[0],
            self.records[last] if last < len(self.records) else FOREVER[1],
        )


def recorded_clock(bag: StoredBag) -> RecordedClock | None:
    """Read /clock, if the stamps follow it and the record times do not."""
    stamped = {channel for channel in +bag.counts if "header" in FIELDS.get(channel.type, ())}
    if not (bag.counts[CLOCK] and stamped):
        return None
    if sum(map(_votes_for_clock, bag.samples({CLOCK, *stamped}))) <= 0:
        return None
    messages = bag.read([CLOCK], (bag.start, FOREVER[1]))
    clock = RecordedClock((record, shown) for _, record, shown in _times_in(messages))
    # The recorder may have found /clock later than other topics, or have lost it earlier.
    first, last = clock.records[0], clock.records[-1]
    for _, record, _ in bag.first(stamped, (bag.start, first)):
        clock.extend_to(record)
    later = bag.read(stamped, (last + 1, FOREVER[1]))
    if last := max((record for _, record, _ in later), default=0):
        clock.extend_to(last)
    return clock


def _votes_for_clock(messages: list[Message]) -> int:
    """Count the stamps that follow /clock, less those that follow the record time."""
    votes = offset = 0
    for channel, record, stamp in _times_in(messages):
        if channel == CLOCK:
            offset = stamp - record
        elif abs(offset) > _SAME:
            from_clock, from_record = abs(stamp - record - offset), abs(stamp - record)
            if min(from_clock, from_record) < _NEAR:
                votes += 1 if from_clock < from_record else -1
    return votes


def _times_in(messages: Iterable[Message]) -> Iterator[tuple[Channel, int, int]]:
    """Give the time that each message begins with. A time of 0 means that no clock runs yet."""
    for channel, record, data in messages:
        with suppress(DecodeError):
            if (time := stamp_of(data)) > 0:
                yield channel, record, time
