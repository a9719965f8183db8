"""Pair the points of two lists, each point at most once. Points are x + iy."""

import numpy as np

from fleet_adapter.wire.table import Array

FARTHEST = 1e9  # m

_SLANT = np.exp(0.7j)  # Objects line up along the road and across it, but not along this.
_MOST_CANDIDATES = 64  # For one point. Only a heap of objects on one spot has more.


def comparable(points: Array) -> Array:
    """Put what has no real place, such as a NaN, on one spot, where it meets only its like."""
    is_real = abs(points) < FARTHEST
    return points if is_real.all() else np.where(is_real, points, FARTHEST)


def close_pairs(points: Array, others: Array, reach: Array | float) -> tuple[Array, Array]:
    """Give the indices of the pairs, closest first. `reach` is in m around each of `others`."""
    keys, other_keys = (points * _SLANT).real, (others * _SLANT).real
    order = keys.argsort(kind="stable")
    keys = keys[order]
    low, high = (
        keys.searchsorted(other_keys - reach),
        keys.searchsorted(other_keys + reach, "right"),
    )
    counts = high - low
    if len(counts) and counts.max() > _MOST_CANDIDATES:
        # In a heap, the nth of one list looks only around the nth of the other.
        other_order = other_keys.argsort(kind="stable")
        nth = other_order.argsort() - other_keys[other_order].searchsorted(other_keys - reach)
        low += np.clip(nth - _MOST_CANDIDATES // 2, 0, np.maximum(counts - _MOST_CANDIDATES, 0))
        counts = np.minimum(counts, _MOST_CANDIDATES)
    second = np.arange(len(others)).repeat(counts)
    first = order[np.arange(len(second)) + (low + counts - counts.cumsum())[second]]
    distance = abs(points[first] - others[second])
    (near,) = (distance <= (reach[second] if isinstance(reach, np.ndarray) else reach)).nonzero()
    near = near[distance[near].argsort(kind="stable")]
    return first[near], second[near]


def one_to_one(points: Array, others: Array, reach: Array | float) -> tuple[Array, Array]:
    """Keep those of `close_pairs` whose points are in no closer pair."""
    first, second = close_pairs(points, others, reach)
    ones, twos = first.tolist(), second.tolist()
    if len(set(ones)) == len(set(twos)) == len(ones):
        return first, second
    taken, others_taken, kept = set(), set(), []
    for index, (one, two) in enumerate(zip(ones, twos, strict=True)):
        if one not in taken and two not in others_taken:
            taken.add(one)
            others_taken.add(two)
            kept.append(index)
    return first[kept], second[kept]
