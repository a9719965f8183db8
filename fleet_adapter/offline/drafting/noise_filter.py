"""Recognise the topics of Autoware's noise filter in a recording, and find the filter's limit.

The filter splits each frame of a driver in two, by the size of each track's velocity.y.
"""

import math
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import permutations

from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import Channel
from fleet_adapter.offline.drafting.naming import folder_of, radar_of, words
from fleet_adapter.offline.drafting.sample import Sample, track_fields
from fleet_adapter.wire.cdr import DecodeError
from fleet_adapter.wire.messages import RADAR_TRACKS

STOCK_LIMIT = 7.0  # m/s

_CLOSE_ENOUGH = 0.3  # m/s between the two sides of the limit. An ARS408 has steps of 0.25 m/s.

_Places = dict[tuple[int, str], set[tuple[float, ...]]]  # Of the tracks, by stamp and frame id.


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
    def limit(self) -> float | None:
        """The stock limit if it fits the data, else the roundest that does, if there is one."""
        low, high = self.fastest_kept, self.slowest_dropped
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
    places = {topic: _places(sample, topic) for topic in topics}

    def upstream_first(topic: str) -> tuple[object, ...]:
        lists = sample[topic]
        mean = sum(entry.length for entry in lists) / max(len(lists), 1)
        named = words(topic)
        return "noise" in named, "filtered" in named, "raw" not in named, -mean, len(topic)

    source: dict[str, str] = {}
    ranked = sorted(topics, key=upstream_first)
    for one, other in permutations(ranked, 2):
        if one not in source and other not in source and other not in source.values():
            named = is_named_output(other) and radar_of(other) == radar_of(one)
            beside = folder_of(other) == folder_of(one)
            if named or _repeats(places[other], places[one], beside, one in source.values()):
                source[other] = one

    filters = {raw: NoiseFilter(raw) for raw in source.values()}
    for output in sorted(source):
        found = filters[source[output]]
        (found.noise if _has_noise(output, found.raw, sample) else found.passed).append(output)
    _measure(recording, list(filters.values()))
    return list(filters.values())


def is_named_output(topic: str) -> bool:
    return not words(topic).isdisjoint(("filtered", "noise"))


def _places(sample: Sample, topic: str) -> _Places:
    places: _Places = {}
    for entry in sample[topic]:
        _, columns = track_fields(entry.data, "position.x", "position.y")
        places.setdefault((entry.stamp, entry.frame_id), set()).update(zip(*columns, strict=True))
    return places


def _repeats(part: _Places, whole: _Places, beside: bool, is_filtered: bool) -> bool:
    """Say whether one topic has nothing but tracks of another.

    Simulated radars may share their stamps and even their tracks, so a topic that has all of the
    tracks, or none, counts only if it lies beside the other.
    """
    pairs = [(part[header], whole[header]) for header in part.keys() & whole.keys()]
    if not pairs or not all(some <= every for some, every in pairs):
        return False
    if not any(some for some, _ in pairs):
        return beside and is_filtered
    return beside or any(some < every for some, every in pairs)


def _measure(recording: Recording, filters: list[NoiseFilter]) -> None:
    """Narrow down each limit, and read no further than that takes."""
    open_filters = {topic: one for one in filters for topic in _telling_topics(one)}
    raw_frames: dict[str, tuple[int, set[float]]] = {}
    wanted = [Channel(topic, RADAR_TRACKS) for topic in open_filters]
    with closing(recording.read(wanted)) as messages:
        while open_filters and (message := next(messages, None)):
            (topic, _), _, data = message
            if not (one := open_filters.get(topic)):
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
            if one.slowest_dropped - one.fastest_kept < _CLOSE_ENOUGH:
                open_filters = {name: of for name, of in open_filters.items() if of is not one}


def _telling_topics(one: NoiseFilter) -> list[str]:
    """With only one output in the bag, the other is what the driver's frame has besides."""
    return one.outputs if len(one.outputs) > 1 else [one.raw, *one.outputs]


def _has_noise(topic: str, raw: str, sample: Sample) -> bool:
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
