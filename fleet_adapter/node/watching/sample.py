"""What the checks are given of a radar's frame, and the same for many frames at once.

Vectors are complex numbers, x + iy, along the vehicle's axes unless they are said to be on the map.
"""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fleet_adapter.node.ego import Transform
from fleet_adapter.node.wire.table import Array

_SIDEWAYS = math.radians(40)  # From the vehicle's x axis. Such a radar sees little, and briefly.
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # The usual multiplier of a hash.


class RadarPose(NamedTuple):
    """Where a radar is on the vehicle. The defaults stand for a mount that is unknown."""

    position: complex = 0j  # m
    axis: complex = 0j  # The unit vector along which it looks.
    sideways: bool = True  # False if it is known to look ahead or back.


@lru_cache(64)
def pose_of(mount: Transform | None) -> RadarPose:
    if mount is None:
        return RadarPose()
    axis = cmath.rect(1, mount.yaw)
    return RadarPose(mount.position, axis, is_sideways(axis))


def is_sideways(axis: complex) -> bool:
    return abs(axis.imag) > math.sin(_SIDEWAYS)


class Sample(NamedTuple):
    """A frame and the vehicle's motion, at one look. The objects' vectors are finite."""

    look: int  # Looks are numbered, and all radars are sampled at the same ones.
    stamp: int  # ns, of the measurement
    uuids: Array
    beams: Array  # m: the vector from the radar to each object.
    velocities: Array  # m/s over ground
    radar: RadarPose
    own_velocity: complex  # m/s: the radar's, over ground.
    yaw_rate: float  # rad/s
    odometry_is_suspect: bool
    place: complex  # m: where the vehicle is on the map.
    forward: complex  # Its heading there, as a unit vector.
    trail: Array | None = None  # These two shortly before and after, which only a survey keeps.


class Misalignment(NamedTuple):
    """What is wrong with a radar."""

    mirrored: bool = False
    yaw: float = 0.0  # rad, positive when objects appear to the left, once they are not mirrored.
    delay: float = 0.0  # s by which its objects are older than they are taken to be.
    shift: complex = 0j  # m from where it is taken to be to where it is.


class Sightings(NamedTuple):
    """One radar's samples, with an entry in each array for each object of each of them."""

    track: Array  # A hash of the UUID.
    beam: Array
    velocity: Array
    look: Array
    seconds: Array
    own_velocity: Array
    yaw_rate: Array
    origin: Array  # Where the radar is on the map.
    forward: Array

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Sightings":
        counts = [len(sample.beams) for sample in samples]
        shared = (
            (s.look, s.stamp / 1e9, s.own_velocity, s.yaw_rate, _origin(s), s.forward)
            for s in samples
        )
        halves = np.frombuffer(b"".join([sample.uuids.tobytes() for sample in samples]), np.uint64)
        return cls(
            (halves[::2] * _MIXER + halves[1::2]) * _MIXER,
            np.concatenate([sample.beams for sample in samples]),
            np.concatenate([sample.velocities for sample in samples]),
            *(np.array(column).repeat(counts) for column in zip(*shared, strict=True)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Sightings"]) -> "Sightings":
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def select(self, which: Any) -> "Sightings":
        return Sightings(*(array[..., which] for array in self))

    def at_most(self, count: int) -> "Sightings":
        """Leave out whole tracks, since the errors of one track's steps cancel each other."""
        tracks = np.atleast_2d(self.track)[0]
        if len(tracks) <= count:
            return self
        return self.select(tracks < np.partition(tracks, count)[count])

    @property
    def place(self) -> Array:
        """Where the objects are on the map."""
        place: Array = self.origin + self.forward * self.beam
        return place

    @property
    def carried(self) -> Array:
        """The velocity that each object would have if it were fixed to the vehicle."""
        carried: Array = self.own_velocity + 1j * self.yaw_rate * self.beam
        return carried

    def without(self, error: Misalignment, axis: complex) -> "Sightings":
        """Give what a radar without this error would have seen, but for the delay."""

        def straightened(vector: Array) -> Array:
            unmirrored = axis**2 * vector.conj() if error.mirrored else vector
            return unmirrored * cmath.rect(1, -error.yaw)

        origin = self.origin + self.forward * error.shift
        fixed = self._replace(beam=straightened(self.beam), origin=origin)
        return fixed._replace(velocity=fixed.carried + straightened(self.velocity - self.carried))


def _origin(sample: Sample) -> complex:
    return sample.place + sample.forward * sample.radar.position
