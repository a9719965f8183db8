"""Recognise the topics of Autoware's noise filter in a recording, and find the filter's limit.

The filter splits each frame of a driver in two, by the size of each track's velocity.y.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import permutations

from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.messages import RADAR_TRACKS
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.storage import Channel
from fleet_adapter.tools.init.naming import folder_of, radar_of, words
from fleet_adapter.tools.init.sample import Sample, track_fields

STOCK_LIMIT = 7.0  # m/s

_CLOSE_ENOUGH = 0.3  # m/s. The limit need not be known better: an ARS408 has steps of 0.25 m/s.

_Positions = dict[tuple[int, str], set[tuple[float, ...]]]  # Tracks' x and y, by stamp and frame.


@dataclass
class NoiseFilter:
    """A driver's topic, those that were filtered from it, and what they show of the limit."""

    raw: str
    passed: list[str] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)
    fastest_kept: float = 0.0  # m/s sideways
    slowest_dropped: float = math.inf

    @property
    def outputs(self) -> list[str]:
        return self.passed + self.noise

    @property
    def is_measured(self) -> bool:
        return self.slowest_dropped - self.fastest_kept < _CLOSE_ENOUGH

    @property
    def limit(self) -> float | None:
        """The stock limit if it fits the data, else the roundest that does, if there is one."""
        low, high = self.fastest_kept, self.slowest_dropped
        # The next multiples of 1, 0.5, 0.25, 0.1 and 0.01 m/s.
        above = (math.floor(low * parts + 1) / parts for parts in (1, 2, 4, 10, 100))
        fitting = (limit for limit in (STOCK_LIMIT, *above, high) if low < limit <= high)
        return next(fitting, None)

    def explain(self, radar: str) -> str:
        outputs, low, high = " and ".join(self.outputs), self.fastest_kept, self.slowest_dropped
        if self.limit is None:
            return (
                f"{outputs} repeat tracks of {radar}, but are not split by their lateral speed. "
                "No key replaces that filter."
            )
        dropped = "dropped none" if high == math.inf else f"dropped those from {high:.2f} m/s"
        which = "the stock limit" if self.limit == STOCK_LIMIT else "the roundest limit that fits"
        return (
            f"max_lateral_speed of {radar} replaces the noise filter behind {outputs}. That passed "
            f"tracks up to {low:.2f} m/s and {dropped}; {self.limit:g} m/s is {which}."
        )


def find_noise_filters(recording: Recording, sample: Sample) -> list[NoiseFilter]:
    """Tell a filter's outputs by their names or, under other names, by the tracks in them."""
    topics = recording.topics(RADAR_TRACKS)
    if len(topics) < 2:
        return []
    positions = {topic: _positions(sample, topic) for topic in topics}

    def upstream_first(topic: str) -> tuple[object, ...]:
        lists = sample[topic]
        mean = sum(entry.length for entry in lists) / max(len(lists), 1)
        named = words(topic)
        return "noise" in named, "filtered" in named, "raw" not in named, -mean, len(topic)

    source: dict[str, str] = {}  # The driver's topic of each output of a filter.
    ranked = sorted(topics, key=upstream_first)
    for one, other in permutations(ranked, 2):
        if one not in source and other not in source and other not in source.values():
            named = is_named_output(other) and radar_of(other) == radar_of(one)
            beside = folder_of(other) == folder_of(one)
            if named or _repeats(positions[other], positions[one], beside, one in source.values()):
                source[other] = one

    filters = {raw: NoiseFilter(raw) for raw in source.values()}
    for output in sorted(source):
        found = filters[source[output]]
        (found.noise if _has_noise(output, found.raw, sample) else found.passed).append(output)
    _measure(recording, list(filters.values()))
    return list(filters.values())


def is_named_output(topic: str) -> bool:
    return not words(topic).isdisjoint(("filtered", "noise"))


def _positions(sample: Sample, topic: str) -> _Positions:
    positions: _Positions = {}
    for entry in sample[topic]:
        _, columns = track_fields(entry.data, "position.x", "position.y")
        positions.setdefault((entry.stamp, entry.frame_id), set()).update(
            zip(*columns, strict=True)
        )
    return positions


def _repeats(part: _Positions, whole: _Positions, beside: bool, is_filtered: bool) -> bool:
    """Say whether one topic has nothing but tracks of another.

    Simulated radars may share their stamps and even their tracks. So a topic that has all of the
    tracks counts only if it is `beside` the other, in the same namespace. One that has none also
    needs the other to be known as a filter's input, which `is_filtered` says.
    """
    pairs = [(part[header], whole[header]) for header in part.keys() & whole.keys()]
    if not pairs or not all(some <= every for some, every in pairs):
        return False
    if not any(some for some, _ in pairs):
        return beside and is_filtered
    return beside or any(some < every for some, every in pairs)


def _measure(recording: Recording, filters: list[NoiseFilter]) -> None:
    """Narrow down each limit, and read no further than that takes."""
    filter_of = {topic: one for one in filters for topic in one.outputs}
    # If the bag has only one output, the other is the rest of the driver's frame.
    filter_of |= {one.raw: one for one in filters if len(one.outputs) == 1}
    raw_frames: dict[str, tuple[int, set[float]]] = {}  # The latest stamp and speeds, by topic.
    for (topic, _), _, data in recording.read([Channel(t, RADAR_TRACKS) for t in filter_of]):
        if (one := filter_of[topic]).is_measured:
            continue
        with suppress(DecodeError):
            stamp, speeds = _lateral_speeds(data)
            if topic == one.raw:
                raw_frames[topic] = stamp, speeds
                continue
            raw_stamp, raw_speeds = raw_frames.get(one.raw, (None, set()))
            rest = raw_speeds - speeds if raw_stamp == stamp else set()
            kept, dropped = (rest, speeds) if topic in one.noise else (speeds, rest)
            one.fastest_kept = max((one.fastest_kept, *kept))
            one.slowest_dropped = min((one.slowest_dropped, *dropped))
        if all(one.is_measured for one in filters):
            return


def _has_noise(topic: str, raw: str, sample: Sample) -> bool:
    """Tell the output with the dropped tracks by its name, or else by its lack of slow tracks."""
    if is_named_output(topic):
        return "filtered" not in words(topic)
    own, every = (
        [speed for entry in sample[name] for speed in _lateral_speeds(entry.data)[1]]
        for name in (topic, raw)
    )
    return not own or min(own) > min(every, default=0)


def _lateral_speeds(data: bytes) -> tuple[int, set[float]]:
    stamp, (speeds,) = track_fields(data, "velocity.y")
    return stamp, {abs(speed) for speed in speeds if math.isfinite(speed)}
