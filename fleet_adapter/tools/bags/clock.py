"""Choose the clock that the nodes ran on, where a bag's record times are not that clock.

A simulator stamps its messages with /clock, while the recorder notes the wall clock's time. The
two may be years apart and run at different speeds. So may the stamps and record times of a bag
that was played and recorded again, where only the stamps are left to show the clock. All times
here are in nanoseconds.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from fleet_adapter.node.timing.stamps import EARLY, LATE
from fleet_adapter.node.wire import messages
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import stamp_of
from fleet_adapter.tools.bags import FOREVER, Channel, Message, Span
from fleet_adapter.tools.bags.stored import StoredBag

CLOCK = Channel("/clock", "rosgraph_msgs/msg/Clock")

_SAME = 10**8  # Clocks that differ by less need not be told apart.
_NEAR = 2 * 10**9  # A stamp that is further from /clock does not follow it.
_SPACING = 5 * 10**7  # Readings of /clock are thinned to about this spacing, to save memory.
_LONGEST_PERIOD = 10**9  # /clock is published at least this often.
_FASTEST_PACE = 100  # If /clock seems to run this much faster than the wall clock, it has jumped.
_RECORDED = 5.0  # s. Radars alone show a replay only by stamps that are older than this.
_USUAL_DELAY = 5 * 10**7  # From a radar's stamp to the arrival of its frame.
_SAMPLED = 60  # Messages at each place, which are enough to show the stamps' clock.


class _Reading(NamedTuple):
    channel: Channel
    record: int
    stamp: int


class RecordedClock:
    """Interpolates between the times on one topic, and stands still before and after them.

    Its times never jump, so that they can order a bag's messages. If /clock goes from 60 s back to
    0 s, `time_of` counts on from 60 s, `steps` has 60 s, and `shown_at` turns 61 s into 1 s.
    """

    def __init__(self, topic: str, readings: Iterable[tuple[int, int]]) -> None:
        """Take each message's record time and the time in it, in the order of the bag."""
        self.topic = topic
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

    @property
    def offset(self) -> float:
        """The seconds by which it is ahead of the record time, at its start."""
        return (self._times[0] - self.records[0]) / 1e9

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
    """Return the clock that the stamps follow, unless that is the recorder's."""
    stamped = {of for of in +bag.counts if "header" in messages.FIELDS.get(of.type, ())}
    if not (source := _simulators_clock(bag, stamped) or _inputs_clock(bag, stamped)):
        return None
    readings = _readings(bag.read([source], (bag.start, FOREVER[1])))
    delay = _delay_of(source)
    clock = RecordedClock(source.topic, ((record, stamp + delay) for _, record, stamp in readings))
    # The recorder may have found that topic later than others, or have lost it earlier.
    first, last = clock.records[0], clock.records[-1]
    for _, record, _ in bag.first(stamped, (bag.start, first)):
        clock.extend_to(record)
    later = bag.read(stamped, (last + 1, FOREVER[1]))
    if last := max((record for _, record, _ in later), default=0):
        clock.extend_to(last)
    return clock


def _simulators_clock(bag: StoredBag, stamped: set[Channel]) -> Channel | None:
    """Choose /clock if more stamps follow it than the record time."""
    votes = 0
    for sample in bag.samples({CLOCK, *stamped}) if bag.counts[CLOCK] and stamped else ():
        offset = 0
        for channel, record, stamp in _readings(sample):
            lead = stamp - bag.shown_at(record)
            if channel == CLOCK:
                offset = lead
            elif abs(offset) > _SAME and min(abs(lead - offset), abs(lead)) < _NEAR:
                votes += 1 if abs(lead - offset) < abs(lead) else -1
    return CLOCK if votes > 0 else None


def _inputs_clock(bag: StoredBag, stamped: set[Channel]) -> Channel | None:
    """Choose the odometry if more radars keep to it than to the record time.

    Failing that, if nothing keeps to the record time, choose the radar that most others keep to.
    """
    odometries = {of for of in stamped if of.type == messages.ODOMETRY}
    radars = {of for of in stamped if of.type in (messages.RADAR_OBJECTS, messages.RADAR_TRACKS)}
    # Other clouds and tracks may be a lidar's, so they count only where they must be the radars.
    radars = radars or {
        of for of in stamped if of.type in (messages.POINT_CLOUD, messages.TRACKED_OBJECTS)
    }
    count = _SAMPLED + 10 * len(radars)
    samples = [
        [
            _Reading(of, bag.shown_at(record), stamp)
            for of, record, stamp in _readings(islice(run, count))
        ]
        for run in (bag.samples(odometries | radars) if radars else ())
    ]
    readings = [reading for sample in samples for reading in sample]
    leads = [(reading.channel, (reading.stamp - reading.record) / 1e9) for reading in readings]
    on_record, prompt = _mostly(leads, -LATE, EARLY), _mostly(leads, -EARLY, EARLY)
    replayed = set() if on_record else _mostly(leads, -math.inf, -_RECORDED) & radars

    def followers(source: Channel) -> int:
        leads = [lead for sample in samples for lead in _leads_over(source, sample)]
        return len(_mostly(leads, -LATE, EARLY) & radars)

    for sources in odometries - prompt, replayed:
        # A clock that stands still is none.
        running = [
            of for of in sources if len({at.stamp for at in readings if at.channel == of}) > 1
        ]
        best = max(sorted(running), key=followers, default=None)
        # Odometry that may merely be late overrules the record time only for most radars.
        if best and followers(best) > len(on_record & radars) * (2 if best in on_record else 1):
            return best
    return None


def _leads_over(source: Channel, sample: list[_Reading]) -> Iterator[tuple[Channel, float]]:
    """Say by how many seconds each stamp is ahead of a source's last, while that source runs."""
    places = [place for place, reading in enumerate(sample) if reading.channel == source]
    for channel, _, stamp in sample[places[0] : places[-1] + 1] if places else ():
        if channel == source:
            clock = stamp + _delay_of(source)
        yield channel, (stamp - clock) / 1e9


def _mostly(leads: list[tuple[Channel, float]], least: float, most: float) -> set[Channel]:
    """Return the topics that have over two thirds of their leads within these limits."""
    fits = defaultdict(list)
    for channel, lead in leads:
        fits[channel].append(least <= lead <= most)
    return {channel for channel, each in fits.items() if 3 * sum(each) > 2 * len(each)}


def _delay_of(source: Channel) -> int:
    return 0 if source == CLOCK or source.type == messages.ODOMETRY else _USUAL_DELAY


def _readings(stored: Iterable[Message]) -> Iterator[_Reading]:
    """Give the time that each message begins with. A time of 0 means that no clock runs yet."""
    for channel, record, data in stored:
        with suppress(DecodeError):
            if (time := stamp_of(data)) > 0:
                yield _Reading(channel, record, time)
