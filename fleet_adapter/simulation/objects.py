"""A list of objects, true or measured."""

from typing import NamedTuple

import numpy as np

from fleet_adapter.simulation.mounts import HEIGHT
from fleet_adapter.wire.table import Array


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
    variance: Array  # What is claimed for the position.
    z: Array  # m. It differs a little in every measurement, by which a score recognises that.
    predicted: Array  # Whether the radar had no echo, and only carried the track on.

    def select(self, which: Array | slice) -> "Targets":
        return Targets(*(column[which] for column in self))


def sample(count: int) -> Targets:
    """Make any number of well-spaced cars, for where no drive is needed."""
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
