"""Compare the odometry's twist with the way that its pose moves, and follow the vehicle."""

import cmath
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from fleet_adapter.node.ego import Ego, Pose, Twist
from fleet_adapter.node.events.report import Cause, Finding

_SHORTEST_STEP, LONGEST_STEP = 0.35, 2.5  # s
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
_SLIP = 0.02  # rad. A vehicle that goes straight travels this near to its heading.
_UNITS = {"km/h": 3.6, "mph": 2.237, "knots": 1.944, "cm/s": 100.0}  # In one m/s.
_DEGREE = 1e4  # m. A degree of latitude is longer, and one of longitude wherever there are roads.


class Step(NamedTuple):
    """About half a second of driving. Travel is in the vehicle's frame at its start, as x + iy."""

    seconds: float
    heading: float | None  # rad, on the map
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
        on_the_map = self.pose_travel * cmath.rect(1, (self.heading or 0) + self.pose_turn / 2)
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
        # Where the vehicle is, in a frame that stands still. Unlike the pose, this never jumps.
        self._place, self._heading = 0j, 0.0
        self.driven = 0.0  # m in all
        self._is_followed = False  # Whether the last step is known, and went forward or back.
        self._by_pose = False  # Whether the pose is good enough for times between two steps.
        self._ego = ego
        self._steps: deque[Step] = deque()
        self._last: tuple[int, Pose | None] = 0, None
        self._agreeing = _CLEARING  # Steps in a row.
        self._pose_has_moved = self._heading_is_blank = False
        self._last_error, self._reversals = 0j, 0.0

    @property
    def is_suspect(self) -> bool:
        """Whether there is a fault, or the newest step disagrees and so may be the start of one.

        A pose that is noisy disagrees all the time, but the twist is sound.
        """
        return self.finding is not None or (not self._agreeing and self._reversals < _NOISY)

    @property
    def is_usable(self) -> bool:
        """Whether the last step is one that a radar's alignment can be judged by."""
        return self._is_followed and not self.is_suspect

    def place_at(self, stamp: int, twist: Twist, exactly: bool = False) -> tuple[complex, complex]:
        """Give the position, and the heading as a unit vector, a little before or after now.

        The twist is good enough for that, unless a delay is to be measured.
        """
        start, last = self._last
        pose = self._ego.motion.pose_at(stamp) if exactly and self._by_pose else None
        if last and pose and last.heading is not None and pose.heading is not None:
            travelled = (pose.position - last.position) * cmath.rect(1, -last.heading)
            turned = pose.heading - last.heading
        else:
            travelled, turned = twist.travel((stamp - start) / 1e9)
        forward = cmath.rect(1, self._heading)
        return self._place + travelled * forward, forward * cmath.rect(1, turned)

    def update(self) -> None:
        """Take the step from the last call to the newest odometry."""
        motion, (start, before) = self._ego.motion, self._last
        if not motion.stamps:
            return
        end, after = self._newest_pose(start)
        if 0 <= (seconds := (end - start) / 1e9) < _SHORTEST_STEP:
            return
        self._last, self._is_followed, self._by_pose, step = (end, after), False, False, None
        if 0 < seconds < LONGEST_STEP:
            twist = motion.mean_twist(start - 1, end)
            step = self._step(seconds, twist, before, after) if before and after else None
            self._follow(step, *twist.travel(seconds), is_fresh=end == motion.stamps[-1])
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

    def _newest_pose(self, since: int) -> tuple[int, Pose | None]:
        """A pose may be renewed only once a second. It then holds for when it first came."""
        motion = self._ego.motion
        stamps, pose = motion.stamps, motion.pose_at(motion.stamps[-1])
        if len(stamps) < 2 or not pose or motion.pose_at(stamps[-2]) != pose:
            return stamps[-1], pose
        recent = stamps[bisect_left(stamps, stamps[-1] - LONGEST_STEP / 2 * 1e9) :]
        first = bisect_left(recent, True, key=lambda stamp: motion.pose_at(stamp) == pose)
        return recent[first] if first and recent[first] >= since else stamps[-1], pose

    def _follow(self, step: Step | None, travel: complex, turn: float, is_fresh: bool) -> None:
        """Go by the pose where it is smooth, since a twist has a bias and shows no side slip."""
        agrees = step and step.heading is not None and not (step.travel_error or step.turn_error)
        if step and agrees and _is_forward(step.pose_travel, step.pose_turn):
            travel, turn, self._by_pose = step.pose_travel, step.pose_turn, is_fresh
        self._place += travel * cmath.rect(1, self._heading)
        self._heading += turn
        self.driven += abs(travel)
        self._is_followed = _is_forward(travel, turn)

    def _step(self, seconds: float, twist: Twist, before: Pose, after: Pose) -> Step | None:
        self._pose_has_moved |= before != after
        if not self._pose_has_moved:  # It may not be filled in at all.
            return None
        moved, turn = after.position - before.position, twist.yaw_rate * seconds
        # An orientation that was left at its default reads as a heading of exactly 0.
        if before.heading or after.heading:
            self._heading_is_blank = False
        elif abs(moved.imag) > _SLIP * abs(moved.real):
            self._heading_is_blank = True
        if before.heading is None or after.heading is None or self._heading_is_blank:
            speed = math.hypot(twist.x, twist.y)  # Nothing else can be compared.
            return Step(seconds, None, abs(moved), speed * seconds, turn, turn)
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
            self.finding = _describe_travel(steps, self._ego.odometry.topic)
        # In an S-bend, one step has no turn to be wrong about.
        elif turn_errors.count(0) <= 1 and _is_lasting(turn_errors, _LEAST_TURN):
            turns = [step for step in steps if step.turn_error]
            self.finding = _describe_turn(turns, self._ego.odometry.topic)


def _is_forward(travel: complex, turn: float) -> bool:
    """Say whether a step goes along the vehicle's x axis, as one on wheels does."""
    sideways = (travel * cmath.rect(1, -turn / 2)).imag
    return abs(sideways) <= _SLIP * abs(travel) + _LEVER * abs(turn)


def _is_lasting(errors: Sequence[complex], least: float) -> bool:
    """Say whether the errors add up. The largest is left out, since it may be a jump."""
    rest = sorted(errors, key=abs)[:-1]
    return abs(sum(rest)) > max(least, _ALIKE * sum(map(abs, rest)))


def _describe_travel(steps: Sequence[Step], topic: str) -> Finding:
    step = sorted(steps, key=lambda step: abs(step.travel_error))[len(steps) // 2]
    said, seen = step.twist_travel / step.seconds, step.pose_travel / step.seconds
    ratio = said / seen if seen else 0j
    units = [name for name, size in _UNITS.items() if abs(abs(ratio) / size - 1) < 0.06]
    what = " on {topic}: the twist says {said:.1f} m/s, and the pose moves at {seen:.1f} m/s. "
    if not said:
        cure = "Fill in the twist"
    elif not seen:
        cure = "Check the localisation, whose pose stands still"
    elif abs(ratio) > _DEGREE:
        cure = "Publish the pose in metres, not in degrees of latitude and longitude"
    elif abs(abs(ratio) - 1) > _TRAVEL_SHARE:
        cure = "Publish the twist in m/s" + (", not in {units[0]}" if units else "")
    else:
        what = " on {topic}: at {seen:.1f} m/s the twist points {angle:.0f}° away from the "
        what += "pose's travel. "
        cure = "Publish the twist in the child frame" + step.is_on_the_map * ", not in the map's"
        if abs(ratio + 1) < _TRAVEL_SHARE:
            cure = "Correct the speed's sign: it is negative in reverse, and only then"
    cause = Cause.ODOMETRY_CONTRADICTION if said else Cause.NO_TWIST
    angle = abs(math.degrees(cmath.phase(ratio)))
    numbers = {"said": abs(said), "seen": abs(seen), "angle": angle, "units": units}
    return Finding(cause, what + cure, topic=topic, **numbers)


def _describe_turn(steps: Sequence[Step], topic: str) -> Finding:
    step = sorted(steps, key=lambda step: abs(step.turn_error))[len(steps) // 2]
    said, seen = step.twist_turn / step.seconds, step.pose_turn / step.seconds
    what = " on {topic}: the twist's yaw rate is {said:.2f} rad/s, and the pose turns at "
    what += "{seen:.2f} rad/s. "
    if not said:
        cure = "Fill in the yaw rate"
    elif abs(said) > 20 * abs(seen):
        cure = "Publish the yaw rate in rad/s, not in degrees, and check the gyro"
    elif said * seen < 0:
        cure = "Correct the yaw rate's sign: it is positive in a left turn"
    else:
        cure = "Check the gyro, and that its z axis points up"
    return Finding(Cause.ODOMETRY_CONTRADICTION, what + cure, topic=topic, said=said, seen=seen)
