"""Play the radars, subscribe to both outputs, and watch what one adapter process uses."""

import os
import random
import signal
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from rclpy.node import Node

from fleet_adapter.ros.loop import Loop
from fleet_adapter.ros.topics import message_class, qos
from fleet_adapter.simulation.ars548 import radar_info, radar_objects
from fleet_adapter.simulation.objects import sample
from fleet_adapter.wire.cdr import decode, encode
from fleet_adapter.wire.messages import RADAR_OBJECTS

TOPICS = {
    "objects": "/sensing/radar/{name}/radar_objects",
    "radar_info": "/sensing/radar/{name}/radar_info",
    "detections": "/sensing/radar/{name}/detected_objects",
    "tracks": "/sensing/radar/{name}/tracked_objects",
}
_STAMP = slice(4, 12)


@dataclass(frozen=True)
class Scenario:
    radars: int = 6
    rate: int = 20
    objects: range = range(50, 51)
    mixed_classes: bool = False
    frame_ids: tuple[str, ...] = ("base_link",)

    @property
    def names(self) -> list[str]:
        return [f"radar_{index}" for index in range(self.radars)]

    def frames(self) -> list[bytes]:
        """Make the frames that are sent in turn: one of each object count, and 19 at least."""
        rng = random.Random(0)
        counts = list(self.objects) * -(-19 // len(self.objects))
        rng.shuffle(counts)
        frames = []
        for step, count in enumerate(counts):
            data = radar_objects(0, sample(count), rng.choice(self.frame_ids))
            if self.mixed_classes and (len(self.objects) == 1 or step % 2):
                message = decode(RADAR_OBJECTS, data)
                for entry in message["objects"]:
                    del entry["classifications"][rng.randint(1, 8) :]
                data = encode(RADAR_OBJECTS, message)
            frames.append(data)
        return frames


class Load(AbstractContextManager):
    """Starts an adapter, and returns from the constructor once every radar converts."""

    def __init__(self, scenario: Scenario, frames: list[bytes], command: list[str]) -> None:
        self._scenario, self._frames = scenario, frames
        self._sent = 0
        self._pending: dict[bytes, list[float]] = {}  # The time sent, then the times received.
        self._latencies: list[float] = []
        self._alive: set[tuple[str, str]] = set()
        self._node = Node("load", start_parameter_services=False)
        self._loop = loop = Loop(self._node)
        self._publish: dict[tuple[str, str], Callable[[bytes], None]] = {}
        inboxes = []
        for name in scenario.names:
            for role, pattern in TOPICS.items():
                kind, topic = message_class(role), pattern.format(name=name)
                if role in ("objects", "radar_info"):
                    self._publish[name, role] = loop.advertise(kind, topic, qos("objects"))
                else:
                    inboxes.append(
                        loop.subscribe(
                            kind, topic, qos("tracks"), partial(self._receive, name, role)
                        )
                    )
        loop.watch(inboxes)
        self._info = radar_info(0, "radar_link")

        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed on exit)
        started = time.monotonic()
        self._process = subprocess.Popen(
            command, stdout=self._log, stderr=self._log, start_new_session=True
        )
        try:
            while len(self._alive) < len(inboxes):
                if self._process.poll() is not None or time.monotonic() > started + 30:
                    self._log.seek(0)
                    raise SystemExit(f"{self._log.read()}\nNo output from: {' '.join(command)}")
                self._play(scenario.radars, info_every=1)
        except BaseException:
            self.__exit__()
            raise
        self.seconds_to_ready = time.monotonic() - started

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()
        self._node.destroy_node()

    def stop(self) -> float:
        """End the adapter as Ctrl-C would, and return the seconds that it took."""
        started = time.monotonic()
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGINT)
            self._process.wait()
        return time.monotonic() - started

    def measure(self, seconds: float) -> dict[str, float]:
        """Send frames for a time. Radars take turns, so that each frame is a wake-up of its own."""
        self._drain()
        self._pending.clear()
        self._latencies.clear()
        frames = round(seconds * self._scenario.rate) * self._scenario.radars
        before = self._cpu_seconds()
        self._play(frames, info_every=self._scenario.rate // 2)
        self._drain()
        used = self._cpu_seconds() - before
        median, tail = np.percentile(self._latencies or [np.nan], [50, 99]) * 1e6
        return {
            "frames": frames,
            "lost": len(self._pending),
            "cpu": used / frames * 1e6,
            "median": median,
            "p99": tail,
            "pss": self._pss_megabytes(),
        }

    def _play(self, frames: int, info_every: int) -> None:
        names, due = self._scenario.names, time.monotonic()
        for _ in range(frames):
            turn, radar = divmod(self._sent, len(names))
            self._sent += 1
            stamp = struct.pack("<iI", self._sent, 0)
            data = self._frames[self._sent % len(self._frames)]
            data = data[: _STAMP.start] + stamp + data[_STAMP.stop :]
            self._pending[stamp] = [time.monotonic()]
            self._publish[names[radar], "objects"](data)
            period = 1 / self._scenario.rate / len(names)
            due += period
            if turn % info_every == 0:
                self._spin_until(due - period / 2)
                info = self._info[: _STAMP.start] + stamp + self._info[_STAMP.stop :]
                self._publish[names[radar], "radar_info"](info)
            self._spin_until(due)

    def _spin_until(self, end: float) -> None:
        self._loop.spin_once(max(0, end - time.monotonic()))
        while (left := end - time.monotonic()) > 0:
            self._loop.spin_once(left)

    def _drain(self) -> None:
        end = time.monotonic() + 1
        while self._pending and time.monotonic() < end:
            self._loop.spin_once(0.01)

    def _receive(self, name: str, role: str, data: bytes) -> None:
        self._alive.add((name, role))
        if times := self._pending.get(data[_STAMP]):
            times.append(time.monotonic())
            if len(times) == 3:
                self._latencies.append(times[2] - times[0])
                del self._pending[data[_STAMP]]

    def _cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self._process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def _pss_megabytes(self) -> float:
        words = Path(f"/proc/{self._process.pid}/smaps_rollup").read_text().split()
        return int(words[words.index("Pss:") + 1]) * 1024 / 1e6
