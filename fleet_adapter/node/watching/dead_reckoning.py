"""Integrate the odometry's twist. Unlike the odometry's pose, the result never jumps."""

import cmath
import math

from fleet_adapter.node.ego import Twist
from fleet_adapter.node.ego.motion import Motion

_LONGEST_PAUSE = 2.5  # s
_STEP = 0.55  # s. The twist is taken as constant for this long at most.


class DeadReckoning:
    """The vehicle's position and heading, in a frame that stands still."""

    def __init__(self, motion: Motion) -> None:
        self.position, self.heading = 0j, 0.0
        self.driven = 0.0  # m in all
        self._motion, self._stamp = motion, 0

    def advance(self, stamp: int) -> bool:
        """Go on to a stamp. Return False if the way is lost: after a pause, or without odometry."""
        start, self._stamp = self._stamp, stamp
        if not 0 <= (seconds := (stamp - start) / 1e9) < _LONGEST_PAUSE:
            return False
        steps = math.ceil(seconds / _STEP)
        for step in range(steps):
            middle = start + (stamp - start) * (2 * step + 1) // (2 * steps)
            if not (twist := self._motion.at(middle)):
                return False
            travelled, turned = twist.travel(seconds / steps)
            self.position += travelled * cmath.rect(1, self.heading)
            self.heading += turned
            self.driven += abs(travelled)
        return True

    def extrapolate(self, stamp: int, twist: Twist) -> tuple[complex, complex]:
        """Give the position, and the heading as a unit vector, a little before or after now."""
        travelled, turned = twist.travel((stamp - self._stamp) / 1e9)
        forward = cmath.rect(1, self.heading)
        return self.position + travelled * forward, forward * cmath.rect(1, turned)
