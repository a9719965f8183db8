"""Play a drive into a manager, without ROS and as fast as it goes."""

from collections import defaultdict
from collections.abc import Iterator

from fleet_adapter.config import Vehicle
from fleet_adapter.node.events.report import Report
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ports import ROLES
from fleet_adapter.simulation.drive import Drive


def manager_for(vehicle: Vehicle, drive: Drive) -> Manager:
    """Make a manager that sees the drive's publishers. Its steady time starts at 0."""
    types = defaultdict(list)
    for stream in drive.streams():
        types[stream.topic].append(ROLES[stream.role].type)
    return Manager(vehicle, lambda topic: types[topic], 0.0)


def play(manager: Manager, drive: Drive, seconds: float) -> Iterator[tuple[float, list[Report]]]:
    """Deliver messages and ticks in the order of time. Yield each tick's time and reports."""
    roles, inputs = drive.roles, defaultdict(list)
    for port in manager.inputs:
        if roles.get(port.topic) == port.role:
            inputs[port.topic].append(port)
    manager.clock.set(drive.start / 1e9, 0.0)

    def ticks(until: float) -> Iterator[tuple[float, list[Report]]]:
        while (now := manager.deadline) <= until:
            yield now, manager.tick(now)

    for time, topic, data in drive.messages(seconds):
        now = (time - drive.start) / 1e9
        yield from ticks(now)
        for port in inputs[topic]:
            port.receive(data, now)
    yield from ticks(seconds)


def merged_messages(
    vehicle: Vehicle, drive: Drive, seconds: float, role: str
) -> Iterator[tuple[int, bytes]]:
    """Yield the time in ns and the content of one merged output, with no other subscribed."""
    manager, sent = manager_for(vehicle, drive), list[bytes]()
    for port in manager.outputs:
        port.wanted = port.role == role or not port.on_demand
        if port.role == role:
            port.send = sent.append
    for now, _ in play(manager, drive, seconds):
        yield from ((drive.start + round(now * 1e9), data) for data in sent)
        sent.clear()


def merged_tracks(vehicle: Vehicle, drive: Drive, seconds: float) -> Iterator[bytes]:
    return (data for _, data in merged_messages(vehicle, drive, seconds, "merged_tracks"))
