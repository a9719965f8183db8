"""Read the first seconds of a recording's object lists, to see how its topics are related."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import DETECTED_OBJECTS, RADAR_TRACK, TRACKED_OBJECTS
from fleet_adapter.node.wire.table import layout
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.storage import Channel

_LENGTH = 4 * 10**9  # ns that are read after the last radar has begun to send.
_LONGEST_WAIT = 60 * 10**9  # ns. A radar that begins later is not waited for.
_MOST_PER_TOPIC = 200
_TRACK = layout(RADAR_TRACK, 0)


class SampledList(NamedTuple):
    """One message with a header and a list of objects, of a radar or of perception."""

    time: int
    stamp: int
    frame_id: str
    length: int
    data: bytes


Sample = dict[str, list[SampledList]]  # By topic.


def read_sample(recording: Recording, radars: Collection[Channel]) -> Sample:
    """Read the radars' topics, and all that have detections or tracks."""
    others = [c for c in recording.counts if c.type in (DETECTED_OBJECTS, TRACKED_OBJECTS)]
    sample: Sample = {channel.topic: [] for channel in (*radars, *others)}
    silent = {channel for channel in radars if recording.counts[channel]}
    stop = None
    for channel, time, data in recording.read({*radars, *others}):
        stop = stop or time + _LONGEST_WAIT
        if time > stop:
            break
        if channel in silent:
            silent.remove(channel)
            stop = stop if silent else time + _LENGTH
        with suppress(DecodeError):
            # The objects of every such message are at least as long as a RadarTrack, so this
            # reads the header and the count of any of them.
            frame, lists = Frame(data, _TRACK), sample[channel.topic]
            frame_id = frame.frame_id.removeprefix("/")
            lists.append(SampledList(time, frame.stamp, frame_id, frame.count, data))
            del lists[:-_MOST_PER_TOPIC]
    return sample


def track_fields(data: bytes, *fields: str) -> tuple[int, list[list[float]]]:
    """Give the stamp of a RadarTracks message, and each field's values. Raises DecodeError."""
    frame = Frame(data, _TRACK)
    if not frame.count:
        return frame.stamp, [[] for _ in fields]
    rows = memoryview(bytearray(frame.count * _TRACK.size))
    frame.unpack_into(rows)
    blocks = (_TRACK.block(field, frame.order) for field in fields)
    return frame.stamp, [block.view(rows, frame.count).tolist() for block in blocks]
