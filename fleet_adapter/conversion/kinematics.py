"""The geometry of the conversion, from a table of radar objects to a table of tracks.

Vectors in the plane are complex numbers, so that a rotation is one multiplication.
"""

import numpy as np

from fleet_adapter.conversion.program import Program
from fleet_adapter.wire.messages import NOT_PROVIDED
from fleet_adapter.wire.table import Array, Table

POSE = "kinematics.pose_with_covariance"
TWIST = "kinematics.twist_with_covariance"
ACCELERATION = "kinematics.acceleration_with_covariance"

# Entries of the radar's upper triangle, and of Autoware's 6x6 matrix.
RADAR_XX, RADAR_XY, RADAR_YY = 0, 1, 3
XX, XY, YX, YY, YAW_YAW = 0, 1, 6, 7, 35

# For each field with a default: the radar's field, and the track's.
_OPTIONAL = {
    "position_z": ("position.z", f"{POSE}.pose.position.z"),
    "velocity_z": ("velocity.z", f"{TWIST}.twist.linear.z"),
    "acceleration_z": ("acceleration.z", f"{ACCELERATION}.accel.linear.z"),
    "size_x": ("size.x", "shape.dimensions.x"),
    "size_y": ("size.y", "shape.dimensions.y"),
    "size_z": ("size.z", "shape.dimensions.z"),
}
_HALF = np.array(0.5)
_HALF_I = np.array(0.5j)
_NOT_PROVIDED = np.array(NOT_PROVIDED)
_ROUNDING_ALLOWANCE = np.array(1.001)


def orientation(do: Program, radar: Table, track: Table) -> Array:
    """Write the yaw as a quaternion, and return the rotation into each object's frame."""
    half_yaw = do.copy(radar["orientation"], to=do.scratch("c16"))
    do.apply(np.multiply, half_yaw, _HALF_I, to=half_yaw)
    half_turn = do.apply(np.exp, half_yaw, to=half_yaw)
    do.copy(half_turn.imag, to=track[f"{POSE}.pose.orientation.z"])
    do.copy(half_turn.real, to=track[f"{POSE}.pose.orientation.w"])
    turn = do.apply(np.multiply, half_turn, half_turn, to=do.scratch("c16"))
    return do.apply(np.conjugate, turn, to=turn)


def motion(do: Program, radar: Table, track: Table, into_object_frame: Array) -> None:
    """Copy the position; rotate the velocity and the acceleration into the object's frame."""
    do.copy(radar.xy("position"), to=track.xy(f"{POSE}.pose.position"))
    twist, acceleration = f"{TWIST}.twist", f"{ACCELERATION}.accel"
    for vector, output in ("velocity", twist), ("acceleration", acceleration):
        do.apply(np.multiply, radar.xy(vector), into_object_frame, to=track.xy(f"{output}.linear"))
    do.copy(radar["orientation_rate"], to=track[f"{twist}.angular.z"])


def optional_fields(
    do: Program, radar: Table, track: Table, declared: frozenset[str], defaults: Array
) -> None:
    """Copy what the radar declares, and fill in the rest."""
    for name, (source, target) in _OPTIONAL.items():
        do.copy(radar[source] if name in declared else defaults[name], to=track[target])
    for name, block in ("orientation_std", POSE), ("orientation_rate_std", TWIST):
        variance = track[f"{block}.covariance.{YAW_YAW}"]
        if name in declared:
            deviation = do.copy(radar[name], to=do.scratch("f8"))
            do.apply(np.multiply, deviation, deviation, to=variance)
        else:
            do.copy(np.array(0.0), to=variance)


def covariances(
    do: Program, radar: Table, track: Table, into_object_frame: Array
) -> tuple[Array, Array, Array]:
    """Write the three covariances, and return their entries, which lack a variance, and which
    were impossible. Arrays here have a row each for position, velocity and acceleration.
    """
    xx, xy, yy = entries = do.scratch("f8", 3, 3)
    for values, index in (xx, RADAR_XX), (xy, RADAR_XY), (yy, RADAR_YY):
        names = (f"{of}_covariance.{index}" for of in ("position", "velocity", "acceleration"))
        do.copy(radar.stack(*names), to=values)

    absent = do.apply(np.equal, entries, _NOT_PROVIDED, to=do.scratch("?", 3, 3))
    do.zero(entries, where=absent)
    no_xx, _, no_yy = absent
    lacks_variance = do.apply(np.logical_or, no_xx, no_yy, to=do.scratch("?", 3))

    bound = do.apply(np.multiply, xx, yy, to=do.scratch("f8", 3))
    do.apply(np.multiply, bound, _ROUNDING_ALLOWANCE, to=bound)
    xy_squared = do.apply(np.multiply, xy, xy, to=do.scratch("f8", 3))
    impossible = do.apply(np.greater, xy_squared, bound, to=do.scratch("?", 3))
    do.zero(xy, where=impossible)

    _rotate(do, xx[1:], xy[1:], yy[1:], into_object_frame)  # The position's stays as it is.

    for values, index in (xx, XX), (xy, XY), (xy, YX), (yy, YY):
        names = (f"{block}.covariance.{index}" for block in (POSE, TWIST, ACCELERATION))
        do.copy(values, to=track.stack(*names))
    return entries, lacks_variance, impossible


def _rotate(do: Program, xx: Array, xy: Array, yy: Array, turn: Array) -> None:
    """Rotate covariances in place, by Mohr's circle: its centre stays, its radius turns twice."""
    twice = do.apply(np.multiply, turn, turn, to=do.scratch("c16"))
    radii = do.scratch("c16", len(xx))
    xx, xy, yy, radius = xx.ravel(), xy.ravel(), yy.ravel(), radii.ravel()  # 1-D calls cost least.

    centre = do.apply(np.add, xx, yy, to=do.scratch("f8", len(radii)).ravel())
    do.apply(np.multiply, centre, _HALF, to=centre)
    do.apply(np.subtract, xx, centre, to=radius.real)
    do.copy(xy, to=radius.imag)
    for block in radii:
        do.apply(np.multiply, block, twice, to=block)
    do.apply(np.add, centre, radius.real, to=xx)
    do.apply(np.subtract, centre, radius.real, to=yy)
    do.copy(radius.imag, to=xy)
