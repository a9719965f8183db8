"""Publish a simulated drive in real time, but never beside a real publisher."""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from fleet_adapter.config import TF_STATIC, Vehicle, load_vehicle
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ros.log import starting_middleware
from fleet_adapter.node.ros.loop import publisher_counter
from fleet_adapter.node.ros.topics import message_class, qos
from fleet_adapter.simulation.drive import Drive, interleave
from fleet_adapter.simulation.options import add_drive_options

_POLL_PERIOD = 0.1  # s between polls of the ROS graph, while no message is due
# So many polls in a row must show the same graph before the first message. They outlast the 3 s
# after which Fast DDS repeats an announcement that was missed.
_QUIET_POLLS = 45
_MAX_POLLS = 150  # If the graph keeps changing, the simulator starts after so many anyway.
_TRANSFORM_POLLS = 100  # Other nodes' transforms may come seconds after their publisher is known.
_STALL = 2.0  # s without a poll, after which what is known of the graph is out of date


def simulate(stopped: Callable[[], bool]) -> None:
    parser = argparse.ArgumentParser(prog="fleet_adapter_simulator", description=__doc__)
    add_drive_options(parser, seconds=math.inf)
    options = parser.parse_args(remove_ros_args()[1:])
    vehicle = load_vehicle(options.config) if options.config else None
    drive = Drive.from_options(options, vehicle)
    with starting_middleware():
        node = Node("fleet_adapter_simulator")
    try:
        _run(node, drive, _unneeded(vehicle), options.seconds, stopped)
    finally:
        node.destroy_node()


def _unneeded(vehicle: Vehicle | None) -> set[str]:
    """Say which of odometry and /tf_static the node does not read with this vehicle file."""
    inputs = Manager(vehicle, lambda _: [], 0).inputs if vehicle else []
    return {"odometry", "tf_static"} - {port.role for port in inputs}


def _run(
    node: Node, drive: Drive, unneeded: set[str], seconds: float, stopped: Callable[[], bool]
) -> None:
    transforms = None if "tf_static" in unneeded else _Transforms(node, drive)
    left_out = unneeded | {"tf_static"}  # That topic is shared, and `transforms` publishes it.
    topics = [stream.topic for stream in drive.streams() if stream.role not in left_out]
    guard = _Guard(node, topics, stopped)
    guard.wait_for_discovery()
    for _ in range(_TRANSFORM_POLLS):
        if transforms and transforms.are_outstanding():
            guard.wait_until(time.monotonic() + _POLL_PERIOD)
    if stopped():
        return
    drive.start, started = time.time_ns(), time.monotonic()
    streams = [stream for stream in drive.streams() if stream.role not in left_out]
    publishers = [
        node.create_publisher(message_class(role), topic, _qos(role)) for topic, role, _ in streams
    ]
    guard.allow(topics)
    if transforms:
        transforms.publish()
    node.get_logger().info(f"publishing a simulated drive on {len(set(topics))} topics")

    for stamp, number, data in interleave(streams, drive.after(seconds)):
        guard.wait_until(started + (stamp - drive.start) / 1e9)
        if stopped():
            return
        publishers[number].publish(data)
    guard.wait_until(started + seconds)


def _qos(role: str) -> Any:
    """Publish reliably what Autoware does, and a radar's topics with a driver's best effort."""
    return 10 if role in ("odometry", "tf", "merged_detections") else qos("objects")


class _Guard:
    """Ends the program if another node publishes one of our topics.

    Both ways of waiting end by polling the ROS graph, so that is checked before every message.
    """

    def __init__(self, node: Node, topics: list[str], stopped: Callable[[], bool]) -> None:
        self._node, self._stopped, self._count = node, stopped, publisher_counter(node)
        self._ours = Counter(dict.fromkeys(map(node.resolve_topic_name, topics), 0))
        self._last_poll = self._last_spin = time.monotonic()

    def allow(self, topics: list[str]) -> None:
        """Take note of our own publishers."""
        self._ours.update(map(self._node.resolve_topic_name, topics))

    def wait_for_discovery(self) -> None:
        """Wait until no new node or topic has turned up for a while.

        This counts polls and not seconds, since discovery is as slow as the machine is busy.
        """
        known, quiet = None, 0
        for _ in range(_MAX_POLLS):
            time.sleep(_POLL_PERIOD)
            graph = set(self._node.get_node_names()), dict(self._node.get_topic_names_and_types())
            stalled = self._poll()
            known, quiet = graph, quiet + 1 if graph == known and not stalled else 0
            if quiet == _QUIET_POLLS or self._stopped():
                return

    def wait_until(self, end: float) -> None:
        while not self._stopped():
            left = end - time.monotonic()
            time.sleep(max(0, min(left, _POLL_PERIOD)))
            if self._poll():
                self.wait_for_discovery()
            if left <= _POLL_PERIOD:
                return

    def _poll(self) -> bool:
        """Exit if another node publishes our topics. Else say whether this process was stalled."""
        if time.monotonic() >= self._last_spin + _POLL_PERIOD:
            rclpy.spin_once(self._node, timeout_sec=0)  # Takes in other nodes' transforms.
            self._last_spin = time.monotonic()
        if taken := [topic for topic, count in self._ours.items() if self._count(topic) > count]:
            sys.exit(
                f"fleet_adapter_simulator: another node publishes {', '.join(taken)}. Simulated "
                "data must not mix with real data: stop that node, or use another ROS_DOMAIN_ID."
            )
        before, self._last_poll = self._last_poll, time.monotonic()
        return self._last_poll - before > _STALL


class _Transforms:
    """Publishes the static transforms, except for frames that another node publishes."""

    def __init__(self, node: Node, drive: Drive) -> None:
        self._node, self._drive = node, drive
        self._theirs: set[str] = set()
        self._publisher: Any = None
        self._sent, self._received = b"", 0
        node.create_subscription(
            message_class("tf_static"), TF_STATIC, self._receive, qos("tf_static")
        )

    def are_outstanding(self) -> bool:
        """Say whether a publisher on /tf_static has not been heard yet. Ask before publishing."""
        topic = self._node.resolve_topic_name(TF_STATIC)
        return publisher_counter(self._node)(topic) > self._received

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
        self._received += 1
        for link in message.transforms:
            # Our own transforms come back too. They are the ones stamped with the drive's start.
            if link.header.stamp.sec * 10**9 + link.header.stamp.nanosec != self._drive.start:
                self._theirs |= {link.header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/")}
        if self._publisher:
            self.publish()
