"""The message type and the QoS of each kind of topic."""

from typing import NamedTuple

from fleet_adapter.node.wire import messages


class Role(NamedTuple):
    type: str
    depth: int  # History is always "keep last".
    reliable: bool = False
    transient_local: bool = False


ROLES = {
    "objects": Role(messages.RADAR_OBJECTS, 5),
    "radar_tracks": Role(messages.RADAR_TRACKS, 5),
    "point_cloud": Role(messages.POINT_CLOUD, 5),
    "tracked_objects": Role(messages.TRACKED_OBJECTS, 5),
    "radar_info": Role(messages.RADAR_INFO, 5),
    "odometry": Role(messages.ODOMETRY, 10),
    "tf": Role(messages.TF_MESSAGE, 100, reliable=True),
    "tf_static": Role(messages.TF_MESSAGE, 100, reliable=True, transient_local=True),
    "detections": Role(messages.DETECTED_OBJECTS, 10, reliable=True, transient_local=True),
    "tracks": Role(messages.TRACKED_OBJECTS, 10, reliable=True, transient_local=True),
    "merged_detections": Role(messages.DETECTED_OBJECTS, 1, reliable=True),
    "merged_tracks": Role(messages.TRACKED_OBJECTS, 1, reliable=True),
    "markers": Role(messages.MARKER_ARRAY, 1, reliable=True),  # RViz asks for reliable by default.
}
