"""What a check of one radar is given, and what it must offer."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from fleet_adapter.ego import Twist
from fleet_adapter.events.report import Finding
from fleet_adapter.wire.table import Array


class Sample(NamedTuple):
    """A radar's newest frame, in the vehicle's frame. Vectors are x + iy, and may be NaN."""

    stamp: int  # ns
    position: Array  # m
    velocity: Array  # m/s over ground
    twist: Twist  # The vehicle's, at the stamp.
    odometry_is_suspect: bool  # Its twist and its pose disagree, for now or for good.
    ids: Sequence[Hashable]
    seat: complex  # Where the radar sits, or 0 if that is unknown.
    axis: complex | None  # Where it looks, with the length 1.
    is_lengthwise: bool  # It looks ahead or back.
    place: complex  # Where the vehicle is, by dead reckoning, which never jumps.
    forward: complex  # Its heading by the same, with the length 1.

    @property
    def own_velocity(self) -> complex:
        """The radar's velocity over ground."""
        return complex(self.twist.x, self.twist.y) + 1j * self.twist.yaw_rate * self.seat


class Check(Protocol):
    finding: Finding | None  # The fault, for as long as it lasts.

    def add(self, sample: Sample) -> None:
        """Take a sample. They come about once a second, and a replay may set their stamps back."""
