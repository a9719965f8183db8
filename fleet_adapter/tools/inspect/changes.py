"""Cut a drive into periods in which a radar's yaw error stayed the same."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.watching.yaw_fit import StretchFit, Yaw, combine, wrapped
from fleet_adapter.node.wire.table import Array

_CANDIDATE = 4.0  # Standard deviations between two sides, from which a cut is worth a closer look.
_SMALLEST_CHANGE, _MARGIN = 1.0, 1.3  # A change must exceed 1° by 1.3 times its uncertainty.


class DatedFit(NamedTuple):
    start: float  # s from the start of the bag
    end: float
    fit: StretchFit


class Period(NamedTuple):
    start: float  # s from the start of the bag. After a change, this is when it happened.
    end: float
    yaw: Yaw


def find_periods(dated: list[DatedFit]) -> list[Period]:
    """Cut wherever the error seems to step, and then undo the cuts that do not hold."""
    if not dated:
        return []
    stretches = [of.fit for of in dated]
    errors = np.array([stretch.error for stretch in stretches])
    errors = wrapped(errors - math.radians(combine(stretches).error))
    if len(errors) > 2:  # A running median of three, since one wild stretch is no step.
        errors[1:-1] = np.sort([errors[:-2], errors[1:-1], errors[2:]], axis=0)[1]
    weights = np.array([stretch.deviation**-2 for stretch in stretches])
    cuts = _cut(errors, weights)
    yaws = {part: _yaw(stretches, *part) for part in pairwise(cuts)}
    while len(cuts) > 2:
        steps = [_step(yaws[one], yaws[other]) for one, other in pairwise(pairwise(cuts))]
        if min(steps) > _SMALLEST_CHANGE:
            break
        weakest = steps.index(min(steps))
        del cuts[weakest + 1]
        joined = cuts[weakest], cuts[weakest + 1]
        yaws[joined] = _yaw(stretches, *joined)
    changes = [(dated[cut - 1].end + dated[cut].start) / 2 for cut in cuts[1:-1]]
    spans = pairwise([dated[0].start, *changes, dated[-1].end])
    return [Period(*span, yaws[part]) for span, part in zip(spans, pairwise(cuts), strict=True)]


def _cut(errors: Array, weights: Array) -> list[int]:
    """Cut where the means of the two sides differ most, then cut each side. Give all the ends."""
    cuts, parts = [0, len(errors)], [(0, len(errors))]
    while parts:
        start, end = parts.pop()
        weight, total = weights[start:end].cumsum(), (weights * errors)[start:end].cumsum()
        before, after = weight[:-1], weight[-1] - weight[:-1]
        step = total[:-1] / before - (total[-1] - total[:-1]) / after
        deviations = abs(step) / np.sqrt(1 / before + 1 / after)
        if deviations.max(initial=0) > _CANDIDATE:
            cuts.append(cut := start + 1 + int(deviations.argmax()))
            parts += [(start, cut), (cut, end)]
    return sorted(cuts)


def _yaw(stretches: list[StretchFit], start: int, end: int) -> Yaw:
    """Combine a period's stretches. One beside a cut may hold the knock, and goes if it is off."""
    part = stretches[start:end]
    for edge, at_a_cut in (0, start > 0), (-1, end < len(stretches)):
        if at_a_cut and len(part) > 1:
            rest = combine(part[1:] if edge == 0 else part[:-1])
            off = math.remainder(part[edge].error - math.radians(rest.error), math.tau)
            if abs(off) > 2 * part[edge].deviation:
                del part[edge]
    return combine(part)


def _step(before: Yaw, after: Yaw) -> float:
    """Give the degrees by which the error has changed at least."""
    if not (before.is_usable and after.is_usable):
        return 0.0
    change = abs(math.remainder(after.error - before.error, 360))
    return change - _MARGIN * math.hypot(before.uncertainty, after.uncertainty)
