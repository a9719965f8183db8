"""Publish the manager's outputs, and tell it which of them have a subscriber."""

from collections.abc import Callable
from time import monotonic

from fleet_adapter.ports import Output
from fleet_adapter.ros.loop import Loop
from fleet_adapter.ros.sockets import Sockets
from fleet_adapter.ros.topics import message_class, qos

_BLOCKED = 0.02  # s. A send that takes longer, and leaves a full buffer, has waited for the link.
_REST = 10  # After two of those in a row, the topic rests this many times as long as the last took.
_LONGEST_REST = 10.0  # s
_THINNED = "thinned to what the network link carries; raise net.core.wmem_max"


class Outputs:
    def __init__(self, loop: Loop, sockets: Sockets) -> None:
        self._loop, self._sockets = loop, sockets
        self._on_demand: list[tuple[Output, Callable[[], int]]] = []
        self._merged: list[tuple[Output, Callable[[], int]]] = []

    def advertise(self, port: Output, topic: str) -> None:
        send, subscribers = self._loop.outbox(message_class(port.role), topic, qos(port.role))
        port.send = _Sender(port, send, self._sockets).send
        if port.on_demand:
            port.wanted = False
            self._on_demand.append((port, subscribers))
            if port.role.startswith("merged"):
                self._merged.append((port, subscribers))

    def poll(self) -> None:
        for port, subscribers in self._on_demand:
            port.wanted = subscribers() > 0

    def look_for_subscribers(self) -> None:
        """Call this before each tick, so that a new subscriber misses no merged message."""
        for port, subscribers in self._merged:
            if not port.wanted:
                port.wanted = subscribers() > 0


class _Sender:
    """Publishes one topic.

    A message that is larger than a whole send buffer waits for a slow link whatever we do. Only
    then is its topic thinned, for all of its subscribers, so that the other topics can go on.
    """

    def __init__(self, port: Output, publish: Callable[[bytes], None], sockets: Sockets) -> None:
        self._port, self._publish, self._sockets = port, publish, sockets
        self._was_blocked, self._rest_until = False, 0.0

    def send(self, data: bytes) -> None:
        if (started := monotonic()) < self._rest_until:
            self._port.blocked.record(started, _THINNED)
            return
        self._sockets.make_room(len(data))
        self._publish(data)
        blocked = (took := monotonic() - started) > _BLOCKED and self._sockets.are_full()
        if blocked and self._was_blocked:
            self._rest_until = started + min(_REST * took, _LONGEST_REST)
        self._was_blocked = blocked
