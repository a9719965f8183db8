"""Keep the middleware's UDP sockets from waiting for a slow link.

All topics share a socket. What the link has not yet carried counts against that socket's send
buffer, and while the buffer is full, every send blocks, even one to this machine. If no send
blocks, the link drops what it cannot carry, and only the remote subscriber loses messages.
"""

import os
import socket
import sys
from contextlib import suppress
from fcntl import ioctl
from ipaddress import ip_address
from termios import TIOCOUTQ

SEND_BUFFER = 4 * 2**20  # Bytes. This is more than a link's own queue holds.

_SO_SNDBUFFORCE = 32  # From asm-generic/socket.h.
_OVERHEAD = 2  # A byte of a message takes up to this many in a send buffer.
_FULL = 0.4  # A blocked send goes on once the buffer is half empty, so it leaves more than this.
_OPTIONS = (  # Those that a middleware sets on a socket for sending.
    (socket.SOL_SOCKET, socket.SO_DONTROUTE),
    (socket.IPPROTO_IP, socket.IP_TOS),
    (socket.IPPROTO_IP, socket.IP_MULTICAST_IF),
    (socket.IPPROTO_IP, socket.IP_MULTICAST_TTL),
    (socket.IPPROTO_IP, socket.IP_MULTICAST_LOOP),
)


class Sockets:
    """Enlarges the send buffers at start, and replaces a socket whose buffer is about to fill.

    Cyclone DDS needs the second, since it spins on a socket that is set not to block.
    """

    def __init__(self, middleware: str) -> None:
        self._blocking: list[socket.socket] = []  # Our copies of the middleware's sockets.
        self._replaceable: list[tuple[socket.socket, int]] = []  # Each with the original.
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError):
                if os.readlink(f"/proc/self/fd/{descriptor}").startswith("socket:"):
                    self._adopt(descriptor, middleware)

    def make_room(self, size: int) -> None:
        """Call this before a message is sent. Half a buffer stays free for what is sent again."""
        for copy, original in self._replaceable:
            if (backlog := _backlog(copy)) and backlog + _OVERHEAD * size > _capacity(copy) / 2:
                with suppress(OSError):  # Its address may be gone.
                    _replace(copy, original)

    def are_full(self) -> bool:
        return any(_backlog(copy) > _FULL * _capacity(copy) for copy in self._blocking)

    def _adopt(self, descriptor: int, middleware: str) -> None:
        copy = socket.socket(fileno=os.dup(descriptor))
        if copy.type == socket.SOCK_DGRAM and copy.family in (socket.AF_INET, socket.AF_INET6):
            if _capacity(copy) < 2 * SEND_BUFFER:
                _set_send_buffer(copy, SEND_BUFFER)
            if os.get_blocking(descriptor):
                self._blocking.append(copy)
                if _can_be_replaced(copy, middleware):
                    self._replaceable.append((copy, descriptor))
                return
        copy.close()


def _can_be_replaced(one: socket.socket, middleware: str) -> bool:
    """Say whether a socket may send to another machine, and if it does, is not also read."""
    if one.family != socket.AF_INET or (address := ip_address(one.getsockname()[0])).is_loopback:
        return False
    if "cyclonedds" in middleware:  # It binds only the sockets for sending to an interface.
        return not (address.is_unspecified or address.is_multicast)
    return "fastrtps" in middleware


def _replace(copy: socket.socket, original: int) -> None:
    """Give the middleware an empty buffer. What the old socket has queued still goes out."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as new:
        for option in _OPTIONS:
            new.setsockopt(*option, copy.getsockopt(*option, 4))
        _set_send_buffer(new, _capacity(copy) // 2)  # Linux doubles the size that it is given.
        new.bind((copy.getsockname()[0], 0))
        for descriptor in original, copy.fileno():
            os.dup2(new.fileno(), descriptor, inheritable=False)


def _set_send_buffer(one: socket.socket, size: int) -> None:
    try:
        one.setsockopt(socket.SOL_SOCKET, _SO_SNDBUFFORCE, size)
    except OSError:  # Without CAP_NET_ADMIN, Linux grants net.core.wmem_max at most.
        one.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, size)


def _capacity(one: socket.socket) -> int:
    return one.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)


def _backlog(one: socket.socket) -> int:
    """Return the bytes that have not left yet. Those for this machine leave at once."""
    return int.from_bytes(ioctl(one, TIOCOUTQ, bytes(4)), sys.byteorder)
