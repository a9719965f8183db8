"""A plain lidar detector, so that a tracker has the main input that it has on a vehicle."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.wire.messages import DETECTED_OBJECT, ORIENTATION_AVAILABLE
from fleet_adapter.node.wire.table import Table, layout
from fleet_adapter.simulation.encoding import EncodedObjects
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.scenes import CLUTTER, POST

TOPIC = "/perception/lidar/objects"
PERIOD, LATENCY = 100_000_000, 150_000_000  # ns
_REACH = 80.0  # m. Autoware's stock sorter passes radar objects from here on.
_ERROR = 0.05  # m, in x and in y
_OBJECT_HEIGHT = 1.7  # m
_NO_ROAD_USERS = (POST.label, CLUTTER.label)
_POSE = "kinematics.pose_with_covariance.pose"


def visible(true: Targets) -> Targets:
    """Give the road users within reach. A detector is not trained on posts."""
    return true.select((abs(true.position) < _REACH) & ~np.isin(true.label, _NO_ROAD_USERS))


def messages(
    truth: Callable[[int], Targets], frame: str, start: int, seed: int
) -> Iterator[tuple[int, bytes]]:
    """Yield the time of arrival and the content of each DetectedObjects message."""
    random = np.random.default_rng(seed)

    def fill(table: Table, objects: Targets) -> None:
        table["existence_probability"][:] = 0.9
        table["classification.count"][:] = table["classification.0.probability"][:] = 1
        table["classification.0.label"][:] = [*map(LABELS.index, objects.label)]
        errors = random.normal(0, _ERROR, 2 * table.rows).view(complex)
        table.xy(f"{_POSE}.position")[:] = objects.position + errors
        table[f"{_POSE}.position.z"][:] = objects.z
        table[f"{_POSE}.orientation.z"][:] = np.sin(objects.heading / 2)
        table[f"{_POSE}.orientation.w"][:] = np.cos(objects.heading / 2)
        table["kinematics.orientation_availability"][:] = ORIENTATION_AVAILABLE
        # Without a speed, Autoware's tracker often fails to start a track at motorway speeds.
        table["kinematics.has_twist"][:] = True
        table["kinematics.twist_with_covariance.twist.linear.x"][:] = abs(objects.velocity)
        table.xy("shape.dimensions")[:] = objects.size
        table["shape.dimensions.z"][:] = _OBJECT_HEIGHT

    for stamp in itertools.count(start, PERIOD):
        objects = EncodedObjects(visible(truth(stamp)), layout(DETECTED_OBJECT, 1), fill)
        yield stamp + LATENCY, objects.message(stamp, frame)
