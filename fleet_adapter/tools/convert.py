"""Write what the node would publish for a recording into a new bag."""

from collections import deque
from functools import partial
from pathlib import Path

from fleet_adapter.config import NodeName, Vehicle
from fleet_adapter.node.ports import ROLES
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary


def convert(
    source: Path,
    target: Path,
    vehicle: Vehicle,
    storage: str = "mcap",
    transforms: Path | None = None,
    markers_of: NodeName | None = None,
) -> str:
    """Convert a bag and return the summary. If nothing converts, raise it as a BagError.

    With `markers_of`, also write the markers, on the topic that a node of that name has for them.
    """
    recording = Recording(source, transforms)
    replay = Replay(recording, vehicle)
    manager, summary = replay.manager, Summary(replay)
    context = [  # A viewer needs these to place the objects.
        port
        for port in (manager.ego.tf_static, manager.ego.odometry)
        if Channel(port.topic, ROLES[port.role].type) in recording.counts
    ]
    outputs = {port.topic: port for port in manager.outputs}
    if markers_of:
        outputs[markers_of.expand(manager.markers.output.topic)] = manager.markers.output
    roles = {topic: port.role for topic, port in outputs.items()}
    # The manager would count an error in `send` as a lost frame and go on, but a full disk must end
    # the run. So `send` only queues a message, and it is written outside the manager.
    waiting: deque[tuple[str, int, bytes]] = deque()

    def queue(topic: str, data: bytes) -> None:
        waiting.append((topic, replay.time, data))

    for topic, output in outputs.items():
        output.wanted, output.send = True, partial(queue, topic)
    with new_bag(target, storage, roles | {port.topic: port.role for port in context}) as write:
        for port, data in replay.run(context):
            if port in context:
                queue(port.topic, data)
            while waiting:
                write(*waiting.popleft())
        for message in waiting:  # Those of the last ticks.
            write(*message)
        summary.refuse_if_empty(f"{target} was not written")
    return summary.table()
