"""Learn what a radar usually sees."""

import math
from collections import deque
from statistics import median_high

import numpy as np

from fleet_adapter.watching.sample import Sample

_REMEMBERED = 45  # Samples.
_EARLY, _THINNING = (1, 3, 5, 8, 12), 20  # The samples that are kept: these, and every 20th.
_LEAST_VIEW = math.radians(40)  # To each side. Every radar of a vehicle has at least this.
_LENGTHWISE = math.cos(math.radians(15))  # Objects along the road draw a side radar's mean to it.
_FAR = 30.0  # m. Many radars have a wider view at a shorter range.


class Usual:
    """Medians over about the last quarter of an hour, so that snow cannot slowly become usual."""

    def __init__(self) -> None:
        self.objects, self.reach = 0, 0.0
        self.view = -_LEAST_VIEW, _LEAST_VIEW  # rad from its axis, to the right and to the left.
        self._kept: deque[tuple[int, float, float, float]] = deque(maxlen=_REMEMBERED)
        self._offered = 0
        self._directions = 0j  # The sum of those to its objects, while its mount is unknown.

    @property
    def is_new(self) -> bool:
        return self._offered < _EARLY[-1]

    def with_axis(self, sample: Sample) -> Sample:
        """Where the mount is unknown, take the radar to look where its objects usually are."""
        if sample.axis or not self._directions:
            return sample
        axis = self._directions / abs(self._directions)
        return sample._replace(axis=axis, is_lengthwise=abs(axis.real) > _LENGTHWISE)

    def add(self, sample: Sample, reach: float) -> None:
        self._offered += 1
        if self._offered not in _EARLY and self._offered % _THINNING:
            return
        if not sample.seat:
            self._directions += complex(np.nansum(np.exp(1j * np.angle(sample.position))))
        if not (sample := self.with_axis(sample)).axis:
            return
        beam = (sample.position - sample.seat) / sample.axis
        bearings = [_LEAST_VIEW, -_LEAST_VIEW, *np.angle(beam[abs(beam) > _FAR]).tolist()]
        self._kept.append((len(beam), reach, min(bearings), max(bearings)))
        objects, self.reach, right, left = map(median_high, zip(*self._kept, strict=True))
        self.objects, self.view = int(objects), (right, left)
