"""Keep what the node's checks saw of whole drives, in bounded memory."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from fleet_adapter.node.ego import Twist
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.alignment import HARMLESS, align_alone
from fleet_adapter.node.watching.odometry import OdometryCheck
from fleet_adapter.node.watching.sample import Sample
from fleet_adapter.node.watching.turned import DOUBT_LAG
from fleet_adapter.tools.calibrate.missing import Missing, Obstacles

_MOST_OBJECTS = 300_000
_SAMPLE_SIZE = 30  # A sample without objects takes as much memory as this many.
_RUN = 8  # Looks in a row that are kept or dropped together, so that their steps survive.
_TRAIL = np.arange(-0.3, 0.85, 0.1)  # s before each stamp, at which the vehicle's place is kept.
_SMOOTHING = 0.1  # s to each side, over which its velocity is taken.
DELAYS = _TRAIL[0] + _SMOOTHING, _TRAIL[-1] - _SMOOTHING  # The least and the most for `delayed`.


class Survey:
    """Whenever it is full, it drops every second run of looks, and then takes half as many."""

    def __init__(self) -> None:
        self.samples: dict[str, list[Sample]] = defaultdict(list)
        self.knocked: set[str] = set()  # Radars of which only the time after a knock is kept.
        self.missing: dict[str, Missing] = {}  # Why each radar has no yaw, if it has none.
        self._size, self._stride = 0, 1
        self._earlier_looks = self._last_look = 0

    def listen(self, manager: Manager) -> None:
        """Take the samples of a further drive."""
        self._earlier_looks = self._last_look
        self._obstacles = Obstacles(manager)
        manager.watch.observers.append(partial(self._add, manager.watch.odometry))

    def finish(self, manager: Manager) -> None:
        """End a drive. If a radar was knocked on the way, forget what it saw before."""
        for name, radar in manager.pipelines.items():
            self.missing[name] = self._obstacles.missing(radar, manager.watch.looks)
        for name, check in manager.watch.turned.items():
            if check.finding or check.shared_finding:
                since = self._earlier_looks + check.doubted_since
                before = [of for of in self.samples[name] if of.look < since - DOUBT_LAG]
                after = [of for of in self.samples[name] if of.look >= since]
                if before and after and _differ(before, after):
                    self.samples[name] = after
                    self.knocked.add(name)

    def _add(self, odometry: OdometryCheck, name: str, sample: Sample) -> None:
        self._last_look = look = self._earlier_looks + sample.look
        if look // _RUN % self._stride:
            return
        velocity = sample.own_velocity - 1j * sample.yaw_rate * sample.radar.position
        twist = Twist(velocity.real, velocity.imag, 0.0, sample.yaw_rate)
        stamps = (sample.stamp - round(before * 1e9) for before in _TRAIL.tolist())
        trail = [odometry.place_at(stamp, twist, exactly=True) for stamp in stamps]
        self.samples[name].append(sample._replace(look=look, trail=np.array(trail).T))
        self._size += _SAMPLE_SIZE + len(sample.beams)
        if self._size > _MOST_OBJECTS:
            self._stride *= 2
            for samples in self.samples.values():
                samples[:] = [kept for kept in samples if not kept.look // _RUN % self._stride]
            kept = (sample for samples in self.samples.values() for sample in samples)
            self._size = sum(_SAMPLE_SIZE + len(sample.beams) for sample in kept)


def delayed(samples: Sequence[Sample], delay: float) -> list[Sample]:
    """Give the samples as they would be if their objects were known to be this much older."""
    times = delay + _SMOOTHING, delay, delay - _SMOOTHING
    shares = np.array([np.interp(times, _TRAIL, row) for row in np.eye(len(_TRAIL))])
    (before, places, after), (was, forwards, will_be) = (
        np.array([sample.trail for sample in samples]) @ shares
    ).transpose(1, 2, 0)
    forwards /= abs(forwards)
    rates = np.angle(will_be / was) / (2 * _SMOOTHING)
    velocities = (after - before) / forwards / (2 * _SMOOTHING)
    velocities += 1j * rates * samples[-1].radar.position
    return [
        sample._replace(
            stamp=sample.stamp - round(delay * 1e9),
            own_velocity=velocity,
            yaw_rate=rate,
            place=place,
            forward=forward,
        )
        for sample, velocity, rate, place, forward in zip(
            samples, velocities, rates, places, forwards, strict=True
        )
    ]


def _differ(*parts: list[Sample]) -> bool:
    old, new = (align_alone(standing.steps_of(part), part[-1].radar.axis) for part in parts)
    if not (old and old.yaw and new and new.yaw) or old.mirrored or new.mirrored:
        return False
    change = math.remainder(new.yaw.value - old.yaw.value, 360)
    return abs(change) - math.hypot(old.yaw.uncertainty, new.yaw.uncertainty) > HARMLESS
