"""Publish the manager's outputs, and tell it which of them have a subscriber."""

import ctypes
from collections.abc import Callable
from functools import partial
from socket import SO_RCVBUF, SOCK_DGRAM, SOL_SOCKET, socket
from time import monotonic, sleep

from fleet_adapter.node.ports import Output, Sink
from fleet_adapter.node.ros.loop import Loop, Outbox
from fleet_adapter.node.ros.sockets import Sockets
from fleet_adapter.node.ros.topics import message_class, qos

_RECEIVE_BUFFER = 2**20  # Bytes, which a subscriber on Cyclone DDS asks for by default.
_READING_TIME = 0.005  # s in which a subscriber empties that buffer, even on a busy computer.
_SLOW_LINK = (
    "a subscriber is behind a link that is too slow for it, and loses messages. So that no other "
    "does, the middleware's UDP socket is replaced whenever it is full. This is logged once; "
    "protect_slow_links:=false turns it off"
)
_rcl = ctypes.CDLL("librcl.so")


class Outputs:
    def __init__(self, loop: Loop, sockets: Sockets | None, warn: Callable[[str], None]) -> None:
        self._loop, self._sockets, self._warn = loop, sockets, warn
        self._warned = False
        self._last_size, self._read_by = 0, 0.0  # Of the last merged message.
        with socket(type=SOCK_DGRAM) as unused:  # Linux may grant less, and reports twice as much.
            unused.setsockopt(SOL_SOCKET, SO_RCVBUF, _RECEIVE_BUFFER)
            self._burst = unused.getsockopt(SOL_SOCKET, SO_RCVBUF) // 2
        self._on_demand: list[tuple[Output, Callable[[], int]]] = []
        self._merged: list[tuple[Output, Callable[[], int]]] = []

    def advertise(self, port: Output, topic: str) -> None:
        outbox = self._loop.outbox(message_class(port.role), topic, qos(port.role))
        port.send = partial(_send, self._sockets, outbox) if self._sockets else outbox.send
        if port.on_demand:
            port.wanted = False
            self._on_demand.append((port, outbox.subscribers))
            if port.role.startswith("merged"):
                self._merged.append((port, outbox.subscribers))
                port.send = partial(self._send_spaced, port.send)

    def poll(self) -> None:
        for port, subscribers in self._on_demand:
            port.wanted = subscribers() > 0
        if self._sockets and self._sockets.used and not self._warned:
            self._warned = True
            self._warn(_SLOW_LINK)

    def look_for_subscribers(self) -> None:
        """Call this before each tick, so that a new subscriber misses no merged message."""
        for port, subscribers in self._merged:
            if not port.wanted:
                port.wanted = subscribers() > 0

    def _send_spaced(self, send: Sink, data: bytes) -> None:
        """Give a process that reads both merged topics the time to take the first message.

        Both arrive in one socket, and together they can overflow it. The first never waits.
        """
        if self._last_size + len(data) > self._burst and (pause := self._read_by - monotonic()) > 0:
            sleep(pause)
        send(data)
        self._last_size, self._read_by = len(data), monotonic() + _READING_TIME


def _send(sockets: Sockets, outbox: Outbox, data: bytes) -> None:
    """Publish without waiting for a subscriber behind a slow link."""
    sockets.make_room(len(data))
    if sockets.may_block(len(data)):
        with sockets.watched():
            publish_without_gil(outbox.address, data)
    else:
        outbox.send(data)


class _SerializedMessage(ctypes.Structure):
    """rcl_serialized_message_t. Publishing does not use its allocator."""

    _fields_ = (
        ("buffer", ctypes.c_char_p),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", ctypes.c_void_p * 5),
    )


def publish_without_gil(publisher_address: int, data: bytes) -> None:
    """Make the call that rclpy makes, but let another Python thread run meanwhile."""
    message = _SerializedMessage(data, len(data), len(data))
    publisher = ctypes.c_void_p(publisher_address)
    if code := _rcl.rcl_publish_serialized_message(publisher, ctypes.byref(message), None):
        _rcl.rcutils_reset_error()
        raise RuntimeError(f"Failed to publish: rcl returned {code}")
