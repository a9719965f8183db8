"""The wait loop, and every use of rclpy's private interfaces.

rclpy's executors build a new wait set in Python about twice per message, which alone costs more
than upstream's whole conversion, and Humble has no other kind. So this loop keeps one wait set
and takes raw messages itself. Services and /clock are rare, and are left to a stock executor.
The live tests run this file on Humble, Jazzy and Kilted.
"""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node


def parameter_overrides(node: Node) -> dict[str, Any]:
    """Return all overrides that the node was started with. rclpy ignores undeclared ones."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


class _HiddenFromExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Inbox:
    """A raw subscription and its callback."""

    __slots__ = ("_callback", "_take", "_type", "handle")

    def __init__(self, subscription: Any) -> None:
        self.handle = subscription.handle
        self._take = subscription.handle.take_message
        self._type = subscription.msg_type
        self._callback = subscription.callback

    def deliver(self) -> bool:
        """Pass on the oldest message, and say whether there was one."""
        taken = self._take(self._type, True)
        if taken is None:
            return False
        self._callback(taken[0])
        return True


class Loop:
    """Serves one node from one thread."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._hidden = _HiddenFromExecutor()
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._services = [service.handle for service in node.services]
        self._requests = _rclpy.WaitSet(0, 0, 0, 0, len(self._services), 0, node.context.handle)

    def subscribe(
        self, kind: type, topic: str, qos: Any, callback: Callable[[bytes], None]
    ) -> Inbox:
        return Inbox(
            self._node.create_subscription(
                kind, topic, callback, qos, callback_group=self._hidden, raw=True
            )
        )

    def advertise(self, kind: type, topic: str, qos: Any) -> Callable[[bytes], None]:
        """Create a publisher, and return the function that publishes bytes on it."""
        publisher = self._node.create_publisher(kind, topic, qos, callback_group=self._hidden)
        publish: Callable[[bytes], None] = publisher.handle.publish_raw
        return publish

    def watch(self, inboxes: Sequence[Inbox]) -> None:
        """Choose the inboxes that end a wait. They are served in this order."""
        self._inboxes = {inbox.handle.pointer: inbox for inbox in inboxes}
        self._subscriptions = [inbox.handle for inbox in inboxes]
        self._wait_set = _rclpy.WaitSet(len(inboxes), 0, 0, 0, 0, 0, self._node.context.handle)

    def spin_once(self, seconds: float) -> None:
        """Wait, then serve one message of each inbox that has any, so that none can crowd out."""
        wait_set, inboxes = self._wait_set, self._inboxes
        wait_set.clear_entities()
        for subscription in self._subscriptions:
            wait_set.add_subscription(subscription)
        wait_set.wait(int(seconds * 1e9))
        for pointer in wait_set.get_ready_entities("subscription"):
            inboxes[pointer].deliver()

    def serve_request(self) -> bool:
        """Answer a service request, and say whether one was waiting. This never waits."""
        self._requests.clear_entities()
        for service in self._services:
            self._requests.add_service(service)
        self._requests.wait(0)
        if waiting := bool(self._requests.get_ready_entities("service")):
            self.spin_executor()
        return waiting

    def spin_executor(self) -> None:
        """Run one waiting callback of those that rclpy set up itself."""
        self._executor.spin_once(timeout_sec=0)
