"""Make a frame with wrong values safe to merge."""

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.inputs.checks import value_limits
from fleet_adapter.node.inputs.track_ids import variant
from fleet_adapter.node.objects import SIZES, UUID, VELOCITY, Objects, X, Y
from fleet_adapter.node.wire.messages import ORIENTATION_UNAVAILABLE
from fleet_adapter.node.wire.table import Array

SAME_PLACE = 0.01  # m. Drivers round, but no radar measures a range so short.


def at_origin(objects: Objects, origin: complex) -> Array:
    """Return the indices of the objects at the radar's own position: a driver's empty slots."""
    found: Array = (abs(objects.plane(rows.POSITION) - origin) < SAME_PLACE).nonzero()[0]
    return found


def mended(objects: Objects, default_size: list[float]) -> tuple[Objects, Array]:
    """Return the objects with every wrong value replaced, and which of them are absurd.

    An object is absurd if it has no place or no velocity, or if no radar can measure its place,
    motion or size. Lesser faults must not hide it.
    """
    sent = objects.values
    low, high = value_limits(len(sent))
    finite, wrong = np.isfinite(sent), ~((sent >= low) & (sent <= high))
    absurd: Array = (finite & (abs(sent) > high))[: rows.XX].sum(axis=0) > 0
    absurd |= wrong[[X, Y, X + VELOCITY, Y + VELOCITY]].any(axis=0)

    values = np.where(wrong, 0.0, sent)
    for chance in rows.EXISTENCE, rows.PROBABILITIES:
        values[chance] = np.where(finite[chance], sent[chance], 0.0).clip(0, 1)
    values[SIZES] += wrong[SIZES] * np.array(default_size)[:, np.newaxis]
    values[rows.SIZE_MEASURED] *= ~wrong[SIZES][:2].any(axis=0)
    has_variances = values[rows.HAS_VARIANCES : rows.TRACK_HEADING]
    has_variances *= ~(wrong[rows.XX : rows.YY] | wrong[rows.YY : rows.XY])
    values[rows.XY : rows.YAW_VARIANCE] *= has_variances
    for heading in rows.TRACK_HEADING, rows.DETECTION_HEADING:
        values[heading, wrong[rows.YAW]] = ORIENTATION_UNAVAILABLE
    return Objects(values, _distinct(objects.uuids)), absurd


def _distinct(uuids: Array) -> Array:
    """Give each repeat of a UUID another one."""
    repeats: dict[bytes, int] = {}
    distinct = []
    for uuid in uuids.tolist():
        repeats[uuid] = repeats.get(uuid, -1) + 1
        distinct.append(variant(uuid, -repeats[uuid]))  # Downward, since new objects count upward.
    return np.frombuffer(b"".join(distinct), UUID)
