"""Run other ROS programs on simulated time, which advances only when they are idle.

So a busy machine makes a run slower, but does not change its result. This reads Linux's /proc.
"""

import os
import struct
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import rclpy
from load import Contestant
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from fleet_adapter.node.ros.loop import Loop
from fleet_adapter.node.ros.topics import message_class
from fleet_adapter.node.wire.cdr import LITTLE_ENDIAN

PATIENCE = 120  # s
TF2_RETRY = 0.011  # s. While tf2 waits for a transform, it sleeps for 10 ms of real time at once.


class Program(Contestant):
    def __init__(self, command: list[str]) -> None:
        super().__init__(command, {})

    def threads(self) -> list[Path]:
        return list(self._proc.glob("task/*"))

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def waits_for_a_transform(self) -> bool:
        return "nanosleep" in (self._proc / "wchan").read_text()


class LockStep(ExitStack):
    """Starts the programs, and ends them on leaving."""

    def __init__(self, commands: list[list[str]]) -> None:
        super().__init__()
        self.node = Node("lock_step", start_parameter_services=False)
        self.callback(self.node.destroy_node)
        self._programs = [self.enter_context(Program(command)) for command in commands]
        self._loop, self._inboxes, self._threads = Loop(self.node), [], []
        self._clock = self._loop.advertise(Clock, "/clock", 10)

    def advertise(self, topic: str, role: str) -> Callable[[bytes], None]:
        """Give a publisher, once it has a subscriber."""
        outbox = self._loop.outbox(message_class(role), topic, 10)
        self.wait_for(f"a subscriber on {topic}", outbox.subscribers)
        return outbox.send

    def subscribe(self, topic: str, role: str, callback: Callable[[bytes], object]) -> None:
        self._inboxes.append(self._loop.subscribe(message_class(role), topic, 10, callback))
        self._loop.watch(self._inboxes)
        self.wait_for(f"a publisher on {topic}", lambda: self.node.count_publishers(topic))

    def use_simulated_time(self, namespace: str) -> None:
        """Set `use_sim_time` on all nodes of a namespace."""
        parameter = Parameter("use_sim_time", value=True).to_parameter_msg()
        for service, _ in self.node.get_service_names_and_types():
            if service.startswith(namespace) and service.endswith("/set_parameters"):
                client = self.node.create_client(SetParameters, service)
                self.wait_for(service, client.service_is_ready)
                answer = client.call_async(SetParameters.Request(parameters=[parameter]))
                rclpy.spin_until_future_complete(self.node, answer, timeout_sec=PATIENCE)
                self.wait_for(f"an answer from {service}", answer.done)

    def begin(self) -> None:
        """Let discovery finish, and forget what was published on the system's time."""
        time.sleep(1)
        for inbox in self._inboxes:
            while inbox.take():
                pass
        # Our own threads count too, since they take in what the programs publish.
        own = [path for path in Path("/proc/self/task").iterdir() if path.name != str(os.getpid())]
        for thread in own + [thread for each in self._programs for thread in each.threads()]:
            self._threads.append(self.enter_context((thread / "stat").open("rb")).fileno())

    def set_time(self, now: int) -> None:
        self._clock(LITTLE_ENDIAN + struct.pack("<iI", *divmod(now, 10**9)))
        self.settle()

    def settle(self) -> None:
        """Return when the programs have done all that they can, and their messages are served."""
        self._wait_until_idle()
        if any(program.waits_for_a_transform() for program in self._programs):
            time.sleep(TF2_RETRY)
            self._wait_until_idle()
        while ready := self._loop.wait(0):
            for inbox in ready:
                inbox.deliver()
            self._wait_until_idle()

    def _wait_until_idle(self) -> None:
        """Look at each thread twice, since one may wake another that was just seen asleep."""
        self.wait_for("the programs to be idle", lambda: all(map(_is_asleep, self._threads * 2)))

    def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        end = time.monotonic() + PATIENCE
        while time.monotonic() < end and not any(each.has_ended() for each in self._programs):
            if condition():
                return
            time.sleep(0.0003)
        sys.exit(f"{''.join(each.log() for each in self._programs)}\nGave up waiting for {what}")


def _is_asleep(stat: int) -> bool:
    try:
        return os.pread(stat, 64, 0).rpartition(b") ")[2][:1] not in b"RD"
    except ProcessLookupError:  # The thread has ended.
        return True
