"""Compare two radars by the objects that both see. Nothing else can place a mount."""

import numpy as np

from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.fit import BLOCKS, Equations
from fleet_adapter.node.watching.sample import RadarPose, Sightings
from fleet_adapter.node.wire.table import Array

_REACH = 10  # m within which two reports are tried as one object. A delay can move them this far.
_CELL = 0.5  # m
_NEAR = 1.5  # m between two reports of one object, once the radars' common offset is taken off.
_STANDS = 2.0  # m/s. A lower speed is noise, and two speeds may differ by twice this.
_FAR = 50.0  # m, at which the errors of bearing are as large as the others.
_PEAK = 2.0  # The true offset is this many times as common as the others along the same lane.
_MOST_OBJECTS = 5000


class Overlap:
    """Every pair of two radars' reports that might be one object."""

    def __init__(self, one: Sightings, other: Sightings, poses: tuple[RadarPose, RadarPose]):
        one = _in_view(one, poses[0], other, poses[1]).at_most(_MOST_OBJECTS)
        self.objects = len(one.beam)  # That the first has where the second looks.
        first, second = _neighbours(one, other)
        # The two frames of a look are not of quite the same time.
        velocity = (one.velocity[first] + other.velocity[second]) / 2
        velocity[abs(velocity) < _STANDS] = 0
        gaps = (one.place[first] - other.place[second]) / one.forward[first]
        gaps += velocity * (other.seconds[second] - one.seconds[first])
        alike = abs(one.velocity[first] - other.velocity[second]) < 2 * _STANDS
        self._one, self._other = one, other
        self._first, self._second = first[alike], second[alike]
        self._gaps, self._velocity = gaps[alike], velocity[alike]

    @property
    def agreement(self) -> float:
        """The share of the objects that the second radar has in the same place."""
        return len(self._matches(0j)) / max(self.objects, 1)

    def equations(self, radars: tuple[int, int]) -> Equations | None:
        """Say that matching reports are in one place. Return None if they match only by chance."""
        if (offset := self._common_offset()) is None:
            return None
        at = self._matches(offset)
        one, other = self._one.select(self._first[at]), self._other.select(self._second[at])
        if len(np.unique(one.look)) < BLOCKS:
            return None
        ones, relative = np.ones(len(at)), self._velocity[at] - one.carried
        slopes = relative, ones, 1j * ones  # Of the delay, x and y.
        rows = np.array(
            (self._gaps[at], -1j * one.beam, *slopes, 1j * other.beam, *(-row for row in slopes))
        )
        rows /= np.hypot(1, abs(one.beam) / _FAR)
        unknowns = np.concatenate([standing.unknowns_of(of)[: standing.Y + 1] for of in radars])
        return Equations(rows[0], rows[1:], unknowns, one.look)

    def _common_offset(self) -> complex | None:
        edges = np.arange(-_REACH, _REACH + _CELL, _CELL)
        counts = np.histogram2d(self._gaps.real, self._gaps.imag, (edges, edges))[0]
        counts = np.lib.stride_tricks.sliding_window_view(counts, (3, 3)).sum(axis=(2, 3))
        x, y = np.unravel_index(counts.argmax(), counts.shape)
        by_chance = np.median(counts[:, y])  # Along a rail, everything has some neighbour.
        if counts[x, y] < _PEAK * by_chance + 2 * BLOCKS:
            return None
        return complex(edges[x], edges[y]) + 1.5 * _CELL * (1 + 1j)

    def _matches(self, offset: complex) -> Array:
        """Give the index of each object's nearest pair, if that is near."""
        distances = abs(self._gaps - offset)
        order = np.lexsort((distances, self._first))
        nearest: Array = order[np.unique(self._first[order], return_index=True)[1]]
        return nearest[distances[nearest] < _NEAR]


def view_of(sightings: Sightings, pose: RadarPose) -> tuple[float, float, float]:
    """Give how far a radar sees in m, and how far to its right and its left in rad."""
    right, left = np.percentile(np.angle(sightings.beam / pose.axis), (1, 99))
    return float(np.percentile(abs(sightings.beam), 99)), right, left


def _in_view(one: Sightings, pose: RadarPose, other: Sightings, of_other: RadarPose) -> Sightings:
    reach, right, left = view_of(other, of_other)
    beams = (one.beam + pose.position - of_other.position) / of_other.axis
    bearings = np.angle(beams)
    return one.select((abs(beams) < reach) & (right < bearings) & (bearings < left))


def _neighbours(one: Sightings, other: Sightings) -> tuple[Array, Array]:
    """Give the indices of all pairs of one look that are within reach along the map's x axis."""
    # Looks lie far apart on this axis, so one sorted list serves them all.
    ours, theirs = (of.look * 1e6 + of.place.real % 1e5 for of in (one, other))
    order = theirs.argsort()
    starts, ends = theirs[order].searchsorted((ours - _REACH, ours + _REACH))
    counts = ends - starts
    first = np.arange(len(ours)).repeat(counts)
    second = order[np.arange(len(first)) + (ends - counts.cumsum()).repeat(counts)]
    near = abs(one.place[first] - other.place[second]) < _REACH
    return first[near], second[near]
