"""When a radar's frames were recorded, and what they held. Times are seconds into the bag."""

import math
from array import array
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.objects import POSITION, RadarFrame
from fleet_adapter.node.pipeline import Arrival, Pipeline
from fleet_adapter.node.wire.table import Array

# A silence is a fault if it is longer than so many s and periods. Half of that is noted too, since
# a silence of all radars is a little longer for some than for others.
_SHORTEST_GAP, _GAP_PERIODS = 0.5, 5
_COUNTING = 1.2  # s after a gap, by which the node has counted the frames that are missing in it.
_MOST_ROWS = 20_000  # Of a longer drive, only every second frame is kept, then every fourth...
_BINS = 240
_FARTHEST = 1000.0  # m. No radar sees an object that is further away.


@dataclass(slots=True)
class Gap:
    start: float  # When the last frame before it came, or 0.
    end: float
    is_lost: bool = True  # If not, its frames were only recorded late.
    is_long: bool = True  # If not, it is only some missed frames.
    is_shared: bool = False  # If so, it does not count against the radar.
    missed: int = 0  # Frames.

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Measures(NamedTuple):
    """A radar's drive in numbers. What is not known is None."""

    rate: float | None  # Hz: the frames that came in a second, outside the gaps.
    usual_rate: float | None  # Hz: the rate without losses, as the node has learnt it.
    missed: int | None  # Frames.
    gaps: list[Gap]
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
    """Make it before the replay, and call `finish` after."""

    def __init__(self, radar: Pipeline, ego: Ego) -> None:
        self.gaps: list[Gap] = []
        self._radar, self._ego = radar, ego
        self.frames = self._missed = 0
        self._first = self._last = self._length = self._age = 0.0
        self._period: float | None = None
        self._columns = [array("d") for _ in ("time", "age", "objects", "range")]
        self._stride = 1
        radar.observers.append(self._add)

    def finish(self, length: float) -> None:
        self._length, timeout = length, self._radar.settings.timeout
        self._follow_the_node(self._last)
        for gap in self.gaps:
            gap.is_long = gap.seconds > self._shortest_gap()
        # A recorder takes a moment to find each topic, so at the ends only the timeout counts.
        for gap in Gap(0.0, self._first), Gap(self._last, length):
            if gap.seconds > timeout:
                gap.missed = int(gap.seconds / (self._period or math.inf))
                self._missed += gap.missed  # The node cannot count these.
                self.gaps.append(gap)
        self.gaps.sort(key=lambda gap: gap.start)

    def measures(self) -> Measures:
        inner = [
            g for g in self.gaps if g.is_lost and g.is_long and self._first <= g.start < self._last
        ]
        seconds = self._last - self._first - sum(gap.seconds for gap in inner)
        intervals = self.frames - 1 - len(inner)
        excused = sum(gap.missed for gap in self.gaps if gap.is_shared)
        _, age, objects, reach = (_median(np.array(column)) for column in self._columns)
        return Measures(
            rate=intervals / seconds if intervals > 0 and seconds > 0 else None,
            usual_rate=self._period and 1 / self._period,
            missed=self._missed - excused if self._period else None,
            gaps=[gap for gap in self.gaps if gap.is_long and not gap.is_shared],
            age=age,
            objects=None if objects is None else int(objects),
            range=reach and round(reach, 1),
        )

    def curves(self) -> Curves:
        times, _, objects, reach = map(np.array, self._columns)
        edges = np.linspace(0, max(self._length, 1e-9), min(int(self._length) or 1, _BINS) + 1)

        def means(values: Array) -> Array:
            known = ~np.isnan(values)
            sums, counts = (
                np.histogram(times[known], edges, weights=of)[0] for of in (values[known], None)
            )
            return np.where(counts, sums / np.maximum(counts, 1), math.nan)

        rate = np.histogram(times, edges)[0] * self._stride / edges[1]
        return Curves(edges, rate, means(objects), means(reach))

    def _add(self, arrival: Arrival) -> None:
        now, frame, timing = arrival.now, arrival.frame, self._radar.timing
        is_noted = timing.last and timing.last.received == now and timing.offset is not None
        age = -(timing.offset or 0.0) if is_noted else math.nan
        self._follow_the_node(now)
        if not self.frames:
            self._first = now
        elif (silence := now - self._last) > (
            self._shortest_gap() if self._period else _SHORTEST_GAP
        ) / 2:
            self.gaps.append(Gap(self._last, now, is_lost=not age - self._age > silence / 2))
        if not self.frames % self._stride:
            sight = (len(frame.objects.uuids), self._reach(frame)) if frame else (math.nan,) * 2
            for column, value in zip(self._columns, (now, age, *sight), strict=True):
                column.append(value)
            if len(self._columns[0]) == _MOST_ROWS:
                self._columns, self._stride = [of[::2] for of in self._columns], 2 * self._stride
        self.frames, self._last, self._age = self.frames + 1, now, age

    def _shortest_gap(self) -> float:
        periods = _GAP_PERIODS * (self._period or math.inf)
        return max(_SHORTEST_GAP, min(self._radar.settings.timeout, periods))

    def _follow_the_node(self, now: float) -> None:
        timing = self._radar.timing
        if self.gaps and now < self.gaps[-1].end + _COUNTING:
            self.gaps[-1].missed += timing.missed_frames - self._missed
        self._missed = timing.missed_frames
        if usual := timing.cadence.usual:
            self._period = usual.period

    def _reach(self, frame: RadarFrame) -> float:
        """Objects that are not in the vehicle's frame are in the radar's own."""
        mount = self._radar.mount.corrected() if frame.frame_id == self._ego.frame else None
        distances = abs(frame.objects.plane(POSITION) - (mount.position if mount else 0))
        return float(distances[distances < _FARTHEST].max(initial=0)) or math.nan


def _median(values: Array) -> float | None:
    known = np.sort(values[~np.isnan(values)])
    return float(known[(len(known) - 1) // 2]) if len(known) else None
