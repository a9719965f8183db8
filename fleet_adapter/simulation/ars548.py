"""Write messages as Nebula's driver does for a Continental ARS548."""

from collections.abc import Iterable

import numpy as np

from fleet_adapter.conversion.latch import REQUIRED
from fleet_adapter.simulation.scene import Objects
from fleet_adapter.wire import messages
from fleet_adapter.wire.cdr import encode
from fleet_adapter.wire.frame import pack_header, pack_message
from fleet_adapter.wire.messages import FIELDS, LABELS, NOT_PROVIDED, RADAR_INFO, RADAR_OBJECT
from fleet_adapter.wire.table import Table, layout

DECLARED = (
    *("object_id", "age", "measurement_status", "movement_status"),
    *REQUIRED,
    *("position_z", "size_x", "size_y"),
    *("orientation_std", "orientation_rate", "orientation_rate_std"),
)
CLASSES = ("UNKNOWN", "CAR", "TRUCK", "MOTORCYCLE", "BICYCLE", "PEDESTRIAN", "ANIMAL", "HAZARD")


def radar_info(
    stamp: int, frame_id: str, declared: Iterable[str] = DECLARED, absolute_dynamics: bool = True
) -> bytes:
    """Write a RadarInfo. Stamps are in nanoseconds."""
    no_limits = dict.fromkeys(FIELDS["autoware_sensing_msgs/msg/RadarFieldInfo"], 0)
    sec, nanosec = divmod(stamp, 10**9)
    content = {
        "header": {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame_id},
        "object_fields_info": [{**no_limits, "field_name": {"data": name}} for name in declared],
        "detection_fields_info": [],
        "available_classes": [LABELS.index(label) for label in CLASSES],
        "absolute_dynamics": absolute_dynamics,
    }
    return encode(RADAR_INFO, content)


def radar_objects(stamp: int, objects: Objects, frame_id: str = "base_link") -> bytes:
    """Write a RadarObjects message."""
    count = len(objects.id)
    header = pack_header(*divmod(stamp, 10**9), frame_id.encode() + b"\0", count)
    if not count:
        return header
    shape = layout(RADAR_OBJECT, len(CLASSES))
    table = Table(shape, count, memoryview(bytearray(count * shape.size)))

    table["object_id"][:] = objects.id
    table["measurement_status"][:] = messages.MEASUREMENT_MEASURED
    table["movement_status"][:] = np.where(
        objects.velocity == 0, messages.MOVEMENT_STATIC, messages.MOVEMENT_DYNAMIC
    )
    for vector in "position", "velocity", "acceleration", "size":
        table.xy(vector)[:] = getattr(objects, vector)
    table["position.z"][:] = 0.7
    table["orientation"][:] = np.angle(objects.velocity)
    table["orientation_std"][:] = 0.1
    table["orientation_rate_std"][:] = 0.05
    table["existence_probability"][:] = 0.9

    variance = 0.01 + 0.001 * abs(objects.position)
    # Like the real radar's, the acceleration's cross term is one that no covariance can have.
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
    return pack_message(header, table)
