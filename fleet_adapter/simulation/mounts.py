"""Where a radar sits on the vehicle, which is TIER IV's X2."""

import cmath
import math
from typing import NamedTuple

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
