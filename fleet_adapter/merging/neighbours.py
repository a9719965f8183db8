"""Find the objects that lie near each other, in about linear time."""

import numpy as np

from fleet_adapter.wire.table import Array

LONGEST_REACH = 8.0  # m

_STRIP = 2 * LONGEST_REACH + 1  # m. Wider than any square, which so lies in one strip or in two.
_STRIP_LENGTH = 1e7  # m
_MOST_NEIGHBOURS = 200  # Of one object. Only a heap of objects on one spot has more.


def neighbours(position: Array, reach: Array) -> tuple[Array, Array]:
    """Return the pairs of indices whose squares, `reach` to each side, overlap. Some come twice.

    The plane is cut into strips along x, the strips are laid end to end, and one sweep along
    them finds the squares that begin before another ends.
    """
    reach = np.minimum(reach, LONGEST_REACH)
    x, y = position.real, position.imag
    low, high = y - reach, y + reach
    right, left = np.rint(low / _STRIP), np.rint(high / _STRIP)
    (straddling,) = (right != left).nonzero()
    owner = np.concatenate((np.arange(len(x)), straddling))
    middle = np.concatenate((right, left[straddling])) * _STRIP_LENGTH + x[owner]
    half = reach[owner]
    begin = middle - half
    order = begin.argsort()
    owner = owner[order]

    following = np.arange(1, len(order) + 1)
    counts = begin[order].searchsorted((middle + half)[order], "right") - following
    counts = np.minimum(counts, _MOST_NEIGHBOURS)
    first = owner.repeat(counts)
    second = owner[np.arange(len(first)) + (following + counts - counts.cumsum()).repeat(counts)]
    (near,) = ((low[first] <= high[second]) & (low[second] <= high[first])).nonzero()
    return first[near], second[near]
