"""Run a recording through the manager, into a new bag."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from fleet_adapter.bags import BagError
from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import Channel
from fleet_adapter.bags.summary import Summary
from fleet_adapter.bags.writer import new_bag
from fleet_adapter.config import Vehicle
from fleet_adapter.manager import Manager
from fleet_adapter.ports import Input
from fleet_adapter.wire.roles import ROLES


def convert(source: Path, target: Path, vehicle: Vehicle, storage: str = "mcap") -> str:
    """Convert a bag and return the summary. If nothing converts, raise it as a BagError."""
    recording = Recording(source)
    manager = Manager(
        vehicle, lambda topic: [kind for name, kind in recording.counts if name == topic], 0
    )
    summary = Summary(manager, recording)
    readers: dict[Channel, list[Input]] = defaultdict(list)
    for port in manager.inputs:
        readers[Channel(port.topic, ROLES[port.role].type)].append(port)

    total = sum(recording.counts[channel] for channel in readers)
    with (
        new_bag(target, storage, {port.topic: port.role for port in manager.outputs}) as write,
        closing(recording.read(readers)) as messages,
        tqdm(messages, total=total, unit=" messages", leave=False, disable=None) as progress,
    ):
        written: list[tuple[str, bytes]] = []
        for output in manager.outputs:
            output.send = lambda data, topic=output.topic: written.append((topic, data))  # type: ignore[misc]
        for channel, time, data in progress:
            now = summary.advance(time)
            for port in readers[channel]:
                port.receive(data, now)
            for topic, content in written:
                write(topic, time, content)
            written.clear()
        report = summary.finish()
        if not any(radar.counters.converted.count for radar in manager.pipelines.values()):
            raise BagError(
                *report.splitlines(), f"Nothing was converted, so {target} was not written."
            )
    return report
