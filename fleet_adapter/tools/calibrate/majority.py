"""Decide which radar is wrong, where overlaps show only that two of them differ.

Overlaps cannot tell one mount that is off from all the others being off. At a steady speed they
also cannot tell a mount that is too far ahead from a radar that is late. So each mount is taken to
be where it is declared, and all delays to be alike. The assumption that the data contradict most is
dropped, until the rest hold.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from fleet_adapter.node.watching.fit import Solution
from fleet_adapter.node.watching.standing import DELAY, X, Y, unknowns_of

# How closely each assumption holds when it does, at 95%: in m, and in s.
_TOLERANCES = {X: 0.25, Y: 0.25, DELAY: 0.03}
_CONTRADICTED = 1.25  # Uncertainties.


def anchored(solution: Solution, radars: Sequence[int]) -> tuple[Solution, set[int]]:
    """Give the solution under those assumptions, and the radars that are far apart in a tie."""
    held = [(radar, key) for radar in radars for key in _TOLERANCES]
    values, errors = (array.copy() for array in solution)
    unknown: set[tuple[int, int]] = set()
    disputed: set[int] = set()
    while held:
        at = [unknowns_of(radar)[key] for radar, key in held]
        is_delay = np.array([key == DELAY for _, key in held])
        tolerances = np.diag([_TOLERANCES[key] for _, key in held])
        slack = np.column_stack((tolerances, is_delay))  # All delays may share up to a second.
        weights = np.linalg.inv(errors[at] @ errors[at].T + slack @ slack.T)
        # The uncertainty of each misfit, when it is judged by all other assumptions:
        uncertainties = weights.diagonal() ** -0.5
        misfits = abs(weights @ values[at]) * uncertainties
        if misfits.max() < _CONTRADICTED:
            break
        worst = held[misfits.argmax()]
        equals = compress(held, np.isclose(misfits, misfits.max(), rtol=0.005))
        tied = {(radar, key) for radar, key in equals if key == worst[1] != DELAY}
        if len(tied) > 1:
            unknown |= tied
            disputed |= {radar for radar, _ in tied if misfits.max() > 2 * _CONTRADICTED}
        held = [of for of in held if of != worst]
    else:
        return solution, set()
    gain = errors @ errors[at].T @ weights
    values -= gain @ values[at]
    errors = np.hstack((errors - gain @ errors[at], gain @ slack))
    # An assumption is no measurement of the very value that it is about.
    errors = np.column_stack((errors, np.zeros(len(values))))
    places = np.array(at)[~is_delay]
    errors[places] = 0
    errors[places, -1] = np.sqrt(uncertainties**2 - tolerances.diagonal() ** 2)[~is_delay]
    for radar, key in unknown:
        errors[unknowns_of(radar)[key]] = np.inf
    return Solution(values, errors), disputed
