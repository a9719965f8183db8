"""Measure a radar's alignment by the objects that stand beside the road.

Seen from the radar, a standing object goes back exactly the way that the radar came. If the radar
is turned, the object goes just as far, but in a direction that is turned by the same angle. If the
radar is late, the object moves whenever the vehicle's speed or yaw rate changes. If it is mirrored,
the object swings the wrong way in bends. All this needs only positions and ids.

A *step* is one id's sightings at two looks in a row. Steps are `Sightings` with two rows.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.watching.fit import BLOCKS, Equations
from fleet_adapter.node.watching.odometry import LONGEST_STEP
from fleet_adapter.node.watching.sample import Misalignment, Sample, Sightings
from fleet_adapter.node.wire.table import Array

STRIDE = 3.0  # m that the vehicle drives between two looks at least.
_TOLERANCE = 0.5  # m. A standing object is placed about this well from one look to the next,
_FAR = 100.0  # and at this range in m the errors of bearing add as much again.
_LAG = 0.7  # s/m. Times yaw rate and range, it gives the errors of a bend over the usual ones.
_GYRO_BIAS = 0.01  # rad/s at most. A slower turn may not be there at all.
_OVERTAKEN = 8.0  # m/s, below which much of the traffic may be twice as fast as the vehicle.
_SURE = 4.5  # Standard deviations by which a radar must fit better when it is mirrored, or worse.

# The unknowns of a fit, and how large each may be. All radars share the first:
_SHARED = (
    0.03,  # The error of the odometry's scale.
    _GYRO_BIAS / 2,  # rad/s: the drift of its heading.
    0.3,  # m by which an echo is nearer than the middle of its object, as overlaps show it.
)
_OF_RADAR = (
    math.tau,  # rad: the yaw error.
    0.5,  # s: the delay.
    5.0,  # m: the shift in x and in y, which only overlaps measure.
    5.0,
    1.0,  # m: the same as bends show it. That is mostly side slip and the tracker's lag.
    1.0,
    0.3,  # m by which an echo is nearer, as it shows while the radar passes.
)
YAW, DELAY, X, Y = range(4)


def unknowns_of(radar: int) -> Array:
    """Give the places of a radar's unknowns in a fit. Radars count from 0."""
    return len(_SHARED) + radar * len(_OF_RADAR) + np.arange(len(_OF_RADAR))


def start_and_priors(errors: Sequence[Misalignment]) -> tuple[Array, Array]:
    priors = np.array(_SHARED + _OF_RADAR * len(errors))
    start = np.zeros(len(priors))
    for radar, (_, yaw, delay, shift) in enumerate(errors):
        start[unknowns_of(radar)[: Y + 1]] = yaw, delay, shift.real, shift.imag
    return start, priors


def steps_of(samples: Sequence[Sample]) -> Sightings:
    """Give one radar's steps that may be of standing objects, in the order of the looks."""
    sightings = Sightings.of(samples)
    keys = sightings.track
    order = keys.argsort(kind="stable")
    first, second = pairs = np.array((order[:-1], order[1:]))
    seconds = sightings.seconds[second] - sightings.seconds[first]
    follows = (keys[first] == keys[second]) & (seconds > 0) & (seconds < LONGEST_STEP)
    follows &= abs(sightings.origin[second] - sightings.origin[first]) > STRIDE / 2
    pairs = pairs[:, follows]
    steps = sightings.select(pairs[:, pairs[1].argsort()])
    way, plain, mirrored = _ratios(steps, samples[-1].radar.axis)
    return steps.select(_stands(plain, way) | _stands(mirrored, way))


class Guess(NamedTuple):
    """What the steps show without a fit, however large the error is."""

    error: Misalignment
    mirror_evidence: float  # In units of what leaves no doubt. Negative if it is not mirrored.
    yaw_if_mirrored: float  # rad


def guess(steps: Sightings, axis: complex) -> Guess | None:
    """Return None if too few objects stand, or they do not agree."""
    way, plain, mirrored = _ratios(steps, axis)
    yaws = [_common_angle(ratios, way) for ratios in (plain, mirrored)]
    # A straight road looks the same in a mirror, so only bends count.
    bends = abs(steps.yaw_rate).min(axis=0) > _GYRO_BIAS
    fits = [
        np.exp(
            -((abs(ratios[bends] - cmath.rect(1, yaw or 0)) * abs(way[bends])) ** 2) / _TOLERANCE
        )
        for ratios, yaw in zip((plain, mirrored), yaws, strict=True)
    ]
    evidence = _significance(fits[1] - fits[0], steps.look[1, bends]) / _SURE
    if (yaw := yaws[evidence > 1]) is None:
        return None
    # To a radar that is reversed, standing objects look like traffic at twice the vehicle's speed.
    if math.cos(yaw) < -0.9 and np.median(abs(steps.own_velocity)) < _OVERTAKEN:
        return None
    return Guess(Misalignment(evidence > 1, yaw), evidence, math.pi if yaws[1] is None else yaws[1])


def equations(steps: Sightings, radar: int) -> Equations | None:
    """Say that the objects stay where they are on the map. The steps are roughly corrected."""
    way, ratios, _ = _ratios(steps, 1)
    steps = steps.select(_stands(ratios, way))
    if len(np.unique(steps.look[1])) < BLOCKS:
        return None
    way, beam, seconds = _change(steps.origin), steps.forward * steps.beam, _change(steps.seconds)
    turn, distance = _change(steps.forward), abs(beam).mean(axis=0)
    rows = np.array(
        (
            _change(steps.place),
            way,
            1j * beam.mean(axis=0) * seconds,
            -1j * _change(beam),
            -_change(steps.forward * steps.carried),
            turn,
            1j * turn,
            _change(np.exp(1j * np.angle(beam))),
        )
    )
    in_a_bend = _LAG * abs(steps.yaw_rate).max(axis=0) * distance
    noise = np.sqrt(seconds * (1 + (distance / _FAR) ** 2 + in_a_bend**2))
    rows *= abs(way) / way / noise  # Now x is along the road, where echoes slide, and y across it.
    unknowns = np.append(np.arange(2), np.delete(unknowns_of(radar), (X, Y)))
    return Equations(rows[0], rows[1:], unknowns, steps.look[1])


def _change(rows: Array) -> Array:
    change: Array = rows[1] - rows[0]
    return change


def _ratios(steps: Sightings, axis: complex) -> tuple[Array, Array, Array]:
    """Give the radar's way, and each object's way back over that: as it is, and if mirrored.

    For an object that stands, the ratio is e^(i yaw).
    """
    way, mirrored = _change(steps.origin), axis**2 * steps.beam.conj()
    return way, -_change(steps.forward * steps.beam) / way, -_change(steps.forward * mirrored) / way


def _stands(ratios: Array, way: Array) -> Array:
    stands: Array = abs(abs(ratios) - 1) < 0.1 + _TOLERANCE / abs(way)
    return stands


def _common_angle(ratios: Array, way: Array) -> float | None:
    ratios = ratios[_stands(ratios, way)]
    if len(ratios) < BLOCKS or abs(mean := ratios.mean()) < 0.5:
        return None
    middle = np.sort(np.angle(ratios / mean))[len(ratios) // 2]
    return math.remainder(cmath.phase(mean) + middle, math.tau)


def _significance(gains: Array, looks: Array) -> float:
    """Give the sum of the gains over its standard deviation, by the scatter between blocks."""
    ranks = (looks[1:] != looks[:-1]).cumsum()  # Of all looks but the first.
    if not len(ranks) or ranks[-1] + 1 < BLOCKS:
        return 0.0
    sums = np.bincount(ranks * BLOCKS // (ranks[-1] + 1), gains[1:], BLOCKS)
    return float(sums.sum() / math.sqrt(BLOCKS * sums.var(ddof=1) + 1))
