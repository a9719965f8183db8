"""Fit all radars of a survey at once, by their standing objects and their overlaps."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.alignment import ANGLE, LENGTH, TIME, Alignment, Estimate
from fleet_adapter.node.watching.fit import Equations, Solution, solve
from fleet_adapter.node.watching.sample import Misalignment, Sample, Sightings
from fleet_adapter.node.watching.standing import DELAY, YAW, X, Y, unknowns_of
from fleet_adapter.tools.calibrate.overlaps import Overlap

_MATCHINGS = 4  # Each fit brings the radars' objects nearer, so that more of them are matched.
_MOST_STEPS = 10_000  # Of a radar.
_AGREEMENT = 0.3  # m within which two mounts' shifts count as the same.


class Calibration(NamedTuple):
    radars: dict[str, Alignment]  # Those that showed enough standing objects.
    overlaps: list[tuple[str, str]]
    # Groups whose mounts do not fit each other, without a majority to say which are right.
    disputes: list[list[str]]


class _Radar:
    """A radar's measurements, and the errors that have been found so far."""

    def __init__(self, samples: Sequence[Sample], steps: Sightings, guess: standing.Guess) -> None:
        self.pose, self.guess, self.error = samples[-1].radar, guess, guess.error
        self.steps, self.sightings = steps, Sightings.of(samples)

    def corrected(self, sightings: Sightings) -> Sightings:
        return sightings.without(self.error, self.pose.axis)


def calibrate(samples: Mapping[str, Sequence[Sample]]) -> Calibration:
    named, unfitted = {}, {}
    for name, own in samples.items():
        if not own:
            continue
        steps, axis = standing.steps_of(own).at_most(_MOST_STEPS), own[-1].radar.axis
        if guess := standing.guess(steps, axis):
            unfitted[name] = Alignment(axis, guess, None)
            if standing.equations(steps.without(guess.error, axis), 0):
                named[name] = _Radar(own, steps, guess)
    if not named:
        return Calibration(unfitted, [], [])
    names, radars = list(named), list(named.values())

    solution, overlaps, disputes = _fit(radars, {}), {}, []
    for _ in range(_MATCHINGS):
        _take_over(solution, radars)
        overlaps = dict(_overlaps(radars))
        solution, disputes = _fit(radars, overlaps), []
        for group in _groups(overlaps):
            disputes += [(group, key) for key in (X, Y) if not _anchor(solution, group, key)]
    for group, key in disputes:
        solution.errors[[unknowns_of(number)[key] for number in group]] = np.inf

    quantities = {YAW: ANGLE, DELAY: TIME, X: LENGTH, Y: LENGTH}
    fitted = {
        name: Alignment(
            radar.pose.axis,
            radar.guess,
            *(Estimate.of(solution, unknowns_of(at)[key], of) for key, of in quantities.items()),
        )
        for at, (name, radar) in enumerate(named.items())
    }
    pairs = [(names[one], names[other]) for one, other in overlaps]
    disputed = dict.fromkeys(tuple(names[at] for at in group) for group, _ in disputes)
    return Calibration(unfitted | fitted, pairs, [list(group) for group in disputed])


def _fit(radars: list[_Radar], overlaps: Mapping[tuple[int, int], Equations]) -> Solution:
    kinds = (standing.equations(of.corrected(of.steps), at) for at, of in enumerate(radars))
    start, priors = standing.start_and_priors([radar.error for radar in radars])
    return solve([*filter(None, kinds), *overlaps.values()], start, priors)


def _take_over(solution: Solution, radars: list[_Radar]) -> None:
    for at, radar in enumerate(radars):
        yaw, delay, x, y = solution.values[unknowns_of(at)[: Y + 1]].tolist()
        radar.error = Misalignment(radar.error.mirrored, yaw, delay, complex(x, y))


def _overlaps(radars: list[_Radar]) -> Iterator[tuple[tuple[int, int], Equations]]:
    seen = [radar.corrected(radar.sightings) for radar in radars]
    for one, other in combinations(range(len(radars)), 2):
        overlap = Overlap(seen[one], seen[other], (radars[one].pose, radars[other].pose))
        if equations := overlap.equations((one, other)):
            yield (one, other), equations


def _groups(pairs: Mapping[tuple[int, int], object]) -> list[list[int]]:
    """Give the radars that a chain of overlaps connects."""
    groups: list[set[int]] = []
    for pair in pairs:
        joined = set(pair).union(*(group for group in groups if group & set(pair)))
        groups = [group for group in groups if not group & joined] + [joined]
    return [sorted(group) for group in groups]


def _anchor(solution: Solution, group: list[int], key: int) -> bool:
    """Take the radars that agree with most others to be right. Return False if that is a tie.

    Overlaps show only where the mounts are relative to each other. If all of them shared one
    radar's error, its neighbours would be moved too.
    """
    at = [unknowns_of(number)[key] for number in group]
    values, errors = solution.values[at], solution.errors[at]
    gaps = abs(values[:, None] - values)
    closeness = np.exp(-((gaps / _AGREEMENT) ** 2) / 2)
    support = closeness.sum(axis=1)
    best = support.argmax()
    weights = closeness[best] / support[best]
    solution.values[at] -= weights @ values
    solution.errors[at] -= weights @ errors
    is_apart = gaps[best] > 2 * _AGREEMENT + np.linalg.norm(errors - errors[best], axis=1)
    return not (support[is_apart] > support[best] - 0.5).any()
