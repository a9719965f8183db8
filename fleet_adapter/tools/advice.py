"""Say where a bag has the mounts or the motion that the node misses in it, and what to do."""

import shlex

from fleet_adapter.node.ego.mounts import Mounts
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.transforms import STATIC, Links, tf_message

_OTHER_MOTION = (
    "geometry_msgs/msg/TwistWithCovarianceStamped",
    "geometry_msgs/msg/TwistStamped",
    "autoware_vehicle_msgs/msg/VelocityReport",
    "autoware_auto_vehicle_msgs/msg/VelocityReport",
)


def mounts_of(links: Links) -> Mounts:
    mounts = Mounts()
    mounts.add(tf_message(links))
    return mounts


def mount_advice(recording: Recording, vehicle_frame: str, frame_id: str) -> str:
    """Give the end of the sentence "no transform between ...", or nothing if there is no advice."""
    found = recording.transforms

    def connect(links: Links) -> bool:
        return mounts_of(links).between(frame_id, vehicle_frame) is not None

    if connect(found.static):  # It comes later in the bag.
        return ""
    if connect(found.fixed | found.static):
        return (
            "; it is only on /tf, which the node does not read. Publish it on /tf_static, and for "
            f"this bag add --transforms {shlex.quote(str(recording.path))}"
        )
    if connect(found.moving | found.fixed | found.static):
        return "; it is only on /tf, and moves there. The node needs a fixed mount on /tf_static"
    if not recording.counts[STATIC]:
        return (
            "; the bag has no /tf_static, as is usual for a snapshot or a later part. "
            "Add --transforms BAG, with a bag or part of this vehicle that has it"
        )
    return ""


def tf_advice(recording: Recording, topic: str) -> list[str]:
    """If the mounts were found in a namespace, say what the node needs to find them too."""
    if recording.tf_static in (topic, STATIC.topic):
        return []
    return [f"The mounts are taken from {recording.tf_static}. On the vehicle, set ego.tf_static."]


def odometry_advice(recording: Recording, topic: str) -> list[str]:
    """If a topic has no Odometry, name what the bag has in its place."""
    if recording.counts[Channel(topic, ODOMETRY)]:
        return []
    recorded = sorted(+recording.counts)
    if others := [channel.topic for channel in recorded if channel.type == ODOMETRY]:
        return [f"The bag has no Odometry on {topic}. Set ego.odometry to {' or '.join(others)}."]
    stand_ins = [channel for channel in recorded if channel.topic == topic] or [
        channel for kind in _OTHER_MOTION for channel in recorded if channel.type == kind
    ]
    return [
        f"The bag has no odometry: {channel.topic} is a {channel.type}, not a {ODOMETRY}. "
        "Record the Odometry of the localisation, or of a node that integrates the twist, such as "
        "Autoware's ekf_localizer, and name its topic in ego.odometry."
        for channel in stand_ins[:1]
    ]
