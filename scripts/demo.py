"""Run the real node against the simulated drive, and print what arrives."""

import argparse
import math
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack

from loopback import isolate
from tooling import ROOT, say

from fleet_adapter.config import LABELS
from fleet_adapter.config.text import columns
from fleet_adapter.node.ros.main import ros_program
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.messages import TRACKED_OBJECTS
from fleet_adapter.simulation.options import add_drive_options

PATIENCE = 60  # Seconds to wait for the first output; emulation is slow.
STALL = (2, 4)  # From when to when, in seconds of driving.
PROGRAMS = {
    "node": "from fleet_adapter.node.ros.main import node; node()",
    "simulator": "from fleet_adapter.simulation.ros import main; main()",
}


def start(stack: ExitStack, program: str, *arguments: str) -> subprocess.Popen:
    code = PROGRAMS[program]
    process = stack.enter_context(subprocess.Popen([sys.executable, "-c", code, *arguments]))
    stack.callback(process.terminate)
    stack.callback(process.send_signal, signal.SIGCONT)  # A stalled process cannot end.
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
    from fleet_adapter.node.events.report import Level
    from fleet_adapter.node.ros.loop import Loop
    from fleet_adapter.node.ros.topics import message_class, qos

    file = options.config or str(ROOT / "config/x2.yaml")
    vehicle = load_vehicle(file)
    # Not a dictionary, since a radar may be called "merged".
    outputs = [(r.name, r.settings.topics, "") for r in vehicle.radars if r.settings.enabled]
    own = [topics.tracks for _, topics, _ in outputs]
    if vehicle.merge:
        outputs.append(("merged", vehicle.merge.topics, "merged_"))
    demo = Node("demo")
    loop, reports, arrived = Loop(demo), [], defaultdict(list)
    inboxes = [loop.subscribe(DiagnosticArray, "/diagnostics", 10, reports.append)]
    for _, topics, kind in outputs:
        for role in "detections", "tracks":
            topic, role = getattr(topics, role), kind + role
            keep = arrived[topic].append
            inboxes.append(loop.subscribe(message_class(role), topic, qos(role), keep))
    loop.watch(inboxes)

    say(f"Starting the node and the simulator, for {options.seconds:g} s of driving")
    demos_own = argparse.ArgumentParser()  # All other arguments are the simulator's.
    demos_own.add_argument("--seconds")
    demos_own.add_argument("--stall", action="store_true")
    _, drive = demos_own.parse_known_args()
    programs = [start(stack, "simulator", f"--config={file}", *drive)]

    def spin(seconds: float, done=lambda: False) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and not stopped() and not done():
            if any(program.poll() is not None for program in programs):
                sys.exit("The node or the simulator stopped; see above.")
            loop.spin_once(0.1)

    # The simulator first listens for real radars, and a node would report its silence as an error.
    # A fault comes early in the drive, though, so for that the node must be running already.
    if not options.fault:
        inputs = [r.settings.topics.objects for r in vehicle.radars]
        spin(PATIENCE, lambda: any(map(demo.count_publishers, inputs)))
    programs.append(node := start(stack, "node", "--ros-args", "-p", f"config:={file}"))
    spin(PATIENCE, lambda: any(arrived[topic] for topic in own))
    after_stall = []
    if options.stall:
        spin(STALL[0])
        say(f"Stopping the node for {STALL[1] - STALL[0]} s")
        node.send_signal(signal.SIGSTOP)
        spin(STALL[1] - STALL[0])
        reports.clear()
        node.send_signal(signal.SIGCONT)
        spin(PATIENCE, lambda: reports)
        after_stall = reports[:1]
    spin(options.seconds - STALL[1] * options.stall)
    stack.close()
    if not reports:
        sys.exit("The node published nothing.")

    rows = [("output", "detections", "tracks", "objects", "nearest track")]
    for name, topics, _ in outputs:
        detections, tracks = arrived[topics.detections], arrived[topics.tracks]
        last = nearest(tracks[-1]) if tracks else ("", "")
        rows.append((name, len(detections), len(tracks), *last))
    print(f"\nMessages received, and the last frame:\n{columns(rows)}")
    for when, chosen in (" just after the stall", after_stall), ("", reports[-1:]):
        for report in chosen:
            statuses = deserialize_message(report, DiagnosticArray).status
            print(f"\n/diagnostics{when}:")
            print(columns([(s.name, Level(ord(s.level)).name, s.message) for s in statuses]))
    if not options.fault and options.odometry == "healthy" and not all(arrived.values()):
        sys.exit("Some outputs stayed silent.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    add_drive_options(parser, seconds=5)
    parser.add_argument("--stall", action="store_true", help="stop the node for 2 s on the way")
    parsed = parser.parse_args()
    if parsed.stall and parsed.seconds <= STALL[1]:
        parser.error(f"--stall needs more than {STALL[1]} --seconds")
    isolate()
    with ros_program("scripts/demo") as asked_to_stop, ExitStack() as programs:
        watch(parsed, programs, asked_to_stop)
