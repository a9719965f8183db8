"""Write messages as Nebula's driver does for a Continental ARS548."""

from collections.abc import Iterable

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.inputs.latch import REQUIRED
from fleet_adapter.node.wire import messages
from fleet_adapter.node.wire.cdr import encode
from fleet_adapter.node.wire.messages import FIELDS, NOT_PROVIDED, RADAR_INFO, RADAR_OBJECT
from fleet_adapter.node.wire.table import Table, layout
from fleet_adapter.simulation.encoding import EncodedObjects, header
from fleet_adapter.simulation.objects import Targets

DECLARED = (
    *("object_id", "age", "measurement_status", "movement_status"),
    *REQUIRED,
    *("position_z", "size_x", "size_y"),
    *("orientation_std", "orientation_rate", "orientation_rate_std"),
)
CLASSES = ("UNKNOWN", "CAR", "TRUCK", "MOTORCYCLE", "BICYCLE", "PEDESTRIAN", "ANIMAL", "HAZARD")
_STANDING = 0.8  # m/s, below which the radar calls an object static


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
    return encoded(objects).message(stamp, frame_id)


def encoded(objects: Targets) -> EncodedObjects:
    return EncodedObjects(objects, layout(RADAR_OBJECT, len(CLASSES)), _fill)


def _fill(table: Table, objects: Targets) -> None:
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
        entries = table.stack(*(f"{vector}_covariance.{index}" for index in range(6)))
        entries[:] = NOT_PROVIDED
        if vector in cross_terms:
            entries[0], entries[1], entries[3] = variance, cross_terms[vector], 2 * variance

    table["classifications.count"][:] = len(CLASSES)
    for index, label in enumerate(CLASSES):
        table[f"classifications.{index}.label"][:] = LABELS.index(label)
        table[f"classifications.{index}.probability"][:] = (
            0.2 if label == "UNKNOWN" else 0.8 * (objects.label == label)
        )
