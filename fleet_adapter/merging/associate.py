"""Decide which objects of different radars are one and the same.

Radars claim covariances that are too small, or none, so the gates come from a model of how far two
radars' reports of one object differ, along the line of sight and across it.
"""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.merging.neighbours import neighbours
from fleet_adapter.objects import Objects
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.table import Array

# Standard deviations of the difference: a fixed part, one per metre of length, one per metre of
# range, and one that fades with range. Near the vehicle two radars look from different directions,
# so the last makes the gate round there, wherever they are mounted.
_DEVIATIONS = np.array(
    [
        (0.40, 0.100, 0.000, 0.0),  # Position along the line of sight, m.
        (0.55, 0.000, 0.000, 0.5),  # Velocity along it, m/s.
        (0.25, 0.055, 0.008, 0.1),  # Position across it: bearing and mounting.
        (1.00, 0.000, 0.010, 0.0),  # Velocity across it, which a radar cannot measure directly.
    ]
)
_BASELINE = 6.0  # m between two radars of a vehicle.
_GATE = 14.0  # Squared deviations of position and velocity together.
_REJOIN_DISCOUNT = 0.4  # The cost of a pair that was joined in the last message shrinks to this.
_SIZE_MISMATCH = 7.0  # Added to the cost for lengths that differ by a factor of e.
_REACH = 2.5  # Deviations to each side within which pairs are looked for.

_LONGEST = 25.0  # m
_USUAL_LENGTHS = {"CAR": 4.5, "TRUCK": 10.0, "BUS": 10.0, "TRAILER": 10.0, "MOTORCYCLE": 2.0}
_LENGTH_BY_LABEL = np.array([_USUAL_LENGTHS.get(label, 0.5) for label in LABELS])
_RUNNING = 4.0  # m/s. What is faster is taken for a car, unless more is known.
P = {"small": 2.0, "near": 1.0, "grow": 0.0, "moving": 0.8, "mg": 0.012, "standing": 0.4, "ms": 0.0}


def associate(objects: Objects, labels: Array, frame: Array, before: Array) -> Array:
    """Give each object the index of one member of its group. `before` numbers the last groups."""
    values = objects.values
    position, velocity = objects.plane(row.POSITION), objects.plane(row.VELOCITY)
    speed, distance = abs(velocity), abs(position)
    measured = values[row.SIZE_MEASURED]
    guessed = np.maximum(_LENGTH_BY_LABEL[labels], (speed > _RUNNING) * _USUAL_LENGTHS["CAR"])
    length = np.where(measured, np.minimum(values[row.X + row.SIZE], _LONGEST), guessed)

    reach = _REACH * np.maximum(0.4 + 0.1 * length, 0.3 + 0.055 * length + 0.008 * distance)
    first, second = neighbours(position, reach)
    (apart,) = (frame[first] != frame[second]).nonzero()
    first, second = first[apart], second[apart]

    longer, r = np.maximum(length[first], length[second]), distance[first] + 1e-9
    state = np.array((position, velocity))
    gap = (state.take(first, 1) - state.take(second, 1)) * (position[first].conj() + 1e-9) / r
    deviations = _DEVIATIONS @ np.array(
        (np.ones(len(r)), longer, r, _BASELINE / np.maximum(r, _BASELINE))
    )
    errors = np.concatenate((gap.real, gap.imag)) / deviations
    cost = (errors * errors).sum(axis=0)
    both = measured[first] * measured[second]
    mismatch = np.log((length[first] + 0.5) / (length[second] + 0.5)) * both
    cost += mismatch * mismatch * _SIZE_MISMATCH
    cost[(before[first] == before[second]) & (before[first] >= 0)] *= _REJOIN_DISCOUNT

    slow, fast = np.minimum(speed[first], speed[second]), np.maximum(speed[first], speed[second])
    small = longer < P["small"]
    ok = cost < _GATE
    ok &= ~(small & (both == 0) & (abs(gap[0]) > P["near"] + P["grow"] * r))
    limit = P["moving"] + np.where(small & (both == 0), P["ms"], P["mg"]) * r
    ok &= ~((fast > np.minimum(limit, 3)) & (slow < np.minimum(fast / 2, P["standing"])))
    (gated,) = ok.nonzero()
    best_first = gated[cost[gated].argsort(kind="stable")]
    return _join(
        list(zip(first[best_first].tolist(), second[best_first].tolist(), strict=True)), len(frame)
    )


def _join(pairs: list[tuple[int, int]], count: int) -> Array:
    """Join groups in the order of the pairs, where every two of their members are a pair."""
    group, members = list(range(count)), {}
    matches = set(pairs)
    for one, other in pairs:
        one, other = group[one], group[other]
        if one == other:
            continue
        if one not in members and other not in members:
            members[one], group[other] = [one, other], one
            continue
        these, those = members.get(one, [one]), members.get(other, [other])
        if all((a, b) in matches or (b, a) in matches for a in these for b in those):
            members[one] = these + those
            for member in those:
                group[member] = one
    return np.array(group, int)
