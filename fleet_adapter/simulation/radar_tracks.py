"""Write RadarTracks as the drivers of the ARS408 and the SRR520 do."""

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.wire.messages import RADAR_TRACK
from fleet_adapter.node.wire.table import Array, Table, layout
from fleet_adapter.simulation.encoding import EncodedObjects
from fleet_adapter.simulation.mounts import HEIGHT, Mount
from fleet_adapter.simulation.objects import Targets

ARS408_SIZE = 1.8 + 1.8j  # m. Its driver gives this length and width to every object.
_LAYOUT = layout(RADAR_TRACK, 0)
_UNKNOWN_CLASS = 32000  # The next seven classes follow in the order of LABELS.
_UNKNOWN_COVARIANCE = 1e6


def ars408(objects: Targets, velocity: Array, mount: Mount, seed: int) -> EncodedObjects:
    """Follow ars408_driver: the sensor's frame, relative velocities, and hardly a covariance."""

    def fill(table: Table, objects: Targets) -> None:
        # The driver draws a random UUID for each track. An id times a large odd number looks alike.
        factors = np.random.default_rng(seed).integers(2**64, size=2, dtype=np.uint64)
        for half, factor in zip(("uuid.uuid.0", "uuid.uuid.8"), factors, strict=True):
            table.column(half, "Q")[:] = objects.id.astype(np.uint64) * (factor | np.uint64(1))
        table.xy("position")[:] = (objects.position - mount.position) / mount.forward
        table["position.z"][:] = objects.z - HEIGHT
        table.xy("velocity")[:] = velocity
        table.xy("acceleration")[:] = objects.acceleration / mount.forward
        table.xy("size")[:], table["size.z"][:] = objects.size, 1.0
        table["velocity_covariance.0"][:] = 0.1
        table["classification"][:] = _UNKNOWN_CLASS
        for number, label in enumerate(LABELS[:8]):
            table["classification"][objects.label == label] += number

    return EncodedObjects(objects, _LAYOUT, fill)


def srr520(objects: Targets) -> EncodedObjects:
    """Follow Nebula's SRR520: the vehicle's frame, absolute velocities, no class, sizes of 0."""
    return EncodedObjects(objects, _LAYOUT, _fill_srr520)


def _fill_srr520(table: Table, objects: Targets) -> None:
    table.column("uuid.uuid.0", "I")[:] = objects.id  # So the UUIDs of two radars collide.
    table["classification"][:] = _UNKNOWN_CLASS
    for vector in "position", "velocity", "acceleration", "size":
        table.xy(vector)[:] = getattr(objects, vector)
        entries = table.stack(*(f"{vector}_covariance.{index}" for index in range(6)))
        entries[:] = _UNKNOWN_COVARIANCE
        if vector != "size":
            entries[0] = entries[3] = objects.variance
    table["position.z"][:] = objects.z
    table["size.y"][objects.id % 3 == 0] = 0
    table["size.x"][objects.id % 6 == 1] = 0
