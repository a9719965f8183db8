"""Tell the manager who publishes on its topics."""

from collections.abc import Mapping
from time import monotonic

from rclpy.node import Node

from fleet_adapter.node.ros.loop import publisher_counter

_RELIST = 30.0  # s, after which a list is read again. A publisher of another type may have come.
_RECOUNT_OUTPUT = 3.0  # s between two counts of an output's publishers.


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
