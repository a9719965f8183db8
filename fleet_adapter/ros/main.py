"""Start and stop the two ROS programs. Imports are late, so that signals are ours at once."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def ros_program(name: str) -> Iterator[Callable[[], bool]]:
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

        import fleet_adapter.ros.topics  # noqa: F401
    except ImportError as error:
        sys.exit(f"{name} needs a sourced ROS 2 with the Autoware messages: {error}")
    from rclpy.exceptions import ParameterException
    from rclpy.signals import SignalHandlerOptions

    from fleet_adapter.config import ConfigError

    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        sys.exit(f"{name}: {error}")
    try:
        yield lambda: bool(received)
    except (ConfigError, ParameterException) as error:
        sys.exit(str(error))
    finally:
        rclpy.shutdown()


def node() -> None:
    with ros_program("fleet_adapter_node") as stopped:
        from fleet_adapter.ros.node import FleetAdapter

        adapter = FleetAdapter()
        adapter.run(stopped)
        adapter.destroy_node()


def simulator() -> None:
    with ros_program("fleet_adapter_simulator") as stopped:
        from fleet_adapter.ros.simulator import simulate

        simulate(stopped)
