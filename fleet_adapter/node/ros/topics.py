"""The message class and QoS for each of our topics, as rclpy takes them."""

import re
from functools import cache
from importlib import import_module
from itertools import zip_longest
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fleet_adapter.config import ConfigError
from fleet_adapter.node.wire.messages import FIELDS, definition
from fleet_adapter.node.wire.roles import ROLES

_MSG_NAMES = {"boolean": "bool", "float": "float32", "double": "float64"}


@cache
def message_class(role: str) -> Any:
    """Import a role's type only now, so that a workspace needs only the packages in use."""
    return _installed(ROLES[role].type)


def _installed(message: str) -> Any:
    """Import a type, and refuse it unless it has the fields that we read and write as bytes."""
    package, _, name = message.split("/")
    try:
        kind = getattr(import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        cure = f"install or update the ROS package {package}, and source its workspace"
        raise ConfigError([f"{message} is needed, but missing ({error}): {cure}"]) from None
    fields = kind.get_fields_and_field_types()
    theirs = (f"'{_as_in_msg_file(idl)} {field}'" for field, idl in fields.items())
    ours = map(repr, definition(message).splitlines())
    for found, expected in zip_longest(theirs, ours, fillvalue="no more fields"):
        if found != expected:
            difference = f"it has {found} where fleet_adapter expects {expected}"
            cure = f"use matching versions of {package} and fleet_adapter"
            raise ConfigError([f"the installed {message} differs: {difference}; {cure}"])
    for nested in {of.partition("[")[0] for of in FIELDS[message].values()} & FIELDS.keys():
        _installed(nested)
    return kind


def _as_in_msg_file(idl: str) -> str:
    """Translate a field's type, such as `sequence<double>` to `float64[]`."""
    idl = re.sub(r"^sequence<([^,]*)>$", r"\1[]", idl)
    item, bracket, length = idl.partition("[")
    return _MSG_NAMES.get(item, item) + bracket + length


def qos(role: str) -> QoSProfile:
    _, depth, reliable, transient_local = ROLES[role]
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy["RELIABLE" if reliable else "BEST_EFFORT"],
        durability=DurabilityPolicy["TRANSIENT_LOCAL" if transient_local else "VOLATILE"],
    )
