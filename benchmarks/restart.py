"""Measure how long the merged output has no objects after a crash, under the launch file.

Needs a sourced workspace in which fleet_adapter is built.
"""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "scripts")]

import rclpy
from loopback import isolate

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.ros.loop import Loop
from fleet_adapter.node.ros.topics import message_class, qos

VEHICLE = ROOT / "config/x2.yaml"
CRASHES = 5  # After more in a row, the launch file pauses for longer.
EMPTY = 100  # Bytes. A message without objects is shorter.


def main() -> None:
    isolate()
    rclpy.init(args=[])
    loop, arrivals, role = Loop(rclpy.create_node("restart")), [], "merged_detections"

    def note(data: bytes) -> None:
        if len(data) > EMPTY:
            arrivals.append(time.monotonic())

    def wait_for_objects(seconds: float) -> None:
        """Return once objects have come for this long."""
        arrivals.clear()
        give_up = time.monotonic() + 60
        while not (arrivals and arrivals[-1] > arrivals[0] + seconds):
            loop.spin_once(0.1)
            if time.monotonic() > give_up:
                sys.exit(f"{Path(log.name).read_text()}\nNo objects came")

    topic = load_vehicle(VEHICLE).merge.topics.detections
    loop.watch([loop.subscribe(message_class(role), topic, qos(role), note)])
    with tempfile.NamedTemporaryFile() as log, ExitStack() as stack:
        for verb, *arguments in (
            ("launch", "fleet_adapter.launch.py", f"config:={VEHICLE}"),
            ("run", "fleet_adapter_simulator", f"--config={VEHICLE}"),
        ):
            command = ["ros2", verb, "fleet_adapter", *arguments]
            child = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
            stack.callback(child.wait)
            stack.callback(os.killpg, child.pid, signal.SIGINT)
        wait_for_objects(2)
        for _ in range(CRASHES):
            *_, pid = re.findall(r"started with pid \[(\d+)\]", Path(log.name).read_text())
            os.kill(int(pid), signal.SIGKILL)
            last = arrivals[-1]
            wait_for_objects(random.uniform(2, 3))
            print(f"no objects for {arrivals[0] - last:.1f} s")


if __name__ == "__main__":
    main()
