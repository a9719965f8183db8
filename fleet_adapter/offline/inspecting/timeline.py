"""When a radar's frames were recorded. Times are seconds from the start of the bag."""

import math
from statistics import median
from typing import NamedTuple

from fleet_adapter.offline.inspecting.thinned import Thinned
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.timing.stamps import Gap

_SHORTEST_GAP = 0.5  # s
_GAP_INTERVALS = 5  # Mean intervals. Shorter silences are only missed frames.
_BINS = 240


class RecordedGap(NamedTuple):
    start: float  # When the last frame before it came, or 0.
    seconds: float


class Timeline:
    def __init__(self, radar: Pipeline, length: float) -> None:
        self.frames = 0
        self.bin_seconds = max(length / _BINS, length / max(length // 1, 1), 1e-9)
        self.bins = [0] * max(round(length / self.bin_seconds), 1)  # The frames in each.
        self._radar, self._length = radar, length
        self._ages: Thinned[float] = Thinned(1000)
        self._first = self._last = 0.0
        self._period: float | None = None
        self._silences: list[RecordedGap] = []
        self._losses: list[int] = []  # The frames that the node missed in each.
        radar.timing.on_gap = self._note_loss

    def add(self, now: float, age: float | None) -> None:
        if not self.frames:
            self._first = now
        elif now - self._last > _SHORTEST_GAP:
            self._silences.append(RecordedGap(self._last, now - self._last))
        self.frames += 1
        self._last = now
        self.bins[min(int(now / self.bin_seconds), len(self.bins) - 1)] += 1
        if age is not None:
            self._ages.add(age)
        if usual := self._radar.timing.cadence.usual:
            self._period = usual.period

    @property
    def age(self) -> float | None:
        """The median of record time minus stamp."""
        return median(self._ages.items) if self._ages.items else None

    @property
    def usual_rate(self) -> float | None:
        """The radar's own beat, as the node has learnt it."""
        return 1 / self._period if self._period else None

    @property
    def rate(self) -> float | None:
        """The frames that came in a second, outside the gaps."""
        gaps = self._inner_gaps()
        seconds = self._last - self._first - sum(gap.seconds for gap in gaps)
        intervals = self.frames - 1 - len(gaps)
        return intervals / seconds if intervals > 0 and seconds > 0 else None

    @property
    def gaps(self) -> list[RecordedGap]:
        before, after = self._edges()
        return [*before, *self._inner_gaps(), *after]

    @property
    def missed(self) -> int | None:
        """What the node counted, and the frames of gaps at the ends, which it cannot count."""
        if not self._period:
            return None
        at_ends = sum(int(gap.seconds / self._period) for end in self._edges() for gap in end)
        return self._radar.timing.missed_frames + at_ends

    @property
    def missed_outside_gaps(self) -> int:
        in_gaps = sorted(self._losses, reverse=True)[: len(self._inner_gaps())]
        return self._radar.timing.missed_frames - sum(in_gaps)

    def _inner_gaps(self) -> list[RecordedGap]:
        mean = (self._last - self._first) / (self.frames - 1) if self.frames > 1 else math.inf
        limit = min(self._radar.settings.timeout, _GAP_INTERVALS * mean)
        return [silence for silence in self._silences if silence.seconds > limit]

    def _edges(self) -> list[list[RecordedGap]]:
        """A recorder takes a moment to find each topic, so here the node's timeout holds."""
        ends = RecordedGap(0.0, self._first), RecordedGap(self._last, self._length - self._last)
        return [[gap] if gap.seconds > self._radar.settings.timeout else [] for gap in ends]

    def _note_loss(self, loss: Gap) -> None:
        if loss.seconds > _SHORTEST_GAP:
            self._losses.append(loss.frames)
