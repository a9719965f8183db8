"""Log without ever waiting for whoever reads the log, and keep a failed start to one line."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from stat import S_ISREG
from typing import Any

from fleet_adapter.config.text import printable

_STDOUT, _STDERR = 1, 2
_FLUSH_TIME = 1.0  # s


class MiddlewareError(Exception):
    """The middleware cannot start. The text is its own reason."""


# These cannot be one function: rclpy refuses a change of severity at one line of the source.
def info(node: Any, text: str) -> None:
    node.get_logger().info(printable(text))


def warning(node: Any, text: str) -> None:
    node.get_logger().warning(printable(text))


def error(node: Any, text: str) -> None:
    node.get_logger().error(printable(text))


def keep_colours() -> None:
    """Call this before ROS starts. It would drop the colours when `never_blocking` adds a pipe."""
    if os.isatty(_STDERR):
        os.environ.setdefault("RCUTILS_COLORIZED_OUTPUT", "1")


@contextmanager
def never_blocking() -> Iterator[None]:
    """Pass console output through `cat`, and drop lines while the pipe to it is full.

    That covers the middleware's output too. /rosout and the log file still get every line.
    The streams cannot just be made non-blocking, since other processes share that flag. And a
    thread in place of `cat` would lose the last lines before a crash.
    """
    with ExitStack() as stack:
        for stream in _STDOUT, _STDERR:
            if not S_ISREG(os.fstat(stream).st_mode):
                stack.enter_context(_relayed(stream))
        yield


@contextmanager
def starting_middleware() -> Iterator[None]:
    """Create the first node in this. On failure the middleware prints its reason, then debris."""
    with open(os.memfd_create("stderr"), "w+", errors="replace") as held_back:
        try:
            with _redirected(_STDERR, held_back.fileno()):
                yield
        except RuntimeError as failure:
            held_back.seek(0)
            first_paragraph = held_back.read().strip().partition("\n\n")[0] or str(failure)
            raise MiddlewareError(printable("; ".join(first_paragraph.splitlines()))) from None
        held_back.seek(0)
        print(held_back.read(), end="", file=sys.stderr, flush=True)


@contextmanager
def _relayed(stream: int) -> Iterator[None]:
    relay: Any = subprocess.Popen(
        ["cat"],
        stdin=subprocess.PIPE,
        stdout=stream,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.set_blocking(relay.stdin.fileno(), False)
    try:
        with relay.stdin, _redirected(stream, relay.stdin.fileno()):
            yield
    finally:
        try:
            relay.wait(_FLUSH_TIME)
        except subprocess.TimeoutExpired:
            relay.kill()
            relay.wait()


@contextmanager
def _redirected(stream: int, target: int) -> Iterator[None]:
    original = os.dup(stream)
    os.dup2(target, stream)
    try:
        yield
    finally:
        os.dup2(original, stream)
        os.close(original)
