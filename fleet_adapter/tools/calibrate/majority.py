"""Decide which radar is wrong, where overlaps show only that two of them differ.

Overlaps cannot tell one mount that is off from all the others being off. At a steady speed they
also cannot tell a mount that is too far ahead from a radar that is late. So each mount is assumed
to be where it is declared, and all delays to be alike. An *explanation* drops some of these
assumptions. It is the more probable the fewer it drops, and the better the rest fit the data.

The result is the mean of the explanations, by their probability (Bayesian model averaging). Where
they differ, the uncertainty grows, and a position on which they clearly differ is not determined.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np

from fleet_adapter.node.watching.fit import Solution
from fleet_adapter.node.watching.standing import DELAY, X, Y, unknowns_of
from fleet_adapter.node.wire.table import Array

# The standard deviations in m and s of an assumption that holds, and of one that does not.
_SPREADS = {X: (0.125, 1.5), Y: (0.125, 1.5), DELAY: (0.0125, 0.15)}
# A radar that looks abeam sees other parts of things than its neighbours do, and only briefly. On
# real drives that moves its objects along the vehicle, by about this in m.
_ABEAM, _ABEAM_SPREAD = math.sin(math.radians(70)), 0.3
_ODDS = 0.05  # That an assumption does not hold, before the data are seen.
_EXPLANATIONS = 200  # The most probable ones are enough.
_AGREED = 0.2  # m: the standard deviation between the explanations of a position, at most.
_RULED_OUT = 1e-4  # A probability.


def anchored(
    solution: Solution, linked: Collection[int], axes: Sequence[complex]
) -> tuple[Solution, set[int]]:
    """Assume this of the linked radars. Also give those of which some are misplaced."""
    if not linked:
        return solution, set()
    radars, keys = np.array([(radar, key) for radar in linked for key in _SPREADS]).T
    at = np.concatenate([unknowns_of(radar)[list(_SPREADS)] for radar in linked])
    held, wrong = np.array([_SPREADS[key] for key in keys]).T ** 2
    held[(keys == X) & (abs(np.imag(axes))[radars] > _ABEAM)] = _ABEAM_SPREAD**2
    is_place = keys != DELAY
    values, covariance = solution.values, solution.errors @ solution.errors.T / 4
    # The delays may share any part of a second.
    scatter = covariance[np.ix_(at, at)] + np.diag(held) + np.outer(~is_place, ~is_place)
    dropped, chances, weights = _explanations(values[at], scatter, wrong)

    means = values - weights @ values[at] @ covariance[at]
    mean = chances @ means
    within = covariance - covariance[:, at] @ np.tensordot(chances, weights, 1) @ covariance[at]
    variances = within.diagonal().copy()
    # An assumption is no measurement of the very place that it is about.
    measured = 1 / weights.diagonal(axis1=1, axis2=2) - held - dropped * wrong
    variances[at[is_place]] = (chances @ measured)[is_place]
    between = chances @ (means - mean) ** 2

    in_doubt = is_place & (between[at] > _AGREED**2)
    between[at[in_doubt]] = np.inf
    one_is_wrong = chances @ ~dropped[:, in_doubt].any(axis=1) < _RULED_OUT
    disputed = set(radars[in_doubt & one_is_wrong].tolist())
    errors = np.diag(2 * np.sqrt(abs(variances) + between))
    return Solution(mean, errors), disputed if len(disputed) > 1 else set()


def _explanations(misfits: Array, scatter: Array, wrong: Array) -> tuple[Array, Array, Array]:
    """Give what each drops, its probability, and the inverse of the misfits' covariance under it.

    The search goes on from the best so far, to those that differ from it in one assumption.
    """
    waiting = {(False,) * len(misfits): 0.0}  # With the logarithm of the probability.
    scores: dict[tuple[bool, ...], float] = {}
    weights = []
    while waiting and len(scores) < _EXPLANATIONS:
        best = max(waiting, key=waiting.__getitem__)
        scores[best], dropped = waiting.pop(best), np.array(best)
        weights.append(inverse := np.linalg.inv(scatter + np.diag(dropped * wrong)))
        # How the normal density changes with one variance (the Sherman-Morrison formula).
        sign = np.where(dropped, -1, 1)
        widening = 1 + sign * wrong * inverse.diagonal()
        gains = sign * wrong * (inverse @ misfits) ** 2 / widening - np.log(widening)
        gains = gains / 2 + sign * math.log(_ODDS)
        others = map(tuple, (dropped ^ np.eye(len(best), dtype=bool)).tolist())
        for other, gain in zip(others, gains.tolist(), strict=True):
            if other not in scores:
                waiting[other] = scores[best] + gain
    chances = np.exp(np.array(list(scores.values())) - max(scores.values()))
    return np.array(list(scores)), chances / chances.sum(), np.array(weights)
