"""Write a stage's objects as DetectedObjects and TrackedObjects."""

import numpy as np

from fleet_adapter.conversion.tables import Tables
from fleet_adapter.staging import Stage
from fleet_adapter.wire.frame import pack_rows, with_count
from fleet_adapter.wire.table import Array, Layout


def convert(
    stage: Stage, header: bytes, detections: Array | None = None, tracks: Array | None = None
) -> tuple[bytes, bytes]:
    """Return both messages, each with all objects or with those that have the given indices."""
    tables = stage.part(Tables)
    tables.program.run()
    return (
        _pack(stage, header, tables.detection, tables.detections, detections),
        _pack(stage, header, tables.track, tables.tracks, tracks),
    )


def _pack(
    stage: Stage, header: bytes, layout: Layout, rows: memoryview, which: Array | None
) -> bytes:
    counts = stage.class_counts
    if which is None or len(which) == stage.count:
        return pack_rows(header, layout, rows[: stage.count * layout.size], counts)
    chosen = np.frombuffer(rows, f"V{layout.size}").take(which).view("u1").data
    counts = counts and [counts[index] for index in which.tolist()]
    return pack_rows(with_count(header, len(which)), layout, chosen, counts)
