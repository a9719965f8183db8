"""A radar's own tracking: its ids, the drop-outs that change them, and coasting."""

import numpy as np

from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation.world import FIRST_OBJECT

_DROP_OUTS = 0.05  # Per track and second.
_DROP_OUT_SECONDS = (0.15, 0.8)
_COASTS = 0.2  # How often a track has no echo but is kept, per second.
_COAST_SECONDS = (0.05, 0.4)


class TrackIds:
    """Gives an object a new id whenever it comes into view, or back from a drop-out."""

    def __init__(self, slots: int, random: np.random.Generator) -> None:
        self._random = random
        self._issued = 0
        self._ids = np.zeros(slots, np.int64)
        self._lost_until = np.zeros(slots)

    def issue(self, count: int) -> Array:
        """Give so many ids that were never used."""
        self._issued += count
        return np.arange(self._issued - count, self._issued) + 1

    def forget(self) -> None:
        self._ids = np.zeros_like(self._ids)

    def follow(self, in_view: Array, seconds: Array) -> Array:
        """Give the id of each slot of the world, or 0 if it has no track, in a row per frame."""
        slots, times = len(self._ids), seconds[:, None]
        lost_from = seconds[0] + self._random.exponential(1 / _DROP_OUTS, slots)
        lost_from[:FIRST_OBJECT] = np.inf  # A staged ghost never drops out.
        lost_until = lost_from + self._random.uniform(*_DROP_OUT_SECONDS, slots)
        lost = (times < self._lost_until) | ((lost_from <= times) & (times < lost_until))
        self._lost_until = np.where(lost_from <= seconds[-1], lost_until, 0)

        tracked = in_view & ~lost
        new = tracked & ~np.vstack([self._ids > 0, tracked[:-1]])
        ids = np.zeros(tracked.shape, np.int64)
        ids[new] = self.issue(int(new.sum()))
        # Ids only grow, so a running maximum carries each one on to the later frames.
        latest: Array = np.maximum(np.maximum.accumulate(ids), self._ids) * tracked
        self._ids = latest[-1]
        return latest

    def coasting(self, seconds: Array) -> Array:
        """Give the time for which each slot has had no echo in each frame, or 0."""
        slots = len(self._ids)
        since = (seconds - seconds[0])[:, None] - self._random.exponential(1 / _COASTS, slots)
        lasts = self._random.uniform(*_COAST_SECONDS, slots)
        return np.where((since > 0) & (since < lasts), since, 0)
