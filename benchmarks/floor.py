"""The least that an rclpy node can cost: our loop, publishing bytes that are ready-made.

Usage: floor.py VEHICLE.yaml. Each size of frame is converted once, and then only restamped.
"""

import sys

from fleet_adapter.ros.main import ros_program

with ros_program("floor") as stopped:
    from rclpy.node import Node

    from fleet_adapter.config import load_vehicle
    from fleet_adapter.manager import Manager
    from fleet_adapter.ros.loop import Loop
    from fleet_adapter.ros.topics import message_class, qos
    from fleet_adapter.simulation.ars548 import radar_info

    loop, ready_made = Loop(Node("floor")), {}

    def connect(pipeline):
        topics = dict(pipeline.settings.topics)
        detections, tracks = (
            loop.advertise(message_class(role), topics[role], qos("tracks"))
            for role in ("detections", "tracks")
        )
        pipeline.on_radar_info(radar_info(0, ""), 0)

        def on_objects(data):
            if not (outputs := ready_made.setdefault(len(data), [])):
                for port in pipeline.outputs:
                    port.send = lambda out: outputs.append(memoryview(out)[12:])
                pipeline.on_objects(data, 0)
            detections(data[:12] + outputs[0])
            tracks(data[:12] + outputs[1])

        return loop.subscribe(
            message_class("objects"), topics["objects"], qos("objects"), on_objects
        )

    loop.watch(
        [
            connect(pipeline)
            for pipeline in Manager(load_vehicle(sys.argv[1]), list, 0).pipelines.values()
        ]
    )
    while not stopped():
        loop.spin_once(0.5)
