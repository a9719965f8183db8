"""Write Objects as DetectedObjects and TrackedObjects."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.conversion.tables import Tables
from fleet_adapter.objects import Reading, turn
from fleet_adapter.wire.frame import header_at, pack_rows
from fleet_adapter.wire.table import Array, Layout
from fleet_adapter.workspace import Workspace, run

_HALF = np.array(0.5)  # A plain float would be converted in every call.


def convert(
    reading: Reading, space: Workspace, detections: Array | None = None, tracks: Array | None = None
) -> tuple[bytes, bytes]:
    """Return both messages, each with all objects or with those that have the given indices."""
    stamp, frame_id, (own, uuids) = reading
    count = len(uuids)
    header = header_at(stamp, frame_id, count)
    if not count:
        return header, header
    classes = (len(own) - row.CLASSES) // 2
    tables = space.stage(Tables, count, classes)
    values = tables.values
    values[:, :count] = own
    tables.uuids[:count] = uuids

    yaw = values[row.YAW]
    turn(values, -yaw, first=row.VELOCITY)  # Into the object's frame. The pose stays as it is.
    half_yaw = yaw * _HALF
    np.sin(half_yaw, tables.quaternion_z)
    np.cos(half_yaw, tables.quaternion_w)
    run(tables.to_tracks)
    run(tables.to_detections)

    counts = own[row.CLASS_COUNT].tolist()
    mixed = counts.count(classes) < count

    def pack(layout: Layout, rows: memoryview, which: Array | None) -> bytes:
        if which is None or len(which) == count:
            return pack_rows(header, layout, rows[: count * layout.size], counts if mixed else None)
        chosen = np.frombuffer(rows, f"V{layout.size}").take(which).view("u1").data
        own_counts = own[row.CLASS_COUNT, which].tolist() if mixed else None
        return pack_rows(header_at(stamp, frame_id, len(which)), layout, chosen, own_counts)

    return pack(tables.detection, tables.detections, detections), pack(
        tables.track, tables.tracks, tracks
    )
