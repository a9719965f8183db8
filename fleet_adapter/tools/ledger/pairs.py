"""Pair the points of two lists by their distance. Points are x + iy."""

import numpy as np

from fleet_adapter.node.wire.table import Array

FARTHEST = 1e9  # m

# Points are sorted along this direction. Objects line up along the road and across it, which would
# give many the same x or y.
_SLANT = np.exp(0.7j)
_MOST_CANDIDATES = 64  # For one point. Only a heap of objects on one spot has more.


def close_pairs(points: Array, others: Array, reach: Array) -> tuple[Array, Array, Array]:
    """Give the pairs' indices and distances, in the order of `others`, which have the `reach`."""
    # Points that are NaN or absurdly far are put on one spot, so that they pair with each other.
    points, others = (np.where(abs(of) < FARTHEST, of, FARTHEST) for of in (points, others))
    keys, other_keys = (points * _SLANT).real, (others * _SLANT).real
    order = keys.argsort(kind="stable")  # Objects on one spot pair in their order.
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
    is_pair = distance <= reach[second]
    return first[is_pair], second[is_pair], distance[is_pair]


def one_to_one(first: Array, second: Array, distance: Array) -> Array:
    """Mark the pairs whose points are in no closer pair."""
    kept: Array = (np.bincount(first)[first] == 1) & (np.bincount(second)[second] == 1)
    (contested,) = (~kept).nonzero()
    contested = contested[distance[contested].argsort(kind="stable")]
    taken, others_taken = set(), set()
    each = contested, first[contested], second[contested]
    for index, one, two in zip(*(of.tolist() for of in each), strict=True):
        if one not in taken and two not in others_taken:
            taken.add(one)
            others_taken.add(two)
            kept[index] = True
    return kept
