"""Where a shell meets the manager: topics to read and to write."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fleet_adapter.node.events.counters import Faults

Sink = Callable[[bytes], object]

# The message type of each publisher on an input's topic.
Publishers = Callable[[str], Sequence[str]]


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
