"""Our topics as ROS has them: their message classes, their QoS, and who publishes on them."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from itertools import zip_longest
from time import monotonic
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fleet_adapter.config import ConfigError
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.ros.loop import publisher_counter
from fleet_adapter.node.wire.messages import FIELDS, definition

_MSG_NAMES = {"boolean": "bool", "float": "float32", "double": "float64"}

_RELIST = 30.0  # s, after which a list is read again. A publisher of another type may have come.
_RECOUNT_OUTPUT = 3.0  # s between two counts of an output's publishers.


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


class Graph:
    """Caches the publishers of each topic, since asking ROS for them is slow.

    Listing them costs the most, so an input's list is kept while their count stays the same.
    Counting still goes through all publishers of the vehicle, so outputs are counted rarely.
    """

    def __init__(self, node: Node, unremapped: Mapping[str, str]) -> None:
        self.outputs: Mapping[str, str] = {}  # The type of each topic that we publish.
        self._node, self._unremapped = node, unremapped
        self._count = publisher_counter(node)
        self._listed: dict[str, tuple[list[str], float]] = {}

    def publishers(self, topic: str) -> list[str]:
        """Return the message type of each publisher on a topic."""
        now = monotonic()
        types, expiry = self._listed.get(topic, ([], now))
        if topic in self.outputs:
            if now >= expiry:
                types = [self.outputs[topic]] * self._count(topic)
                self._listed[topic] = types, now + _RECOUNT_OUTPUT
        elif (count := self._count(topic)) != len(types) or (count and now > expiry):
            # This call applies the remapping rules itself, so it needs the name from before them.
            found = self._node.get_publishers_info_by_topic(self._unremapped[topic])
            types = [publisher.topic_type for publisher in found]
            self._listed[topic] = types, now + _RELIST
        return types
