"""Tell the manager who publishes on its topics."""

from collections.abc import Mapping
from time import monotonic

from rclpy.node import Node

from fleet_adapter.ros.loop import publisher_counter

_RELIST = 30.0  # s. A publisher may have been replaced by one of another type.
_RECOUNT_OUTPUT = 3.0  # s


class Graph:
    """Listing publishers is dear, so a list is kept for as long as their count stays the same.

    Counting them takes a pass over all publishers of the vehicle, so outputs are counted rarely.
    """

    def __init__(self, node: Node, unremapped: Mapping[str, str]) -> None:
        self.outputs: Mapping[str, str] = {}  # The type of each topic that we publish.
        self._node, self._unremapped = node, unremapped
        self._count = publisher_counter(node)
        self._listed: dict[str, tuple[list[str], float]] = {}

    def publishers(self, topic: str) -> list[str]:
        now = monotonic()
        types, expiry = self._listed.get(topic, ([], now))
        if topic in self.outputs:
            if now >= expiry:
                types = [self.outputs[topic]] * self._count(topic)
                self._listed[topic] = types, now + _RECOUNT_OUTPUT
        elif (count := self._count(topic)) != len(types) or (count and now > expiry):
            # This call remaps the name again, so it gets the one that the subscription got.
            found = self._node.get_publishers_info_by_topic(self._unremapped[topic])
            types = [publisher.topic_type for publisher in found]
            self._listed[topic] = types, now + _RELIST
        return types
