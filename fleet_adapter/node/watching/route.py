"""Cut a radar's frames into stretches of road, and work out where the radar was at each frame.

The odometry's pose says that best, if it is smooth and has a heading. Otherwise the twist is
integrated, which is less exact: it has the gyro's bias, and misses that a car slips sideways.
"""

import cmath
import math
import operator
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from fleet_adapter.node.ego.motion import Motion, Pose
from fleet_adapter.node.watching.dead_reckoning import DeadReckoning
from fleet_adapter.node.watching.sample import PlacedFrame

STRETCH = 15.0  # m
LONGEST_STRETCH = 44.0  # m. A stretch with too few standing objects grows until it is this long.
_STRIDE = 0.5  # m between two frames at least.

# Standard deviations, which the fit takes as priors:
_POSE_DRIFT, _GYRO_BIAS = math.radians(0.05), math.radians(0.4)  # rad/s, of the heading's drift
_OWN_DRIFT = math.radians(0.05)  # rad/s, of the part of it that differs between stretches
_UNSEEN_SLIP = math.radians(0.35)  # Of the slip angle that a twist does not show.
# They grow by what a stretch shows beyond these, since the pose's heading may then be wrong:
_USUAL_GYRO_DIFFERENCE, _USUAL_SLIP = math.radians(0.2), math.radians(0.7)  # rad/s and rad

# How far a vehicle may travel off its x axis: in m, in m per m, and in m per radian that it turns.
_SIDEWAYS, _SIDEWAYS_SHARE, _LEVER = 0.15, math.radians(1.0), 1.5
# How far the pose and the twist may differ in a step: in m, rad and rad/s, and as a share of it.
_TRAVEL_NOISE, _TURN_NOISE, _GYRO_NOISE = 0.3, math.radians(0.5), math.radians(1.0)
_SHARE = 0.15

_Place = tuple[complex, float]  # The vehicle's position and heading.


class Route(NamedTuple):
    """A stretch of road. Each list has an entry for each frame. Vectors are in a fixed frame."""

    frames: list[PlacedFrame]
    seconds: list[float]  # Since the first frame.
    origins: list[complex]  # m: where the radar was.
    forwards: list[complex]  # The vehicle's heading, as a unit vector.
    length: float  # m
    yaw_rate: float  # rad/s, the highest to either side
    by_pose: bool  # Or by the twist.
    # Standard deviations:
    drift: float  # rad/s, of the heading's drift, as far as all stretches share it
    own_drift: float  # rad/s, of what this stretch adds to that
    slip: float  # rad, of the angle between the true and the assumed travel


class _Waypoint(NamedTuple):
    frame: PlacedFrame
    driven: float  # m
    by_twist: _Place
    pose: Pose | None


class Stretch:
    """Collects the frames of the stretch of road that the vehicle is on."""

    def __init__(self, motion: Motion) -> None:
        self.reckoning = DeadReckoning(motion)
        self.length = 0.0  # m from the first frame to the last
        self.due_at = STRETCH  # The length at which it should be fitted.
        self._motion = motion
        self._points: list[_Waypoint] = []

    def add(self, frame: PlacedFrame) -> bool:
        """Take a frame. Return False if it is left out, as too near to the one before."""
        now, points = self.reckoning, self._points
        if not now.advance(frame.stamp):  # By now an id may be another object's, too.
            self.forget()
        elif points and now.driven - points[-1].driven < _STRIDE:
            return False
        pose = self._motion.pose_at(frame.stamp)
        points.append(_Waypoint(frame, now.driven, (now.position, now.heading), pose))
        self.length = now.driven - points[0].driven
        return True

    def extend(self) -> bool:
        """Put off the fit until the stretch is longer. Return False if it may not grow."""
        self.due_at = self.length + STRETCH
        return self.length < LONGEST_STRETCH

    def begin_next(self) -> None:
        """Start the next stretch with the last frame of this one."""
        del self._points[:-1]
        self.length, self.due_at = 0.0, STRETCH

    def forget(self) -> None:
        self._points.clear()
        self.begin_next()

    def route(self, radar_position: complex) -> Route | None:
        """Give the stretch so far, or None if the odometry cannot be trusted on it."""
        frames, _, reckoned, poses = map(list, zip(*self._points, strict=True))
        posed = [pose for pose in poses if pose and pose.heading is not None]
        seconds = [(frame.stamp - frames[0].stamp) / 1e9 for frame in frames]
        intervals = list(map(operator.sub, seconds[1:], seconds))
        twist_travel, twist_turns = _steps(reckoned)
        pose_travel, pose_turns = _steps(posed)

        slip = _slip(pose_travel, pose_turns) if len(posed) == len(poses) else None
        if slip and not any(pose.heading for pose in posed):  # The orientation was left at zero.
            slip = None
        is_smooth = slip is not None and all(map(_travels_alike, pose_travel, twist_travel))
        if is_smooth and not _turns_alike(sum(pose_turns), sum(twist_turns), seconds[-1]):
            return None  # Either the heading has jumped, or the gyro is wrong.
        by_pose = is_smooth and all(map(_turns_alike, pose_turns, twist_turns, intervals))
        if by_pose and slip is not None:
            apart = max(map(abs, accumulate(map(operator.sub, pose_turns, twist_turns))))
            own_drift = _OWN_DRIFT + max(apart / seconds[-1] - _USUAL_GYRO_DIFFERENCE, 0)
            places, priors = posed, (_POSE_DRIFT, own_drift, max(abs(slip) - _USUAL_SLIP, 0))
        elif (slip := _slip(twist_travel, twist_turns)) is not None:
            places, priors = reckoned, (_GYRO_BIAS, _OWN_DRIFT, math.hypot(_UNSEEN_SLIP, slip))
        else:
            return None

        forwards = [cmath.rect(1, heading) for _, heading in places]
        origins = [at + radar_position * to for (at, _), to in zip(places, forwards, strict=True)]
        yaw_rate = max(map(abs, map(operator.truediv, twist_turns, intervals)))
        return Route(frames, seconds, origins, forwards, self.length, yaw_rate, by_pose, *priors)


def _steps(places: Sequence[_Place]) -> tuple[list[complex], list[float]]:
    """Give each step's travel, in the vehicle's frame halfway through it, and each step's turn."""
    travel, turns = [], []
    for (start, heading), (end, later) in pairwise(places):
        turns.append(turn := math.remainder(later - heading, math.tau))
        travel.append((end - start) * cmath.rect(1, -heading - turn / 2))
    return travel, turns


def _travels_alike(by_pose: complex, by_twist: complex) -> bool:
    return abs(by_pose.real - by_twist.real) < _TRAVEL_NOISE + _SHARE * abs(by_pose)


def _turns_alike(by_pose: float, by_twist: float, seconds: float) -> bool:
    return abs(by_pose - by_twist) < _TURN_NOISE + _GYRO_NOISE * seconds + _SHARE * abs(by_pose)


def _slip(travel: list[complex], turns: list[float]) -> float | None:
    """Give the mean angle between travel and heading, or None if no vehicle drives like that."""
    way = sideways = turned = 0.0
    for step, turn in zip(travel, turns, strict=True):
        way, sideways, turned = way + abs(step), sideways + step.imag, turned + abs(turn)
        leaps = abs(step.imag) > _SIDEWAYS + _SIDEWAYS_SHARE * abs(step) + _LEVER * abs(turn)
        if leaps or abs(sideways) > _SIDEWAYS + _SIDEWAYS_SHARE * way + _LEVER * turned:
            return None
    return sideways / way if way else None
