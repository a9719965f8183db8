"""Decide which objects of different radars are one and the same.

Radars claim covariances that are too small, or none, so the gates come from a model of how far two
radars' reports of one object differ, along the line of sight and across it.
"""

from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node import objects as rows
from fleet_adapter.node.merging.neighbours import neighbours
from fleet_adapter.node.objects import ACCELERATION, POSITION, SIZE, VELOCITY, X, Y
from fleet_adapter.node.wire.table import Array

# Standard deviations of the difference: a fixed part, one per metre of length, one per metre of
# range, and one that fades with range. Near the vehicle two radars look from different directions,
# so the last makes the gate round there, wherever they are mounted.
_DEVIATIONS = np.array(
    [
        (0.40, 0.100, 0.000, 0.0),  # Position along the line of sight, m.
        (0.55, 0.000, 0.000, 0.5),  # Velocity along it, m/s.
        (0.25, 0.045, 0.008, 0.1),  # Position across it: bearing and mounting.
        (1.00, 0.000, 0.010, 0.0),  # Velocity across it, which a radar cannot measure directly.
    ]
).T[..., np.newaxis]
_BASELINE = 6.0  # m between two radars of a vehicle.
_GATE = 14.0  # Squared deviations of position and velocity together.
_SIZE_MISMATCH = 35.0  # Times the squared ratio of two lengths' difference to their sum.
_REJOIN_DISCOUNT = 0.4  # It keeps slow neighbours, such as two people, from changing partners.
_REACH = 2.5  # Deviations to each side within which pairs are looked for.

# An object without a measured length gets the usual one of its class or, if more, of its speed.
_LENGTH_OF = {"CAR": 4.5, "TRUCK": 10.0, "BUS": 10.0, "TRAILER": 10.0, "MOTORCYCLE": 2.0}
_LENGTH_BY_LABEL = np.array([_LENGTH_OF.get(label, 0.5) for label in LABELS])
_LENGTH_BY_SPEED = (2.0, 3.0, 10.0, 20.0), (0.5, 4.5, 4.5, 8.0)  # m/s, and m.
_LONGEST = 25.0  # m

# What may be a person is joined only with what is very near, and nearer still if either walks.
_VEHICLE_LENGTH = 2.0  # m
_NEAR, _NEAR_IF_WALKING, _WALKING = 1.6, 1.2, 0.2  # m, m, m/s
# Nothing that stands is joined with what moves. A far vehicle may only seem to move, by its noise.
_STANDING, _MOVING, _SURELY_MOVING = 0.4, 0.8, 3.0  # m/s
_STANDING_SHARE = 1 / 3  # Beside something fast, what has this share of its speed stands too.
_SPEED_NOISE = 0.012  # m/s per metre of range
_LANE = 3.0 - 1e-6  # m across the direction of travel. What is so far apart may be in two lanes.
_IS_PERSON = np.isin(LABELS, "PEDESTRIAN")
_IS_VEHICLE = np.isin(LABELS, [*_LENGTH_OF, "BICYCLE"])
_MAY_BE_ONE = ~(np.outer(_IS_PERSON, _IS_VEHICLE) | np.outer(_IS_VEHICLE, _IS_PERSON))  # By labels.


class Candidates(NamedTuple):
    """The pairs of reports that may be of one object."""

    first: Array
    second: Array
    distance: Array  # These three have an entry for each report.
    speed: Array
    length: Array


def find_candidates(values: Array, labels: Array, radar: Array) -> Candidates | None:
    x, y = values[X : X + ACCELERATION], values[Y : Y + ACCELERATION]  # Position and velocity.
    distance, speed = np.sqrt(x * x + y * y)
    length, measured = np.minimum(values[X + SIZE], _LONGEST), values[rows.SIZE_MEASURED]
    if np.count_nonzero(measured) < len(measured):
        usual = np.maximum(_LENGTH_BY_LABEL[labels], np.interp(speed, *_LENGTH_BY_SPEED))
        length = np.where(measured, length, usual)
    reach = _REACH * (0.4 + np.maximum(0.1 * length, 0.008 * distance))  # The larger deviation.
    first, second = neighbours(values[X], values[Y], reach, radar)
    return Candidates(first, second, distance, speed, length) if len(first) else None


def associate(values: Array, labels: Array, candidates: Candidates, before: Array) -> Array:
    """Give each report the index of one member of its group, the same for all members.

    `before` has its group in the last message, or -1.
    """
    first, second, distance, speed, length = candidates
    x, y = values[X : X + ACCELERATION], values[Y : Y + ACCELERATION]
    measured = values[rows.SIZE_MEASURED]

    # From here on, each array has an entry for each pair.
    traits = np.concatenate((speed, length, measured, before)).reshape(4, -1)
    one, other = traits.take(first, 1), traits.take(second, 1)
    slower, shorter, both_measured, group = np.minimum(one, other)
    faster, longer, _, other_group = np.maximum(one, other)

    # Split the differences of position and velocity along the line of sight and across it.
    distance = distance[first] + 1e-9
    cos, sin = (values[X][first] + 1e-9) / distance, values[Y][first] / distance
    dx, dy = x.take(first, 1) - x.take(second, 1), y.take(first, 1) - y.take(second, 1)
    gap = np.concatenate((dx * cos + dy * sin, dy * cos - dx * sin))
    fixed, by_length, by_range, close_by = _DEVIATIONS
    parallax = _BASELINE / np.maximum(distance, _BASELINE)
    errors = gap / (fixed + by_length * longer + by_range * distance + close_by * parallax)
    errors *= errors
    mismatch = (longer - shorter) / (longer + shorter + 1.0) * both_measured
    cost = errors[0] + errors[1] + errors[2] + errors[3] + mismatch * mismatch * _SIZE_MISMATCH
    (rejoined,) = ((group == other_group) & (group > -1.0) & (faster < _SURELY_MOVING)).nonzero()
    cost[rejoined] *= _REJOIN_DISCOUNT
    matches, noise = cost < _GATE, _SPEED_NOISE * distance

    # The rest forbids a match whatever its cost.
    matches &= _MAY_BE_ONE[labels[first], labels[second]]
    apart = np.hypot(dx[POSITION], dy[POSITION])
    if np.count_nonzero(both_measured) < len(first):
        is_vehicle = (longer >= _VEHICLE_LENGTH) | (both_measured > 0)
        near = np.where(faster > _WALKING, _NEAR_IF_WALKING, _NEAR)
        matches &= is_vehicle | (apart <= near)
        noise *= is_vehicle
    neither_stands = slower > np.maximum(_STANDING, faster * _STANDING_SHARE)
    neither_moves = faster < np.minimum(_MOVING + noise, _SURELY_MOVING)
    neither_moves &= gap[VELOCITY] * gap[VELOCITY] < _MOVING**2  # Radial speed has little noise.
    matches &= neither_stands | neither_moves
    (far,) = (matches & (apart >= _LANE)).nonzero()
    if len(far):
        of_both = np.concatenate((first[far], second[far]))
        far = np.concatenate((far, far))
        in_lane = _in_lane(values, speed, of_both, dx[POSITION][far], dy[POSITION][far])
        matches[far[~in_lane]] = False
    (gated,) = matches.nonzero()
    return _join(first[gated], second[gated], cost[gated], len(labels))


def _in_lane(values: Array, speed: Array, which: Array, dx: Array, dy: Array) -> Array:
    """Say whether offsets from some objects stay in their lanes, whose direction must be known."""
    moves = speed[which] > _MOVING
    travel = np.arctan2(values[Y + VELOCITY][which], values[X + VELOCITY][which])
    direction = np.where(moves, travel, values[rows.YAW][which])
    across = abs(dy * np.cos(direction) - dx * np.sin(direction))
    result: Array = (across < _LANE) & (moves | (values[rows.TRACK_HEADING][which] > 0))
    return result


def _join(first: Array, second: Array, cost: Array, count: int) -> Array:
    """Join groups, the cheapest pair first, where every two of their members are a pair."""
    group = np.arange(count)
    partners = np.bincount(np.concatenate((first, second)), minlength=count)
    rivals = partners[first] + partners[second] - 2
    # Most pairs share no object with another pair, and need no search.
    (plain,), (contested,) = (rivals == 0).nonzero(), rivals.nonzero()
    group[second[plain]] = first[plain]
    if not len(contested):
        return group

    contested = contested[cost[contested].argsort()]
    pairs = list(zip(first[contested].tolist(), second[contested].tolist(), strict=True))
    matches = set(pairs)
    members: dict[int, list[int]] = {}  # The group of each object that is in one.
    for one, other in pairs:
        if one not in members and other not in members:
            members[one] = members[other] = [one, other]
            continue
        these, those = members.get(one) or [one], members.get(other) or [other]
        if these is not those and _all_match(these, those, matches):
            these += those
            members.update(dict.fromkeys(these, these))
    group[list(members)] = [joined[0] for joined in members.values()]
    return group


def _all_match(these: list[int], those: list[int], matches: set[tuple[int, int]]) -> bool:
    for one in these:
        for other in those:
            if (one, other) not in matches and (other, one) not in matches:
                return False
    return True
