"""A badly behaved neighbour: `peer.py flood RADAR` or `peer.py subscribe RADAR...`."""

import sys
import time
from itertools import product

from fleet_adapter.node.ros.main import ros_program

with ros_program("peer") as stopped:
    import rclpy

    from fleet_adapter.node.ros.topics import message_class, qos
    from fleet_adapter.simulation.drivers import radar_objects
    from fleet_adapter.simulation.objects import sample

    node, (mode, *radars) = rclpy.create_node("peer"), sys.argv[1:]
    if mode == "flood":
        publisher = node.create_publisher(
            message_class("objects"), f"/{radars[0]}/objects", qos("objects")
        )
        data, due = radar_objects(0, sample(60)), time.monotonic()
        while not stopped():
            publisher.publish(data)
            due += 0.001  # 50 times 20 Hz.
            time.sleep(max(0, due - time.monotonic()))
    else:
        heard = set()

        def say_once(topic):
            if topic not in heard:
                heard.add(topic)
                print(topic, flush=True)

        for radar, role in product(radars, ("detections", "tracks")):
            topic = f"/{radar}/{role}"
            node.create_subscription(
                message_class(role), topic, lambda _, t=topic: say_once(t), qos("tracks"), raw=True
            )
        while not stopped():
            rclpy.spin_once(node, timeout_sec=0.1)
