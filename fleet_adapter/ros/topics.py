"""A topic role's type and QoS, in rclpy's terms."""

from importlib import import_module
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fleet_adapter.wire.roles import ROLES


def message_class(role: str) -> Any:
    """Import a role's type only now, so that a workspace needs only the packages in use."""
    package, _, name = ROLES[role].type.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def qos(role: str) -> QoSProfile:
    _, depth, reliable, transient_local = ROLES[role]
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy["RELIABLE" if reliable else "BEST_EFFORT"],
        durability=DurabilityPolicy["TRANSIENT_LOCAL" if transient_local else "VOLATILE"],
    )
