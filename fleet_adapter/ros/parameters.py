"""Show the vehicle's settings as ROS parameters, and check changes to them."""

import os
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from fleet_adapter.config import ConfigError, NodeName, Vehicle, load_vehicle
from fleet_adapter.config.mistakes import unknown
from fleet_adapter.config.parameters import FIXED, flatten, key_of, sections, split, tune_vehicle
from fleet_adapter.manager import Manager
from fleet_adapter.ros.loop import parameter_overrides
from fleet_adapter.text import printable

_FIXED = "Fixed while the node runs."


def load_and_declare(node: Node) -> Vehicle:
    """Load the vehicle file with the node's overrides, and declare the result as parameters."""
    overrides = parameter_overrides(node)
    file = overrides.get("config")
    if not isinstance(file, str) or not file:
        raise ConfigError(["no vehicle file: add --ros-args -p config:=VEHICLE.yaml"])
    name = NodeName(node.get_name(), node.get_namespace())
    vehicle = load_vehicle(file, name, overrides, node.resolve_topic_name)
    if ignored := vehicle.provenance.ignored:
        node.get_logger().info(
            printable(f"ignoring parameters of other nodes: {', '.join(ignored)}")
        )

    # None is read-only, for such a parameter refuses its own value and `ros2 param load` fails.
    about = ParameterDescriptor(description="The vehicle file.", additional_constraints=_FIXED)
    declarations: list[tuple[str, Any, Any]] = [
        ("config", os.path.abspath(os.path.expanduser(file)), about)
    ]
    for prefix, section in sections(vehicle).items():
        for setting, value in flatten(section).items():
            key = key_of(section, setting)
            about = ParameterDescriptor(
                description=key.description, additional_constraints="" if key.live else _FIXED
            )
            declarations.append((f"{prefix}.{setting}", value, about))
    node.declare_parameters("", declarations, ignore_override=True)
    return vehicle


def set_atomically(
    node: Node, manager: Manager, parameters: list[Parameter], store: Callable[[Any], Any]
) -> Any:
    """Check all changes, have rclpy `store` their clean values, then hand them to the manager."""
    changes, clean, reasons = {}, [], []
    for parameter in parameters:
        name, value = parameter.name, parameter.value
        if not node.has_parameter(name):
            declared = node.get_parameters_by_prefix("")
            reasons.append(f"{name}: {unknown('parameter', name, declared)}")
        elif repr(value) == repr(node.get_parameter(name).value):  # 1 is not true.
            continue
        elif split(name)[0]:
            changes[name] = value
        elif name == "use_sim_time" and isinstance(value, bool):
            clean.append(parameter)
        else:
            reasons.append(f"{name}: {FIXED}")
    vehicle, refused = tune_vehicle(manager.vehicle, changes)
    if reasons := reasons + refused:
        return SetParametersResult(successful=False, reason=printable("; ".join(reasons)))
    tuned = sections(vehicle)
    for name in changes:
        prefix, setting = split(name)
        clean.append(Parameter(name, value=flatten(tuned[prefix])[setting]))
    result = store(clean)
    if result.successful:
        manager.configure(vehicle)
    return result
