"""Pass on only the objects that perception wants from radars."""

import numpy as np

from fleet_adapter.config import Keep
from fleet_adapter.objects import POSITION, VELOCITY, Objects
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.table import Array

_ROUNDING = 1e-9  # An object that is on a limit stays there when it is turned.


def kept(objects: Objects, keep: Keep) -> Array:
    """Say for each object whether it is within the limits, which are included."""
    within = np.ones(len(objects.uuids), bool)
    if keep.min_range or keep.max_range < np.inf:
        distance = abs(objects.plane(POSITION))
        within &= distance >= keep.min_range - _ROUNDING
        within &= distance <= keep.max_range + _ROUNDING
    if keep.min_speed:
        within &= abs(objects.plane(VELOCITY)) >= keep.min_speed - _ROUNDING
    if len(keep.labels) < len(LABELS):
        within &= np.array([label in keep.labels for label in LABELS])[objects.likeliest_labels()]
    return within
