"""Choose the member whose values stand for a group, and fill in what it lacks from the others."""

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node import objects as row
from fleet_adapter.node.wire import messages
from fleet_adapter.node.wire.table import Array

# Members are ranked by one product, in which each factor outweighs all that follow it: the
# measurement_status, whether the frame is overdue, the uncertainty, and the order of the radars.
_BY_STATUS = np.full(256, 1e70)  # A status that says nothing.
_BY_STATUS[[messages.MEASUREMENT_MEASURED, messages.MEASUREMENT_NEW]] = 1.0
_BY_STATUS[[messages.MEASUREMENT_PREDICTED, messages.MEASUREMENT_INVALID]] = 1e140, 1e210
_OVERDUE, _NEXT_RADAR = 1e35, 1e-9

_SLOW = 3.0  # m/s
_SIZE_ROWS = [row.X + row.SIZE, row.Y + row.SIZE, row.SIZE_MEASURED]
_HEADING_ROWS = [row.YAW, row.YAW_VARIANCE, row.TRACK_HEADING, row.DETECTION_HEADING]


def handicap(radar: int, is_overdue: bool) -> float:
    """Return the factors of the ranking that a whole frame shares."""
    return (1.0 + _NEXT_RADAR * radar) * (_OVERDUE if is_overdue else 1.0)


def best_first(values: Array, handicaps: Array, uncertainty: Array) -> Array:
    """Sort measurements before predictions, then frames that are on time, then the surest."""
    order: Array = (_BY_STATUS[values[row.STATUS].astype(int)] * handicaps * uncertainty).argsort()
    return order


def first_of_group(order: Array, group: Array, groups: int = 0) -> Array:
    """Give each entry the first of `order` that is in its group. There must be one."""
    backward = order[::-1].copy()
    first = np.empty(groups or len(group), int)
    first[group[backward]] = backward  # The last assignment holds.
    result: Array = first[group]
    return result


def fill_in(values: Array, labels: Array, order: Array, source: Array) -> None:
    """Give each group's `source` the class, size and heading of the best member that has one."""
    has = np.array((labels, values[row.SIZE_MEASURED], values[row.TRACK_HEADING]), bool)
    can_give = has > has.take(source, 1)
    if np.count_nonzero(can_give):
        class_rows = range(row.CLASS_COUNT, len(values))
        for rows, gives in zip((class_rows, _SIZE_ROWS, _HEADING_ROWS), can_give, strict=True):
            if len(donors := order[gives[order]][::-1].copy()):  # The last assignment holds.
                column = np.array(rows)[:, np.newaxis]
                values[column, source[donors]] = values[column, donors]
                if rows is class_rows:
                    labels[source[donors]] = labels[donors]
    if np.count_nonzero(values[row.CLASS_COUNT]) < len(source):
        # Autoware's lanelet filter reads the first class without checking that there is one.
        classless = values[row.CLASS_COUNT] == 0
        values[row.CLASS_COUNT, classless] = values[row.CLASSES + 1, classless] = 1.0
        values[row.CLASSES, classless] = LABELS.index("UNKNOWN")


def unflag_misleading_covariances(values: Array) -> None:
    """Clear has_position_covariance where Autoware's tracker does better with its own model.

    With the flag, it trusts a speed that has no covariance to 1 cm/s. It also believes the noise
    in a slow object's motion, and so loses parked cars and gives people a second track.
    """
    x, y = values[row.X + row.VELOCITY], values[row.Y + row.VELOCITY]
    has_twist_variances = values[row.HAS_VARIANCES + row.VELOCITY]
    values[row.HAS_VARIANCES] *= np.where(x * x + y * y < _SLOW**2, 0.0, has_twist_variances)
