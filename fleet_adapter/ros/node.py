"""The node: each pipeline wired to its four topics."""

import gc
from collections.abc import Callable
from time import monotonic
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from fleet_adapter.config import NodeName
from fleet_adapter.health import PERIOD
from fleet_adapter.manager import Manager
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.ros import parameters
from fleet_adapter.ros.diagnostics import Diagnostics
from fleet_adapter.ros.loop import Inbox, Loop
from fleet_adapter.ros.topics import INPUT_QOS, MESSAGE_CLASSES, OUTPUT_QOS

# Services are polled, because waiting on them too would make every frame's wait dearer.
_POLL_INTERVAL = 0.05  # s
_LONGEST_WAIT = 0.1  # s


class FleetAdapter(Node):
    def __init__(self) -> None:
        super().__init__(NodeName().name)
        self._manager = Manager(parameters.load_and_declare(self))
        self._loop = Loop(self)
        self._objects: list[Inbox] = []
        self._radar_infos: dict[Pipeline, Inbox] = {}
        for pipeline in self._manager:
            self._connect(pipeline)
        self._watch()
        self._diagnostics = Diagnostics(self, self._manager, monotonic())

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> Any:
        """Take over what both parameter services call.

        A callback would come too late: rclpy refuses 3 for a double before it runs.
        """
        store = super().set_parameters_atomically
        return parameters.set_atomically(self, self._manager, parameter_list, store)

    def run(self, stopped: Callable[[], bool]) -> None:
        """Serve the radars until `stopped`, which is asked after every wait."""
        self.get_logger().info(f"serving {', '.join(self._manager.pipelines)}")
        gc.freeze()  # Keeps full collections short.
        next_poll, next_report = 0.0, monotonic() + PERIOD
        while not stopped():
            now = monotonic()
            if now >= next_report:
                self._report()
                next_report += PERIOD * (1 + (now - next_report) // PERIOD)
            wait = min(next_report - now, _LONGEST_WAIT)
            if now >= next_poll:
                if self._loop.serve_request():
                    wait = 0  # More may be waiting.
                else:
                    next_poll = now + _POLL_INTERVAL
            self._loop.spin_once(wait)

    def _connect(self, pipeline: Pipeline) -> None:
        topics = dict(pipeline.unremapped)
        detections, tracks = (
            self._loop.advertise(MESSAGE_CLASSES[role], topics[role], OUTPUT_QOS)
            for role in ("detections", "tracks")
        )

        def on_objects(data: bytes) -> None:
            try:
                pipeline.on_objects(data, monotonic(), detections, tracks)
            except Exception as error:  # A refusing middleware must not stop the other radars.
                pipeline.counters.failed.record(monotonic(), str(error))

        def on_radar_info(data: bytes) -> None:
            was_open = pipeline.latch.latched is None
            pipeline.on_radar_info(data, monotonic())
            if was_open and (latched := pipeline.latch.latched):
                used = ", ".join(f"{name}={pipeline.defaults[name]}" for name in latched.defaulted)
                self.get_logger().info(
                    f"{pipeline.name}: latched; defaults in use: {used or 'none'}"
                )
                self._watch()

        def subscribe(role: str, callback: Callable[[bytes], None]) -> Inbox:
            return self._loop.subscribe(MESSAGE_CLASSES[role], topics[role], INPUT_QOS, callback)

        self._objects.append(subscribe("objects", on_objects))
        self._radar_infos[pipeline] = subscribe("radar_info", on_radar_info)

    def _watch(self) -> None:
        """Wake for frames, and for RadarInfo until it latches. Later ones wait for a report."""
        awaited = [box for radar, box in self._radar_infos.items() if not radar.latch.latched]
        self._loop.watch(awaited + self._objects)

    def _report(self) -> None:
        for inbox in self._radar_infos.values():
            for _ in range(INPUT_QOS.depth):
                if not inbox.deliver():
                    break
        if self.get_parameter("use_sim_time").value:
            self._loop.spin_executor()  # Reads /clock, which only the report's stamp needs.
        self._diagnostics.publish(monotonic())
