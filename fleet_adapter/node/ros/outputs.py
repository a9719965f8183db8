"""Publish the manager's outputs, and tell it which of them have a subscriber."""

from collections.abc import Callable
from functools import partial

from fleet_adapter.node.ports import Output
from fleet_adapter.node.ros.loop import Loop, Outbox
from fleet_adapter.node.ros.rcl import publish_without_gil
from fleet_adapter.node.ros.sockets import Sockets
from fleet_adapter.node.ros.topics import message_class, qos


class Outputs:
    def __init__(self, loop: Loop, sockets: Sockets) -> None:
        self._loop, self._sockets = loop, sockets
        self._on_demand: list[tuple[Output, Callable[[], int]]] = []
        self._merged: list[tuple[Output, Callable[[], int]]] = []

    def advertise(self, port: Output, topic: str) -> None:
        outbox = self._loop.outbox(message_class(port.role), topic, qos(port.role))
        port.send = partial(self._send, outbox) if self._sockets.replaceable else outbox.send
        if port.on_demand:
            port.wanted = False
            self._on_demand.append((port, outbox.subscribers))
            if port.role.startswith("merged"):
                self._merged.append((port, outbox.subscribers))

    def poll(self) -> None:
        for port, subscribers in self._on_demand:
            port.wanted = subscribers() > 0

    def look_for_subscribers(self) -> None:
        """Call this before each tick, so that a new subscriber misses no merged message."""
        for port, subscribers in self._merged:
            if not port.wanted:
                port.wanted = subscribers() > 0

    def _send(self, outbox: Outbox, data: bytes) -> None:
        """Publish without waiting for a subscriber behind a slow link."""
        self._sockets.make_room(len(data))
        if self._sockets.may_block(len(data)):
            with self._sockets.watched():
                publish_without_gil(outbox.address, data)
        else:
            outbox.send(data)
