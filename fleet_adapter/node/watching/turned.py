"""Notice on the road that a radar is turned or mirrored."""

import math
from collections import deque

from fleet_adapter.node.events.report import Cause, Finding
from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.alignment import (
    ANGLE,
    HARMLESS,
    Alignment,
    Estimate,
    align_alone,
    own_fault,
    shared_fault,
)
from fleet_adapter.node.watching.sample import Sample, Sightings

_LEG = 6  # Looks, after which a radar is judged anew. That is 3 s at town speed or more.
_SHORT_LEG = 60.0  # m. While there is no doubt, a shorter one takes twice the looks, to save CPU.
_DOUBTFUL = 1.5 * HARMLESS  # Degrees at which doubt begins. It ends at half of that.
_FEWEST_LEGS, _MOST_LEGS = 4, 40
DOUBT_LAG = 2 * _LEG * _FEWEST_LEGS  # Looks from a knock until doubt begins, at most.
_MOST_STEPS = 800  # In a leg, a guess or a fit. This bounds their time at any number of objects.


class TurnedCheck:
    """A guess passes most legs. Once it raises doubt, all legs since then are fitted.

    So the fit gets surer as the drive goes on, and names a fault as soon as the scatter of this
    radar's own objects allows.
    """

    def __init__(self, all_radars: dict[str, "TurnedCheck"]) -> None:
        self._all_radars, self._turn = all_radars, len(all_radars) % _LEG
        self._legs: deque[Sightings] = deque(maxlen=_MOST_LEGS)
        self.forget()

    def forget(self) -> None:
        self.finding: Finding | None = None
        self.shared_finding: Finding | None = None  # In its place, if all radars show the same.
        self.doubted_since = 0  # The number of a look.
        self._axis, self._doubted_legs = 0j, 0
        self._alignment: Alignment | None = None  # The latest, for the other radars' checks.
        self._samples: list[Sample] = []
        self._legs.clear()

    def add(self, sample: Sample) -> None:
        self._axis = sample.radar.axis
        self._samples.append(sample)
        if self._ends_leg(sample):
            self._legs.append(standing.steps_of(self._samples).at_most(_MOST_STEPS // _FEWEST_LEGS))
            self._samples = [sample]
            if len(self._legs) >= _FEWEST_LEGS:
                self._judge(sample.look)

    def _ends_leg(self, sample: Sample) -> bool:
        if not self._legs and sample.look % _LEG == self._turn:
            return True  # The radars take turns, which keeps each tick short.
        is_short = abs(sample.place - self._samples[0].place) < _SHORT_LEG
        may_wait = is_short and not self._doubted_legs and len(self._legs) >= _FEWEST_LEGS
        return len(self._samples) > _LEG * (1 + may_wait)

    def _judge(self, look: int) -> None:
        guess = standing.guess(self._latest(_FEWEST_LEGS), self._axis)
        if guess and self._was_mirrored() and guess.mirror_evidence >= 0:
            return  # Only a bend can clear it.
        if guess:
            limit = _DOUBTFUL / 2 if self._doubted_legs else _DOUBTFUL
            yaw = Estimate(math.degrees(guess.error.yaw), HARMLESS, ANGLE)
            if abs(yaw.value) < limit and guess.mirror_evidence <= 0:
                self._alignment = Alignment(self._axis, guess, yaw)
                self.finding, self.shared_finding, self._doubted_legs = None, None, 0
                return
        if self._doubted_legs:
            self._doubted_legs += 1
        elif guess:
            self._doubted_legs, self.doubted_since = 1, look
        # The legs that raised the doubt are soon left out, since a knock lies somewhere in them.
        legs = max(self._doubted_legs, _FEWEST_LEGS)
        self._alignment = own = guess and align_alone(self._latest(legs), self._axis)
        if not own:
            return
        if own_fault(own, is_alone=False):
            for other in self._all_radars.values():
                if len(other._legs) == _FEWEST_LEGS - 1 and not other._alignment:  # A leg behind.
                    other._alignment = align_alone(other._latest(_FEWEST_LEGS), other._axis)
            radars = {name: of._alignment for name, of in self._all_radars.items() if of._alignment}
            self.shared_finding = shared_fault(radars)
            self.finding = None if self.shared_finding else own_fault(own, len(radars) == 1)
        elif own.yaw and abs(own.yaw.value) < _DOUBTFUL:
            self.finding = self.shared_finding = None

    def _was_mirrored(self) -> bool:
        found = self.finding or self.shared_finding
        return found is not None and found.cause in (Cause.MIRRORED, Cause.ODOMETRY_MIRRORED)

    def _latest(self, legs: int) -> Sightings:
        return Sightings.joined(list(self._legs)[-legs:]).at_most(_MOST_STEPS)
