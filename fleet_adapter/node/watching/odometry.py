"""Compare the odometry's twist with the way that its pose moves."""

import cmath
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from fleet_adapter.node.ego import Ego, Pose, Twist
from fleet_adapter.node.events.report import Finding

CONTRADICTION = "odometry contradicts itself"

_SHORTEST_STEP, _LONGEST_STEP = 0.35, 2.0  # s
_WINDOW = 3.3  # s of steps that must disagree. A jump of the localisation is over sooner.
_CLEARING = 3  # Steps in a row that agree, after which a fault has passed.
# What a step may be off by: a share of its travel or its turn, and noise.
_TRAVEL_SHARE, _SPEED_NOISE = 0.15, 0.3  # m/s. Worn tyres, slopes and side slip stay below this.
_TURN_SHARE, _GYRO_NOISE = 0.4, math.radians(1.5)  # rad/s
_LEVER = 2.0  # m. The pose and the twist may be those of two points that are this far apart.
_LEAST_TRAVEL, _LEAST_TURN = 2.5, math.radians(6)  # The error in a window, in m and rad.
_ALIKE = 0.7  # Errors add up to this share of their sizes if they have one cause. Noise cancels.
# A pose is noisy once this many errors have each undone the one before. The count fades each step.
_NOISY, _FADING = 2.5, 0.95
_ALONG_X = 0.02  # rad. A vehicle whose heading really is 0 travels this near to the map's x axis.
_UNITS = {"km/h": 3.6, "mph": 2.237, "knots": 1.944, "cm/s": 100.0}  # In one m/s.


class Step(NamedTuple):
    """About half a second of driving. Travel is in the vehicle's frame at its start, as x + iy."""

    seconds: float
    heading: float  # rad, on the map
    pose_travel: complex  # m
    twist_travel: complex
    pose_turn: float  # rad
    twist_turn: float

    @property
    def travel_error(self) -> complex:
        """How much further the twist goes than the pose, or 0 if that is within tolerance."""
        error = self.twist_travel - self.pose_travel
        if (size := abs(error)) <= (noise := _SPEED_NOISE * self.seconds):
            return 0j
        allowed = _TRAVEL_SHARE * abs(self.pose_travel) + _LEVER * abs(self.pose_turn)
        if self.is_on_the_map:  # That is a fault even where the heading is near the map's x axis.
            allowed /= 5
        return error if size > allowed + noise else 0j

    @property
    def is_on_the_map(self) -> bool:
        """Whether the twist fits the pose far better if it is taken in the map's frame."""
        on_the_map = self.pose_travel * cmath.rect(1, self.heading + self.pose_turn / 2)
        return 3 * abs(self.twist_travel - on_the_map) < abs(self.twist_travel - self.pose_travel)

    @property
    def turn_error(self) -> float:
        """The same for turns. Its sign flips in a right turn, so that an S-bend adds up."""
        error = self.twist_turn - self.pose_turn
        noise = _GYRO_NOISE * self.seconds
        if abs(error) <= _TURN_SHARE * abs(self.pose_turn) + noise:
            return 0.0
        return -error if self.twist_turn < -noise / 2 else error


class OdometryCheck:
    """A pose that is not filled in, or has no heading, is no fault. Less is compared then."""

    def __init__(self, ego: Ego) -> None:
        self.finding: Finding | None = None
        self._ego = ego
        self._steps: deque[Step] = deque()
        self._last: tuple[int, Pose | None] = 0, None
        self._agreeing = _CLEARING  # Steps in a row.
        self._pose_has_moved = self._heading_is_blank = False
        self._last_error, self._reversals = 0j, 0.0

    @property
    def is_suspect(self) -> bool:
        """Whether there is a fault, or the newest step disagrees and so may be the start of one.

        A pose that is noisy or moves in stairs disagrees all the time, but the twist is sound.
        """
        return self.finding is not None or (not self._agreeing and self._reversals < _NOISY)

    def update(self) -> None:
        """Take the step from the last call to the newest odometry."""
        motion, (start, before) = self._ego.motion, self._last
        if not motion.stamps or 0 <= (end := motion.stamps[-1]) - start < _SHORTEST_STEP * 1e9:
            return
        after = motion.pose_at(end)
        self._last = end, after
        step = None
        if before and after and 0 < end - start < _LONGEST_STEP * 1e9:
            step = self._step(start, end, before, after)
        error = step.travel_error if step else 0j
        self._agreeing = 0 if step and (error or step.turn_error) else self._agreeing + 1
        self._reversals *= _FADING
        if error:
            self._reversals += (error * self._last_error.conjugate()).real < 0
            self._last_error = error
        if self._agreeing >= _CLEARING:
            self.finding = None
            self._steps.clear()
        elif step:
            self._steps.append(step)
            self._judge()

    def _step(self, start: int, end: int, before: Pose, after: Pose) -> Step | None:
        self._pose_has_moved |= before != after
        if not self._pose_has_moved:  # It may not be filled in at all.
            return None
        seconds, moved = (end - start) / 1e9, after.position - before.position
        twist = self._ego.motion.mean_twist(start, end)
        turn = twist.yaw_rate * seconds
        # An orientation that was left at its default reads as a heading of exactly 0.
        if before.heading or after.heading:
            self._heading_is_blank = False
        elif abs(moved.imag) > _ALONG_X * abs(moved.real):
            self._heading_is_blank = True
        if before.heading is None or after.heading is None or self._heading_is_blank:
            speed = math.hypot(twist.x, twist.y)  # Nothing else can be compared.
            return Step(seconds, 0.0, abs(moved), speed * seconds, turn, turn)
        turned = math.remainder(after.heading - before.heading, math.tau)
        # Go round the pose's bend, so that a wrong yaw rate does not look like a wrong velocity.
        travel, _ = Twist(twist.x, twist.y, 0.0, turned / seconds).travel(seconds)
        moved *= cmath.rect(1, -before.heading)
        return Step(seconds, before.heading, moved, travel, turned, turn)

    def _judge(self) -> None:
        steps, seconds = self._steps, sum(step.seconds for step in self._steps)
        while seconds - steps[0].seconds >= _WINDOW:
            seconds -= steps.popleft().seconds
        if seconds < _WINDOW:
            return
        travel_errors = [step.travel_error for step in steps]
        turn_errors = [step.turn_error for step in steps]
        if all(travel_errors) and _is_lasting(travel_errors, _LEAST_TRAVEL):
            what = _describe_travel(steps)
        # In an S-bend, one step has no turn to be wrong about.
        elif turn_errors.count(0) <= 1 and _is_lasting(turn_errors, _LEAST_TURN):
            what = _describe_turn([step for step in steps if step.turn_error])
        else:
            return
        self.finding = Finding(CONTRADICTION, f" on {self._ego.odometry.topic}: {what}")


def _is_lasting(errors: Sequence[complex], least: float) -> bool:
    """Say whether the errors add up. The largest is left out, since it may be a jump."""
    rest = sorted(errors, key=abs)[:-1]
    return abs(sum(rest)) > max(least, _ALIKE * sum(map(abs, rest)))


def _describe_travel(steps: Sequence[Step]) -> str:
    step = sorted(steps, key=lambda step: abs(step.travel_error))[len(steps) // 2]
    said, seen = step.twist_travel / step.seconds, step.pose_travel / step.seconds
    speeds = f"the twist says {abs(said):.1f} m/s, and the pose moves at {abs(seen):.1f} m/s"
    if not seen:
        return f"{speeds}. Check the localisation, whose pose stands still"
    ratio = said / seen
    if abs(abs(ratio) - 1) > _TRAVEL_SHARE:
        units = [name for name, size in _UNITS.items() if abs(abs(ratio) / size - 1) < 0.06]
        return f"{speeds}. Publish the twist in m/s" + (f", not in {units[0]}" if units else "")
    angle = abs(math.degrees(cmath.phase(ratio)))
    directions = f"at {abs(seen):.1f} m/s the twist points {angle:.0f}° away from the pose's travel"
    if abs(ratio + 1) < _TRAVEL_SHARE:
        return f"{directions}. Correct the speed's sign: it is negative in reverse, and only then"
    cure = "Publish the twist in the child frame" + step.is_on_the_map * ", not in the map's"
    return f"{directions}. {cure}"


def _describe_turn(steps: Sequence[Step]) -> str:
    step = sorted(steps, key=lambda step: abs(step.turn_error))[len(steps) // 2]
    said, seen = step.twist_turn / step.seconds, step.pose_turn / step.seconds
    rates = f"the twist's yaw rate is {said:.2f} rad/s, and the pose turns at {seen:.2f} rad/s"
    if abs(said) > 20 * abs(seen):
        return f"{rates}. Publish the yaw rate in rad/s, not in degrees, and check the gyro"
    if said * seen < 0:
        return f"{rates}. Correct the yaw rate's sign: it is positive in a left turn"
    return f"{rates}. Check the gyro, and that its z axis points up"
