"""Follow a radar's tracks on the map, and keep those that may be standing objects.

Seen from a mount, a standing object travels as far as the mount does, however the radar is
turned. So this needs neither the reported velocities nor a guess at the yaw error.
"""

import cmath
import math

import numpy as np

from fleet_adapter.ego.motion import Motion
from fleet_adapter.offline.inspecting.thinned import Thinned
from fleet_adapter.wire.table import Array

SAMPLES = 14  # Of one pass.
# The rows of a pass. Vectors are x + iy on the map, and the beam is from the mount to the object.
TIME, MOUNT, FORWARD, VELOCITY, YAW_RATE, BEAM, LENGTH = range(7)

_INTERVAL = 0.15  # s between samples at least. A radar's errors drift more slowly.
_STRIDE = 1.0  # m between samples at least.
_STEP = 0.04  # s, in which odometry is integrated.
_LONGEST_PAUSE = 2.0  # s without a frame, after which an id may be another object's.
_LONGEST_PASS = 60  # Samples.
_SHORTEST_PASS = 4, 6.0  # Samples and m.
_LEAP = 2.5  # m in one step, and a share of the step, by which a standing object may be off.
_SCALE_ERROR = 0.06
_NEAREST = 1.0  # m. A bearing means nothing at a shorter range.
_OVERTAKEN = 8.0  # m/s, below which much traffic may be twice as fast as the vehicle.
_PASSES_KEPT = 400

_Sample = tuple[tuple[complex, ...], complex, float]  # The rows before BEAM, BEAM and LENGTH.


class Passes:
    def __init__(self, motion: Motion) -> None:
        self.kept: Thinned[Array] = Thinned(_PASSES_KEPT)
        self.driven = 0.0  # m
        self._motion = motion
        self._stamp = 0
        self._seconds, self._position, self._forward = 0.0, 0j, 1 + 0j
        self._sampled = -math.inf  # `driven` at the last sample.
        self._mount = 0j  # On the map, at the last sample.
        self._open: dict[bytes, list[_Sample]] = {}

    def due(self, stamp: int) -> bool:
        """Drive on to a frame's stamp, and say whether to `add` the frame."""
        seconds = (stamp - self._stamp) / 1e9
        if -_INTERVAL < seconds < _INTERVAL:
            return False
        if not (0 < seconds < _LONGEST_PAUSE and self._drive(seconds)):
            self.close()
        self._stamp = stamp
        return self.driven - self._sampled >= _STRIDE

    def add(self, keys: list[bytes], positions: Array, lengths: Array, seat: complex) -> None:
        """Take a frame. Its positions and the mount's, `seat`, are in the vehicle's frame."""
        if not (twist := self._motion.at(self._stamp)):
            return
        forward = self._forward
        mount = self._position + forward * seat
        velocity = forward * (complex(twist.x, twist.y) + 1j * twist.yaw_rate * seat)
        shared = self._seconds, mount, forward, velocity, twist.yaw_rate
        step = abs(mount - self._mount)
        self._mount, self._sampled = mount, self.driven

        before, self._open = self._open, {}
        beams = (forward * (positions - seat)).tolist()
        for key, beam, length in zip(keys, beams, lengths.tolist(), strict=True):
            if not _NEAREST < math.hypot(beam.real, beam.imag) < 1e4:
                continue
            samples = before.pop(key, [])
            if samples and (
                abs(abs(beam - samples[-1][1]) - step) > _LEAP + _SCALE_ERROR * step
                or len(samples) == _LONGEST_PASS
            ):
                self._finish(samples)
                samples = []
            samples.append((shared, beam, length))
            self._open[key] = samples
        for samples in before.values():
            self._finish(samples)

    def close(self) -> None:
        for samples in self._open.values():
            self._finish(samples)
        self._open = {}

    def _drive(self, seconds: float) -> bool:
        steps = math.ceil(seconds / _STEP)
        each = seconds / steps
        for step in range(steps):
            if not (twist := self._motion.at(self._stamp + round((step + 0.5) * each * 1e9))):
                return False
            travelled, turned = twist.travel(each)
            self._position += self._forward * travelled
            self._forward *= cmath.rect(1, turned)
            self.driven += abs(travelled)
        self._seconds += seconds
        return True

    def _finish(self, samples: list[_Sample]) -> None:
        if len(samples) < _SHORTEST_PASS[0]:
            return
        (first, first_beam, _), (last, last_beam, _) = samples[0], samples[-1]
        driven, passed = abs(last[MOUNT] - first[MOUNT]), abs(last_beam - first_beam)
        # Traffic at twice the vehicle's speed would pass for standing, with the radar reversed.
        ahead = ((last_beam - first_beam) * (last[MOUNT] - first[MOUNT]).conjugate()).real > 0
        if ahead and driven < _OVERTAKEN * (last[TIME] - first[TIME]).real:
            return
        if driven >= _SHORTEST_PASS[1] and abs(passed - driven) < 1 + _SCALE_ERROR * driven:
            count = min(len(samples), SAMPLES)
            chosen = (samples[n * (len(samples) - 1) // (count - 1)] for n in range(count))
            self.kept.add(np.array([(*shared, beam, size) for shared, beam, size in chosen]).T)
