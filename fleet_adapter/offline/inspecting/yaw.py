"""Fit the yaw error under which the objects that a radar passed stand still on the map.

It is a generalised least-squares fit of all passes. Whatever else moves a standing object has a
term with a prior, so that it widens the uncertainty where it cannot be told from a yaw error.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from fleet_adapter.offline.inspecting import passes as row
from fleet_adapter.wire.table import Array

FEWEST_PASSES = 5

_MEMORY, _JITTER = 1.0, 0.15  # s over which errors drift, and the share that is new each time.
_BEARING = math.radians(0.3)
_UNKNOWN = 1e3  # m. The deviation of what nothing is known about.
_MISFIT = 2.5  # A pass with so many times the usual squared residual did not stand still.
_OUTLIER = 4.0  # Deviations from the fit at which a pass has lost all its weight.
_PERIODS = 8  # Parts of the drive, whose disagreement shows errors that passes share.
_BATCH = 32  # Passes whose matrices are in memory at once.
_FLOOR = math.radians(0.03)  # For what the model leaves out.


class Yaw(NamedTuple):
    error: float  # rad, positive when objects appear to the left
    uncertainty: float  # rad, to each side, at 95%
    passes: int


def fit_yaw(passes: list[Array]) -> Yaw | None:
    """Return None if too few passes agree on any angle."""
    if len(passes) < FEWEST_PASSES:
        return None
    counts = np.array([one.shape[1] for one in passes])
    real = np.arange(row.SAMPLES) < counts[:, None]
    padded = [one.take(range(row.SAMPLES), axis=1, mode="clip") for one in passes]
    rows = np.stack(padded, axis=1)  # By row, pass and sample.
    angle = _commonest_angle(rows)
    batches = [slice(at, at + _BATCH) for at in range(0, len(passes), _BATCH)]
    products = np.concatenate([_products(rows[:, some], real[some], angle) for some in batches])
    found = _solve(products, 2 * counts - 2)  # Linear in what is left.
    return found and found._replace(error=math.remainder(angle + found.error, math.tau))


def _commonest_angle(rows: Array) -> float:
    """A standing object goes back the way that the mount came, turned by the yaw error."""
    travel = rows[..., -1] - rows[..., 0]
    turns = -travel[row.BEAM] / travel[row.MOUNT]
    apart = np.angle(turns / turns[:, None])
    close = abs(apart) < math.radians(3)
    best = (close @ abs(travel[row.MOUNT])).argmax()
    return float(np.angle(turns[best]) + np.median(apart[best, close[best]]))


def _products(rows: Array, real: Array, angle: float) -> Array:
    """Give each pass's weighted products of the shared terms and, last, of its places."""
    time, yaw_rate = (rows[row.TIME] - rows[row.TIME, :, :1]).real, rows[row.YAW_RATE].real
    beam, forward = rows[row.BEAM] * cmath.rect(1, -angle), rows[row.FORWARD]
    travel = rows[row.MOUNT] - rows[row.MOUNT, :, :1]
    place = travel + beam - beam[:, :1]
    distance, one = abs(beam), np.ones_like(beam)
    outward = beam / distance
    length = np.clip(np.nan_to_num(rows[row.LENGTH].real, nan=5), 0.3, 20).mean(1, keepdims=True)
    road = travel[:, -1:] / abs(travel[:, -1:])
    endways, sideways = abs((outward / road).real), abs((outward / road).imag)
    # The point of a body that is nearest to the radar, from its middle, which is roughly known.
    ahead = (((place * real).sum(1) / real.sum(1))[:, None] - travel + beam[:, :1]) / road
    nearest = [np.clip(ahead.real + by * length, -length / 2, length / 2) for by in (-0.3, 0, 0.3)]
    swept = np.cumsum(np.diff(travel, prepend=0) * time, axis=1)

    # How each cause moves the place, at one standard deviation.
    shared = [
        1j * beam,  # The yaw error, per radian.
        0.1 * outward,  # The echo comes from the near side, by how much depends on the aspect.
        0.15 * length * endways * outward,
        0.07 * length * sideways * outward,
        0.4 * nearest[1] * road,
        0.01 * travel,  # The odometry's scale.
        3e-4j * (time * beam + swept),  # The gyro's bias, rad/s.
        0.03 * (rows[row.VELOCITY] + 1j * yaw_rate * beam),  # The stamps' offset, s.
        0.1 * forward,  # The mount's position, m.
    ]
    own = [
        _UNKNOWN * one,  # Where the object is.
        _UNKNOWN * 1j * one,
        0.08 * length * endways * outward,
        0.05 * length * sideways * outward,
        *(0.3 * along * road for along in nearest),  # The echo slides along the body.
        0.1 * time * road,  # It creeps with the traffic, m/s.
    ]

    def in_beam(vectors: list[Array]) -> Array:
        """Stack the parts along the beam on those across it: by pass, part and vector."""
        turned = np.stack(vectors, axis=-1) * (outward.conj() * real)[..., None]
        return np.concatenate((turned.real, turned.imag), axis=1)

    lag = abs(time[:, :, None] - time[:, None, :]) / _MEMORY
    drift = (1 - _JITTER) * np.exp(-lag) * real[:, :, None] * real[:, None, :]
    drift += np.eye(row.SAMPLES) * np.where(real, _JITTER, 1)[:, None]
    along = (0.2 + 0.055 * length) * one.real
    across = np.hypot(0.05 + 0.02 * length, _BEARING * distance)
    terms = in_beam(own)
    covariance = terms @ terms.transpose(0, 2, 1)
    for part, deviation in (slice(row.SAMPLES), along), (slice(row.SAMPLES, None), across):
        covariance[:, part, part] += drift * deviation[:, :, None] * deviation[:, None, :]
    design = in_beam([*shared, place])
    products: Array = design.transpose(0, 2, 1) @ np.linalg.solve(covariance, design)
    return products


def _solve(products: Array, freedom: Array) -> Yaw | None:
    """Weigh down passes that moved or disagree, and take the scatter of the rest as the error."""
    normal, pull = products[:, :-1, :-1], products[:, :-1, -1]
    prior = np.diag([1e-6, *np.ones(pull.shape[1] - 1)])
    information = normal[:, 0, 0] + 1e-9
    fit = np.zeros(len(prior))
    for _ in range(8):
        left = pull - normal @ fit
        off = left[:, 0] / np.sqrt(information)  # From the common angle, in its own deviations.
        misfit = (products[:, -1, -1] - (pull + left) @ fit - off**2) / (freedom - 1)
        stood = misfit <= _MISFIT * np.clip(np.median(misfit), 0.5, 2)
        if stood.sum() < FEWEST_PASSES:
            return None
        scatter = max(1.48 * float(np.median(abs(off[stood]))), 0.7)
        weight = stood * np.clip(1 - (off / (_OUTLIER * scatter)) ** 2, 0, None) ** 2
        inverse = np.linalg.inv(np.tensordot(weight, normal, 1) + prior)
        fit = inverse @ (weight @ pull)
    count = int((weight > 0).sum())
    if count < FEWEST_PASSES or scatter > _OUTLIER:
        return None

    # The model's variance holds unless the passes, or the parts of the drive, scatter more.
    influence = weight * ((pull - normal @ fit) @ inverse[0])
    of_priors = inverse[0] @ prior @ inverse[0]
    periods = np.array([part.sum() for part in np.array_split(influence, _PERIODS)])
    seen = max(influence @ influence, periods @ periods) * 1.5 * count / (count - 2)
    variance = of_priors + max(inverse[0, 0] - of_priors, seen) + _FLOOR**2
    return Yaw(float(fit[0]), 2 * math.sqrt(variance), count)
