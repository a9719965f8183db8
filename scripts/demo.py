"""Run the real node against the simulated drive, and print what arrives."""

import argparse
import math
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack

from loopback import isolate
from tooling import ROOT, say

from fleet_adapter.ros.main import ros_program
from fleet_adapter.simulation.options import add_drive_options
from fleet_adapter.text import columns
from fleet_adapter.wire.cdr import decode
from fleet_adapter.wire.messages import LABELS, TRACKED_OBJECTS

PATIENCE = 60  # Seconds to wait for the first output; emulation is slow.


def start(stack: ExitStack, program: str, *arguments: str) -> subprocess.Popen:
    code = f"from fleet_adapter.ros.main import {program}; {program}()"
    process = stack.enter_context(subprocess.Popen([sys.executable, "-c", code, *arguments]))
    stack.callback(process.terminate)
    return process


def nearest(data: bytes) -> tuple[int, str]:
    """Count the tracks of a message, and describe the nearest."""
    tracks = []
    for track in decode(TRACKED_OBJECTS, data)["objects"]:
        at = track["kinematics"]["pose_with_covariance"]["pose"]["position"]
        speed = track["kinematics"]["twist_with_covariance"]["twist"]["linear"]["x"]
        label = LABELS[max(track["classification"], key=lambda c: c["probability"])["label"]]
        text = f"{label} at ({at['x']:.0f}, {at['y']:.0f}) m, {speed:.1f} m/s"
        tracks.append((math.hypot(at["x"], at["y"]), text))
    return len(tracks), min(tracks, default=(0, ""))[1]


def watch(options: argparse.Namespace, stack: ExitStack, stopped) -> None:
    from diagnostic_msgs.msg import DiagnosticArray
    from rclpy.node import Node
    from rclpy.serialization import deserialize_message

    from fleet_adapter.config import load_vehicle
    from fleet_adapter.health.report import Level
    from fleet_adapter.ros.loop import Loop
    from fleet_adapter.ros.topics import message_class, qos

    file = options.config or str(ROOT / "config/six_radars.yaml")
    radars = [radar for radar in load_vehicle(file).radars if radar.settings.enabled]
    loop, reports, arrived = Loop(Node("demo")), [], defaultdict(list)
    inboxes = [loop.subscribe(DiagnosticArray, "/diagnostics", 10, reports.append)]
    for radar in radars:
        for role in "detections", "tracks":
            topic, keep = getattr(radar.settings.topics, role), arrived[radar.name, role].append
            inboxes.append(loop.subscribe(message_class(role), topic, qos("tracks"), keep))
    loop.watch(inboxes)

    say(f"Starting the node and the simulator, for {options.seconds:g} s of driving")
    faults = [f"--fault={radar}={fault.value}" for radar, fault in options.fault]
    programs = [
        start(stack, "node", "--ros-args", "-p", f"config:={file}"),
        start(stack, "simulator", f"--config={file}", *faults),
    ]
    end = time.monotonic() + PATIENCE
    while time.monotonic() < end and not stopped():
        if any(program.poll() is not None for program in programs):
            sys.exit("The node or the simulator stopped; see above.")
        loop.spin_once(0.1)
        if any(arrived.values()):
            end = min(end, time.monotonic() + options.seconds)
    stack.close()
    if not reports:
        sys.exit("The node published nothing.")

    rows = [("radar", "detections", "tracks", "objects", "nearest track")]
    for radar in radars:
        detections, tracks = arrived[radar.name, "detections"], arrived[radar.name, "tracks"]
        last = nearest(tracks[-1]) if tracks else ("", "")
        rows.append((radar.name, len(detections), len(tracks), *last))
    statuses = deserialize_message(reports[-1], DiagnosticArray).status
    print(f"\nMessages received, and the last frame:\n{columns(rows)}\n\n/diagnostics:")
    print(columns([(s.name, Level(ord(s.level)).name, s.message) for s in statuses]))
    if not options.fault and not all(arrived.values()):
        sys.exit("Some outputs stayed silent.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    add_drive_options(parser, seconds=5)
    parsed = parser.parse_args()
    isolate()
    with ros_program("scripts/demo") as asked_to_stop, ExitStack() as programs:
        watch(parsed, programs, asked_to_stop)
