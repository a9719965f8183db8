"""Compare two radars by the objects that both see. Nothing else can place a mount."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.fit import BLOCKS, Equations
from fleet_adapter.node.watching.sample import Sightings
from fleet_adapter.node.wire.table import Array

# m along the vehicle and across it within which two reports are tried as one object. A delay moves
# them far along it.
_ALONG, _ACROSS = 10.0, 3.0
_LOOKS_APART = 2  # A standing object may pass from one radar's view into the other's.
_SCATTER = 0.16  # m between the places that two radars give for a thin post,
_FAR = 50.0  # and at this range in m the errors of bearing add as much again.
_STANDS = 2.0  # m/s. A lower speed is noise, and two speeds may differ by twice this.
_CELL = 0.25  # m
_LONG, _WIDE = 7, 5  # The cells along and across, over which offsets are counted together.
_PEAK = 4.0  # Standard deviations by which the true offset is more common than those beside it.
_MATCHED_BEFORE = 0.6  # The share of that which keeps a pair, so that it does not come and go.
_MOST_PAIRS = 500_000


def pairs_of(one: Sightings, other: Sightings, looks_apart: int) -> tuple[Array, ...]:
    """Give the indices of the reports that might be one object, with their gaps and velocity."""
    first, second = _neighbours(one, other, looks_apart)
    gaps = (one.place[first] - other.place[second]) / one.forward[first]
    near = (abs(gaps.real) < _ALONG) & (abs(gaps.imag) < _ACROSS)
    first, second, gaps = first[near], second[near], gaps[near]
    velocity = (one.velocity[first] + other.velocity[second]) / 2
    velocity[abs(velocity) < _STANDS] = 0
    gaps += velocity * (other.seconds[second] - one.seconds[first])
    alike = abs(one.velocity[first] - other.velocity[second]) < 2 * _STANDS
    alike &= (velocity == 0) | (one.look[first] == other.look[second])
    return first[alike], second[alike], gaps[alike], velocity[alike]


def strength_of(one: Sightings, other: Sightings) -> float:
    """Say how clearly two radars see the same objects. Below 1 it may be chance."""
    return _peak(*pairs_of(one, other, _LOOKS_APART)[:3])[1]


def equations(
    one: Sightings, other: Sightings, radars: tuple[int, int], have_matched: bool
) -> Equations | None:
    """Say that matching reports are in one place. Return None if they match only by chance."""
    first, second, gaps, velocity = pairs_of(one, other, _LOOKS_APART)
    offset, strength, weights = _peak(first, second, gaps)
    if strength < (_MATCHED_BEFORE if have_matched and abs(offset) < _WIDE * _CELL else 1):
        return None
    noise = np.hypot(1, abs(one.beam[first]) / _FAR)
    at = abs(gaps - offset) < _WIDE * _CELL * 1.5 * noise
    one, other, velocity = one.select(first[at]), other.select(second[at]), velocity[at]
    if len(np.unique(one.look)) < BLOCKS:
        return None

    # All is on the vehicle's axes at the first radar's look.
    ones, turn = np.ones(len(velocity)), other.forward / one.forward
    shared = (
        (one.origin - other.origin) / one.forward,
        1j * one.beam * (one.seconds - other.seconds),
        np.exp(1j * np.angle(one.beam)) - np.exp(1j * np.angle(other.beam * turn)),
    )
    ours, theirs = (np.array((-1j * of.beam, velocity - of.carried)) for of in (one, other))
    # Only the difference of the shifts counts. What bends show of their sum is mostly side slip.
    shift = np.array((ones, 1j * ones))
    rows = np.vstack((gaps[at], shared, ours, shift, -turn * theirs, -shift)) / noise[at]
    own = (standing.unknowns_of(radar)[: standing.Y + 1] for radar in radars)
    unknowns = np.concatenate((np.arange(len(shared)), *own))
    # Two radars see different parts of a car. One that drives alongside must count only once.
    _, track, times_seen = np.unique(one.track, return_inverse=True, return_counts=True)
    weights, scatter = weights[at] / np.where(velocity == 0, 1, times_seen[track]), _SCATTER
    if abs(offset) > 2 * _CELL:  # Then the fit could not find the matches, and is told them.
        weights = weights * np.exp(-((abs(gaps[at] - offset) / (2 * _CELL * noise[at])) ** 2))
        scatter = abs(offset)
    return Equations(rows[0], rows[1:], unknowns, one.look, weights, scatter)


def _peak(first: Array, second: Array, gaps: Array) -> tuple[complex, float, Array]:
    """Give the gap that stands out, how clearly, and each pair's weight."""
    # A lone post says more than a point on a rail, which has many partners.
    weights = (np.bincount(first)[first] * np.bincount(second)[second]) ** -0.5
    edges = [np.arange(-reach, reach + _CELL, _CELL) for reach in (_ALONG, _ACROSS)]
    cells = [np.histogram2d(gaps.real, gaps.imag, edges, weights=weights**n)[0] for n in (1, 2)]
    counts, variances = sliding_window_view(cells, (_LONG, _WIDE), (1, 2)).sum(axis=(3, 4))
    middle = slice(_LONG, -_LONG)
    excess = counts[middle] - np.maximum(counts[: -2 * _LONG], counts[2 * _LONG :])
    along, across = ((of[:-n] + of[n:]) / 2 for of, n in zip(edges, (_LONG, _WIDE), strict=True))
    offsets = along[middle, None] + 1j * across
    # Evenly spaced posts also match their neighbours, so of two peaks alike the nearer one wins.
    at = (excess / (1 + abs(offsets) / (2 * _ALONG))).argmax()
    strength = excess.flat[at] / np.sqrt(variances[middle].flat[at] + 1) / _PEAK
    offset = offsets.flat[at]
    for _ in range(3):  # A sharp peak may lie anywhere in its window, so climb to it (mean shift).
        near = weights * np.exp(-((abs(gaps - offset) / (_WIDE * _CELL / 2)) ** 2))
        offset += near @ (gaps - offset) / (near.sum() + 1e-30)
    return offset, strength, weights


def _neighbours(one: Sightings, other: Sightings, looks_apart: int) -> tuple[Array, Array]:
    """Give the indices of the pairs that are near in time, and along the map's x axis."""
    # Looks lie far apart on this axis, so one sorted list serves them all.
    ours, theirs = (of.look * 1e6 + of.place.real % 1e5 for of in (one, other))
    ours = ours[:, None] + 1e6 * np.arange(-looks_apart, looks_apart + 1)
    order = theirs.argsort()
    starts, ends = theirs[order].searchsorted((ours - _ALONG, ours + _ALONG))
    stride = (ends - starts).sum() // _MOST_PAIRS + 1
    counts, ends = (ends - starts)[::stride], ends[::stride]
    first = np.arange(0, len(ours), stride).repeat(counts.sum(axis=1))
    shifts = (ends.ravel() - counts.cumsum()).repeat(counts.ravel())
    return first, order[np.arange(len(first)) + shifts]
