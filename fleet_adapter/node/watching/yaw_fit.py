"""Measure a radar's yaw error from the objects that stand beside the road.

Seen from the radar, a standing object goes back exactly the way that the radar came. If the radar
is turned, the object goes just as far, but in a direction that is turned by the same angle. So
this needs only positions and ids: no reported velocity, and no first guess at the error.

Other errors bend that way too, such as a gyro's bias. Each is one more unknown of a least-squares
fit, with a prior. Where the objects cannot tell it from a yaw error, it widens the uncertainty.
`fit_stretch` reduces a stretch of road to normal equations, and `combine` solves those of many.
"""

import cmath
import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.watching.route import LONGEST_STRETCH, Route
from fleet_adapter.node.wire.table import Array

ENOUGH_OBJECTS = 3  # For a stretch, so that one that moves is outvoted.
_FEWEST_IN_ALL, _USELESS = 6, 2.0  # Objects, and degrees of uncertainty.
_SHORTEST_PASS = 4.0  # m that the radar must travel while it sees an object.
# A standing object's way is as long as the radar's, to within this share and these metres.
_SCALE_ERROR, _RANGE_ERROR = 0.04, 0.6
_STRAY = 1.5  # m from a straight line. An id that strays further has passed to another object.
_LEAP = 2.5  # m. So has one that leaps this much from one frame to the next.
_OUTLIER = 3.5  # Standard deviations from the fit, at which a measurement has no weight left.
_MEDIAN_SQUARE = 0.455  # The median of a squared normal error, in variances.
_OVERTAKEN = 8.0  # m/s, below which much of the traffic may be twice as fast as the vehicle.

# Standard deviations of one position:
_ALONG_ROAD, _ACROSS_ROAD = 0.5, 0.15  # m. An echo slides along a parked car or a rail.
_IN_RANGE, _IN_RANGE_PER_LENGTH = 0.2, 0.06  # m, and m per m of the object's length
_IN_BEARING = math.radians(0.2)
# Of the other unknowns. An echo comes from an object's near side or near end, not from its middle:
_NEAR_SIDE, _NEAR_END = 0.2, 0.12  # m, and m per m of the object's length
_SCALE = 0.03  # Of the odometry's distances.
# Of what differs from one stretch to the next:
_ANGLE_WANDER = math.radians(0.1)
_IN_A_BEND = 0.06  # s. Times the yaw rate, it covers side slip and the lag of a radar's tracker.
_UNEXPLAINED = math.radians(0.05)  # Of the result, however many stretches there are.

# The unknowns: the yaw error, the echo's two offsets, the heading's drift, the slip angle and the
# odometry's scale. All but the first are in units of their standard deviation.
_YAW, _SIDE, _END, _DRIFT, _SLIP, _SCALE_FACTOR = range(6)
_PRIOR = np.array([1e-6, 1, 1, 1, 1, 1])  # Inverse variances. The yaw error is left free.


class StretchFit(NamedTuple):
    """What one stretch of road says."""

    error: float  # rad, positive when objects appear to the left
    deviation: float  # rad
    objects: int
    normal: Array  # The matrix of the normal equations.
    rhs: Array  # Their right-hand side, for the angle that is left after `error`.


class Yaw(NamedTuple):
    error: float  # Degrees, positive when objects appear to the left.
    uncertainty: float  # Degrees to each side, at 95%.
    stretches: int
    objects: int  # An object counts once in each stretch.

    @property
    def is_usable(self) -> bool:
        """Beyond these limits, the uncertainty itself cannot be trusted."""
        return self.objects >= _FEWEST_IN_ALL and self.uncertainty <= _USELESS

    def __str__(self) -> str:
        return f"{self.error:+.2f}° ± {self.uncertainty:.2f}°"


class _Passes(NamedTuple):
    """The objects that seem to stand while the radar passes, with one entry each."""

    way: Array  # m that the radar travelled while it saw the object.
    ratio: Array  # The object's way back over the radar's way: e^(i * yaw error), without noise.
    effects: Array  # What _SIDE, _END and _DRIFT add to the ratio's logarithm.
    stray: Array  # m², the variance of the positions about a straight way.
    beam: Array  # The mean vector from the radar to the object, with x along the road.
    length: Array  # m


def fit_stretch(route: Route) -> StretchFit | None:
    """Return None if too few objects agree. A stretch that cannot grow makes do with one."""
    fewest = ENOUGH_OBJECTS if route.length < LONGEST_STRETCH else 1
    if not (passes := _find_passes(route, fewest)):
        return None
    way, ratio, effects, stray, beam, length = passes
    mean = cmath.phase(ratio @ way)
    first_guess = mean + _weighted_median(np.angle(ratio * cmath.rect(1, -mean)), way)
    # To a radar that is reversed, standing objects look like traffic at twice the vehicle's speed.
    fast = route.length > _OVERTAKEN * route.seconds[-1]
    if math.cos(first_guess) < 0 and not (route.by_pose and fast and len(way) >= ENOUGH_OBJECTS):
        return None

    # Each pass gives two equations: along the road (real part), and across it (imaginary part).
    design = np.empty((len(_PRIOR) + 1, len(way)), complex)
    design[_YAW], design[_SLIP], design[_SCALE_FACTOR] = 1j, 1j * route.slip, _SCALE
    design[_SIDE:_SLIP] = effects
    design[-1] = np.log(ratio * cmath.rect(1, -first_guess))
    in_range = (_IN_RANGE + _IN_RANGE_PER_LENGTH * length) * beam / abs(beam)
    variance = in_range.view(float) ** 2 + (1j * _IN_BEARING * beam).view(float) ** 2
    variance = variance.reshape(-1, 2) + stray[:, None] + (_ALONG_ROAD**2, _ACROSS_ROAD**2)
    # `view(float)` splits each complex number into its two equations, which are then whitened.
    rows = design.view(float) * (way[:, None] / np.sqrt(2 * variance)).ravel()
    terms, measured = rows[:-1], rows[-1]

    fit, prior = np.zeros(len(_PRIOR)), np.diag(_PRIOR)
    own_drift = (route.own_drift / route.drift) ** 2
    prior[_DRIFT, _DRIFT] /= max(own_drift, 1)
    least_scatter = min(0.3 + 2 / len(way), 1)  # A few objects may agree by chance.
    # Iteratively reweighted least squares: objects that moved lose their weight, and the scatter of
    # the rest is the noise. A gyro's bias spoils the first guess, so the twist takes more rounds.
    for _ in range(2 if route.by_pose else 4):
        misfit = ((measured - fit @ terms) ** 2).reshape(-1, 2).mean(axis=1)
        scatter = max(float(np.sort(misfit)[len(way) // 2]) / math.log(2), least_scatter)
        weights = _biweight(misfit / scatter)
        weighted = terms * (weights / scatter).repeat(2)
        normal, rhs = weighted @ terms.T, weighted @ measured
        covariance = np.linalg.inv(normal + prior)
        fit = covariance @ rhs
    objects = int(np.count_nonzero(weights))
    if objects < fewest or not scatter < _OUTLIER**2:
        return None

    # Marginalise out the part of each unknown that this stretch does not share with others.
    rhs -= normal[_YAW] * fit[_YAW]
    wander = _ANGLE_WANDER**2 + (_IN_A_BEND * route.yaw_rate) ** 2
    own = {_YAW: wander, _DRIFT: own_drift, _SCALE_FACTOR: 1}
    for unknown, own_variance in own.items():
        gain = normal[unknown] / (normal[unknown, unknown] + 1 / own_variance)
        normal, rhs = normal - np.outer(gain, normal[unknown]), rhs - gain * rhs[unknown]
    error = math.remainder(first_guess + fit[_YAW], math.tau)
    return StretchFit(error, math.sqrt(covariance[_YAW, _YAW] + wander), objects, normal, rhs)


def combine(stretches: Sequence[StretchFit]) -> Yaw:
    """Give the one yaw error that fits most of these stretches. There must be at least one."""
    errors, deviations, objects, normals, all_rhs = map(np.array, zip(*stretches, strict=True))
    mean = cmath.phase(np.exp(1j * errors) @ deviations**-2)
    first_guess = mean + _weighted_median(wrapped(errors - mean), 1 / deviations)
    errors = wrapped(errors - first_guess)
    misfit = (errors / deviations) ** 2
    kept = _biweight(misfit / max(median(misfit.tolist()) / _MEDIAN_SQUARE, 2)) > 0
    normals, all_rhs = normals[kept], (all_rhs + normals[:, _YAW] * errors[:, None])[kept]

    prior = _PRIOR
    for _ in range(4):  # A prior gives way if the objects clearly contradict it.
        covariance = np.linalg.inv(normals.sum(axis=0) + np.diag(prior))
        fit = covariance @ all_rhs.sum(axis=0)
        of_priors = covariance[_YAW] ** 2 @ prior
        prior = _PRIOR / np.maximum(fit**2, 1)

    # The model's variance holds unless the stretches scatter more than it expects.
    residuals = (all_rhs - normals @ fit)[:, _YAW] ** 2 / normals[:, _YAW, _YAW]
    excess = max(residuals.sum() / max(len(residuals) - 1, 1), 1)
    variance = of_priors + excess * (covariance[_YAW, _YAW] - of_priors) + _UNEXPLAINED**2
    error = math.degrees(math.remainder(first_guess + fit[_YAW], math.tau))
    uncertainty = 2 * math.degrees(math.sqrt(variance))
    return Yaw(error, uncertainty, len(residuals), int(objects[kept].sum()))


def wrapped(angles: Array) -> Array:
    """Bring angles between -π and π."""
    return (angles + math.pi) % math.tau - math.pi


def _find_passes(route: Route, fewest: int) -> _Passes | None:
    """Follow each id through the frames, and fit a line to its beam over the radar's position."""
    frames = route.frames
    uuids = np.frombuffer(b"".join([frame.uuids.tobytes() for frame in frames]), np.uint64)
    if len(uuids) < 4 * fewest:
        return None
    keys = uuids[::2] * np.uint64(0x9E3779B97F4A7C15) + uuids[1::2]  # A hash of both halves.
    order = keys.argsort(kind="stable")
    keys = keys[order]

    # A heading that drifts at 1 rad/s turns each beam by `time`, and moves the radar by `swept`.
    origins, times = np.array(route.origins), np.array(route.seconds) - route.seconds[-1] / 2
    swept = np.append(0, np.cumsum((origins[1:] - origins[:-1]) * (times[1:] + times[:-1]) / 2))
    of_frame = np.repeat(np.arange(len(frames)), [len(frame.uuids) for frame in frames])[order]
    origin, forward, time, swept = np.array((origins, route.forwards, times, swept))[:, of_frame]
    lengths = np.concatenate([frame.lengths for frame in frames])[order]

    with np.errstate(all="ignore"):  # What is not finite fails the test for standing.
        beam = np.concatenate([frame.beams for frame in frames])[order] * forward
        leaps = abs(abs(beam[1:] - beam[:-1]) - abs(origin[1:] - origin[:-1])) > _LEAP
        # From here on, a pass is a run of entries, and `reduceat` sums over each pass.
        starts = np.flatnonzero(np.concatenate(([True], leaps | (keys[1:] != keys[:-1]))))
        counts = np.append(starts[1:], len(keys)) - starts
        outward = beam / abs(beam)  # The direction of the offset _SIDE, and below that of _END.
        endways = outward * abs((outward / forward).real)
        series = np.array((origin, beam, outward, endways, 1j * (time * beam + swept)))
        means = np.add.reduceat(series, starts, axis=1) / counts
        series -= means.repeat(counts, axis=1)
        products = np.add.reduceat(series * series[0].conj(), starts, axis=1)
        spread = products[0].real
        slopes = -products[1:] / spread
        size = abs(slopes[0])
        stray = np.add.reduceat(abs(series[1]) ** 2, starts) - size**2 * spread
        stray = abs(stray) / np.maximum(counts - 2, 1)
        way = abs(origin[starts + counts - 1] - origin[starts])
        stood = (abs(size - 1) < _SCALE_ERROR + _RANGE_ERROR / way) & (stray < _STRAY**2)
    (stood,) = np.nonzero(stood & (way > _SHORTEST_PASS))
    if len(stood) < fewest:
        return None
    ratio = slopes[0, stood]
    length = np.fmin(np.fmax(lengths[starts[stood]], 0.3), 20)  # This also replaces NaN.
    effects = slopes[1:, stood] / ratio * np.array([[_NEAR_SIDE], [_NEAR_END], [route.drift]])
    effects[1] *= length
    along_road = means[1, stood] * cmath.rect(1, -cmath.phase(origins[-1] - origins[0]))
    return _Passes(way[stood], ratio, effects, stray[stood], along_road, length)


def _weighted_median(values: Array, weights: Array) -> float:
    order = values.argsort()
    below = weights[order].cumsum()
    return float(values[order[below.searchsorted(below[-1] / 2)]])


def _biweight(misfit: Array) -> Array:
    """Give Tukey's biweight for residuals that are squared and divided by their variance."""
    weights: Array = np.maximum(1 - misfit / _OUTLIER**2, 0) ** 2
    return weights
