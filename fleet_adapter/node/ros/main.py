"""Start and stop the two ROS programs. Imports are late, so that signals are ours at once."""

import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from fleet_adapter.node.ros import log
from fleet_adapter.node.ros.fastdds import own_profile

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.


@contextmanager
def ros_program(
    name: str, before_init: Callable[[], object] = lambda: None
) -> Iterator[Callable[[], bool]]:
    """Initialise ROS, and give a function that says whether a signal has asked to stop.

    rclpy's own handlers would shut the context down from another thread, in the middle of a
    publish.
    """
    received = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        for repeated in _SIGNALS:
            signal.signal(repeated, signal.SIG_IGN)

    for number in _SIGNALS:
        signal.signal(number, stop)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin at start.

    try:
        import rclpy
        from rclpy.exceptions import ParameterException
        from rclpy.signals import SignalHandlerOptions

        from fleet_adapter.config import ConfigError
    except ImportError as error:
        _refuse(f"{name} needs a sourced ROS 2 and its own dependencies: {error}")

    try:
        rclpy.get_rmw_implementation_identifier()  # This loads the middleware.
        before_init()
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        _refuse(f"{name}: {error}")
    try:
        yield lambda: bool(received)
    except (ConfigError, ParameterException) as error:
        _refuse(str(error))
    except ImportError as error:
        _refuse(f"{name} lacks a dependency: {error}")
    except log.MiddlewareError as error:  # Its network interface may yet come up.
        _refuse(f"{name}: the middleware cannot start: {error}", os.EX_UNAVAILABLE)
    finally:
        rclpy.shutdown()


def _refuse(reason: str, code: int = os.EX_CONFIG) -> NoReturn:
    """End the program. The default code tells the launch file not to try again."""
    print(reason, file=sys.stderr)
    sys.exit(code)


def keep_freed_memory() -> None:
    """glibc would give each large message's memory back to Linux, and fault it in for the next."""
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)  # Larger blocks still go back at once.
    ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)


def node() -> None:
    keep_freed_memory()
    log.keep_colours()
    starting = ExitStack()
    program = ros_program("fleet_adapter_node", lambda: starting.enter_context(own_profile()))
    with starting, program as stopped, log.never_blocking():
        from fleet_adapter.node.ros.node import FleetAdapter

        adapter = FleetAdapter()
        starting.close()
        adapter.run(stopped)
        adapter.destroy_node()
