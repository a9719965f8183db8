"""Choose the member whose values stand for a group, and fill in what it lacks from the others."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.wire import messages
from fleet_adapter.wire.table import Array

# How little each measurement_status is worth: measured or new, unknown, predicted, invalid.
_STATUS_RANK = np.ones(256)
_STATUS_RANK[[messages.MEASUREMENT_MEASURED, messages.MEASUREMENT_NEW]] = 0
_STATUS_RANK[[messages.MEASUREMENT_PREDICTED, messages.MEASUREMENT_INVALID]] = 2, 3

_SIZE_ROWS = [row.X + row.SIZE, row.Y + row.SIZE, row.SIZE_MEASURED]
_HEADING_ROWS = [row.YAW, row.YAW_VARIANCE, row.TRACK_HEADING, row.DETECTION_HEADING]


def best_first(values: Array, overdue: Array, uncertainty: Array) -> Array:
    """Sort measurements before predictions, then frames that are on time, then the surest."""
    order: Array = np.lexsort((uncertainty, overdue, _STATUS_RANK[values[row.STATUS].astype(int)]))
    return order


def first_of_group(order: Array, group: Array, groups: int = 0) -> Array:
    """Give each entry the first of `order` that is in its group, or -1 if none is."""
    backward = order[::-1].copy()
    first = np.full(groups or len(group), -1)
    first[group[backward]] = backward  # The last assignment holds.
    result: Array = first[group]
    return result


def fill_in(values: Array, labels: Array, group: Array, order: Array, chosen: Array) -> None:
    """Give each chosen object the class, size and heading of the best member that has one."""
    has = np.array((labels, values[row.SIZE_MEASURED], values[row.TRACK_HEADING])) > 0
    if has.all():
        return
    class_rows = list(range(row.CLASS_COUNT, len(values)))
    for rows, given in zip((class_rows, _SIZE_ROWS, _HEADING_ROWS), has, strict=True):
        lacking = chosen[~given[chosen]]
        if len(lacking) and given.any():
            donors = first_of_group(order[given[order]], group)[lacking]
            lacking, donors = lacking[donors >= 0], donors[donors >= 0]
            values[np.ix_(rows, lacking)] = values[np.ix_(rows, donors)]
            if rows is class_rows:
                labels[lacking] = labels[donors]
    # Autoware's lanelet filter reads the first class without checking that there is one.
    classless = values[row.CLASS_COUNT] == 0
    values[row.CLASS_COUNT, classless] = values[row.CLASSES + 1, classless] = 1.0
    values[row.CLASSES, classless] = messages.LABELS.index("UNKNOWN")
