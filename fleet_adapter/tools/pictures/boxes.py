"""The objects of a message, as boxes to draw."""

import math
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.ego import Transform
from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.tools.tracks.pairs import FARTHEST
from fleet_adapter.tools.tracks.poses import from_above


class Box(NamedTuple):
    """Vectors are x + iy."""

    position: complex
    heading: complex  # Of length 1.
    size: complex
    velocity: complex
    label: str
    uuid: bytes = b""  # Detections have none.

    @property
    def is_drawable(self) -> bool:
        return all(map(is_sane, (self.position, self.heading, self.size)))

    def corners(self, margin: float = 0.0) -> list[complex]:
        half = self.size / 2 + margin * (1 + 1j)
        corners = half, half.conjugate(), -half, -half.conjugate()
        return [self.position + corner * self.heading for corner in corners]


def is_sane(vector: complex) -> bool:
    """Matplotlib fails on numbers that are not finite, and on some that are merely huge."""
    return math.hypot(vector.real, vector.imag) < FARTHEST


def boxes_of(message: ObjectList, transform: Transform | None = None) -> list[Box]:
    """Give a box for each object, also for one that cannot be drawn."""
    with np.errstate(all="ignore"):
        position = from_above(message.quantity("position"), transform)
        heading, velocity = message.headings, message.velocities
        if transform:
            heading = np.exp(1j * np.angle(transform.turn(heading)))
            velocity = transform.turn(velocity)
    labels = [LABELS[label] for label in message.labels.tolist()]
    uuids = [uuid if any(uuid) else b"" for uuid in message.uuids.tolist()]
    vectors = (of.tolist() for of in (position, heading, message.plane("size"), velocity))
    return [Box(*fields) for fields in zip(*vectors, labels, uuids, strict=True)]
