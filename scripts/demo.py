"""Run the real node against the simulated drive, and print what arrives.

The drive runs on simulated time, which waits for the node at each step. So a slow or busy machine
only makes it take longer.
"""

import argparse
import json
import math
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product

from loopback import isolate
from tooling import ROOT, say

from fleet_adapter.config import LABELS, Vehicle, load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.events.report import Level
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.ros.log import starting_middleware
from fleet_adapter.node.ros.main import ros_program
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.messages import TRACKED_OBJECTS
from fleet_adapter.simulation.drive import Drive, Stream, interleave
from fleet_adapter.simulation.options import add_drive_options

PATIENCE = 300  # Seconds to wait for the node. Emulation on a busy machine is slow.
ASK_AGAIN = 2.0  # s. An answer is lost if the node has not yet found who asked.
STEP = 25_000_000  # ns of simulated time.
STALL = (2, 4)  # From when to when, in seconds of driving.


class Demo:
    """Plays the radars and /clock to the node, and keeps what comes back."""

    def __init__(self, vehicle: Vehicle, drive: Drive, stopped: Callable[[], bool]) -> None:
        from diagnostic_msgs.msg import DiagnosticArray
        from rcl_interfaces.srv import GetParameters
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.node import Node
        from rosgraph_msgs.msg import Clock

        from fleet_adapter.node.ros.loop import Loop
        from fleet_adapter.node.ros.topics import message_class, qos

        self._drive, self._stopped = drive, stopped
        with starting_middleware():
            self._ros = ros = Node("demo", start_parameter_services=False)
        self._loop = loop = Loop(ros)
        self._clock = ros.create_publisher(Clock, "/clock", 1)
        self._streams = drive.streams()
        self._outboxes = [
            loop.outbox(message_class(role), topic, qos(role)) for topic, role, _ in self._streams
        ]

        # Not a dictionary, since a radar may be called "merged".
        self.outputs = [
            (r.name, r.settings.topics, "") for r in vehicle.radars if r.settings.enabled
        ]
        self.outputs += [("merged", vehicle.merge.topics, "merged_")] if vehicle.merge else []
        self.reports: list[bytes] = []
        self.counts, self.last = Counter(), {}  # By topic.
        inboxes = [loop.subscribe(DiagnosticArray, "/diagnostics", 10, self.reports.append)]
        for (_, topics, kind), role in product(self.outputs, ("detections", "tracks")):
            topic, role = getattr(topics, role), kind + role
            self.counts[topic], keep = 0, partial(self._keep, topic)
            inboxes.append(loop.subscribe(message_class(role), topic, qos(role), keep))
        loop.watch(inboxes)

        asker = Node("demo_client", start_parameter_services=False)
        self._client = asker.create_client(GetParameters, "/fleet_adapter/get_parameters")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(asker)

    def start_node(self, file: str, stack: ExitStack) -> None:
        """Return once the node and the demo have found each other."""
        command = [sys.executable, "-m", "fleet_adapter.node.ros", "--ros-args"]
        command += ["-p", f"config:={json.dumps(file)}", "-p", "use_sim_time:=true"]
        self._node = stack.enter_context(subprocess.Popen(command))
        stack.callback(self._node.terminate)
        stack.callback(self._node.send_signal, signal.SIGCONT)  # A stalled process cannot end.

        def readers(stream: Stream) -> int:
            """A staged publisher of the wrong type has none."""
            found = self._ros.get_subscriptions_info_by_topic(stream.topic)
            return [reader.topic_type for reader in found].count(ROLES[stream.role].type)

        def is_connected() -> bool:
            self._set_clock(self._drive.start)
            outboxes = zip(self._streams, self._outboxes, strict=True)
            return (
                all(map(self._ros.count_publishers, ["/diagnostics", *self.counts]))
                and all(box.subscribers() >= readers(stream) for stream, box in outboxes)
                and self._client.service_is_ready()
            )

        self._wait(is_connected)

    def play(self, seconds: float, stall: bool) -> list[bytes]:
        """Return the reports that came after the stall."""
        began = step_began = time.monotonic()
        start, slowness = self._drive.start, 1.0
        messages = interleave(self._streams, math.inf)
        message, stalled, resumed = next(messages, None), False, None
        for elapsed in range(STEP, round(seconds * 1e9) + 1, STEP):
            # Never faster than life. During the stall, the drive keeps the pace that it had.
            time.sleep(max(0, step_began + STEP / 1e9 * slowness - time.monotonic()))
            step_began = time.monotonic()
            if stall and elapsed == STALL[0] * 10**9:
                say(f"Stopping the node for {STALL[1] - STALL[0]} s")
                self._node.send_signal(signal.SIGSTOP)
                stalled, slowness = True, (time.monotonic() - began) / STALL[0]
            self._set_clock(start + elapsed)
            while message and message[0] <= start + elapsed:
                _, stream, data = message
                self._outboxes[stream].send(data)
                message = next(messages, None)
            if stalled and elapsed == STALL[1] * 10**9:
                self._take_messages()
                stalled, slowness, resumed = False, 1.0, len(self.reports)
                self._node.send_signal(signal.SIGCONT)
            if not stalled:
                self._wait_for_node()
        return self.reports[resumed:] if stall else []

    def _keep(self, topic: str, data: bytes) -> None:
        self.counts[topic] += 1
        self.last[topic] = data

    def _set_clock(self, stamp: int) -> None:
        message = self._clock.msg_type()
        message.clock.sec, message.clock.nanosec = divmod(stamp, 10**9)
        self._clock.publish(message)

    def _wait_for_node(self) -> None:
        """Ask it anything. After each answer it empties its queues, before it gives the next."""

        def has_answered() -> bool:
            answer = self._client.call_async(self._client.srv_type.Request())
            self._executor.spin_until_future_complete(answer, ASK_AGAIN)
            self._client.remove_pending_request(answer)
            return answer.done()

        self._wait(has_answered)
        self._take_messages()

    def _wait(self, done: Callable[[], bool]) -> None:
        give_up = time.monotonic() + PATIENCE
        while not self._stopped() and not done():
            if self._node.poll() is not None or time.monotonic() > give_up:
                sys.exit("The node has stopped; see above.")
            time.sleep(0.05)
        if self._stopped():
            sys.exit("Interrupted.")

    def _take_messages(self) -> None:
        while ready := self._loop.wait(0):
            for inbox in ready:
                inbox.deliver()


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


def run(options: argparse.Namespace, stopped: Callable[[], bool]) -> None:
    from diagnostic_msgs.msg import DiagnosticArray
    from rclpy.serialization import deserialize_message

    file = options.config or str(ROOT / "config/x2.yaml")
    vehicle = load_vehicle(file)
    demo = Demo(vehicle, Drive.from_options(options, vehicle), stopped)
    with ExitStack() as stack:
        say(f"Starting the node, for {options.seconds:g} s of driving on simulated time")
        demo.start_node(file, stack)
        started = time.monotonic()
        after_stall = demo.play(options.seconds, options.stall)
        say(f"The drive took {time.monotonic() - started:.0f} s on this machine")
    if not demo.reports:
        sys.exit("The node published nothing.")

    rows = [("output", "detections", "tracks", "objects", "nearest track")]
    for name, topics, _ in demo.outputs:
        last = nearest(demo.last[topics.tracks]) if topics.tracks in demo.last else ("", "")
        rows.append((name, demo.counts[topics.detections], demo.counts[topics.tracks], *last))
    print(f"\nMessages received, and the last frame:\n{columns(rows)}")
    for when, reports in (" just after the stall", after_stall[:1]), ("", demo.reports[-1:]):
        for report in reports:
            statuses = deserialize_message(report, DiagnosticArray).status
            print(f"\n/diagnostics{when}:")
            print(columns([(s.name, Level(ord(s.level)).name, s.message) for s in statuses]))
    if not options.fault and options.odometry == "healthy" and not all(demo.counts.values()):
        sys.exit("Some outputs stayed silent.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    add_drive_options(parser, seconds=5)
    parser.add_argument("--stall", action="store_true", help="stop the node for 2 s on the way")
    parsed = parser.parse_args()
    if parsed.stall and parsed.seconds <= STALL[1]:
        parser.error(f"--stall needs more than {STALL[1]} --seconds")
    isolate()
    with ros_program("scripts/demo") as asked_to_stop:
        run(parsed, asked_to_stop)
