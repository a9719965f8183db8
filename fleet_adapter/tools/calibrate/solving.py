"""Fit all radars of a survey at once, by their standing objects and their overlaps."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.alignment import ALIKE, ANGLE, LENGTH, TIME, Alignment, Estimate
from fleet_adapter.node.watching.fit import Equations, Solution, solve
from fleet_adapter.node.watching.sample import Misalignment, Sample, Sightings
from fleet_adapter.node.watching.standing import DELAY, YAW, X, Y, unknowns_of
from fleet_adapter.tools.calibrate import overlaps as overlapping
from fleet_adapter.tools.calibrate.majority import anchored
from fleet_adapter.tools.calibrate.survey import DELAYS, delayed

_MATCHINGS = 5  # Each fit brings the radars' objects nearer, so that more of them are matched.
_SCENE = 120  # Looks, or about a minute.
# A real localisation's heading wanders over minutes, of which the blocks of a drive show only a
# part. The rest is taken to be so many times their scatter, up to this angle.
_WANDERING, _MOST_WANDERING = 1.25, math.radians(0.55)
_MOST_STEPS = 10_000  # Of a radar.

Pair = tuple[int, int]


class Calibration(NamedTuple):
    radars: dict[str, Alignment]  # Those that showed enough standing objects.
    overlaps: list[tuple[str, str]]
    disputed: list[str]  # Their mounts do not fit each other, and no majority says which is right.


class _Radar:
    """A radar's measurements, and the errors that have been found so far."""

    def __init__(self, samples: Sequence[Sample], guess: standing.Guess) -> None:
        self.samples, self.axis = samples, samples[-1].radar.axis
        self.guess, self.error = guess, guess.error

    def sightings(self, error: Misalignment) -> Sightings:
        return Sightings.of(delayed(self.samples, error.delay)).without(error, self.axis)

    def equations(self, number: int) -> Equations | None:
        steps = standing.steps_of(delayed(self.samples, self.error.delay)).at_most(_MOST_STEPS)
        return standing.equations(steps.without(self.error, self.axis), number)


def calibrate(samples: Mapping[str, Sequence[Sample]]) -> Calibration:
    named, unfitted = {}, {}
    for name, own in samples.items():
        if not own:
            continue
        steps, axis = standing.steps_of(own).at_most(_MOST_STEPS), own[-1].radar.axis
        if guess := standing.guess(steps, axis):
            unfitted[name] = Alignment(axis, guess, None)
            if (radar := _Radar(own, guess)).equations(0):
                named[name] = radar
    names, radars = list(named), list(named.values())

    _find_mirrored(radars)
    if not (alone := _fit(radars, {})):
        return Calibration(unfitted, [], [])
    solution, axes = alone, [radar.axis for radar in radars]
    overlaps: dict[Pair, Equations] = {}
    for _ in range(_MATCHINGS):
        # A radar's own delay may be too rough to match by, so all radars are anchored here.
        _take_over(anchored(solution, range(len(radars)), axes)[0], radars)
        overlaps = dict(_overlaps(radars, overlaps))
        solution = _fit(radars, overlaps) or alone
    solution, disputed = anchored(solution, {at for pair in overlaps for at in pair}, axes)

    for at, radar in enumerate(radars):
        of_yaw = solution.errors[unknowns_of(at)[YAW]]
        of_yaw *= math.hypot(1, min(_WANDERING, _MOST_WANDERING / math.hypot(*of_yaw)))
        # A tracker's lag changes with the scene, which the blocks of a short drive do not show.
        solution.errors[unknowns_of(at)[DELAY]] *= (1 + _SCENE / len(radar.samples)) ** 0.5
    quantities = {YAW: ANGLE, DELAY: TIME, X: LENGTH, Y: LENGTH}
    fitted = {
        name: Alignment(
            radar.axis,
            radar.guess,
            *(Estimate.of(solution, unknowns_of(at)[key], of) for key, of in quantities.items()),
        )
        for at, (name, radar) in enumerate(named.items())
    }
    pairs = [(names[one], names[other]) for one, other in overlaps]
    return Calibration(unfitted | fitted, pairs, [names[at] for at in sorted(disputed)])


def _find_mirrored(radars: list[_Radar]) -> None:
    """Where the bends leave it open, see whether a radar fits its neighbours only when mirrored."""
    unsure = [
        radar
        for radar in radars
        if 0 <= radar.guess.mirror_evidence <= 1 and abs(radar.guess.yaw_if_mirrored) < ALIKE
    ]
    others = [radar.sightings(radar.error) for radar in radars if radar not in unsure]
    for radar in unsure if others else ():
        flipped = Misalignment(True, radar.guess.yaw_if_mirrored)
        plain, mirrored = (
            max(overlapping.strength_of(seen, other) for other in others)
            for seen in map(radar.sightings, (radar.error, flipped))
        )
        if mirrored > max(1.5 * plain, 1):
            radar.error = flipped
            radar.guess = radar.guess._replace(error=flipped, mirror_evidence=mirrored)


def _fit(radars: list[_Radar], overlaps: Mapping[Pair, Equations]) -> Solution | None:
    own = (radar.equations(number) for number, radar in enumerate(radars))
    kinds = [*filter(None, own), *overlaps.values()]
    return solve(kinds, *standing.start_and_priors([of.error for of in radars])) if kinds else None


def _take_over(solution: Solution, radars: list[_Radar]) -> None:
    for at, radar in enumerate(radars):
        yaw, delay, x, y = solution.values[unknowns_of(at)[: Y + 1]].tolist()
        delay = min(max(delay, DELAYS[0]), DELAYS[1])  # The fit itself can go beyond them.
        radar.error = Misalignment(radar.error.mirrored, yaw, delay, complex(x, y))


def _overlaps(radars: list[_Radar], matched: Collection[Pair]) -> Iterator[tuple[Pair, Equations]]:
    seen = [radar.sightings(radar.error) for radar in radars]
    for pair in combinations(range(len(radars)), 2):
        if equations := overlapping.equations(seen[pair[0]], seen[pair[1]], pair, pair in matched):
            yield pair, equations
