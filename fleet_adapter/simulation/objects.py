"""Where things are: the radars on the vehicle, which is TIER IV's X2, and objects around it."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.table import Array

HEIGHT = 0.7  # m, of every radar and of what it sees


class Mount(NamedTuple):
    position: complex  # x + iy in the vehicle's frame
    yaw: float  # rad

    @property
    def forward(self) -> complex:
        return cmath.rect(1, self.yaw)


_MOUNTS = {  # By the words in a radar's name. The last two are made up: the X2 has none there.
    ("front", "left"): (5.37 + 1.08j, 70),
    ("front", "right"): (5.37 - 1.08j, -70),
    ("rear", "left"): (-1.28 + 1.08j, 110),
    ("rear", "right"): (-1.28 - 1.08j, -110),
    ("front",): (5.69 + 0j, 0),
    ("rear",): (-1.51 + 0j, 180),
    ("left",): (2.09 + 1.08j, 90),
    ("right",): (2.09 - 1.08j, -90),
}
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))  # Its multiples spread evenly around a circle.


def mount(name: str, number: int) -> Mount:
    """Choose a mount by a name such as "front_left". Other radars are spread around the body."""
    for words, (position, degrees) in _MOUNTS.items():
        if all(word in name.lower() for word in words):
            return Mount(position, math.radians(degrees))
    yaw = math.remainder(number * _GOLDEN_ANGLE, 2 * math.pi)
    return Mount(complex(2.09 + 3.6 * math.cos(yaw), 1.08 * math.sin(yaw)), yaw)


def frame_of(name: str) -> str:
    return f"{name}/radar_link"


class Targets(NamedTuple):
    """One entry per object. Vectors are x + iy in the vehicle's frame; motion is over ground."""

    id: Array
    label: Array
    position: Array  # Of the centre.
    velocity: Array
    acceleration: Array
    size: Array  # Length + i width.
    heading: Array  # rad
    existence: Array
    variance: Array  # m², of the position, as the radar claims it.
    z: Array  # m. It is a little different in every measurement, so that score.py can trace it.
    predicted: Array  # Whether the radar had no echo, and only extrapolated the track.

    def select(self, which: Array | slice) -> "Targets":
        return Targets(*(column[which] for column in self))


def sample(count: int) -> Targets:
    """Make any number of well-spaced cars, for tests and benchmarks that need no drive."""
    number, each = np.arange(count), np.ones(count)
    lane, place = np.divmod(number, 10)
    position = 20 + 15 * place + 8j * lane + 0.25j
    velocity = (10 + 0.15j) * each
    return Targets(
        id=number,
        label=np.full(count, "CAR"),
        position=position,
        velocity=velocity,
        acceleration=(0.2 - 0.1j) * each,
        size=(4.5 + 1.8j) * each,
        heading=np.angle(velocity),
        existence=0.9 * each,
        variance=0.01 + 0.001 * abs(position),
        z=HEIGHT * each,
        predicted=np.zeros(count, bool),
    )
