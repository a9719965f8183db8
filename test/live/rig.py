"""Real processes on a private domain, and a node that talks to them."""

import multiprocessing
import os
import struct
import sys
import threading
import time
from collections import defaultdict

import pytest
from helpers import ROOT, frame
from processes import EMULATED, PATIENCE, Fork, Process

for module in "rclpy", "autoware_sensing_msgs", "autoware_perception_msgs":
    pytest.importorskip(module, reason=f"needs ROS 2 with {module}; scripts/test sets one up")
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces import srv
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message

from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.ros.topics import message_class, qos
from fleet_adapter.simulation.drivers import radar_info

sys.path.append(str(ROOT / "scripts"))
from loopback import isolate

if EMULATED:  # The server that makes each Fork inherits these when the first test needs it.
    os.environ["PYTHONPATH"] = f"{ROOT}/test/live:{ROOT}/test:{os.environ['PYTHONPATH']}"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    multiprocessing.set_forkserver_preload(["processes", "program"])

RATE = 20  # Hz, of a streaming driver.
FEW = 0.03  # The share of frames that a busy machine may lose.
PEER, PROGRAM = ROOT / "test/live/peer.py", ROOT / "test/live/program.py"
COMMON = """
common:
  topics:
    objects: /{name}/objects
    radar_info: /{name}/radar_info
    detections: /{name}/detections
    tracks: /{name}/tracks
  timeout: 3
"""


class Driver(threading.Thread):
    """Publishes a frame over and over, stamped by `clock`, and a RadarInfo now and then."""

    def __init__(self, objects, info, data):
        super().__init__()
        self.stamps = []
        self.clock, self.rate = time.time_ns, RATE
        self._publishers, self._data = (objects, info), data
        self.sending = threading.Lock()  # Hold it to keep the driver quiet.
        self._stopping = threading.Event()
        self.start()

    def run(self):
        (objects, info), due = self._publishers, time.monotonic()
        while not self._stopping.wait(due - time.monotonic()):
            with self.sending:
                if len(self.stamps) % (RATE // 2) == 0:
                    info.publish(radar_info(0, "radar"))
                self.stamps.append(struct.pack("<iI", *divmod(self.clock(), 10**9)))
                objects.publish(self._data[:4] + self.stamps[-1] + self._data[12:])
            due = max(due, time.monotonic() - 0.5 / self.rate) + 1 / self.rate  # Never a burst.

    def stop(self):
        self._stopping.set()
        self.join()


class Rig:
    def __init__(self, folder):
        isolate()
        self.folder = folder
        self.processes = []
        self.received = defaultdict(list)
        self.reports = []
        self.publishers = {}
        self.drivers = {}
        self.target = "/fleet_adapter"  # The node whose services are called.
        self._clients = {}
        self._stamp = 0
        self._context = rclpy.Context()
        self._context.init(args=[])
        self.node = rclpy.create_node("rig", context=self._context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self.reports.append, 10)

    def close(self):
        for driver in self.drivers.values():
            driver.stop()
        for process in self.processes:
            process.end()
            print(process.args, process.log)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        for sign_of_trouble in "Traceback", "XMLPARSER":
            assert not any(sign_of_trouble in process.log for process in self.processes)

    def run(self, *command, **options):
        scripts = PEER, PROGRAM
        if EMULATED and command[1] in scripts and "stderr" not in options:
            self.processes.append(Fork(command[1:], self.folder, **options))
        else:
            self.processes.append(Process(command, self.folder, **options))
        return self.processes[-1]

    def program(self, name, *arguments, **options):
        return self.run(sys.executable, PROGRAM, name, *arguments, **options)

    def vehicle(self, *radars, sections=""):
        (self.folder / "vehicle.yaml").write_text(
            COMMON + sections + "\nradars:\n" + "".join(f"  {r}:\n" for r in radars)
        )
        return "vehicle.yaml"

    def adapter(self, file, *ros_arguments, **options):
        return self.program(
            "node", "--ros-args", "-p", f"config:={file}", *ros_arguments, **options
        )

    def start(self, *radars):
        """Start the node, and play a healthy driver for each radar until it converts."""
        adapter = self.adapter(self.vehicle(*radars))
        for radar in radars:
            self.drive(radar)
        return adapter

    def drive(self, radar):
        self.listen(f"/{radar}/detections", "detections")
        tracks = self.listen(f"/{radar}/tracks", "tracks")
        before = len(tracks)

        def converts():
            self.send(f"/{radar}/radar_info", "radar_info", radar_info(0, radar))
            self.send(f"/{radar}/objects", "objects", frame(stamp=time.time_ns()))
            self.pause(0.2)
            return len(tracks) > before

        self.until(converts)
        self.convert(radar)

    def play(self, radar, **changes):
        """Start a steady driver in the background."""
        roles = "objects", "radar_info"
        objects, info = (self.advertise(f"/{radar}/{role}", role) for role in roles)
        self.drivers[radar] = Driver(objects, info, frame(**changes))
        return self.drivers[radar]

    def stream(self, *radars, like="tracks", **changes):
        """Play steady drivers in the background, and return once their frames come out."""
        for radar in radars:
            # The node's queue holds five frames, and an emulated node pauses for longer.
            self.play(radar, **changes).rate = RATE / 2 if EMULATED else RATE
        for radar in radars:
            for role in "detections", "tracks":
                got = self.listen(f"/{radar}/{role}", role, like)
                kept = len(got) + ROLES[role].depth
                self.until(lambda got=got, kept=kept: len(got) > kept)

    def lost(self, *radars, seconds=5, during=lambda: None):
        """Return the share of the streamed frames that an output lacks, over a time and a call."""
        drivers = {radar: self.drivers[radar] for radar in radars}
        first = {radar: len(driver.stamps) for radar, driver in drivers.items()}
        during()
        self.pause(seconds)
        sent = {radar: set(driver.stamps[first[radar] :]) for radar, driver in drivers.items()}
        self.pause(1)
        missing = [
            stamps - {data[4:12] for data in self.received[f"/{radar}/{role}"]}
            for radar, stamps in sent.items()
            for role in ("detections", "tracks")
        ]
        return sum(map(len, missing)) / (2 * sum(map(len, sent.values())))

    def slow_down(self, *radars):
        """Halve these drivers' rate until this machine has time to spare, even if it emulates."""
        for _ in range(3):
            cpu, started = time.process_time(), time.monotonic()
            lost = self.lost(*radars, seconds=2)
            if not lost and time.process_time() - cpu < (time.monotonic() - started) / 2:
                return
            for radar in radars:
                self.drivers[radar].rate /= 2
            self.pause(2)

    def until(self, condition, step=0.05):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, [
                status.message for report in self.reports[-1:] for status in report.status
            ]
            self._executor.spin_once(timeout_sec=step)
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, min(seconds, 0.05))

    def listen(self, topic, role, like="tracks"):
        """Collect a topic's messages as bytes, with the QoS of the role `like`."""
        if topic not in self.received:
            keep = self.received[topic].append
            self.node.create_subscription(message_class(role), topic, keep, qos(like), raw=True)
        return self.received[topic]

    def advertise(self, topic, role):
        if topic not in self.publishers:
            publisher = self.node.create_publisher(message_class(role), topic, qos("objects"))
            self.publishers[topic] = publisher
            self.until(publisher.get_subscription_count)
        return self.publishers[topic]

    def send(self, topic, role, data):
        self.advertise(topic, role).publish(data)

    def convert(self, radar, sec=None, **changes):
        """Send one frame once, and return it from both outputs, as rclpy decodes it."""
        self._stamp += 1
        data = frame(stamp=time.time_ns() if sec is None else sec * 10**9 + self._stamp, **changes)
        self.send(f"/{radar}/objects", "objects", data)
        results = []
        for role in "detections", "tracks":
            got = self.received[f"/{radar}/{role}"]
            self.until(lambda got=got: got and got[-1][4:12] == data[4:12])
            results.append(deserialize_message(got[-1], message_class(role)))
        return results

    def status(self, radar, begins=""):
        """Wait for a new report in which the radar's message begins so."""
        self.reports.clear()

        def matching():
            statuses = self.reports[-1].status if self.reports else []
            return [s for s in statuses if s.hardware_id == radar and s.message.startswith(begins)]

        return self.until(matching)[0]

    def values(self, radar):
        return {entry.key: entry.value for entry in self.status(radar).values}

    def call(self, kind, service, **request):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"{self.target}/{service}")
            self.until(self._clients[service].service_is_ready)
            self.pause(0.5)  # The service's answer may take longer to find us.
        future = self._clients[service].call_async(kind.Request(**request))
        self.until(future.done)
        return future.result()

    def get(self, *names):
        values = self.call(srv.GetParameters, "get_parameters", names=list(names)).values
        fields = {1: "bool_value", 2: "integer_value", 3: "double_value", 4: "string_value"}
        fields |= {8: "double_array_value", 9: "string_array_value"}
        return [getattr(value, fields[value.type]) for value in values]

    def set(self, values, atomically=False):
        """Return the reasons of the refusals."""
        parameters = [Parameter(n, value=v).to_parameter_msg() for n, v in values.items()]
        if atomically:
            service = "set_parameters_atomically"
            results = [
                self.call(srv.SetParametersAtomically, service, parameters=parameters).result
            ]
        else:
            results = self.call(srv.SetParameters, "set_parameters", parameters=parameters).results
        return [result.reason for result in results if not result.successful]
