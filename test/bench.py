"""A manager with a hand-driven clock, and the messages to feed it."""

import cmath
import math
from collections import defaultdict

import numpy as np
from helpers import frame

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire import cdr
from fleet_adapter.node.wire.messages import ODOMETRY, RADAR_TRACKS, TF_MESSAGE
from fleet_adapter.simulation.drivers import radar_info

EPOCH = 1_700_000_000


def ns(seconds):
    """The stamp of a time on the bench's clock."""
    return EPOCH * 10**9 + round(seconds * 1e9)


def header(seconds, frame_id):
    sec, nanosec = divmod(ns(seconds), 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame_id}


def xyz(plane=0j, z=0.0):
    return {"x": plane.real, "y": plane.imag, "z": z}


def about_z(yaw):
    return 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)


def transforms(*links):
    """Each link is parent, child, translation and quaternion."""
    entries = [
        {
            "header": header(0, parent),
            "child_frame_id": child,
            "transform": {
                "translation": dict(zip("xyz", shift, strict=True)),
                "rotation": dict(zip("xyzw", turn, strict=True)),
            },
        }
        for parent, child, shift, turn in links
    ]
    return cdr.encode(TF_MESSAGE, {"transforms": entries})


def odometry(seconds, velocity=0j, yaw_rate=0.0, child="base_link", frame_id="map"):
    pose = {"position": xyz(), "orientation": xyz() | {"w": 1}}
    twist = {"linear": xyz(velocity), "angular": xyz(z=yaw_rate)}
    content = {
        "header": header(seconds, frame_id),
        "child_frame_id": child,
        "pose": {"pose": pose, "covariance": [0] * 36},
        "twist": {"twist": twist, "covariance": [0] * 36},
    }
    return cdr.encode(ODOMETRY, content)


def track(number=1, position=20 + 0j, velocity=0j, acceleration=0j, **changes):
    return {
        "uuid": {"uuid": list(number.to_bytes(16, "little"))},
        "position": xyz(position),
        "velocity": xyz(velocity),
        "acceleration": xyz(acceleration),
        "size": xyz(4 + 2j, 1.5),
        "classification": 32001,
        **{
            f"{vector}_covariance": [1, 0, 0, 4, 0, 1]
            for vector in ("position", "velocity", "acceleration", "size")
        },
        **changes,
    }


def radar_tracks(seconds, frame_id, *tracks):
    return cdr.encode(RADAR_TRACKS, {"header": header(seconds, frame_id), "tracks": tracks})


class Seen:
    """An output object, with its vectors as x + iy in the frame of its message."""

    def __init__(self, entry):
        self.entry, self.kinematics = entry, entry["kinematics"]
        pose = self.kinematics["pose_with_covariance"]["pose"]
        linear = self.kinematics["twist_with_covariance"]["twist"]["linear"]
        self.yaw = 2 * math.atan2(pose["orientation"]["z"], pose["orientation"]["w"])
        self.position = complex(pose["position"]["x"], pose["position"]["y"])
        self.velocity = complex(linear["x"], linear["y"]) * cmath.rect(1, self.yaw)
        self.size = tuple(entry["shape"]["dimensions"].values())
        self.uuid = bytes(entry["object_id"]["uuid"]) if "object_id" in entry else None

    def covariance(self, block):
        """xx, xy and yy."""
        return [self.kinematics[f"{block}_with_covariance"]["covariance"][i] for i in (0, 1, 7)]


class Message(list):
    def __init__(self, kind, data):
        content = cdr.decode(kind, data, 5000)
        super().__init__(map(Seen, content["objects"]))
        stamp, self.frame_id = content["header"].values()
        self.stamp = stamp["sec"] * 10**9 + stamp["nanosec"]


class Bench:
    def __init__(self, file, latched=True, live=False):
        self.now = 0.0
        self.publishers = {}
        self.manager = Manager(load_vehicle(file), lambda t: self.publishers.get(t, []), 0.0, live)
        self.manager.clock.set(EPOCH, 0.0)
        self.sent = defaultdict(list)  # By topic.
        self.history = defaultdict(list)  # The reports, by name.
        for port in self.manager.outputs:
            port.send = self.sent[port.topic].append
        for name, radar in self.manager.pipelines.items():
            if latched and radar.latch:
                radar.radar_info.receive(radar_info(0, name), 0)

    def until(self, now):
        while (due := self.manager.deadline) <= now + 1e-9:
            self.tick(due)
        self.now = now

    def tick(self, now):
        self.now = now
        for report in self.manager.tick(now):
            self.history[report.name].append(report)

    def send(self, radar, data):
        self.manager.pipelines[radar].frames.receive(data, self.now)

    def frame(self, radar, seconds=None, count=None, **changes):
        """Send a frame that is stamped now, or at a time."""
        count = len(changes.get("position", "abc")) if count is None else count
        changes = {name: np.array(v) if isinstance(v, list) else v for name, v in changes.items()}
        self.send(radar, frame(count, ns(self.now if seconds is None else seconds), **changes))

    def ego(self, role, data):
        getattr(self.manager.ego, role).receive(data, self.now)

    def messages(self, role, radar=None, last=0):
        ports = (self.manager.pipelines[radar] if radar else self.manager.merger).outputs
        [port] = [port for port in ports if port.role.endswith(role)]
        return [Message(ROLES[port.role].type, data) for data in self.sent[port.topic][-last:]]

    def last(self, role="tracks", radar=None):
        return self.messages(role, radar, last=1)[0]

    def report(self, name):
        return {report.name: report for report in self.manager.reports(self.now)}[name]

    def message(self, name):
        return self.report(name).status.message

    def logged(self, name):
        """The causes that the node would have logged."""
        reports = [report for report in self.history[name] if not report.starting_up]
        return {finding.cause for report in reports for finding in report.status.findings}
