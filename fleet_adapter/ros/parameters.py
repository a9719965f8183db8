"""Show each radar's settings as ROS parameters, and check changes to them."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from fleet_adapter.config import ConfigError, NodeName, Radar, Vehicle, load_vehicle
from fleet_adapter.config.mistakes import unknown
from fleet_adapter.config.parameters import LIVE_KEYS, PARAMETER_KEYS, description, flatten, tune
from fleet_adapter.manager import Manager
from fleet_adapter.ros.loop import parameter_overrides
from fleet_adapter.text import printable

_PREFIX = "radars."
_FIXED = "Fixed while the node runs."


def load_and_declare(node: Node) -> Vehicle:
    """Load the vehicle file with the node's overrides, and declare the result as parameters."""
    overrides = parameter_overrides(node)
    file = overrides.get("config")
    if not isinstance(file, str) or not file:
        raise ConfigError(["no vehicle file: add --ros-args -p config:=VEHICLE.yaml"])
    vehicle = load_vehicle(
        file,
        NodeName(node.get_name(), node.get_namespace()),
        {name: value for name, value in overrides.items() if name.startswith(_PREFIX)},
        node.resolve_topic_name,
    )
    radars = vehicle.radars
    _refuse_strays(node, [name for name in overrides if not name.startswith(_PREFIX)], radars)

    # None is read-only, for such a parameter refuses its own value and `ros2 param load` fails.
    about = ParameterDescriptor(description="The vehicle file.", additional_constraints=_FIXED)
    declarations: list[tuple[str, Any, Any]] = [
        ("config", os.path.abspath(os.path.expanduser(file)), about)
    ]
    for radar in radars:
        values = flatten(radar.settings) if radar.settings.enabled else {"enabled": False}
        for name, value in values.items():
            about = ParameterDescriptor(
                description=description(name),
                additional_constraints="" if name.partition(".")[0] in LIVE_KEYS else _FIXED,
            )
            declarations.append((f"{_PREFIX}{radar.name}.{name}", value, about))
    node.declare_parameters("", declarations, ignore_override=True)
    return vehicle


def _refuse_strays(node: Node, names: list[str], radars: list[Radar]) -> None:
    """Refuse overrides that were meant for us. Autoware gives all nodes others, which may pass."""
    ours = ["config", "radars", "common", "use_sim_time", "param_file", *PARAMETER_KEYS]
    ours += [radar.name for radar in radars]
    mistakes, ignored = [], []
    for name in names:
        if name == "config" or node.has_parameter(name):
            continue
        parts = name.lower().split(".")
        if get_close_matches(parts[0], ours, cutoff=0.8) or set(parts) & set(PARAMETER_KEYS):
            choices = ["config", "use_sim_time"]
            choices += [f"{_PREFIX}{r.name}.{key}" for r in radars for key in flatten(r.settings)]
            mistakes.append(f"parameter {name}: {unknown('parameter', name, choices)}")
        else:
            ignored.append(name)
    if mistakes:
        raise ConfigError(mistakes)
    if ignored:
        node.get_logger().info(
            printable(f"ignoring parameters of other nodes: {', '.join(ignored)}")
        )


def set_atomically(
    node: Node, manager: Manager, parameters: list[Parameter], store: Callable[[Any], Any]
) -> Any:
    """Check all changes, have rclpy `store` their clean values, then hand them to the radars."""
    changes: dict[str, dict[str, Any]] = defaultdict(dict)
    clean, reasons = [], []
    for parameter in parameters:
        radar, _, setting = parameter.name.removeprefix(_PREFIX).partition(".")
        if not node.has_parameter(parameter.name):
            declared = node.get_parameters_by_prefix("")
            reasons.append(f"{parameter.name}: {unknown('parameter', parameter.name, declared)}")
        elif radar in manager.pipelines and setting:
            changes[radar][setting] = parameter.value
        elif parameter.name == "use_sim_time" and isinstance(parameter.value, bool):
            clean.append(parameter)
        elif (
            parameter.get_parameter_value()
            != node.get_parameter(parameter.name).get_parameter_value()
        ):
            reasons.append(f"{parameter.name}: cannot be changed to that while the node runs")

    tuned = {}
    for radar, values in changes.items():
        tuned[radar], mistakes = tune(manager.pipelines[radar].settings, values)
        reasons += [f"{_PREFIX}{radar}.{'.'.join(path)}: {cause}" for path, cause in mistakes]
        effective = flatten(tuned[radar])
        clean += [Parameter(f"{_PREFIX}{radar}.{name}", value=effective[name]) for name in values]
    if reasons:
        return SetParametersResult(successful=False, reason=printable("; ".join(reasons)))

    result = store(clean)
    if result.successful:
        radars = [Radar(r.name, tuned.get(r.name, r.settings)) for r in manager.vehicle.radars]
        manager.configure(replace(manager.vehicle, radars=radars))
    return result
