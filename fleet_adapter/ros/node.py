"""The node: carries bytes and the time between ROS and the manager."""

import gc
from collections.abc import Callable
from time import monotonic
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from fleet_adapter.config import NodeName
from fleet_adapter.manager import Manager
from fleet_adapter.ports import Input
from fleet_adapter.ros import parameters
from fleet_adapter.ros.diagnostics import Diagnostics
from fleet_adapter.ros.loop import Inbox, Loop
from fleet_adapter.ros.topics import message_class, qos
from fleet_adapter.wire.roles import ROLES

# Services are polled, because waiting on them too would make every frame's wait dearer.
_POLL_INTERVAL = 0.05  # s
_LONGEST_WAIT = 0.1  # s


class FleetAdapter(Node):
    def __init__(self) -> None:
        super().__init__(NodeName().name)
        vehicle = parameters.load_and_declare(self)
        self._manager = Manager(vehicle, self._publishers_on, monotonic())
        self._loop = Loop(self)
        for output in self._manager.outputs:
            topic = vehicle.unremapped[output.topic]
            output.send = self._loop.advertise(message_class(output.role), topic, qos(output.role))
        self._inboxes = {port: self._subscribe(port) for port in self._manager.inputs}
        self._watch()
        self._diagnostics = Diagnostics(self)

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
        next_poll = 0.0
        while not stopped():
            now = monotonic()
            if now >= self._manager.deadline:
                self._tick()
            wait = min(self._manager.deadline - now, _LONGEST_WAIT)
            if now >= next_poll:
                if self._loop.serve_request():
                    wait = 0  # More may be waiting.
                else:
                    next_poll = now + _POLL_INTERVAL
            self._loop.spin_once(wait)

    def _subscribe(self, port: Input) -> Inbox:
        topic, receive = self._manager.vehicle.unremapped[port.topic], port.receive
        return self._loop.subscribe(
            message_class(port.role), topic, qos(port.role), lambda data: receive(data, monotonic())
        )

    def _publishers_on(self, topic: str) -> list[str]:
        # The graph call remaps the name again, so it gets the one that the subscription got.
        name = self._manager.vehicle.unremapped[topic]
        return [info.topic_type for info in self.get_publishers_info_by_topic(name)]

    def _watch(self) -> None:
        self._loop.watch([inbox for port, inbox in self._inboxes.items() if port.urgent])

    def _tick(self) -> None:
        for port, inbox in self._inboxes.items():
            for _ in range(0 if port.urgent else ROLES[port.role].depth):
                if not inbox.deliver():
                    break
        if self.get_parameter("use_sim_time").value:
            self._loop.spin_executor()  # Reads /clock, which only the report's stamp needs.
        now = monotonic()
        self._manager.clock.set(self.get_clock().now().nanoseconds / 1e9, now)
        if reports := self._manager.tick(now):
            self._diagnostics.publish(reports, now)
            self._watch()
