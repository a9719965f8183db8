"""Decide which objects of different radars are one and the same.

Radars claim covariances that are too small, or none, so the gates come from a model of a radar's
errors: an ellipse along its beam, which grows with the range and with the object's size.
"""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.merging.align import Aligned
from fleet_adapter.merging.neighbours import LONGEST_REACH, neighbours
from fleet_adapter.wire.table import Array

# Standard deviations: a fixed part, a part per metre of length, and a part per metre of range.
_ERRORS = np.array(
    [
        (0.30, 0.070, 0.000),  # Position along the beam, m. The echo comes from the near end.
        (0.40, 0.000, 0.000),  # Velocity along the beam, m/s.
        (0.20, 0.040, 0.007),  # Position across the beam: bearing and mounting.
        (0.80, 0.000, 0.008),  # Velocity across the beam, which a radar cannot measure directly.
    ]
).T[..., np.newaxis]
_LONGEST = 25.0  # m
_GATE = 14.0  # Squared deviations of position and velocity together.
_SIZE_MISMATCH = 7.0  # Added for each e-fold of length, squared.
_LOYALTY = 0.4  # Pairs that were joined in the last message count as so much closer.
_REACH = 3.0  # Deviations to each side within which pairs are looked for.


def associate(scene: Aligned, before: Array) -> Array:
    """Give each object the index of one of its group. `before` numbers the last groups."""
    values = scene.objects.values
    length = np.minimum(abs(values[row.X + row.SIZE]), _LONGEST)
    deviations = _ERRORS[0] + _ERRORS[1] * length + _ERRORS[2] * scene.distance
    reach = np.minimum(np.maximum(deviations[0], deviations[2]) * _REACH, LONGEST_REACH)

    first, second = neighbours(scene.position, reach)
    (apart,) = (scene.radar[first] != scene.radar[second]).nonzero()
    first, second = first[apart], second[apart]

    # An ellipse as Mohr's circle: the mean variance, and a radius at twice the beam's angle.
    # Ellipses add as these do. Rows are position and velocity.
    deviations *= deviations
    along, across = deviations[:2], deviations[2:]
    direction = scene.beam / scene.distance
    mean, radius = (along + across) * 0.5, (along - across) * 0.5 * (direction * direction)
    mean, radius = (of.take(first, 1) + of.take(second, 1) for of in (mean, radius))
    state = np.array((scene.position, scene.velocity))
    gap = (state.take(first, 1) - state.take(second, 1)).conj()
    stretched = (gap * (mean * gap.conj() - radius * gap)).real
    cost = stretched / (mean * mean - (radius * radius.conj()).real)
    cost = cost[0] + cost[1]

    size, measured = np.log(length + 0.5), values[row.SIZE_MEASURED]
    mismatch = (size[first] - size[second]) * measured[first] * measured[second]
    cost += mismatch * mismatch * _SIZE_MISMATCH
    cost[before[first] == before[second]] *= _LOYALTY
    (gated,) = (cost < _GATE).nonzero()
    best_first = gated[cost[gated].argsort()]
    return _join(first[best_first].tolist(), second[best_first].tolist(), scene.radar)


def _join(first: list[int], second: list[int], radar: Array) -> Array:
    """Join pairs in order, unless that would put two objects of one radar together."""
    radars = (1 << radar).tolist()  # A bit for each, of at most 64.
    parent = list(range(len(radars)))
    for one, other in zip(first, second, strict=True):
        while parent[one] != one:
            one = parent[one]
        while parent[other] != other:
            other = parent[other]
        if not radars[one] & radars[other]:
            radars[one] |= radars[other]
            parent[other] = one
    group = np.fromiter(parent, int, len(parent))
    while 1 in ((above := group[group]) != group).tobytes():
        group = above
    return group
