"""Keep the middleware's UDP sockets from waiting for a slow link.

All topics share a socket. What the link has not yet carried counts against that socket's send
buffer, and while the buffer is full, every send blocks, even one to this machine. If no send
blocks, the link drops what it cannot carry, and only the remote subscriber loses messages.

Making the socket non-blocking does not help on Cyclone DDS, whose `ddsi_udp_conn_write` then tries
again in a busy loop. So a socket whose buffer fills is replaced by an empty one.
"""

import math
import os
import signal
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fcntl import ioctl
from ipaddress import ip_address
from pathlib import Path
from termios import TIOCOUTQ
from threading import Event, Lock, get_ident
from time import monotonic

SEND_BUFFER = 4 * 2**20  # Bytes. This is more than a link's own queue holds.

_SO_SNDBUFFORCE = 32  # From asm-generic/socket.h.
_OVERHEAD = 1.8  # A byte of a message takes up to this many in a send buffer.
_WATCH_INTERVAL = 0.001  # s between two looks at the buffers during a send.
_SLOW_LINK_MEMORY = 10.0  # s. A link counts as slow for this long after it has filled a buffer.
_RESTART_SEND = signal.SIGURG  # Nothing else in the process uses this signal.
_OPTIONS = {  # Those that a middleware sets on a socket for sending.
    socket.AF_INET: (
        (socket.SOL_SOCKET, socket.SO_DONTROUTE),
        (socket.IPPROTO_IP, socket.IP_TOS),
        (socket.IPPROTO_IP, socket.IP_MULTICAST_IF),
        (socket.IPPROTO_IP, socket.IP_MULTICAST_TTL),
        (socket.IPPROTO_IP, socket.IP_MULTICAST_LOOP),
    ),
    socket.AF_INET6: (
        (socket.SOL_SOCKET, socket.SO_DONTROUTE),
        (socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_IF),
        (socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS),
        (socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_LOOP),
    ),
}


class Sockets:
    """Enlarges the send buffers at start, and replaces a socket whose buffer is about to fill."""

    def __init__(self, middleware: str) -> None:
        found = _udp_sockets()
        all_block = all(map(os.get_blocking, found))
        # Our copy of each socket, by the middleware's descriptor.
        self.replaceable: dict[int, socket.socket] = {}
        for descriptor, copy in found.items():
            if _capacity(copy) < 2 * SEND_BUFFER:
                _set_send_buffer(copy, SEND_BUFFER)
            if _can_be_replaced(copy, middleware, all_block):
                self.replaceable[descriptor] = copy
            else:
                copy.close()
        self._capacity = min(map(_capacity, self.replaceable.values()), default=math.inf)
        self._slow_until = 0.0
        self._watcher, self._replacing = ThreadPoolExecutor(1), Lock()
        signal.signal(_RESTART_SEND, lambda *_: None)
        signal.siginterrupt(_RESTART_SEND, False)

    def make_room(self, size: int) -> bool:
        """Call this before a message is sent. Say whether a socket had to be replaced.

        Half a buffer stays free for what the middleware sends by itself, such as lost fragments.
        """
        replaced = False
        for descriptor, copy in self.replaceable.items():
            if (backlog := _backlog(copy)) and backlog + _OVERHEAD * size > self._capacity / 2:
                with self._replacing, suppress(OSError):  # Its address may be gone.
                    _replace(copy, descriptor)
                    replaced, self._slow_until = True, monotonic() + _SLOW_LINK_MEMORY
        return replaced

    def may_block(self, size: int) -> bool:
        """Say whether one message can fill a buffer.

        A small one can too, as a copy for each of several subscribers behind a slow link.
        """
        return _OVERHEAD * size > self._capacity or monotonic() < self._slow_until

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Have a second thread replace the sockets during a send, which must release the GIL."""
        sent = Event()
        self._watcher.submit(self._watch, get_ident(), sent)
        try:
            yield
        finally:
            sent.set()
        self.make_room(0)

    def _watch(self, sender: int, sent: Event) -> None:
        while not sent.wait(_WATCH_INTERVAL):
            if self.make_room(0):
                # A blocked send still waits on the old socket. Linux restarts it on the new one.
                signal.pthread_kill(sender, _RESTART_SEND)


def _udp_sockets() -> dict[int, socket.socket]:
    """Return a copy of each UDP socket of this process, by the descriptor of the original."""
    # The list is complete before the first copy is made, so that it holds none of the copies.
    paths = [path for path in Path("/proc/self/fd").iterdir() if path.is_socket()]
    found = {}
    for descriptor in (int(path.name) for path in paths):
        with suppress(OSError):
            copy = socket.socket(fileno=os.dup(descriptor))
            if copy.type == socket.SOCK_DGRAM and copy.family in _OPTIONS:
                found[descriptor] = copy
            else:
                copy.close()
    return found


def _can_be_replaced(one: socket.socket, middleware: str, all_block: bool) -> bool:
    """Say whether a socket may send to another machine, and if it does, is not also read."""
    address = ip_address(one.getsockname()[0])
    if address.is_loopback or address.is_multicast:
        return False
    if "cyclonedds" in middleware:  # It binds only the sockets for sending to an interface.
        return not address.is_unspecified
    # Fast DDS needs no help if a profile, such as ours, has made it send without blocking.
    return "fastrtps" in middleware and all_block


def _replace(copy: socket.socket, descriptor: int) -> None:
    """Give the middleware an empty buffer. What the old socket has queued still goes out."""
    with socket.socket(copy.family, socket.SOCK_DGRAM) as new:
        for option in _OPTIONS[copy.family]:
            new.setsockopt(*option, copy.getsockopt(*option, 4))
        _set_send_buffer(new, _capacity(copy) // 2)  # Linux doubles the size that it is given.
        host, _port, *ipv6_scope = copy.getsockname()
        new.bind((host, 0, *ipv6_scope))
        for target in descriptor, copy.fileno():
            os.dup2(new.fileno(), target, inheritable=False)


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
