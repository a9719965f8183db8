"""Say how each radar is aligned and who is to blame. The node and the bag tools both ask here."""

import cmath
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.events.report import Cause, Finding
from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.fit import Solution, solve
from fleet_adapter.node.watching.sample import Sightings

HARMLESS = 1.25  # Degrees. The radars of real cars are off by up to this much.
_MARGIN = 1.75  # A fault lies this many uncertainties beyond its limit: 4 standard deviations.
ALIKE = math.radians(5)  # Two directions of view are the same to within this.
_CALIBRATE = "Record a drive, and run `fleet-adapter calibrate` on it"


class Quantity(NamedTuple):
    unit: str
    digits: int
    bias: float  # What no drive shows in its scatter, since it is the same throughout.
    coarsest: float  # With a larger uncertainty, a value is not determined.


ANGLE = Quantity("°", 2, 0.2, 2.0)
TIME = Quantity(" s", 3, 0.01, 0.15)
LENGTH = Quantity(" m", 2, 0.1, 0.55)


class Estimate(NamedTuple):
    value: float
    uncertainty: float  # To each side, at 95%.
    quantity: Quantity

    @classmethod
    def of(cls, solution: Solution, unknown: int, quantity: Quantity) -> "Estimate | None":
        """Return None if the value is not determined."""
        value, error = solution.values[unknown], np.linalg.norm(solution.errors[unknown])
        if quantity is ANGLE:
            value, error = math.remainder(math.degrees(value), 360), np.degrees(error)
        uncertainty = math.hypot(error, quantity.bias)
        # A gross error is worth knowing even roughly.
        is_useful = uncertainty <= max(quantity.coarsest, abs(value) / 4)
        return cls(float(value), uncertainty, quantity) if is_useful else None

    def exceeds(self, limit: float) -> bool:
        """Say whether it is beyond all doubt further from 0 than this."""
        return abs(self.value) - _MARGIN * self.uncertainty > limit

    def __str__(self) -> str:
        unit, digits, *_ = self.quantity
        return f"{self.value:+.{digits}f}{unit} ± {self.uncertainty:.{digits}f}{unit}"


class Alignment(NamedTuple):
    """One radar's errors. Their signs are those of `Misalignment`."""

    axis: complex  # Where it is taken to look.
    guess: standing.Guess
    yaw: Estimate | None
    delay: Estimate | None = None
    x: Estimate | None = None
    y: Estimate | None = None

    @property
    def mirrored(self) -> bool:
        return self.guess.error.mirrored

    @property
    def may_be_mirrored(self) -> bool:
        """Without bends, a corner radar that is mirrored looks like one that is far turned."""
        error, evidence, yaw_if_mirrored = self.guess
        return abs(evidence) < 1 and abs(yaw_if_mirrored) < ALIKE < abs(error.yaw)

    @property
    def direction(self) -> float | None:
        """Where it really looks, in rad from the vehicle's x axis."""
        return self.yaw and cmath.phase(self.axis * cmath.rect(1, -math.radians(self.yaw.value)))


def align_alone(steps: Sightings, axis: complex) -> Alignment | None:
    """Fit one radar's steps, without the help of the others."""
    if not (guess := standing.guess(steps, axis)):
        return None
    if not (equations := standing.equations(steps.without(guess.error, axis), 0)):
        return Alignment(axis, guess, None)
    solution = solve([equations], *standing.start_and_priors([guess.error]))
    yaw = Estimate.of(solution, standing.unknowns_of(0)[standing.YAW], ANGLE)
    return Alignment(axis, guess, yaw)


def own_fault(radar: Alignment, is_alone: bool, cure: str = _CALIBRATE) -> Finding | None:
    """Give a radar's fault, on the premise that there is no `shared_fault`."""
    if radar.mirrored:
        what = ": in bends its standing objects swing the wrong way, as when it is upside down"
        what += " or the odometry is left-handed" * is_alone
        return Finding(Cause.MIRRORED, f"{what}. {cure}")
    if not (radar.yaw and radar.yaw.exceeds(HARMLESS)):
        return None
    what = ": standing objects drift as if it looked too far to the {side}"
    what += ", or as if it were mirrored" * radar.may_be_mirrored
    what += ", or the odometry's speed had the wrong sign" * (is_alone and radar.yaw.exceeds(170))
    side = "right" if radar.yaw.value > 0 else "left"
    return Finding(Cause.YAW_OFF, f"{what}. {cure}", side=side, direction=radar.direction)


def shared_fault(radars: Mapping[str, Alignment]) -> Finding | None:
    """Give the fault that all radars show alike, which is then none of theirs."""
    in_bends = [radar for radar in radars.values() if radar.guess.mirror_evidence]
    is_sure = len(in_bends) > 1 and any(radar.mirrored for radar in in_bends)
    if is_sure and all(map(_is_mirrored_about_the_vehicle, in_bends)):
        return Finding(
            Cause.ODOMETRY_MIRRORED,
            ": on all radars, standing objects swing the wrong way in bends. Publish the pose and "
            "the twist with y to the left, so that a left turn is positive",
        )
    axes = [radar.axis for radar in radars.values()]
    are_back_to_back = len(axes) == 2 and abs(sum(axes)) < 3 * ALIKE
    yaws = [radar.yaw for radar in radars.values() if radar.yaw]
    for off in (yaw for yaw in yaws if yaw.exceeds(HARMLESS)):
        if are_back_to_back and off.exceeds(165):
            break  # Then the two are more likely swapped.
        half = abs(off.value) / 2
        telling = [yaw for yaw in yaws if yaw is off or yaw.uncertainty < half]
        are_alike = all(
            abs(math.remainder(yaw.value - off.value, 360)) < min(half, math.degrees(ALIKE))
            and abs(yaw.value) - yaw.uncertainty > HARMLESS
            for yaw in telling
        )
        if are_alike and len(telling) > max(len(radars) / 2, 1):
            return Finding(
                Cause.ALL_TURNED,
                ": their standing objects drift alike, so check the frame that they share and the "
                "odometry's heading first. " + _CALIBRATE,
            )
    return None


def _is_mirrored_about_the_vehicle(radar: Alignment) -> bool:
    _, evidence, yaw = radar.guess
    return evidence > 0 and abs(cmath.phase(cmath.rect(1, yaw) / radar.axis**2)) < ALIKE
