"""Write a stage's objects as DetectedObjects and TrackedObjects."""

import numpy as np

from fleet_adapter.node.conversion.tables import Tables
from fleet_adapter.node.ports import Output
from fleet_adapter.node.staging import Stage
from fleet_adapter.node.wire.frame import pack_rows, with_count
from fleet_adapter.node.wire.table import Array, Layout


def convert(
    stage: Stage,
    header: bytes,
    outputs: list[Output],
    selections: tuple[Array | None, Array | None],
) -> list[tuple[Output, bytes]]:
    """Write the detections and the tracks, as far as they are wanted. At least one must be.

    Each has the objects with the indices in its selection, or all of them.
    """
    tables = stage.part(Tables, outputs[0].wanted, outputs[1].wanted)
    tables.program.run()
    return [
        (outputs[kind], _pack(stage, header, layout, rows, selections[kind]))
        for kind, layout, rows in tables.written
    ]


def _pack(
    stage: Stage, header: bytes, layout: Layout, rows: memoryview, which: Array | None
) -> bytes:
    counts = stage.class_counts
    if which is None or len(which) == stage.count:
        return pack_rows(header, layout, rows[: stage.count * layout.size], counts)
    chosen = np.frombuffer(rows, f"V{layout.size}").take(which).view("u1").data
    counts = counts and [counts[index] for index in which.tolist()]
    return pack_rows(with_count(header, len(which)), layout, chosen, counts)
