"""Write RadarTracks as two drivers do, each with its habits."""

import numpy as np

from fleet_adapter.simulation.mounts import HEIGHT, Mount
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.world import EgoStates
from fleet_adapter.wire.frame import pack_header, pack_message
from fleet_adapter.wire.messages import LABELS, RADAR_TRACK
from fleet_adapter.wire.table import Array, Table, layout

_LAYOUT = layout(RADAR_TRACK, 0)
_FIRST_CLASS = 32000
_CLASSES = LABELS[:8]
_UNKNOWN_COVARIANCE = 1e6


def ars408_rows(objects: Targets, ego: EgoStates, mount: Mount) -> Array:
    """Follow ars408_driver: the sensor's frame, relative velocities, and hardly a covariance."""
    table = _table(objects)
    relative = objects.velocity - ego.carried(objects.position)
    table.xy("position")[:] = (objects.position - mount.position) / mount.forward
    table.xy("velocity")[:] = relative / mount.forward
    table.xy("acceleration")[:] = objects.acceleration / mount.forward
    table["size.z"][:] = 1.0
    table["velocity_covariance.0"][:] = 0.1
    for number, label in enumerate(_CLASSES):
        table["classification"][objects.label == label] = _FIRST_CLASS + number
    return _rows(table)


def srr520_rows(objects: Targets) -> Array:
    """Follow Nebula's SRR520: the vehicle's frame, absolute velocities, no class, sizes of 0."""
    table = _table(objects)
    table["position.z"][:] = HEIGHT
    table["size.y"][objects.id % 3 == 0] = 0
    table["size.x"][objects.id % 6 == 1] = 0
    for vector in "position", "velocity", "acceleration", "size":
        entries = table.stack(*(f"{vector}_covariance.{index}" for index in range(6)))
        entries[:] = _UNKNOWN_COVARIANCE
        if vector != "size":
            table.xy(vector)[:] = getattr(objects, vector)
            entries[0] = entries[3] = objects.variance
    return _rows(table)


def message(stamp: int, frame_id: str, tracks: Array) -> bytes:
    """Write a RadarTracks message from rows."""
    header = pack_header(*divmod(stamp, 10**9), frame_id.encode() + b"\0", len(tracks))
    return pack_message(header, Table(_LAYOUT, len(tracks), memoryview(tracks.tobytes())))


def _table(objects: Targets) -> Table:
    """Fill in what both drivers share. The UUID is the id alone, so those of two radars collide."""
    count = len(objects.id)
    table = Table(_LAYOUT, count, memoryview(bytearray(count * _LAYOUT.size)))
    table.column("uuid.uuid.0", "I")[:] = objects.id
    table["classification"][:] = _FIRST_CLASS
    table.xy("size")[:] = objects.size
    return table


def _rows(table: Table) -> Array:
    return np.frombuffer(table.bytes, np.uint8).reshape(table.rows, _LAYOUT.size)
