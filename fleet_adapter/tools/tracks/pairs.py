"""Pair the points of two lists, each point at most once. Points are x + iy."""

import numpy as np

from fleet_adapter.node.wire.table import Array

FARTHEST = 1e9  # m

# Points are sorted along this direction. Objects line up along the road and across it, which would
# give many the same x or y.
_SLANT = np.exp(0.7j)
_MOST_CANDIDATES = 64  # For one point. Only a heap of objects on one spot has more.


def comparable(points: Array) -> Array:
    """Put points that are NaN or absurdly far on one spot, so that they pair with each other."""
    is_real = abs(points) < FARTHEST
    return points if is_real.all() else np.where(is_real, points, FARTHEST)


def close_pairs(points: Array, others: Array, reach: Array | float) -> tuple[Array, Array]:
    """Give the indices of the pairs, closest first. `reach` is in m around each of `others`."""
    keys, other_keys = (points * _SLANT).real, (others * _SLANT).real
    order = keys.argsort(kind="stable")
    keys = keys[order]
    low = keys.searchsorted(other_keys - reach)
    counts = keys.searchsorted(other_keys + reach, "right") - low
    if len(counts) and counts.max() > _MOST_CANDIDATES:
        # To stay linear, the nth point of a heap is tried only with those around the other's nth.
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
