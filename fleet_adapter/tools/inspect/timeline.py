"""When a radar's frames were recorded, and what they held. Times are seconds into the bag."""

import math
from collections import Counter
from statistics import median, median_low
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.inspect.thinned import Thinned

_SHORTEST_GAP = 0.5  # s
_GAP_INTERVALS = 5  # Mean intervals. Shorter silences are only missed frames.
_BINS = 240
_FARTHEST = 1000.0  # m. No radar sees an object that is further away.


class RecordedGap(NamedTuple):
    start: float  # When the last frame before it came, or 0.
    seconds: float


class Measures(NamedTuple):
    """A radar's drive in numbers. What is not known is None."""

    rate: float | None  # Hz: the frames that came in a second, outside the gaps.
    usual_rate: float | None  # Hz: the rate without losses, as the node has learnt it.
    missed: int | None  # Frames.
    gaps: list[RecordedGap]
    age: float | None  # s: the median of record time minus stamp.
    objects: float | None  # The median in a frame.
    range: float | None  # m: the median distance of a frame's farthest object.


class Curves(NamedTuple):
    """Means over equal parts of the drive. They are NaN where there is nothing to average."""

    edges: Array  # s
    rate: Array  # Hz
    objects: Array
    range: Array  # m


class Timeline:
    def __init__(self, radar: Pipeline, length: float) -> None:
        self._radar, self._length = radar, length
        self._frames = 0
        self._first = self._last = 0.0
        self._period: float | None = None
        self._silences: list[RecordedGap] = []
        self._ages: Thinned[float] = Thinned(1000)
        self._counts: Counter[float] = Counter()  # The frames with each number of objects,
        self._ranges: Counter[float] = Counter()  # and with each range, to a decimetre.
        bins = min(max(int(length), 1), _BINS)
        self._bin_seconds = max(length, 1e-9) / bins
        # For each part of the drive, the sums that `curves` divides.
        self._bins: list[Counter[str]] = [Counter() for _ in range(bins)]

    def add(self, now: float, age: float | None, distances: Array | None) -> None:
        """Take a frame, with its objects' distances from the radar unless it was dropped."""
        if not self._frames:
            self._first = now
        elif now - self._last > _SHORTEST_GAP:
            self._silences.append(RecordedGap(self._last, now - self._last))
        self._frames += 1
        self._last = now
        if age is not None:
            self._ages.add(age)
        if usual := self._radar.timing.cadence.usual:
            self._period = usual.period
        sums = self._bins[min(int(now / self._bin_seconds), len(self._bins) - 1)]
        sums["frames"] += 1
        if distances is None:
            return
        self._counts[len(distances)] += 1
        sums["counted"] += 1
        sums["objects"] += len(distances)
        if decimetres := round(10 * float(distances[distances < _FARTHEST].max(initial=0))):
            self._ranges[decimetres / 10] += 1
            sums["ranged"] += 1
            sums["decimetres"] += decimetres

    def measures(self) -> Measures:
        timeout, span = self._radar.settings.timeout, self._last - self._first
        mean = span / (self._frames - 1) if self._frames > 1 else math.inf
        inner = [of for of in self._silences if of.seconds > min(timeout, _GAP_INTERVALS * mean)]
        # A recorder takes a moment to find each topic, so at the ends only the timeout counts.
        ends = RecordedGap(0.0, self._first), RecordedGap(self._last, self._length - self._last)
        outer = [gap for gap in ends if gap.seconds > timeout]
        seconds, intervals = span - sum(gap.seconds for gap in inner), self._frames - 1 - len(inner)
        usual_rate = missed = None
        if period := self._period:  # The node cannot count what is missing at the ends.
            missed = self._radar.timing.missed_frames + sum(int(s / period) for _, s in outer)
            usual_rate = 1 / period
        return Measures(
            rate=intervals / seconds if intervals > 0 and seconds > 0 else None,
            usual_rate=usual_rate,
            missed=missed,
            gaps=sorted(inner + outer),
            age=median(self._ages.items) if self._ages.items else None,
            objects=median_low(self._counts.elements()) if self._counts else None,
            range=median_low(self._ranges.elements()) if self._ranges else None,
        )

    def curves(self) -> Curves:
        def ratio(total: str, count: str) -> Array:
            return np.array([of[total] / of[count] if of[count] else math.nan for of in self._bins])

        rate = np.array([of["frames"] for of in self._bins]) / self._bin_seconds
        edges = np.arange(len(rate) + 1) * self._bin_seconds
        return Curves(edges, rate, ratio("objects", "counted"), ratio("decimetres", "ranged") / 10)
