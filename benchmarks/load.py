"""Play a simulated drive to several adapters at once, and watch what each uses and delivers."""

import os
import signal
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np
from rclpy.node import Node

from fleet_adapter.node.ros.loop import Loop
from fleet_adapter.node.ros.topics import message_class, qos

Message = tuple[int, str, bytes]  # Time in ns, topic and content.
_STAMP = struct.Struct("<iI")


class Contestant(AbstractContextManager):
    """One process, and the topics that are subscribed from it, each with its role."""

    def __init__(self, command: list[str], outputs: dict[str, str]) -> None:
        self.outputs = outputs
        self.ages: dict[str, list[float]] = {topic: [] for topic in outputs}
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed on exit)
        self._process = subprocess.Popen(
            command, stdout=self._log, stderr=self._log, start_new_session=True
        )
        self._proc = Path(f"/proc/{self._process.pid}")

    def __exit__(self, *_: object) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGINT)
            self._process.wait()
        self._log.close()

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read()

    def receive(self, topic: str, data: bytes) -> None:
        sec, nanosec = _STAMP.unpack_from(data, 4)
        self.ages[topic].append(time.time() - sec - nanosec / 1e9)

    def cpu_seconds(self) -> float:
        threads = self._proc.glob("task/*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def megabytes(self) -> float:
        """Return the PSS: private memory, and a share of what other processes map too."""
        words = (self._proc / "smaps_rollup").read_text().split()
        return int(words[words.index("Pss:") + 1]) * 1024 / 1e6


class Load(AbstractContextManager):
    """Sends each message when it is due, stamped by the system's clock."""

    def __init__(
        self,
        roles: dict[str, str],
        messages: Iterator[Message],
        contestants: dict[str, Contestant],
        stamp_on_sending: bool,
    ) -> None:
        self._roles, self._messages, self._contestants = roles, messages, contestants
        self._stamp_on_sending = stamp_on_sending
        self._node = Node("load", start_parameter_services=False)
        self._loop = loop = Loop(self._node)
        self._send = {
            topic: loop.advertise(message_class(role), topic, qos(role))
            for topic, role in roles.items()
        }
        loop.watch(
            [
                loop.subscribe(message_class(role), topic, qos(role), partial(each.receive, topic))
                for each in contestants.values()
                for topic, role in each.outputs.items()
            ]
        )
        self._next = next(messages)
        self._shift = time.time_ns() - self._next[0]

    def __exit__(self, *_: object) -> None:
        self._node.destroy_node()

    def measure(self, seconds: float) -> dict[str, dict[str, float]]:
        before = {name: each.cpu_seconds() for name, each in self._contestants.items()}
        for each in self._contestants.values():
            for ages in each.ages.values():
                ages.clear()
        frames = self._play(seconds)
        results = {}
        for name, each in self._contestants.items():
            ages = [age for ages in each.ages.values() for age in ages]
            median, tail = np.percentile(ages or [np.nan], [50, 99]) * 1e3
            results[name] = {
                "cpu": (each.cpu_seconds() - before[name]) / frames * 1e6,
                "median": median,
                "p99": tail,
                "rate": min(map(len, each.ages.values())) / seconds,
                "pss": each.megabytes(),
            }
        return results

    def _play(self, seconds: float) -> int:
        """Return the number of RadarObjects frames sent."""
        end, frames = self._next[0] + seconds * 1e9, 0
        while self._next[0] < end:
            due, topic, data = self._next
            self._loop.spin_once(0)
            while (left := due + self._shift - time.time_ns()) > 0:
                self._loop.spin_once(left / 1e9)
            if self._roles[topic] != "tf_static":
                sec, nanosec = _STAMP.unpack_from(data, 4)
                stamp = sec * 10**9 + nanosec + self._shift
                stamp = time.time_ns() if self._stamp_on_sending else stamp
                data = data[:4] + _STAMP.pack(*divmod(stamp, 10**9)) + data[4 + _STAMP.size :]
            self._send[topic](data)
            frames += self._roles[topic] == "objects"
            self._next = next(self._messages)
        return frames
