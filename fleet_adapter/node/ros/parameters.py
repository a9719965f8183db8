"""Show the vehicle's settings as ROS parameters, and check changes to them."""

import os
from array import array
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from fleet_adapter.config import ConfigError, NodeName, Vehicle, load_vehicle, notes
from fleet_adapter.config.parameters import (
    FIXED,
    NODE_SWITCHES,
    differences,
    explain_unknown,
    is_label_limit,
    key_of,
    parameters,
    sections,
    split,
    tune_vehicle,
)
from fleet_adapter.config.text import printable
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ros import log
from fleet_adapter.node.ros.loop import parameter_overrides
from fleet_adapter.node.ros.topics import message_class

_DESCRIPTIONS = {
    "config": "The vehicle file.",
    "use_sim_time": "Whether the node's clock is /clock.",
    "locked": "Whether every parameter is read-only.",
    "protect_slow_links": "Whether a full UDP socket is replaced, so that no send waits.",
}


def load_and_declare(node: Node) -> Vehicle:
    """Load the vehicle file with the node's overrides, and declare the result as parameters."""
    overrides = parameter_overrides(node)
    file = overrides.get("config")
    if not isinstance(file, str) or not file:
        raise ConfigError(["no vehicle file: add --ros-args -p config:=VEHICLE.yaml"])
    node_name = NodeName(node.get_name(), node.get_namespace())
    vehicle = load_vehicle(file, node_name, overrides, node.resolve_topic_name)
    for note in notes.changes(vehicle) + notes.others(vehicle):
        log.info(node, note)
    for note in notes.warnings(vehicle):
        log.warning(node, note)

    values = {"config": os.path.abspath(os.path.expanduser(file)), **parameters(vehicle)}
    values |= {name: overrides.get(name, default) for name, default in NODE_SWITCHES.items()}
    declared = {name: _describe(name, value, values["locked"]) for name, value in values.items()}
    node.set_descriptor("use_sim_time", declared.pop("use_sim_time"))  # rclpy has declared it.
    rows = [(name, values[name], descriptor) for name, descriptor in declared.items()]
    node.declare_parameters("", rows, ignore_override=True)
    return vehicle


def _describe(name: str, value: Any, locked: bool = False) -> ParameterDescriptor:
    key = None if name in _DESCRIPTIONS else key_of(name)
    is_live = not locked and (key.live if key else name == "use_sim_time")
    return ParameterDescriptor(
        name=name,
        type=Parameter.Type.from_parameter_value(value).value,
        description=key.description if key else _DESCRIPTIONS[name],
        additional_constraints="" if is_live else "Fixed while the node runs.",
        read_only=locked,
    )


def set_atomically(
    node: Node, manager: Manager, requested: list[Parameter], store: Callable[[Any], Any]
) -> Any:
    """Check all changes, have rclpy `store` the checked values, then hand them to the manager.

    `ros2 param load` calls this once per parameter, so an unchanged value must be cheap, and is
    accepted even where a change is not.
    """
    changes, to_store, reasons = {}, [], []
    for name, value in {parameter.name: parameter.value for parameter in requested}.items():
        if _has_value(node, name, value):
            continue
        if node.get_parameter("locked").value:
            reasons.append(f"{name}: read-only, since the node was started with locked:=true")
        elif is_label_limit(manager.vehicle, name):
            changes[name] = value
        elif not node.has_parameter(name):
            reasons.append(f"{name}: {explain_unknown(manager.vehicle, name)}")
        elif name == "use_sim_time" and isinstance(value, bool):
            to_store.append(Parameter(name, value=value))
        elif split(name)[0] in sections(manager.vehicle):
            changes[name] = value
        else:
            reasons.append(f"{name}: {FIXED}")
    vehicle, refused = tune_vehicle(manager.vehicle, changes) if changes else (manager.vehicle, [])
    changed = differences(manager.vehicle, vehicle)
    if any(".correction." in name for name in changed):
        try:
            message_class("tf_static")  # The node may now have to subscribe to it.
        except ConfigError as error:
            reasons.append(str(error))
    if reasons := reasons + refused:
        return SetParametersResult(successful=False, reason=printable("; ".join(reasons)))

    for name, (_, new) in changed.items():
        if node.has_parameter(name):
            to_store.append(Parameter(name, value=new))
        else:
            node.declare_parameter(name, new, _describe(name, new), ignore_override=True)
    result = store(to_store) if to_store else SetParametersResult(successful=True)
    if result.successful and changed:
        manager.configure(vehicle)
        for name, (old, new) in changed.items():
            log.info(node, notes.live_change(name, old, new))
        remarks = [f"{name}: {why}" for name in changed if (why := _why_no_effect(manager, name))]
        if remarks:
            result.reason = "; ".join(remarks)
            log.warning(node, result.reason)
    return result


def _has_value(node: Node, name: str, value: Any) -> bool:
    """Compare as text, since 1 equals True. rclpy gives a list of numbers as an array."""
    if not node.has_parameter(name):
        return False
    both = value, node.get_parameter(name).value
    return len({repr(list(each) if isinstance(each, array) else each) for each in both}) == 1


def _why_no_effect(manager: Manager, name: str) -> str | None:
    prefix, setting = split(name)
    radar = prefix.removeprefix("radars.")
    field = setting.removeprefix("default_")
    if radar != prefix and field in manager.pipelines[radar].reader.unused_defaults:
        return "has no effect, since this radar never uses it"
    return notes.why_no_effect(manager.vehicle, name)
