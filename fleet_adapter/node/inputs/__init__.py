"""The kinds of object list that a radar may send. Each is read into the same Objects."""

from fleet_adapter.config import Settings
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.inputs.latch import NoRadarInfo
from fleet_adapter.node.inputs.point_cloud import PointCloudReader
from fleet_adapter.node.inputs.radar_objects import RadarObjectsReader
from fleet_adapter.node.inputs.radar_tracks import RadarTracksReader
from fleet_adapter.node.inputs.reader import Reader
from fleet_adapter.node.inputs.tracked_objects import TrackedObjectsReader
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.staging import Workspace

__all__ = ["FRAME_ROLES", "INPUT_TYPES", "MESSAGE_OF", "NoRadarInfo", "Reader", "reader_for"]


# By the value of `input` in the vehicle file.
INPUT_TYPES: dict[str, type[Reader]] = {
    "radar_objects": RadarObjectsReader,
    "radar_tracks": RadarTracksReader,
    "point_cloud": PointCloudReader,
    "tracked_objects": TrackedObjectsReader,
}
MESSAGE_OF = {name: ROLES[reader.role].type for name, reader in INPUT_TYPES.items()}
FRAME_ROLES = frozenset(of.role for of in INPUT_TYPES.values())


def reader_for(name: str, settings: Settings, ego: Ego, space: Workspace | None = None) -> Reader:
    """Make the reader of a radar. Its `decode` turns a message into objects."""
    return INPUT_TYPES[settings.input](name, settings, ego, space or Workspace())
