"""Keep the middleware's UDP sockets from waiting for a slow link.

All topics share a socket. What the link has not yet carried counts against that socket's send
buffer, and while the buffer is full, every send blocks, even one to this machine. If no send
blocks, the link drops what it cannot carry, and only the remote subscriber loses messages.

Making the socket non-blocking does not help on Cyclone DDS, whose `ddsi_udp_conn_write` then tries
again in a busy loop. So a socket whose buffer fills is replaced by an empty one.

That changes its port, so it must be a socket that only sends. Two things must show it: the way in
which it is bound, and the kernel's word that nothing has ever arrived at it.
"""

import errno
import math
import os
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fcntl import ioctl
from ipaddress import ip_address
from pathlib import Path
from termios import FIONREAD, TIOCOUTQ
from threading import Event, Lock, get_ident
from time import monotonic

SEND_BUFFER = 4 * 2**20  # Bytes. This is more than a link's own queue holds.

_SO_SNDBUFFORCE, _SIOCGSTAMP = 32, 0x8906  # From asm-generic/socket.h and sockios.h.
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
        (socket.IPPROTO_IPV6, socket.IPV6_UNICAST_HOPS),
        (socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_IF),
        (socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS),
        (socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_LOOP),
    ),
}


class Sockets:
    """Enlarges the send buffers at start, and replaces a socket whose buffer is about to fill."""

    def __init__(self, middleware: str) -> None:
        found = _udp_sockets()
        # Our copy of each socket, by the middleware's descriptor.
        self.replaceable = {
            descriptor: copy
            for descriptor, copy in found.items()
            if _is_for_sending(copy, list(found.values()), middleware)
        }
        for descriptor, copy in found.items():
            if _capacity(copy) < 2 * SEND_BUFFER:
                _set_send_buffer(copy, SEND_BUFFER)
            if descriptor not in self.replaceable:
                copy.close()
        self._capacity = min(map(_capacity, self.replaceable.values()), default=math.inf)
        self._slow_until, self.used = 0.0, False
        self._watcher, self._replacing = ThreadPoolExecutor(1), Lock()
        if self.replaceable:
            signal.signal(_RESTART_SEND, lambda *_: None)
            signal.siginterrupt(_RESTART_SEND, False)

    def make_room(self, size: int) -> bool:
        """Call this before a message is sent. Say whether a socket had to be replaced.

        Half a buffer stays free for what the middleware sends by itself, such as lost fragments.
        """
        replaced = False
        for descriptor, copy in self.replaceable.items():
            backlog = _queued(copy, TIOCOUTQ)  # What is for this machine leaves at once.
            if backlog and backlog + _OVERHEAD * size > self._capacity / 2:
                with self._replacing, suppress(OSError):  # Its address may be gone.
                    if not _has_received(copy):
                        _replace(copy, descriptor)
                        replaced = self.used = True
                        self._slow_until = monotonic() + _SLOW_LINK_MEMORY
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


def _is_for_sending(one: socket.socket, every: Sequence[socket.socket], middleware: str) -> bool:
    """Say whether a socket may send to another machine, while others do the receiving."""
    host, port = one.getsockname()[:2]
    address = ip_address(host)
    # A port that several sockets share is one at which a middleware listens.
    shares_port = [other.getsockname()[1] for other in every].count(port) > 1 or _reuses_port(one)
    if address.is_loopback or shares_port:
        return False
    if "cyclonedds" in middleware:
        # Up to 11.0 it listens on all addresses, and sends from a further socket on each interface.
        # Since commit 913e3ef3f it sends from those that listen: on all addresses if it has one
        # interface, or else on the same port of each.
        return not address.is_unspecified and any(map(_listens_for_unicast, every))
    # Fast DDS never sends from a socket that listens, so those have no backlog. It needs no help if
    # a profile, such as ours, has made it send without blocking.
    return "fastrtps" in middleware and all(os.get_blocking(other.fileno()) for other in every)


def _listens_for_unicast(one: socket.socket) -> bool:
    return ip_address(one.getsockname()[0]).is_unspecified and not _reuses_port(one)


def _reuses_port(one: socket.socket) -> bool:
    return bool(one.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR))


def _has_received(one: socket.socket) -> bool:
    """Ask Linux whether a datagram waits, and when the last one was read."""
    if _queued(one, FIONREAD):
        return True
    try:
        ioctl(one, _SIOCGSTAMP, bytes(16))
    except OSError as error:
        return error.errno != errno.ENOENT  # "Never."
    return True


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


def _queued(one: socket.socket, direction: int) -> int:
    """Return the bytes that wait to leave (TIOCOUTQ) or to be read (FIONREAD)."""
    return int.from_bytes(ioctl(one, direction, bytes(4)), sys.byteorder)
