"""The vehicle itself: where its radars are mounted, and how it moves."""

from fleet_adapter.node.ego.motion import Pose, Twist
from fleet_adapter.node.ego.transform import Transform
from fleet_adapter.node.ego.vehicle import Ego, Unknown

__all__ = ["Ego", "Pose", "Transform", "Twist", "Unknown"]
