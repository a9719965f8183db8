"""Read the first seconds of a recording's object lists, to see how its topics are related."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fleet_adapter.config import Settings
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.inputs import MESSAGE_OF, Reader, reader_for
from fleet_adapter.node.objects import POSITION, VELOCITY
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.wire.cdr import UINT32, DecodeError, byte_order, read_header
from fleet_adapter.node.wire.messages import DETECTED_OBJECTS, TRACKED_OBJECTS
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording

_LENGTH = 4 * 10**9  # ns that are read after the last radar has begun to send.
_LONGEST_WAIT = 60 * 10**9  # ns. A radar that begins later is not waited for.
_MOST_PER_TOPIC = 200

Sources = dict[str, dict[str, Any]]  # For each topic that may be a radar's, `input` and `fields`.


class SampledList(NamedTuple):
    """What is kept of one message, of a radar or of perception."""

    time: int
    stamp: int
    frame_id: str
    length: int
    positions: Array = np.zeros(0)  # x + iy, as sent. These two are kept only of a radar.
    lateral_speeds: Array = np.zeros(0)


Sample = dict[str, list[SampledList]]  # By topic.


def readers_of(sources: Sources, ego: Ego) -> dict[Channel, Reader]:
    """Make readers that do not add the vehicle's motion to the velocities."""
    space, readers = Workspace(), {}
    for topic, keys in sources.items():
        absolute: dict[str, Any] = {**keys, "velocities": "absolute"}
        channel = Channel(topic, MESSAGE_OF[keys["input"]])
        readers[channel] = reader_for("", Settings(**absolute), ego, space)
    return readers


def read_sample(recording: Recording, readers: Mapping[Channel, Reader]) -> Sample:
    """Read the radars' topics, and all that have detections or tracks."""
    others = [c for c in recording.counts if c.type in (DETECTED_OBJECTS, TRACKED_OBJECTS)]
    sample: Sample = {channel.topic: [] for channel in (*readers, *others)}
    silent = {channel for channel in readers if recording.counts[channel]}
    stop = None
    for channel, time, data in recording.read({*readers, *others}):
        stop = stop or time + (_LONGEST_WAIT if silent else _LENGTH)
        if time > stop:
            break
        if channel in silent:
            silent.remove(channel)
            stop = stop if silent else time + _LENGTH
        with suppress(DecodeError):
            sample[channel.topic].append(sampled(time, data, readers.get(channel)))
            del sample[channel.topic][:-_MOST_PER_TOPIC]
    return sample


def sampled(time: int, data: bytes, reader: Reader | None) -> SampledList:
    """Keep a few numbers of each object, and without a reader only their count."""
    if reader is None:
        stamp, frame_id, at = read_header(data)
        (count,) = UINT32[byte_order(data)].unpack(data[at : at + 4].ljust(4, b"\0"))
        return SampledList(time, stamp, frame_id.removeprefix("/"), count)
    with np.errstate(all="ignore"):
        stamp, frame_id, objects = reader.decode(data, as_sent=True)
        at_xy, speeds = objects.plane(POSITION).astype("c8"), abs(objects.plane(VELOCITY).imag)
    speeds = speeds[np.isfinite(speeds)]
    return SampledList(time, stamp, frame_id.removeprefix("/"), len(at_xy), at_xy, speeds)


def mostly(verdicts: list[bool]) -> bool:
    """Say whether nine in ten of at least five messages agree."""
    return len(verdicts) >= 5 and sum(verdicts) >= 0.9 * len(verdicts)
