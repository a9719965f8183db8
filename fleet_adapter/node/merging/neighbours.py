"""Find the objects that lie near each other, in bounded time."""

import math

import numpy as np

from fleet_adapter.node.wire.table import Array

_LONGEST_REACH = 6.0  # m
_FEW = 40  # Reports. With more, the pairs that cannot overlap are not even tried.
_STRIP_LENGTH = 1e5  # m. Longer than any two objects can be apart.
# So many pairs are compared at most. Six radars of 200 objects in a jam need a fifth of them.
_MOST_PAIRS = 30_000
_SHORTEST_REACH = 0.5  # m


def neighbours(x: Array, y: Array, reach: Array, radar: Array) -> tuple[Array, Array]:
    """Return the pairs of two radars' reports whose squares, `reach` to each side, overlap.

    The reports are in the order of their radars, and so are the two of a pair.
    """
    reach = np.minimum(reach, _LONGEST_REACH)
    first, second = _sweep(x, y, reach) if len(x) > _FEW else (radar[:, None] < radar).nonzero()
    apart = np.maximum(abs(x[first] - x[second]), abs(y[first] - y[second]))
    (near,) = ((apart <= reach[first] + reach[second]) & (radar[first] < radar[second])).nonzero()
    return first[near], second[near]


def _sweep(x: Array, y: Array, reach: Array) -> tuple[Array, Array]:
    """Find the pairs that may overlap, in a time that grows with their number.

    The plane is cut into strips along x, so wide that a square lies in one or in two. The strips
    are laid end to end, and one sweep along them finds the squares that begin before another ends.
    In a crowd that would give too many pairs, the squares shrink, so only near ones are joined.
    """
    width = 2.01 * reach[reach.argmax()]
    right, left = np.rint((y - reach) / width), np.rint((y + reach) / width)
    (straddling,) = (right - left).nonzero()
    owner = np.concatenate((np.arange(len(x)), straddling))
    middle = np.concatenate((right, left[straddling])) * _STRIP_LENGTH + x[owner]
    half = reach[owner]
    begin = middle - half
    order = begin.argsort()

    following = np.arange(1, len(order) + 1)
    counts = begin[order].searchsorted((middle + half)[order], "right") - following
    ends = counts.cumsum()
    if ends[-1] > _MOST_PAIRS:
        if reach.max() > _SHORTEST_REACH:
            return _sweep(x, y, reach * 0.9 * math.sqrt(_MOST_PAIRS / ends[-1]))
        counts = np.minimum(counts, _MOST_PAIRS // len(counts))  # A heap on one spot.
        ends = counts.cumsum()
    one = order.repeat(counts)
    other = order[np.arange(len(one)) + (following + counts - ends).repeat(counts)]
    # Two squares that both straddle meet in both strips, and the first meeting counts.
    (once,) = (np.minimum(one, other) < len(x)).nonzero()
    one, other = owner[one[once]], owner[other[once]]
    return np.minimum(one, other), np.maximum(one, other)
