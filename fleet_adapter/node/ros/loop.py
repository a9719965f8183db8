"""The wait loop, and every use of rclpy's private interfaces.

rclpy's executors build a new wait set in Python about twice per message, which alone costs more
than upstream's whole conversion, and Humble has no other kind. So this loop keeps its wait sets,
and takes raw messages and requests itself. The live tests run it on Humble, Jazzy and Kilted.
"""

from collections.abc import Callable, Sequence
from functools import partial
from time import sleep
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks


def parameter_overrides(node: Node) -> dict[str, Any]:
    """Return all overrides that the node was started with. rclpy ignores undeclared ones."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def clock_subscription(node: Node) -> Any:
    """Return rclpy's own subscription to /clock, which it has while `use_sim_time` is set."""
    return node._time_source._clock_sub


def publisher_counter(node: Node) -> Callable[[str], int]:
    """Return `count_publishers` for resolved names, without its checks of the name."""
    count: Callable[[str], int] = node.handle.get_count_publishers
    return count


class Inbox:
    """A subscription whose messages are taken as bytes."""

    __slots__ = ("_callback", "handle", "take")

    def __init__(self, subscription: Any, callback: Callable[[bytes], object]) -> None:
        self.handle, self._callback = subscription.handle, callback
        # Returns the oldest message with the middleware's timestamps, or None.
        self.take: Callable[[], tuple[bytes, dict[str, int]] | None] = partial(
            subscription.handle.take_message, subscription.msg_type, True
        )

    def deliver(self) -> None:
        """Pass the oldest message to the callback, if there is one."""
        if message := self.take():
            self._callback(message[0])


class Outbox(NamedTuple):
    send: Callable[[bytes], None]
    subscribers: Callable[[], int]
    address: int  # Of the publisher in ROS's C library.


class Request(NamedTuple):
    """A service for which a request waits."""

    service: Any

    def answer(self) -> None:
        service, kind = self.service, self.service.srv_type
        request, header = service.handle.service_take_request(kind.Request) or (None, None)
        if header is not None:
            service.send_response(service.callback(request, kind.Response()), header)


class Loop:
    """Serves one node from one thread.

    Its topics have no QoS event handlers: on Fast DDS an event that nobody takes ends every wait.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._services = {service.handle.pointer: service for service in node.services}
        self._service_handles = [service.handle for service in node.services]
        self._requests = _rclpy.WaitSet(0, 0, 0, 0, len(self._services), 0, node.context.handle)

    def subscribe(
        self, kind: type, topic: str, qos: Any, callback: Callable[[bytes], object] = lambda _: None
    ) -> Inbox:
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        subscription = self._node.create_subscription(
            kind, topic, callback, qos, event_callbacks=events, raw=True
        )
        return Inbox(subscription, callback)

    def outbox(self, kind: type, topic: str, qos: Any) -> Outbox:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        handle = self._node.create_publisher(kind, topic, qos, event_callbacks=events).handle
        return Outbox(handle.publish_raw, handle.get_subscription_count, handle.pointer)

    def advertise(self, kind: type, topic: str, qos: Any) -> Callable[[bytes], None]:
        """Create a publisher, and return the function that publishes bytes on it."""
        return self.outbox(kind, topic, qos).send

    def watch(self, inboxes: Sequence[Inbox]) -> None:
        """Choose the inboxes that end a wait. They are served in this order."""
        self._inboxes = {inbox.handle.pointer: inbox for inbox in inboxes}
        self._subscriptions = [inbox.handle for inbox in inboxes]
        self._wait_set = _rclpy.WaitSet(
            len(inboxes), 0, 0, 0, len(self._services), 0, self._node.context.handle
        )

    def wait(self, seconds: float, for_requests: bool = False) -> list[Inbox]:
        """Return the watched inboxes that hold a message, as soon as there is one."""
        if not (self._subscriptions or for_requests):
            sleep(seconds)
            return []
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription in self._subscriptions:
            wait_set.add_subscription(subscription)
        if for_requests:
            for service in self._service_handles:
                wait_set.add_service(service)
        wait_set.wait(int(seconds * 1e9))
        return [*map(self._inboxes.__getitem__, wait_set.get_ready_entities("subscription"))]

    def spin_once(self, seconds: float) -> None:
        """Wait, then serve one message of each inbox that has any, so that none can crowd out."""
        for inbox in self.wait(seconds):
            inbox.deliver()

    def requests(self) -> list[Request]:
        """Return what waits for an answer. This never waits."""
        wait_set = self._requests
        wait_set.clear_entities()
        for service in self._service_handles:
            wait_set.add_service(service)
        wait_set.wait(0)
        return [Request(self._services[ready]) for ready in wait_set.get_ready_entities("service")]
