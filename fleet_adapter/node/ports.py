"""Where a shell meets the manager: the topics to read and to write, with their types and QoS."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fleet_adapter.node.events.counters import Faults
from fleet_adapter.node.wire import messages

Sink = Callable[[bytes], object]

# The message type of each publisher on an input's topic.
Publishers = Callable[[str], Sequence[str]]


class Role(NamedTuple):
    type: str
    depth: int  # History is always "keep last".
    reliable: bool = False
    transient_local: bool = False


ROLES = {
    "objects": Role(messages.RADAR_OBJECTS, 5),
    "radar_tracks": Role(messages.RADAR_TRACKS, 5),
    "point_cloud": Role(messages.POINT_CLOUD, 5),
    "tracked_objects": Role(messages.TRACKED_OBJECTS, 5),
    "radar_info": Role(messages.RADAR_INFO, 5),
    "odometry": Role(messages.ODOMETRY, 10),
    "tf": Role(messages.TF_MESSAGE, 100, reliable=True),
    "tf_static": Role(messages.TF_MESSAGE, 100, reliable=True, transient_local=True),
    "detections": Role(messages.DETECTED_OBJECTS, 10, reliable=True, transient_local=True),
    "tracks": Role(messages.TRACKED_OBJECTS, 10, reliable=True, transient_local=True),
    "merged_detections": Role(messages.DETECTED_OBJECTS, 1, reliable=True),
    "merged_tracks": Role(messages.TRACKED_OBJECTS, 1, reliable=True),
    "markers": Role(messages.MARKER_ARRAY, 1, reliable=True),  # RViz asks for reliable by default.
}


@dataclass(eq=False, slots=True)
class Input:
    """`receive` takes a message and the steady time in seconds, and never raises."""

    topic: str
    role: str
    receive: Callable[[bytes, float], None]
    # Whether a message is worth waking for. If not, the shell may keep it until just before the
    # next tick, or RadarInfo and transforms for half a second. See `Manager.choose_urgency`.
    urgent: bool = True


@dataclass(eq=False, slots=True)
class Output:
    """The shell sets `send`. Of an output that is `on_demand`, it also keeps `wanted` current."""

    topic: str
    role: str
    on_demand: bool = False
    wanted: bool = True
    send: Sink = lambda _: None


def send(messages: Iterable[tuple[Output, bytes]], faults: Faults, now: float) -> bool:
    """Send each message that is wanted, and say whether all went out."""
    refusal = None
    for output, data in messages:
        try:
            if output.wanted:
                output.send(data)
        except Exception as error:  # A refusing middleware must not stop the other radars.
            refusal = str(error)
    if refusal is not None:
        faults.failed.record(now, refusal)
    return refusal is None
