"""Write RadarTracks as two drivers do, each with its habits."""

import numpy as np

from fleet_adapter.simulation.mounts import HEIGHT, Mount
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.world import EgoStates
from fleet_adapter.wire.frame import header_at, pack_message
from fleet_adapter.wire.messages import LABELS, RADAR_TRACK
from fleet_adapter.wire.table import Array, Table, layout

ARS408_SIZE = 1.8 + 1.8j  # m. Its driver gives this length and width to every object.
_LAYOUT = layout(RADAR_TRACK, 0)
_FIRST_CLASS = 32000
_CLASSES = LABELS[:8]
_UNKNOWN_COVARIANCE = 1e6


def ars408_velocity(objects: Targets, ego: EgoStates, mount: Mount) -> Array:
    """Give the velocities relative to the vehicle, in the sensor's frame."""
    velocity: Array = (objects.velocity - ego.carried(objects.position)) / mount.forward
    return velocity


def ars408_rows(objects: Targets, ego: EgoStates, mount: Mount, seed: int) -> Array:
    """Follow ars408_driver: the sensor's frame, relative velocities, and hardly a covariance."""
    table = _table(objects)
    # The driver draws a random UUID for each new track. Multiplying by a large odd number does too.
    factors = np.random.default_rng(seed).integers(2**64, size=2, dtype=np.uint64) | np.uint64(1)
    for half, factor in zip(("uuid.uuid.0", "uuid.uuid.8"), factors, strict=True):
        table.column(half, "Q")[:] = objects.id.astype(np.uint64) * factor
    table.xy("position")[:] = (objects.position - mount.position) / mount.forward
    table["position.z"][:] = objects.z - HEIGHT
    table.xy("velocity")[:] = ars408_velocity(objects, ego, mount)
    table.xy("acceleration")[:] = objects.acceleration / mount.forward
    table["size.z"][:] = 1.0
    table["velocity_covariance.0"][:] = 0.1
    for number, label in enumerate(_CLASSES):
        table["classification"][objects.label == label] = _FIRST_CLASS + number
    return _rows(table)


def srr520_rows(objects: Targets) -> Array:
    """Follow Nebula's SRR520: the vehicle's frame, absolute velocities, no class, sizes of 0."""
    table = _table(objects)
    table.column("uuid.uuid.0", "I")[:] = objects.id  # So the UUIDs of two radars collide.
    table["position.z"][:] = objects.z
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
    header = header_at(stamp, frame_id, len(tracks))
    return pack_message(header, Table(_LAYOUT, len(tracks), memoryview(tracks.tobytes())))


def _table(objects: Targets) -> Table:
    """Fill in what both drivers share."""
    count = len(objects.id)
    table = Table(_LAYOUT, count, memoryview(bytearray(count * _LAYOUT.size)))
    table["classification"][:] = _FIRST_CLASS
    table.xy("size")[:] = objects.size
    return table


def _rows(table: Table) -> Array:
    return np.frombuffer(table.bytes, np.uint8).reshape(table.rows, _LAYOUT.size)
