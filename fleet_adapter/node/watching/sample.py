"""What the checks are given of a radar's frame.

Vectors are complex numbers, x + iy, along the vehicle's axes. Those of objects may be NaN.
"""

from typing import NamedTuple

from fleet_adapter.node import objects as row
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.wire.table import Array


class RadarPose(NamedTuple):
    """Where a radar is on the vehicle. The defaults stand for a mount that is unknown."""

    position: complex = 0j  # m
    axis: complex = 0j  # The unit vector along which it looks.
    sideways: bool = True  # False if it is known to look ahead or back.


class PlacedFrame(NamedTuple):
    """The part of a frame that the yaw is measured from."""

    stamp: int  # ns
    uuids: Array
    beams: Array  # m: the vector from the radar to each object.
    lengths: Array  # m

    @classmethod
    def of(cls, reading: row.Reading, radar: RadarPose, ego: Ego) -> "PlacedFrame | None":
        """Return None if no transform leads from the message's frame to the vehicle's."""
        stamp, frame_id, objects = reading
        positions = objects.plane(row.POSITION)
        if frame_id != ego.frame:
            if not (transform := ego.mounts.between(frame_id, ego.frame)):
                return None
            positions = transform.turn(positions) + transform.position
        lengths = objects.values[row.X + row.SIZE].copy()  # A view would keep the whole matrix.
        return cls(stamp, objects.uuids, positions - radar.position, lengths)


class Sample(NamedTuple):
    """A frame and the vehicle's motion. One comes about every second, or a replay loops back."""

    stamp: int  # ns
    ids: list[bytes]
    beams: Array  # m: the vector from the radar to each object.
    velocities: Array  # m/s over ground
    radar: RadarPose
    own_velocity: complex  # m/s: the radar's, over ground.
    odometry_is_suspect: bool
    place: complex  # m: where the vehicle is, by dead reckoning.
    forward: complex  # Its heading by the same, as a unit vector.
