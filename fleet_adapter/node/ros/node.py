"""The node: carries bytes and the time between ROS and the manager."""

import gc
import math
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.utilities import get_rmw_implementation_identifier

from fleet_adapter.config import NodeName
from fleet_adapter.node.events.report import Report
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.ros import log, parameters
from fleet_adapter.node.ros.clock import ClockReader
from fleet_adapter.node.ros.diagnostics import Diagnostics
from fleet_adapter.node.ros.inputs import Inputs
from fleet_adapter.node.ros.loop import Loop
from fleet_adapter.node.ros.outputs import Outputs
from fleet_adapter.node.ros.sockets import Sockets
from fleet_adapter.node.ros.topics import Graph

# Subscribers and requests are polled, because waiting for them would make every wait dearer.
_POLL_INTERVAL = 0.25  # s
_POLL_SLACK = 0.06  # s. A poll may wait this long for a wake that comes anyway.
_STALL = 0.05  # s. If a tick is this late, the watched queues may hold old messages too.
_CATCH_UP = 0.02  # s between two looks at the queues, while a long request is served.
_BURST = 1.0  # s. For this long after a request, another one ends a wait.
_LONGEST_WITHOUT_REPORT = 0.6  # s. The statuses go on while simulated time is slow or stands.


class FleetAdapter(Node):
    def __init__(self) -> None:
        self._next_catch_up, self._reported = math.inf, monotonic()
        with log.starting_middleware():
            super().__init__(NodeName().name)
        vehicle = parameters.load_and_declare(self)
        graph = Graph(self, vehicle.unremapped)
        self._manager = manager = Manager(vehicle, graph.publishers, monotonic(), live=True)
        graph.outputs = {port.topic: ROLES[port.role].type for port in manager.outputs}
        self._loop = loop = Loop(self)
        self._time = ClockReader(self, manager.clock)
        self._outputs = Outputs(loop, self._protect_slow_links(), partial(log.warning, self))
        for port in manager.outputs:
            self._outputs.advertise(port, vehicle.unremapped[port.topic])
        try:
            self._outputs.advertise(manager.markers.output, manager.markers.output.topic)
        except Exception as error:  # The radars matter more, so nothing here may stop the start.
            log.info(self, f"there will be no markers: {error}")
        self._inputs = Inputs(loop, manager.inputs, vehicle.unremapped, self._time.pace)
        self._inputs.choose(manager.clock.simulated)
        self._diagnostics = Diagnostics(self, loop.advertise(DiagnosticArray, "/diagnostics", 10))

    def _protect_slow_links(self) -> Sockets | None:
        if not self.get_parameter("protect_slow_links").value:
            return None
        sockets = Sockets(get_rmw_implementation_identifier())
        return sockets if sockets.replaceable else None

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> Any:
        """Take over what both parameter services call.

        A callback would come too late: rclpy refuses 3 for a double before it runs.
        """
        if (now := monotonic()) > self._next_catch_up:  # One request may set a thousand.
            self._next_catch_up = now + _CATCH_UP
            self._catch_up()
        store = super().set_parameters_atomically
        return parameters.set_atomically(self, self._manager, parameter_list, store)

    def run(self, stopped: Callable[[], bool]) -> None:
        """Serve the radars until `stopped`, which is asked after every wait."""
        manager, clock, inputs = self._manager, self._manager.clock, self._inputs
        outputs, wait, read_clock = self._outputs, self._loop.wait, self._time.read
        seconds_until = self._time.pace.seconds_until
        log.info(self, f"serving {', '.join(manager.pipelines)}")
        gc.freeze()  # Keeps full collections short.
        next_poll = burst_end = self._next_catch_up = 0.0
        while not stopped():
            steady = monotonic()
            in_burst = steady < burst_end
            seconds = min(seconds_until(manager.deadline, steady), next_poll + _POLL_SLACK - steady)
            ready = wait(max(0.0, seconds), in_burst)
            now = read_clock()
            if ready and now <= manager.deadline + _STALL:
                inputs.deliver(ready)
            if now >= manager.deadline - manager.lead or clock.simulated:  # Early saves a wake.
                self._tick()
            if poll := (steady := monotonic()) >= next_poll:
                next_poll = steady + _POLL_INTERVAL
                outputs.poll()
                manager.choose_urgency()
                inputs.choose(clock.simulated)
                if clock.simulated and steady > self._reported + _LONGEST_WITHOUT_REPORT:
                    self._publish(manager.reports(now), now)
            if (poll or in_burst) and self._answer_requests():
                burst_end = monotonic() + _BURST

    def _tick(self) -> None:
        manager, pace = self._manager, self._time.pace
        self._outputs.look_for_subscribers()
        self._inputs.before_tick()
        if (now := pace.now(monotonic())) > manager.deadline + _STALL:
            self._inputs.catch_up()
            now = pace.now(monotonic())
        if reports := manager.tick(now):
            self._publish(reports, now)

    def _publish(self, reports: list[Report], now: float) -> None:
        self._reported = monotonic()
        self._diagnostics.publish(reports, self._manager.clock.at(now), self._reported)

    def _answer_requests(self) -> bool:
        """Answer one request of each service, with the frames that came meanwhile after each."""
        requests = self._loop.requests()
        for request in requests:
            self._time.share()
            try:
                request.answer()
            except Exception as error:  # Such as a client that has gone, or a name not in UTF-8.
                log.warning(self, f"cannot answer {request.service.srv_name}: {error!r}")
            self._time.follow_parameter()
            self._inputs.choose(self._manager.clock.simulated)
            self._catch_up()
        return bool(requests)

    def _catch_up(self) -> None:
        now = self._time.read()
        self._inputs.catch_up()
        if now >= self._manager.deadline:
            self._tick()
