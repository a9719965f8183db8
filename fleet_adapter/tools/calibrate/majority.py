"""Decide which radar is wrong, where overlaps show only that two of them differ.

Overlaps cannot tell one mount that is off from all the others being off. At a steady speed they
also cannot tell a mount that is too far ahead from a radar that is late. So each mount is taken to
be where it is declared, and all delays to be alike. The assumption that the data contradict most is
dropped, until the rest hold.
"""

from collections.abc import Collection
from itertools import compress

import numpy as np

from fleet_adapter.node.watching.fit import Solution
from fleet_adapter.node.watching.standing import DELAY, X, Y, unknowns_of

_TOLERANCES = {X: 0.25, Y: 0.25, DELAY: 0.025}  # m and s within which an assumption holds, at 95%.
_CONTRADICTED = 1.25  # Uncertainties.
_TIE = 0.96  # Of the worst misfit. With this much, another radar may as well be the wrong one.
# A radar's x and its delay can make up for each other. Both are freed only if the second is then
# still known to within this, in m or s.
_SEPARABLE = {X: (DELAY, 0.75), DELAY: (X, 0.045)}


def anchored(
    solution: Solution, overlaps: Collection[tuple[int, int]]
) -> tuple[Solution, set[int]]:
    """Give the solution under those assumptions, and the radars that are far apart in a tie."""
    values, errors = solution
    radars = sorted({radar for pair in overlaps for radar in pair})
    held = [(radar, key) for radar in radars for key in _TOLERANCES]
    tied: set[tuple[int, int]] = set()
    disputed: set[int] = set()
    while held:
        at = np.array([unknowns_of(radar)[key] for radar, key in held])
        is_delay = np.array([key == DELAY for _, key in held])
        tolerances = np.array([_TOLERANCES[key] for _, key in held])
        slack = np.column_stack((np.diag(tolerances), is_delay))  # The delays share up to 1 s.
        weights = np.linalg.inv(errors[at] @ errors[at].T + slack @ slack.T)
        # Each assumption is judged by the data and all the other assumptions.
        misfits = abs(weights @ values[at]) / np.sqrt(weights.diagonal())
        uncertainties = np.sqrt(abs(1 / weights.diagonal() - tolerances**2))
        for index, (radar, key) in enumerate(held):
            partner, coarsest = _SEPARABLE.get(key, (key, np.inf))
            misfits[index] *= (radar, partner) in held or uncertainties[index] < coarsest
        if misfits.max() < _CONTRADICTED:
            break
        radar, key = worst = held[misfits.argmax()]
        close = compress(held, misfits > _TIE * misfits.max())
        rivals = {other for other, of_other in close if of_other == key}
        pair = next(pair for pair in overlaps if radar in pair)
        if sum(not set(pair).isdisjoint(of) for of in overlaps) == 1:
            rivals |= set(pair)  # Two radars by themselves have no majority.
        if key != DELAY and len(rivals) > 1:
            tied |= {(rival, key) for rival in rivals}
            disputed |= rivals if misfits.max() > 2 * _CONTRADICTED else set()
        held.remove(worst)
    else:
        return solution, set()

    gain = errors @ errors[at].T @ weights
    values = values - gain @ values[at]
    errors = np.hstack((errors - gain @ errors[at], gain @ slack))
    # An assumption is no measurement of the very place that it is about.
    errors[at[~is_delay]] = 0
    errors[at[~is_delay], -1] = uncertainties[~is_delay]
    for radar, key in tied:
        errors[unknowns_of(radar)[key]] = np.inf
    return Solution(values, errors), disputed
