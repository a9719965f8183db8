"""The middleware's UDP sockets, in which data waits for a slow link."""

import os
import socket
import sys
from contextlib import suppress
from fcntl import ioctl
from termios import TIOCOUTQ

_SEND_BUFFER = 4 * 2**20  # Bytes. Linux grants net.core.wmem_max at most, and doubles it.
_INTERNET = (socket.AF_INET, socket.AF_INET6)


class Sockets:
    """All topics share them, and a send blocks while a socket's buffer is full.

    A buffer that is larger than the link's own queue never fills, for the link drops packets first.
    """

    def __init__(self) -> None:
        self.all: list[socket.socket] = []
        for name in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                    self._adopt(socket.socket(fileno=os.dup(int(name))))

    def _adopt(self, candidate: socket.socket) -> None:
        if candidate.type != socket.SOCK_DGRAM or candidate.family not in _INTERNET:
            candidate.close()
            return
        self.all.append(candidate)
        if candidate.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) < _SEND_BUFFER:
            candidate.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)

    def backlog(self) -> int:
        """Return the bytes that have not left yet. Those for this machine leave at once."""
        return sum(
            int.from_bytes(ioctl(one, TIOCOUTQ, bytes(4)), sys.byteorder) for one in self.all
        )

    def capacity(self) -> int:
        return min(one.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) for one in self.all)
