"""Recognise the topics of Autoware's noise filter in a recording, and find the filter's limit.

The filter splits each frame of a driver in two, by the size of each track's velocity.y.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from fleet_adapter.node.inputs import Reader
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.naming import folder_of, radar_of, words
from fleet_adapter.tools.init.sample import Sample, SampledList, sampled

STOCK_LIMIT = 7.0  # m/s

_CLOSE_ENOUGH = 0.3  # m/s. The limit need not be known better: an ARS408 has steps of 0.25 m/s.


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


def find_noise_filters(
    recording: Recording, readers: dict[Channel, Reader], sample: Sample
) -> list[NoiseFilter]:
    """Tell a filter's outputs by their names or, under other names, by the tracks in them."""

    def upstream_first(topic: str) -> tuple[object, ...]:
        lists = sample[topic]
        mean = sum(entry.length for entry in lists) / max(len(lists), 1)
        named = words(topic)
        return "noise" in named, "filtered" in named, "raw" not in named, -mean, len(topic)

    source: dict[str, str] = {}  # The driver's topic of each output of a filter.
    ranked = sorted((channel.topic for channel in readers), key=upstream_first)
    for one, other in permutations(ranked, 2):
        if one not in source and other not in source and other not in source.values():
            named = is_named_output(other) and radar_of(other) == radar_of(one)
            beside = folder_of(other) == folder_of(one)
            if named or _repeats(sample[other], sample[one], beside, one in source.values()):
                source[other] = one

    filters = {raw: NoiseFilter(raw) for raw in source.values()}
    for output in sorted(source):
        found = filters[source[output]]
        (found.noise if _has_noise(output, found.raw, sample) else found.passed).append(output)
    _measure(recording, readers, list(filters.values()))
    return list(filters.values())


def is_named_output(topic: str) -> bool:
    return not words(topic).isdisjoint(("filtered", "noise"))


def _repeats(
    part: list[SampledList], whole: list[SampledList], beside: bool, is_filtered: bool
) -> bool:
    """Say whether one topic has nothing but tracks of another.

    Simulated radars may share their stamps and even their tracks. So a topic that has all of the
    tracks counts only if it is `beside` the other, in the same namespace. One that has none also
    needs the other to be known as a filter's input, which `is_filtered` says.
    """
    frames = {(entry.stamp, entry.frame_id): entry.positions for entry in whole}
    pairs = [
        (of.positions, frames[key]) for of in part if (key := (of.stamp, of.frame_id)) in frames
    ]
    if not pairs or not all(np.isin(some, every).all() for some, every in pairs):
        return False
    if not any(len(some) for some, _ in pairs):
        return beside and is_filtered
    return beside or any(len(some) < len(every) for some, every in pairs)


def _measure(
    recording: Recording, readers: dict[Channel, Reader], filters: list[NoiseFilter]
) -> None:
    """Narrow down each limit, and read no further than that takes."""
    filter_of = {topic: one for one in filters for topic in one.outputs}
    # If the bag has only one output, the other is the rest of the driver's frame.
    filter_of |= {one.raw: one for one in filters if len(one.outputs) == 1}
    raw_frames: dict[str, tuple[int, set[float]]] = {}  # The latest stamp and speeds, by topic.
    for channel, time, data in recording.read([of for of in readers if of.topic in filter_of]):
        if (one := filter_of[topic := channel.topic]).is_measured:
            continue
        with suppress(DecodeError):
            frame = sampled(time, data, readers[channel])
            stamp, speeds = frame.stamp, set(frame.lateral_speeds.tolist())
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
        min(
            (entry.lateral_speeds.min(initial=math.inf) for entry in sample[name]), default=math.inf
        )
        for name in (topic, raw)
    )
    return bool(own == math.inf or own > every)
