"""Write a radar's objects as a PointCloud2, or as the TrackedObjects of another adapter."""

from collections.abc import Callable

import numpy as np

from fleet_adapter.config import LABELS, Settings
from fleet_adapter.node.wire.cdr import encode
from fleet_adapter.node.wire.messages import ORIENTATION_AVAILABLE, POINT_CLOUD, TRACKED_OBJECT
from fleet_adapter.node.wire.object_list import POSE, TWIST
from fleet_adapter.node.wire.table import Array, Table, layout
from fleet_adapter.simulation.encoding import EncodedObjects, header
from fleet_adapter.simulation.mounts import HEIGHT, Mount
from fleet_adapter.simulation.objects import Targets

Write = Callable[[int, str, slice], bytes]  # Takes a stamp, a frame id and some objects' rows.

_FLOAT64 = 8  # PointField's number for it.
_NO_LABEL = -1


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


def tracked_objects(objects: Targets) -> Write:
    return EncodedObjects(objects, layout(TRACKED_OBJECT, 1), _fill_tracks).message


def _fill_tracks(table: Table, objects: Targets) -> None:
    table.column("object_id.uuid.0", "I")[:] = objects.id
    table["existence_probability"][:] = objects.existence
    table["classification.count"][:] = table["classification.0.probability"][:] = 1
    table["classification.0.label"][:] = [*map(LABELS.index, objects.label)]
    table.xy(f"{POSE}.pose.position")[:] = objects.position
    table[f"{POSE}.pose.position.z"][:] = objects.z
    table[f"{POSE}.pose.orientation.z"][:] = np.sin(objects.heading / 2)
    table[f"{POSE}.pose.orientation.w"][:] = np.cos(objects.heading / 2)
    table[f"{POSE}.covariance.0"][:] = table[f"{POSE}.covariance.7"][:] = objects.variance
    table["kinematics.orientation_availability"][:] = ORIENTATION_AVAILABLE
    table.xy(f"{TWIST}.twist.linear")[:] = objects.velocity * np.exp(-1j * objects.heading)
    table.xy("shape.dimensions")[:], table["shape.dimensions.z"][:] = objects.size, 2 * HEIGHT
