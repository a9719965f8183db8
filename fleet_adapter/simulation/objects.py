"""A list of objects, true or measured."""

from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation.mounts import HEIGHT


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
