"""Pass on only the objects that perception wants from radars."""

from functools import reduce

import numpy as np

from fleet_adapter.config import Keep
from fleet_adapter.objects import POSITION, VELOCITY, Objects
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.table import Array

_ROUNDING = 1e-9  # An object that is on a limit stays there when it is turned.


def kept(objects: Objects, keep: Keep, within: Array | None = None) -> Array | None:
    """Return the indices of the objects within the limits, which are included, or None for all."""
    tests = [] if within is None else [within]
    if keep.min_range or keep.max_range < np.inf:
        distance = abs(objects.plane(POSITION))
        tests += distance >= keep.min_range - _ROUNDING, distance <= keep.max_range + _ROUNDING
    if keep.min_speed:
        tests.append(abs(objects.plane(VELOCITY)) >= keep.min_speed - _ROUNDING)
    if len(keep.labels) < len(LABELS):
        tests.append(np.array([name in keep.labels for name in LABELS])[objects.likeliest_labels()])
    return reduce(np.logical_and, tests).nonzero()[0] if tests else None
