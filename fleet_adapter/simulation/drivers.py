"""Write a radar's objects as each kind of driver does."""

from collections.abc import Callable, Iterable

import numpy as np

from fleet_adapter.config import LABELS, Settings
from fleet_adapter.node.inputs.latch import REQUIRED
from fleet_adapter.node.wire import messages
from fleet_adapter.node.wire.cdr import encode
from fleet_adapter.node.wire.messages import (
    FIELDS,
    NOT_PROVIDED,
    ORIENTATION_AVAILABLE,
    POINT_CLOUD,
    POSE,
    RADAR_INFO,
    RADAR_OBJECT,
    RADAR_TRACK,
    TRACKED_OBJECT,
    TWIST,
)
from fleet_adapter.node.wire.table import Array, layout
from fleet_adapter.simulation.encoding import Table, header
from fleet_adapter.simulation.objects import HEIGHT, Mount, Targets

DECLARED = (
    *("object_id", "age", "measurement_status", "movement_status"),
    *REQUIRED,
    *("position_z", "size_x", "size_y"),
    *("orientation_std", "orientation_rate", "orientation_rate_std"),
)
CLASSES = ("UNKNOWN", "CAR", "TRUCK", "MOTORCYCLE", "BICYCLE", "PEDESTRIAN", "ANIMAL", "HAZARD")
_STANDING = 0.8  # m/s, below which the radar calls an object static

ARS408_SIZE = 1.8 + 1.8j  # m. Its driver gives this length and width to every object.
_UNKNOWN_CLASS = 32000  # The next seven classes follow in the order of LABELS.
_UNKNOWN_COVARIANCE = 1e6

Write = Callable[[int, str, slice], bytes]  # Takes a stamp, a frame id and some objects' rows.

_FLOAT64 = 8  # PointField's number for it.
_NO_LABEL = -1


def radar_info(
    stamp: int, frame_id: str, declared: Iterable[str] = DECLARED, absolute_dynamics: bool = True
) -> bytes:
    """Write a RadarInfo. Stamps are in nanoseconds."""
    no_limits = dict.fromkeys(FIELDS["autoware_sensing_msgs/msg/RadarFieldInfo"], 0)
    content = {
        "header": header(stamp, frame_id),
        "object_fields_info": [{**no_limits, "field_name": {"data": name}} for name in declared],
        "detection_fields_info": [],
        "available_classes": [LABELS.index(label) for label in CLASSES],
        "absolute_dynamics": absolute_dynamics,
    }
    return encode(RADAR_INFO, content)


def radar_objects(stamp: int, objects: Targets, frame_id: str = "base_link") -> bytes:
    """Write a RadarObjects message."""
    return ars548(objects).message(stamp, frame_id)


def ars548(objects: Targets) -> Table:
    """Follow Nebula's driver for a Continental ARS548."""
    table = Table(layout(RADAR_OBJECT, len(CLASSES)), len(objects.id))
    table["object_id"][:] = objects.id
    table["measurement_status"][:] = np.where(
        objects.predicted, messages.MEASUREMENT_PREDICTED, messages.MEASUREMENT_MEASURED
    )
    table["movement_status"][:] = np.where(
        abs(objects.velocity) < _STANDING, messages.MOVEMENT_STATIC, messages.MOVEMENT_DYNAMIC
    )
    for vector in "position", "velocity", "acceleration", "size":
        table.xy(vector)[:] = getattr(objects, vector)
    table["position.z"][:] = objects.z
    table["orientation"][:] = objects.heading
    table["orientation_std"][:] = 0.1
    table["orientation_rate_std"][:] = 0.05
    table["existence_probability"][:] = objects.existence

    variance = objects.variance
    # As on the real radar, the acceleration's xy entry is too large for a valid covariance.
    cross_terms = {"position": -0.3 * variance, "velocity": 0.2 * variance, "acceleration": 6.25}
    for vector in (*cross_terms, "size"):
        entries = table[[f"{vector}_covariance.{index}" for index in range(6)]]
        entries[:] = NOT_PROVIDED
        if vector in cross_terms:
            entries[0], entries[1], entries[3] = variance, cross_terms[vector], 2 * variance

    table["classifications.count"][:] = len(CLASSES)
    for index, label in enumerate(CLASSES):
        table[f"classifications.{index}.label"][:] = LABELS.index(label)
        table[f"classifications.{index}.probability"][:] = (
            0.2 if label == "UNKNOWN" else 0.8 * (objects.label == label)
        )
    return table


def ars408(objects: Targets, velocity: Array, mount: Mount, seed: int) -> Table:
    """Follow ars408_driver: the sensor's frame, relative velocities, and hardly a covariance."""
    table = Table(layout(RADAR_TRACK, 0), len(objects.id))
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
    return table


def srr520(objects: Targets) -> Table:
    """Follow Nebula's SRR520: the vehicle's frame, absolute velocities, no class, sizes of 0."""
    table = Table(layout(RADAR_TRACK, 0), len(objects.id))
    table.column("uuid.uuid.0", "I")[:] = objects.id  # So the UUIDs of two radars collide.
    table["classification"][:] = _UNKNOWN_CLASS
    for vector in "position", "velocity", "acceleration", "size":
        table.xy(vector)[:] = getattr(objects, vector)
        entries = table[[f"{vector}_covariance.{index}" for index in range(6)]]
        entries[:] = _UNKNOWN_COVARIANCE
        if vector != "size":
            entries[0] = entries[3] = objects.variance
    table["position.z"][:] = objects.z
    table["size.y"][objects.id % 3 == 0] = 0
    table["size.x"][objects.id % 6 == 1] = 0
    return table


def point_cloud(objects: Targets, velocity: Array, mount: Mount, settings: Settings) -> Write:
    """Fill the fields that the vehicle file names. The cloud is in the sensor's frame."""
    at = (objects.position - mount.position) / mount.forward
    numbers = {label: int(number) for number, label in settings.labels.items()}
    values = {
        "id": objects.id,
        "x": at.real,
        "y": at.imag,
        "z": objects.z - HEIGHT,
        "vx": velocity.real,
        "vy": velocity.imag,
        "speed": abs(velocity),
        "heading": np.angle(velocity),
        "heading_deg": np.angle(velocity, deg=True),
        "length": objects.size.real,
        "width": objects.size.imag,
        "existence": objects.existence,
        "valid": np.ones(len(at)),
        "label": [numbers.get(label, _NO_LABEL) for label in objects.label],
    }
    columns = {name: values[key] for key, name in settings.fields if name}
    points = np.array([*columns.values()], "<f8").T
    step = points.itemsize * len(columns)
    fields = [
        {"name": name, "offset": points.itemsize * place, "datatype": _FLOAT64, "count": 1}
        for place, name in enumerate(columns)
    ]

    def write(stamp: int, frame_id: str, rows: slice) -> bytes:
        data = points[rows].tobytes()
        shape = {"height": 1, "width": len(data) // step, "point_step": step, "row_step": len(data)}
        content = {"fields": fields, "is_bigendian": False, "data": data, "is_dense": True}
        return encode(POINT_CLOUD, {"header": header(stamp, frame_id), **shape, **content})

    return write


def tracked_objects(objects: Targets) -> Table:
    """Follow another adapter: the vehicle's frame, and the twist in the object's."""
    table = perceived(TRACKED_OBJECT, objects)
    table.column("object_id.uuid.0", "I")[:] = objects.id
    table[f"{POSE}.covariance.0"][:] = table[f"{POSE}.covariance.7"][:] = objects.variance
    table.xy(f"{TWIST}.twist.linear")[:] = objects.velocity * np.exp(-1j * objects.heading)
    table["shape.dimensions.z"][:] = 2 * HEIGHT
    return table


def perceived(message: str, objects: Targets) -> Table:
    """Fill in what a DetectedObject and a TrackedObject have in common."""
    table = Table(layout(message, 1), len(objects.id))
    table["existence_probability"][:] = objects.existence
    table["classification.count"][:] = table["classification.0.probability"][:] = 1
    table["classification.0.label"][:] = [*map(LABELS.index, objects.label)]
    table.xy(f"{POSE}.pose.position")[:] = objects.position
    table[f"{POSE}.pose.position.z"][:] = objects.z
    table[f"{POSE}.pose.orientation.z"][:] = np.sin(objects.heading / 2)
    table[f"{POSE}.pose.orientation.w"][:] = np.cos(objects.heading / 2)
    table["kinematics.orientation_availability"][:] = ORIENTATION_AVAILABLE
    table.xy("shape.dimensions")[:] = objects.size
    return table
