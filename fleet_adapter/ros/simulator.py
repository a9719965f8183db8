"""Publish a simulated drive in real time, but never beside a real publisher."""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from fleet_adapter.config import Vehicle, load_vehicle
from fleet_adapter.manager import Manager
from fleet_adapter.ros.topics import message_class, qos
from fleet_adapter.simulation.drive import Drive, interleave
from fleet_adapter.simulation.options import add_drive_options
from fleet_adapter.wire.roles import TF_STATIC

_DISCOVERY = 2.0  # s to look for other publishers before the first message
_WATCH_PERIOD = 0.1  # s between later looks


def simulate(stopped: Callable[[], bool]) -> None:
    parser = argparse.ArgumentParser(prog="fleet_adapter_simulator", description=__doc__)
    add_drive_options(parser, seconds=math.inf)
    options = parser.parse_args(remove_ros_args()[1:])
    vehicle = load_vehicle(options.config) if options.config else None
    drive = Drive.from_options(options, vehicle)
    node = Node("fleet_adapter_simulator")
    try:
        _run(node, drive, _unneeded(vehicle), options.seconds, stopped)
    finally:
        node.destroy_node()


def _unneeded(vehicle: Vehicle | None) -> set[str]:
    """Give the roles that the node does not read with this vehicle file."""
    inputs = Manager(vehicle, lambda _: [], 0).inputs if vehicle else []
    return {"odometry", "tf_static"} - {port.role for port in inputs}


def _run(
    node: Node, drive: Drive, unneeded: set[str], seconds: float, stopped: Callable[[], bool]
) -> None:
    transforms = None if "tf_static" in unneeded else _Transforms(node, drive)
    left_out = unneeded | {"tf_static"}
    topics = [stream.topic for stream in drive.streams() if stream.role not in left_out]
    ours = Counter(dict.fromkeys(map(node.resolve_topic_name, topics), 0))

    def watch_until(end: float) -> None:
        while not stopped():
            _refuse_rivals(node, ours)
            rclpy.spin_once(node, timeout_sec=max(0, min(_WATCH_PERIOD, end - time.monotonic())))
            if time.monotonic() >= end:
                return

    watch_until(time.monotonic() + _DISCOVERY)
    if stopped():
        return
    drive.start, started = time.time_ns(), time.monotonic()
    streams = [stream for stream in drive.streams() if stream.role not in left_out]
    publishers = [
        node.create_publisher(message_class(role), topic, _qos(role)) for topic, role, _ in streams
    ]
    ours.update(map(node.resolve_topic_name, topics))
    if transforms:
        transforms.publish()
    node.get_logger().info(f"publishing a simulated drive on {len(ours)} topics")

    watched = started
    for stamp, number, data in interleave(streams, drive.after(seconds)):
        due = started + (stamp - drive.start) / 1e9
        if due > watched + _WATCH_PERIOD:
            watch_until(watched := due)
        time.sleep(max(0, due - time.monotonic()) * (not stopped()))
        if stopped():
            return
        publishers[number].publish(data)
    watch_until(started + seconds)


def _qos(role: str) -> Any:
    """Odometry is reliable, as Autoware's is. The rest is a driver's, whatever its type."""
    return 10 if role == "odometry" else qos("objects")


def _refuse_rivals(node: Node, ours: Counter[str]) -> None:
    if taken := [topic for topic, count in ours.items() if node.count_publishers(topic) > count]:
        sys.exit(
            f"fleet_adapter_simulator: another node publishes {', '.join(taken)}. Simulated data "
            "must not mix with real data: stop that node, or use another ROS_DOMAIN_ID."
        )


class _Transforms:
    """Publishes the static transforms, but for frames that another node names."""

    def __init__(self, node: Node, drive: Drive) -> None:
        self._node, self._drive = node, drive
        self._theirs: set[str] = set()
        self._publisher: Any = None
        self._sent = b""
        node.create_subscription(
            message_class("tf_static"), TF_STATIC, self._receive, qos("tf_static")
        )

    def publish(self) -> None:
        if not self._publisher:
            latest_only = qos("tf_static")
            latest_only.depth = 1
            kind = message_class("tf_static")
            self._publisher = self._node.create_publisher(kind, TF_STATIC, latest_only)
        if (data := self._drive.transforms(without=self._theirs)) != self._sent:
            self._publisher.publish(data)
            self._sent = data
            if data != self._drive.transforms():
                self._node.get_logger().warning(
                    "another node publishes some of the simulator's frames, and they are left to "
                    "it; its mounts may differ from the simulated ones"
                )

    def _receive(self, message: Any) -> None:
        self._theirs.update(self._foreign_frames(message.transforms))
        if self._publisher:
            self.publish()

    def _foreign_frames(self, links: Iterable[Any]) -> Iterable[str]:
        for link in links:
            if (link.header.stamp.sec, link.header.stamp.nanosec) != divmod(
                self._drive.start, 10**9
            ):
                yield from (link.header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/"))
