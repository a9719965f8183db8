"""Publish the simulated drive in real time."""

import argparse
import math
import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from fleet_adapter.ros.topics import message_class, qos
from fleet_adapter.simulation.drive import RATE, Drive
from fleet_adapter.simulation.options import add_drive_options


def simulate(stopped: Callable[[], bool]) -> None:
    parser = argparse.ArgumentParser(prog="fleet_adapter_simulator", description=__doc__)
    add_drive_options(parser, seconds=math.inf)
    options = parser.parse_args(remove_ros_args()[1:])
    drive = Drive.from_options(options)
    node = Node("fleet_adapter_simulator")
    publishers = {
        topic: node.create_publisher(message_class(role), topic, qos("objects"))
        for topic, role in drive.roles.items()
    }
    node.get_logger().info(f"publishing {len(publishers)} topics at {RATE} Hz")
    started, step = time.monotonic(), 0
    while step < options.seconds * RATE and not stopped():
        for topic, data in drive.messages(step, time.time_ns()):
            publishers[topic].publish(data)
        step += 1
        time.sleep(max(0, started + step / RATE - time.monotonic()))
    node.destroy_node()
