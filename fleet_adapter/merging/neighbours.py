"""Find the objects that lie near each other, in time that grows as their number does."""

import numpy as np

from fleet_adapter.wire.table import Array

LONGEST_REACH = 6.0  # m

_STRIP_LENGTH = 1e5  # m. Longer than any two objects can be apart.
_MOST_NEIGHBOURS = 48  # That follow one object in its strip. Only a heap of objects has more.


def neighbours(position: Array, reach: Array) -> tuple[Array, Array]:
    """Return the pairs of indices whose squares, `reach` to each side, overlap.

    The plane is cut into strips along x, so wide that a square lies in one or in two. The strips
    are laid end to end, and one sweep along them finds the squares that begin before another ends.
    """
    reach = np.minimum(reach, LONGEST_REACH)
    x, y, width = position.real, position.imag, 2.01 * reach[reach.argmax()]
    low, high = y - reach, y + reach
    right, left = np.rint(low / width), np.rint(high / width)
    (straddling,) = (right != left).nonzero()
    owner = np.concatenate((np.arange(len(x)), straddling))
    middle = np.concatenate((right, left[straddling])) * _STRIP_LENGTH + x[owner]
    half = reach[owner]
    begin = middle - half
    order = begin.argsort()

    following = np.arange(1, len(order) + 1)
    counts = begin[order].searchsorted((middle + half)[order], "right") - following
    counts = np.minimum(counts, _MOST_NEIGHBOURS)
    one = order.repeat(counts)
    other = order[np.arange(len(one)) + (following + counts - counts.cumsum()).repeat(counts)]
    first, second = owner[one], owner[other]
    overlap = (low[first] <= high[second]) & (low[second] <= high[first])
    # Two squares that both straddle meet in both strips, and the first meeting counts.
    (near,) = (overlap & (np.minimum(one, other) < len(x))).nonzero()
    return first[near], second[near]
