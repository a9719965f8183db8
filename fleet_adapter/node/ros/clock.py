"""Keep the manager's clock at the node's time: the system's, or that of /clock."""

from contextlib import suppress
from time import monotonic, time

from rclpy.node import Node
from rclpy.time import Time

from fleet_adapter.node.ros.loop import Inbox, clock_subscription
from fleet_adapter.node.timing.clock import Clock, Pace
from fleet_adapter.node.wire.cdr import DecodeError, decode

_INTERRUPTED = 0.005  # s. Two clocks that were read so far apart would seem to show a step.


class ClockReader:
    """/clock never ends a wait. Its queue holds the newest message, which is read on demand."""

    def __init__(self, node: Node, clock: Clock) -> None:
        self._node, self._clock, self.pace = node, clock, Pace(clock)
        self._subscription = None
        self._inbox: Inbox | None = None
        self.follow_parameter()
        self.read()

    def follow_parameter(self) -> None:
        """Call this whenever `use_sim_time` may have changed."""
        if (subscription := clock_subscription(self._node)) is not self._subscription:
            self._subscription = subscription
            self._inbox = subscription and Inbox(subscription, self._on_clock)
            self.pace.switch(subscription is not None, monotonic())
            self.read()

    def read(self) -> float:
        """Set the clock, and return the manager's `now`."""
        if self._inbox:
            self._inbox.deliver()
            return self.pace.now(monotonic())
        before, seconds, steady = monotonic(), time(), monotonic()
        now = self.pace.now(steady)
        if steady - before < _INTERRUPTED:
            self._clock.set(seconds, now)
        return now

    def share(self) -> None:
        """Pass the time on to rclpy, which stamps parameter events with it."""
        if self._inbox:
            seconds = max(0.0, self._clock.at(self.read()))
            self._node.get_clock().set_ros_time_override(Time(nanoseconds=round(seconds * 1e9)))

    def _on_clock(self, data: bytes) -> None:
        with suppress(DecodeError):
            stamp = decode("builtin_interfaces/msg/Time", data)
            self.pace.follow(stamp["sec"] + stamp["nanosec"] / 1e9, monotonic())
