"""Choose the member whose values stand for a group, and fill in what it lacks from the others."""

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node import objects as rows
from fleet_adapter.node.wire import messages
from fleet_adapter.node.wire.table import Array

# Members are ranked by one product, in which each factor outweighs all that follow it: the
# measurement_status, whether the frame is overdue, the uncertainty, and the order of the radars.
_BY_STATUS = np.full(256, 1e70)  # A status that says nothing.
_BY_STATUS[[messages.MEASUREMENT_MEASURED, messages.MEASUREMENT_NEW]] = 1.0
_BY_STATUS[[messages.MEASUREMENT_PREDICTED, messages.MEASUREMENT_INVALID]] = 1e140, 1e210
_OVERDUE, _NEXT_RADAR = 1e35, 1e-9

_SLOW = 3.0  # m/s
_SIZE_ROWS = [rows.X + rows.SIZE, rows.Y + rows.SIZE, rows.SIZE_MEASURED]
_HEADING_ROWS = [rows.YAW, rows.YAW_VARIANCE, rows.TRACK_HEADING, rows.DETECTION_HEADING]


def handicap(radar: int, is_overdue: bool) -> float:
    """Return the factors of the ranking that a whole frame shares."""
    return (1.0 + _NEXT_RADAR * radar) * (_OVERDUE if is_overdue else 1.0)


def best_first(values: Array, handicaps: Array, uncertainty: Array) -> Array:
    """Sort measurements before predictions, then frames that are on time, then the surest."""
    order: Array = (_BY_STATUS[values[rows.STATUS].astype(int)] * handicaps * uncertainty).argsort()
    return order


def first_of_group(order: Array, group: Array, groups: int = 0) -> Array:
    """Give each entry the first of `order` that is in its group, or -1 if there is none."""
    backward = order[::-1].copy()
    first = np.empty(groups or len(group), int)
    first.fill(-1)
    first[group[backward]] = backward  # The last assignment holds.
    result: Array = first[group]
    return result


def fill_in(values: Array, labels: Array, order: Array, group: Array) -> None:
    """Give a member without a class, a size or a heading that of the best one which has it."""
    has = np.array((labels, values[rows.SIZE_MEASURED], values[rows.TRACK_HEADING]), bool)
    if np.count_nonzero(differs := has != has.take(group, 1)):
        kinds = range(rows.CLASS_COUNT, len(values)), _SIZE_ROWS, _HEADING_ROWS
        for kind, has_it, mixed in zip(kinds, has, differs, strict=True):
            if np.count_nonzero(mixed):
                donor = first_of_group(order[has_it[order]], group)
                (takers,) = ((donor >= 0) > has_it).nonzero()
                column = np.array(kind)[:, np.newaxis]
                values[column, takers] = values[column, donor[takers]]


def make_safe_for_autoware(values: Array) -> None:
    """Give each object a class, and clear the flags that would mislead the tracker."""
    if np.count_nonzero(values[rows.CLASS_COUNT]) < values.shape[1]:
        # Autoware's lanelet filter reads the first class without checking that there is one.
        classless = values[rows.CLASS_COUNT] == 0
        values[rows.CLASS_COUNT, classless] = values[rows.CLASSES + 1, classless] = 1.0
        values[rows.CLASSES, classless] = LABELS.index("UNKNOWN")
    # With has_position_covariance, the tracker trusts a speed that has no covariance to 1 cm/s. It
    # also believes the noise in a slow object's motion, and so loses parked cars and gives people
    # a second track. Without the flag it uses its own model.
    x, y = values[rows.X + rows.VELOCITY], values[rows.Y + rows.VELOCITY]
    has_twist_variances = values[rows.HAS_VARIANCES + rows.VELOCITY]
    values[rows.HAS_VARIANCES] *= np.where(x * x + y * y < _SLOW**2, 0.0, has_twist_variances)
