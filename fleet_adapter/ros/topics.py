"""The ROS type and the QoS of each topic role."""

from autoware_perception_msgs.msg import DetectedObjects, TrackedObjects
from autoware_sensing_msgs.msg import RadarInfo, RadarObjects
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data

MESSAGE_CLASSES = {
    "objects": RadarObjects,
    "radar_info": RadarInfo,
    "detections": DetectedObjects,
    "tracks": TrackedObjects,
}
INPUT_QOS = qos_profile_sensor_data
OUTPUT_QOS = QoSProfile(
    depth=10, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
