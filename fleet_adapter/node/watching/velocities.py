"""Compare the objects' reported velocities with how fast their ranges change.

Velocities alone cannot tell: posts that wrongly move at the vehicle's speed look like traffic.
Only the part along the beam is compared, since a radar measures it best, and a mount that is
turned does not change it.
"""

import math
from collections import deque
from statistics import median

from fleet_adapter.node.events.report import Cause, Finding
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.watching.odometry import LONGEST_STEP
from fleet_adapter.node.watching.sample import Sample

_SLOWEST = 1.2  # m/s of the radar along the beam. Below that, noise could look like the fault.
_ABEAM, _AHEAD = 0.15, 0.8  # Cosines of the angle between the beam and the radar's travel.
_NEAREST = 2.0  # m
# Errors are in units of the radar's own speed along the beam. A wrong `velocities` gives ±1.
_WRONG, _TOLERANCE = 0.5, 0.3
_FIRST_LOOK, _FULL_LOOK = 2, 10  # Objects that are compared while all is well, and otherwise.
_MOST_TRIED = 40  # Objects.
_PRIME = 7919  # Drivers often sort their lists. Steps of a large prime pick from all over them.
_MAJORITY = 0.65  # Of a sample's objects must be wrong in the same direction,
_LEAST_SAMPLES, _LEAST_OBJECTS = 3, 3  # in this many samples in a row, with this many ids in all.
_PLENTY = 12  # With fewer errors in all it waits longer, since a few cars may brake together.
_RECOVERY = 2  # Samples in a row that are right.


class VelocityCheck:
    def __init__(self, radar: Pipeline) -> None:
        self.finding: Finding | None = None
        self._radar = radar
        self._before: Sample | None = None
        # The errors of the latest samples in a row that were wrong in one direction.
        self._wrong: deque[dict[bytes, float]] = deque(maxlen=2 * _LEAST_SAMPLES)
        self._sign = self._right = 0  # That direction, and the samples in a row that were right.

    def add(self, sample: Sample) -> None:
        before, self._before = self._before, sample
        if sample.odometry_is_suspect:  # Then the fault may be the odometry's.
            self._before = None
            self._wrong.clear()
            return
        if not (before and 0 < sample.stamp - before.stamp < LONGEST_STEP * 1e9):
            return
        errors = _compare(before, sample)
        if 2 * sum(abs(error) < _WRONG for error in errors.values()) > len(errors):
            self._right += 1
            self._wrong.clear()
            if self._right >= _RECOVERY:
                self.finding = None
            return
        for sign in 1, -1:
            wrong = {key: error for key, error in errors.items() if sign * error >= _WRONG}
            if len(wrong) > _MAJORITY * len(errors):
                if sign != self._sign:
                    self._wrong.clear()
                self._right, self._sign = 0, sign
                self._wrong.append(wrong)
                latest = {key: error for of in self._wrong for key, error in of.items()}
                samples = _LEAST_SAMPLES + (sum(map(len, self._wrong)) < _PLENTY)
                if len(self._wrong) >= samples and len(latest) >= _LEAST_OBJECTS:
                    self.finding = self._describe(median(latest.values()), abs(sample.own_velocity))

    def _describe(self, error: float, speed: float) -> Finding:
        """`error` is -1 if the vehicle's velocity was not added, and 1 if it was added twice."""
        settings, needed = self._radar.settings, "relative" if error < 0 else "absolute"
        if abs(abs(error) - 1) > _TOLERANCE:
            cure = "Check the sign and the units of the driver's velocities"
        elif settings.input in ("radar_tracks", "point_cloud") and settings.velocities != needed:
            cure = "The driver's velocities are {needed}: set velocities: {needed}"
        else:
            cure = "Check that the radar gets the vehicle's motion, and adds it once"
        return Finding(
            Cause.WRONG_VELOCITIES,
            ": at {wrong:.1f} m/s {way} the vehicle, which drives at {speed:.1f} m/s. " + cure,
            wrong=abs(error) * speed,
            way="with" if error > 0 else "against",
            speed=speed,
            needed=needed,
        )


def _compare(before: Sample, after: Sample) -> dict[bytes, float]:
    """Give some objects' errors in speed by id, each in units of the radar's speed toward it.

    An error that neither a standing object nor a wrong `velocities` explains is NaN: its id may
    have passed to another object.
    """
    own_before, own_after = before.own_velocity, after.own_velocity
    if (speed := abs(own_after)) < _SLOWEST:
        return {}
    ids, ids_before = after.uuids.tolist(), before.uuids.tolist()
    seconds, count = (after.stamp - before.stamp) / 1e9, len(ids)
    errors: dict[bytes, float] = {}
    enough, least = _FIRST_LOOK, max(_SLOWEST, _ABEAM * speed)
    for step in range(min(count, _MOST_TRIED)):
        index = step * _PRIME % count
        try:
            then = ids_before.index(ids[index])
        except ValueError:
            continue
        start, end = before.beams.item(then), after.beams.item(index)
        near, far = math.hypot(start.real, start.imag), math.hypot(end.real, end.imag)
        if not (near > _NEAREST and far > _NEAREST):
            continue
        # The real part of a velocity times one of these is its speed along the beam. Weighted by
        # range like this, the mean of the two speeds is exact for straight motion.
        first, last = start.conjugate() / (near + far), end.conjugate() / (near + far)
        own = (own_before * first + own_after * last).real
        if not abs(own) > least:
            continue
        claimed = (before.velocities.item(then) * first + after.velocities.item(index) * last).real
        seen = (far - near) / seconds / own + 1  # Over ground, in units of `own`.
        error = claimed / own - seen
        if abs(seen - 1) < _WRONG and abs(own) < _AHEAD * speed:
            continue  # An echo that slides along a wall keeps its range, and claims to stand.
        explained = abs(error) < 1 + _WRONG or abs(seen) < _TOLERANCE
        errors[ids[index]] = error if explained else math.nan
        if not abs(error) < _TOLERANCE:
            enough = _FULL_LOOK
        if len(errors) >= enough:
            break
    return errors
