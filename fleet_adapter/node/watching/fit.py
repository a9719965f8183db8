"""A robust least-squares fit, whose uncertainty is the scatter between blocks of the drive.

A radar's errors last for seconds and hit many objects alike, so objects are no independent
measurements. The fit is therefore repeated with each block of the drive left out (a jackknife).
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.table import Array

BLOCKS = 12
_ROUNDS = 6
_KERNEL = 2.5  # Standard deviations: the width of the bell curve that weighs a residual.
_MEDIAN_SIZE = 0.675  # Of a normal error, in standard deviations.
_LEAST_SCATTER = 0.02  # m. Made-up data can have none.
_FLATTEST = 0.2  # Of the curvature without outliers. It keeps a step from going too far.


class Equations(NamedTuple):
    """Measurements of one kind. Each is a vector in m, as x + iy, that should be zero.

    Its two parts may have different scatter, which the fit measures.
    """

    residuals: Array
    slopes: Array  # How each of `unknowns` changes them, with a row for each.
    unknowns: Array  # Their places among all unknowns of the fit.
    looks: Array  # The number of the look that each is from, in rising order.
    weights: Array | float = 1.0
    scatter: float | None = None  # m. It must be given where most measurements may be outliers.


class Solution(NamedTuple):
    values: Array
    # A row for each value, and a column for each independent cause of error. The length of a row
    # is the value's uncertainty to each side, at 95%.
    errors: Array


def solve(kinds: Sequence[Equations], start: Array, priors: Array) -> Solution:
    """Improve on `start`, at which the equations were set up.

    `priors` says how large each unknown may be. What the data leave open keeps that uncertainty.
    """
    # Blocks have an equal number of the looks that gave any measurement.
    looks = np.unique(np.concatenate([kind.looks for kind in kinds]))
    firsts = np.append(looks[np.arange(BLOCKS) * len(looks) // BLOCKS], looks[-1] + 1)
    values, stiffness = start, np.diag(priors**-2.0)
    for _ in range(_ROUNDS):
        normals = np.zeros((BLOCKS, len(start), len(start)))
        gradients = np.zeros((BLOCKS, len(start)))
        for kind in kinds:
            at = kind.unknowns
            normal, gradient = _normal_equations(kind, (values - start)[at], firsts)
            normals[:, at[:, None], at] += normal
            gradients[:, at] += gradient
        normal, gradient = normals.sum(0) + stiffness, gradients.sum(0) + stiffness @ values
        covariance = np.linalg.inv(normal)
        step = covariance @ gradient
        values = values - step
    without_each = np.linalg.solve(normal - normals, (gradient - gradients)[..., None])[..., 0]
    # A value that rests on few blocks, as a delay may on one bend, has a less certain scatter.
    shares = ((covariance @ normals) * covariance).sum(axis=2) + 1e-30
    blocks = shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0)
    of_scatter = (without_each - step) * _students_t(np.maximum(blocks - 1, 1))
    return Solution(values, np.hstack((of_scatter.T, 2 * np.linalg.cholesky(covariance))))


def _students_t(degrees_of_freedom: Array) -> Array:
    """Give the half-width of the 95% interval, in measured standard deviations (a series)."""
    half_width: Array = 1.96 + 2.37 / degrees_of_freedom + 2.82 / degrees_of_freedom**2
    return half_width


def _normal_equations(kind: Equations, change: Array, firsts: Array) -> tuple[Array, Array]:
    """Give each block's matrix and gradient, with little weight for what lies far off."""
    # From here on, x and y are equations of their own, in units of their scatter.
    residuals = (kind.residuals + change @ kind.slopes).view(float).reshape(-1, 2)
    scatter = kind.scatter or np.median(abs(residuals), axis=0) / _MEDIAN_SIZE + _LEAST_SCATTER
    residuals /= scatter
    misfits = (residuals / _KERNEL) ** 2
    weights = kind.weights * np.exp(-misfits.sum(axis=1) / 2) + 1e-30
    # Outliers flatten the minimum. Without this factor, the fit would seem surer than it is.
    curvature = np.maximum(1 - weights @ misfits / weights.sum(), _FLATTEST)
    slopes = kind.slopes.view(float) / (np.ones_like(residuals) * scatter).ravel()
    terms = np.vstack((slopes * np.tile(curvature, len(weights)), residuals.ravel()))
    weighted = slopes * weights.repeat(2)
    bounds = pairwise(2 * kind.looks.searchsorted(firsts))
    sums = np.array([weighted[:, start:end] @ terms[:, start:end].T for start, end in bounds])
    return sums[..., :-1], sums[..., -1]
