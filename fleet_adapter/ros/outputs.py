"""Advertise the manager's outputs, and tell it which of them are wanted."""

from collections.abc import Mapping, Sequence

from fleet_adapter.ports import Output
from fleet_adapter.ros.loop import Loop
from fleet_adapter.ros.topics import message_class, qos


class Outputs:
    def __init__(self, loop: Loop, ports: Sequence[Output], unremapped: Mapping[str, str]) -> None:
        self._on_demand = []
        for port in ports:
            outbox = loop.outbox(message_class(port.role), unremapped[port.topic], qos(port.role))
            port.send = outbox.send
            if port.on_demand:
                self._on_demand.append((port, outbox.subscribers))
        self.poll()

    def poll(self) -> None:
        for port, subscribers in self._on_demand:
            port.wanted = subscribers() > 0
