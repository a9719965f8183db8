"""Tell the manager who publishes on its inputs."""

from collections.abc import Mapping
from time import monotonic

from rclpy.node import Node

from fleet_adapter.ros.loop import publisher_counter

_TRUSTED_FOR = 10.0  # s. A publisher may have been replaced by one of another type.


class Graph:
    """Counting publishers is cheap and listing them is not, so a list lasts as its count does."""

    def __init__(self, node: Node, unremapped: Mapping[str, str]) -> None:
        self._node, self._unremapped = node, unremapped
        self._count = publisher_counter(node)
        self._listed: dict[str, tuple[list[str], float]] = {}

    def publishers(self, topic: str) -> list[str]:
        count, now = self._count(topic), monotonic()
        types, expiry = self._listed.get(topic, ([], now))
        if count != len(types) or (count and now > expiry):
            # This call remaps the name again, so it gets the one that the subscription got.
            found = self._node.get_publishers_info_by_topic(self._unremapped[topic])
            types = [publisher.topic_type for publisher in found]
            self._listed[topic] = types, now + _TRUSTED_FOR
        return types
