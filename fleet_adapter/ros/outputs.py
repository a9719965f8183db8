"""Publish the manager's outputs, so that a slow link to one subscriber stalls no other topic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from time import monotonic

from fleet_adapter.ports import Output
from fleet_adapter.ros.loop import Loop, Outbox
from fleet_adapter.ros.sockets import Sockets
from fleet_adapter.ros.topics import message_class, qos

_SOME_BACKLOG = 16_000  # Bytes.
_CAREFUL_FOR = 10.0  # s after a backlog was last seen.
_OVERHEAD = 2  # What a byte can take in a socket's buffer.
_STRIKES = 2  # One may be the work of the middleware's own thread.
_BLOCKED = 0.02  # s. A send that takes longer, with a backlog, has waited for the link.
_REST = 10  # The link then rests this many times as long.


@dataclass(eq=False, slots=True)
class _Topic:
    port: Output
    outbox: Outbox
    strikes: int = 0  # How many sends in a row have added to the backlog.


class Outputs:
    """While the sockets have a backlog, a topic that adds to it is sent only when there is room.

    Until then its newest message is held. So such a topic is thinned to what its link carries.
    """

    def __init__(self, loop: Loop, ports: Sequence[Output], unremapped: Mapping[str, str]) -> None:
        self.held: dict[_Topic, bytes] = {}  # The longest wait first.
        self._topics = [
            _Topic(
                port, loop.outbox(message_class(port.role), unremapped[port.topic], qos(port.role))
            )
            for port in ports
        ]
        for topic in self._topics:
            topic.port.send = partial(self._send, topic)
        self._on_demand = [topic for topic in self._topics if topic.port.on_demand]
        self._merged = [topic for topic in self._on_demand if topic.port.role.startswith("merged")]
        self._sockets = Sockets()
        self._careful = False
        self._careful_until = self._rest_until = 0.0
        self.poll(monotonic())

    def look_for_subscribers(self) -> None:
        """Call this before each tick, so that a new subscriber misses no merged message."""
        for topic in self._merged:
            if not topic.port.wanted:
                topic.port.wanted = topic.outbox.subscribers() > 0

    def poll(self, now: float) -> None:
        for topic in self._on_demand:
            topic.port.wanted = topic.outbox.subscribers() > 0
        if self.held or self._sockets.backlog() > _SOME_BACKLOG:
            self._careful_until = now + _CAREFUL_FOR
        self._careful = now < self._careful_until

    def flush(self) -> None:
        """Send those held messages for which there is room now."""
        for topic, data in list(self.held.items()):
            if not self._has_room(data):
                return
            del self.held[topic]
            try:
                self._send_and_watch(topic, data)
            except RuntimeError as error:
                topic.port.blocked.record(monotonic(), f"a delayed message failed: {error}")

    def _send(self, topic: _Topic, data: bytes) -> None:
        if not self._careful:
            topic.outbox.send(data)
        elif topic.strikes < _STRIKES or (not self.held and self._has_room(data)):
            self._send_and_watch(topic, data)
        else:
            if topic in self.held:
                topic.port.blocked.record(monotonic(), "thinned to what the network link carries")
            self.held[topic] = data

    def _has_room(self, data: bytes) -> bool:
        if monotonic() < self._rest_until:
            return False
        room = self._sockets.capacity() - _OVERHEAD * len(data)
        return self._sockets.backlog() < max(room, _SOME_BACKLOG)

    def _send_and_watch(self, topic: _Topic, data: bytes) -> None:
        before, started = self._sockets.backlog(), monotonic()
        topic.outbox.send(data)
        after, now = self._sockets.backlog(), monotonic()
        blocked = now - started > _BLOCKED and after > self._sockets.capacity() / 4
        topic.strikes = topic.strikes + 1 if blocked or after - before > len(data) / 2 else 0
        if blocked:  # Any topic may be, by what the middleware sends again for another.
            self._rest_until = now + min(_REST * (now - started), _CAREFUL_FOR)
            if topic.strikes >= _STRIKES:
                waited = f"all radars waited {(now - started) * 1e3:.0f} ms for the network link"
                topic.port.blocked.record(now, waited)
