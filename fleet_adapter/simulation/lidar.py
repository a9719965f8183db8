"""A plain lidar detector, so that a tracker has the main input that it has on a vehicle."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from fleet_adapter.node.wire.messages import DETECTED_OBJECT, POSE, TWIST
from fleet_adapter.simulation.drivers import perceived
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.scenes import CLUTTER, POST

TOPIC = "/perception/lidar/objects"
PERIOD, LATENCY = 100_000_000, 150_000_000  # ns
_REACH = 80.0  # m. Autoware's stock sorter passes radar objects from here on.
_ERROR = 0.05  # m, in x and in y
_OBJECT_HEIGHT = 1.7  # m
_NO_ROAD_USERS = (POST.label, CLUTTER.label)


def visible(true: Targets) -> Targets:
    """Give the road users within reach. A detector is not trained on posts."""
    return true.select((abs(true.position) < _REACH) & ~np.isin(true.label, _NO_ROAD_USERS))


def messages(
    truth: Callable[[int], Targets], frame: str, start: int, seed: int
) -> Iterator[tuple[int, bytes]]:
    """Yield the time of arrival and the content of each DetectedObjects message."""
    random = np.random.default_rng(seed)
    for stamp in itertools.count(start, PERIOD):
        objects = visible(truth(stamp))
        table = perceived(DETECTED_OBJECT, objects)
        table["existence_probability"][:], table["shape.dimensions.z"][:] = 0.9, _OBJECT_HEIGHT
        errors = random.normal(0, _ERROR, 2 * table.rows).view(complex)
        table.xy(f"{POSE}.pose.position")[:] += errors
        # Without a speed, Autoware's tracker often fails to start a track at motorway speeds.
        table["kinematics.has_twist"][:] = True
        table[f"{TWIST}.twist.linear.x"][:] = abs(objects.velocity)
        yield stamp + LATENCY, table.message(stamp, frame)
