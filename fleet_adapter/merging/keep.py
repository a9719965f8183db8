"""Pass on only the objects that perception wants from radars."""

from functools import reduce

import numpy as np

from fleet_adapter.config import Keep
from fleet_adapter.merging.align import Aligned
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.table import Array

_ROUNDING = 1e-9  # An object that is on a limit stays there when it is turned.


def kept(scene: Aligned, chosen: Array, keep: Keep, within: Array | None = None) -> Array | None:
    """Return where in `chosen` the objects within the limits are, or None if there is no limit."""
    tests = [] if within is None else [within]
    if keep.min_range or keep.max_range < np.inf:
        distance = abs(scene.position)
        tests += distance >= keep.min_range - _ROUNDING, distance <= keep.max_range + _ROUNDING
    if keep.min_speed:
        tests.append(abs(scene.velocity) >= keep.min_speed - _ROUNDING)
    if len(keep.labels) < len(LABELS):
        wanted = np.array([name in keep.labels for name in LABELS])
        tests.append(wanted[scene.objects.likeliest_labels()])
    return reduce(np.logical_and, tests)[chosen].nonzero()[0] if tests else None
