"""Learn what a radar usually sees."""

import math
from collections import deque
from statistics import median_high

import numpy as np

from fleet_adapter.node.watching.sample import RadarPose, Sample

_REMEMBERED = 45  # Samples.
_EARLY, _THINNING = (1, 3, 5, 8, 12), 20  # The samples that are kept: these, and every 20th.
_LEAST_VIEW = math.radians(40)  # To each side. Every radar of a vehicle has at least this.
_FAR = 30.0  # m. Nearer objects do not widen the view, since many radars are wider at short range.
# This angle is narrow, since a side radar's objects lie along the road too.
_ALONG_ROAD = math.cos(math.radians(15))


class Usual:
    """Medians over about the last quarter of an hour, so that snow cannot slowly become usual."""

    def __init__(self) -> None:
        self.objects, self.reach = 0, 0.0  # How many it has, and how far it sees in m.
        self.view = -_LEAST_VIEW, _LEAST_VIEW  # rad from its axis, to the right and to the left.
        self.pose = RadarPose()  # For an unknown mount: it looks where its objects usually are.
        self._kept: deque[tuple[int, float, float, float]] = deque(maxlen=_REMEMBERED)
        self._offered = 0
        self._directions = 0j  # The sum of the unit vectors to its objects.

    @property
    def is_new(self) -> bool:
        return self._offered < _EARLY[-1]

    def add(self, sample: Sample, reach: float) -> None:
        self._offered += 1
        if self._offered not in _EARLY and self._offered % _THINNING:
            return
        if not sample.radar.position:
            self._directions += complex(np.nansum(np.exp(1j * np.angle(sample.beams))))
            mean = self._directions / (abs(self._directions) or 1)
            self.pose = RadarPose(0j, mean, sideways=abs(mean.real) <= _ALONG_ROAD)
        if not (axis := sample.radar.axis or self.pose.axis):
            return
        beams = sample.beams / axis
        bearings = [_LEAST_VIEW, -_LEAST_VIEW, *np.angle(beams[abs(beams) > _FAR]).tolist()]
        self._kept.append((len(beams), reach, min(bearings), max(bearings)))
        objects, self.reach, right, left = map(median_high, zip(*self._kept, strict=True))
        self.objects, self.view = int(objects), (right, left)
