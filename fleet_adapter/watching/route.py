"""Cut a radar's frames into stretches of road, and work out where the radar was at each frame.

The odometry's pose says that best, if it is smooth and has a heading. Otherwise the twist is
integrated, which knows less: it has the gyro's bias, and misses that a car slips sideways.
"""

import cmath
import math
import operator
from itertools import accumulate, pairwise
from typing import NamedTuple

from fleet_adapter.ego import Pose
from fleet_adapter.ego.motion import Motion
from fleet_adapter.wire.table import Array

STRETCH = 15.0  # m
LONGEST_STRETCH = 44.0  # m to which a stretch grows while it has too few standing objects.

_STRIDE = 0.5  # m between two frames at least.
_LONGEST_PAUSE = 2.5  # s without a frame, after which an id may be another object's.
_STEP = 0.55  # s, in which the twist is integrated.

# Standard deviations of the heading's drift in rad/s, and of the angle of slip in rad.
_POSE_DRIFT, _GYRO_BIAS, _UNSEEN_SLIP = math.radians(0.05), math.radians(0.4), math.radians(0.35)
_WANDER = math.radians(0.05)  # rad/s. To that comes what the pose and the gyro differ
_USUAL_DIFFERENCE = math.radians(0.2)  # beyond this.
# How far a vehicle may travel off its x axis: in m, in m per m, and in m per radian that it turns.
_SIDEWAYS, _SIDEWAYS_SHARE, _LEVER = 0.15, math.radians(1.0), 1.5
_USUAL_SLIP = math.radians(0.7)  # What a pose shows beyond this may be an error of its heading.
# How far the pose and the twist may differ from one frame to the next.
_TRAVEL_NOISE, _TURN_NOISE, _GYRO_NOISE = 0.3, math.radians(0.5), math.radians(1.0)  # m, rad, rad/s
_SHARE = 0.15


class PlacedFrame(NamedTuple):
    """The objects of one frame, in the vehicle's frame."""

    stamp: int  # ns
    uuids: Array
    positions: Array  # m, as x + iy
    lengths: Array  # m


class Route(NamedTuple):
    """A stretch of road. Places are x + iy, in a frame that stands still."""

    frames: list[PlacedFrame]
    seconds: list[float]  # Since the first frame.
    seats: list[complex]  # Where the radar was.
    forwards: list[complex]  # The vehicle's heading, of length 1.
    mount: complex  # Where the radar is on the vehicle.
    length: float  # m
    yaw_rate: float  # rad/s, the highest to either side
    by_pose: bool
    # Standard deviations:
    drift: float  # rad/s, of the heading's drift, as far as all stretches share it
    wander: float  # rad/s, of what this stretch adds to that
    slip: float  # rad, of the angle between the true and the assumed travel


_Place = tuple[complex, float]  # A position and a heading.


class Routes:
    """Collects the frames of the stretch at hand."""

    def __init__(self, motion: Motion) -> None:
        self.driven = 0.0  # m in all
        self._motion, self._stamp = motion, 0
        self._place: _Place = 0j, 0.0  # By the twist.
        self._frames: list[PlacedFrame] = []
        self._fixes: list[tuple[float, _Place, Pose | None]] = []  # `driven`, twist's place, pose

    @property
    def length(self) -> float:
        """The metres from the stretch's first frame to its last."""
        return self._fixes[-1][0] - self._fixes[0][0] if self._fixes else 0.0

    def drive_to(self, stamp: int) -> bool:
        """Go on to a frame's stamp, and say whether it is far enough from the last to `add` it."""
        start, self._stamp = self._stamp, stamp
        seconds = (stamp - start) / 1e9
        if not 0 <= seconds < _LONGEST_PAUSE:
            self.forget()
            return True
        (position, heading), steps = self._place, math.ceil(seconds / _STEP)
        for step in range(steps):
            if not (
                twist := self._motion.at(start + (stamp - start) * (2 * step + 1) // steps // 2)
            ):
                self.forget()
                return False
            travelled, turned = twist.travel(seconds / steps)
            position += travelled * cmath.rect(1, heading)
            heading += turned
            self.driven += abs(travelled)
        self._place = position, heading
        return not self._fixes or self.driven - self._fixes[-1][0] >= _STRIDE

    def add(self, frame: PlacedFrame) -> None:
        # A row of the frame's matrix would keep all of that in memory.
        self._frames.append(frame._replace(lengths=frame.lengths.copy()))
        self._fixes.append((self.driven, self._place, self._motion.pose_at(frame.stamp)))

    def forget(self) -> None:
        self._frames, self._fixes = [], []

    def begin_next(self) -> None:
        """Start the next stretch with the last frame of this one."""
        self._frames, self._fixes = self._frames[-1:], self._fixes[-1:]

    def route(self, mount: complex) -> Route | None:
        """Give the stretch so far, or None if the odometry cannot be trusted on it."""
        seconds = [(frame.stamp - self._frames[0].stamp) / 1e9 for frame in self._frames]
        reckoned = [place for _, place, _ in self._fixes]
        posed = [(p.position, p.heading) for *_, p in self._fixes if p and p.heading is not None]
        by_twist, by_pose = _steps(reckoned), _steps(posed)
        intervals = [end - start for start, end in pairwise(seconds)]
        slip = _slip(by_pose) if len(posed) == len(reckoned) else None
        if slip and not any(heading for _, heading in posed):  # An orientation was left at zero.
            slip = None
        places, drift, wander = reckoned, _GYRO_BIAS, _WANDER
        if slip is not None and all(map(_goes_alike, by_pose, by_twist)):
            seen, said = ([turn for _, turn in steps] for steps in (by_pose, by_twist))
            if not _turns_alike(sum(seen), sum(said), seconds[-1]):
                return None  # Either the heading has jumped, or the gyro is wrong.
            if all(map(_turns_alike, seen, said, intervals)):
                places, drift, slip = posed, _POSE_DRIFT, max(abs(slip) - _USUAL_SLIP, 0)
                apart = max(map(abs, accumulate(map(operator.sub, seen, said))))
                wander += max(apart / seconds[-1] - _USUAL_DIFFERENCE, 0)
        if places is reckoned and (slip := _slip(by_twist)) is not None:
            slip = math.hypot(_UNSEEN_SLIP, slip)
        if slip is None:
            return None
        forwards = [cmath.rect(1, heading) for _, heading in places]
        seats = [at + mount * forward for (at, _), forward in zip(places, forwards, strict=True)]
        rate = max(abs(turn) / time for (_, turn), time in zip(by_twist, intervals, strict=True))
        return Route(
            self._frames[:],
            seconds,
            seats,
            forwards,
            mount,
            self.length,
            rate,
            places is posed,
            drift,
            wander,
            slip,
        )


def _steps(places: list[_Place]) -> list[tuple[complex, float]]:
    """Give each step's travel, in the vehicle's frame halfway through it, and its turn."""
    steps = []
    for (start, heading), (end, later) in pairwise(places):
        turn = math.remainder(later - heading, math.tau)
        steps.append(((end - start) * cmath.rect(1, -heading - turn / 2), turn))
    return steps


def _goes_alike(by_pose: tuple[complex, float], by_twist: tuple[complex, float]) -> bool:
    (seen, _), (said, _) = by_pose, by_twist
    return abs(seen.real - said.real) < _TRAVEL_NOISE + _SHARE * abs(seen)


def _turns_alike(by_pose: float, by_twist: float, seconds: float) -> bool:
    return abs(by_pose - by_twist) < _TURN_NOISE + _GYRO_NOISE * seconds + _SHARE * abs(by_pose)


def _slip(steps: list[tuple[complex, float]]) -> float | None:
    """Give the mean angle between travel and heading, or None if no vehicle drives like that."""
    way = sideways = turned = 0.0
    for travel, turn in steps:
        way, sideways, turned = way + abs(travel), sideways + travel.imag, turned + abs(turn)
        leaps = abs(travel.imag) > _SIDEWAYS + _SIDEWAYS_SHARE * abs(travel) + _LEVER * abs(turn)
        if leaps or abs(sideways) > _SIDEWAYS + _SIDEWAYS_SHARE * way + _LEVER * turned:
            return None
    return sideways / way if way else None
