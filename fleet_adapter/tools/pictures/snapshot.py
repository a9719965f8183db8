"""Pick the objects of some topics at one moment of a bag."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.object_list import ObjectList, read_objects
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.storage import FOREVER
from fleet_adapter.tools.bags.transforms import STATIC
from fleet_adapter.tools.clock_times import describe_moment
from fleet_adapter.tools.init.naming import radar_names
from fleet_adapter.tools.pictures.boxes import Box, boxes_of
from fleet_adapter.tools.tracks.poses import Poses
from fleet_adapter.tools.tracks.topics import merged_by_name, named_topics, object_topics

_REACH = 10**9  # A frame further from the moment than this, in nanoseconds, is not shown.
_IN_USE = 25 * 10**7  # ns. A frame so long before a merged message is likely to be in it.
_MAP = "map"


class TopicView(NamedTuple):
    frame_id: str
    boxes: list[Box]
    undrawable: int  # Objects with values that are not finite, or absurd.
    late: float = 0.0  # s after the moment.
    merged: bool = False


def snapshot(
    recording: Recording, moment: int, names: Sequence[str] = ()
) -> dict[str, TopicView | None]:
    """Give the merged frames nearest to a record time, and each radar's frame that went into them.

    Without `names` it takes the tracks, or else the detections. If several of those topics are
    merged ones, as in a bag of two chains, it takes only these.
    """
    known = {topic.name: topic for topic in object_topics(recording)}
    if not known:
        raise BagError(
            f"{recording.path} has no detections or tracks; run `fleet-adapter convert` on it first"
        )
    tracks = [name for name, topic in known.items() if topic.kind == "tracks"]
    chosen = tracks if 2 * len(tracks) >= len(known) else [of for of in known if of not in tracks]
    if names:
        chosen = [topic.name for topic in named_topics(recording, names)]
    frames: dict[str, dict[int, bytes]] = defaultdict(dict)
    span = moment - _REACH, moment + _REACH
    channels = [known[of].channel for of in {*chosen, *tracks}]  # UUIDs show what is merged.
    for (topic, _), time, data in recording.read(channels, span):
        frames[topic][time] = data
    if frames.keys().isdisjoint(chosen):
        when = describe_moment(moment, recording)
        raise BagError(
            f"{recording.path} has no frame within a second of {when}; try another --time"
        )

    def read(topic: str, time: int) -> ObjectList:
        try:
            return read_objects(known[topic].kind, frames[topic][time])
        except DecodeError as error:
            raise BagError(f"a frame on {topic} cannot be decoded: {error}") from None

    times = {topic: min(of, key=lambda at: abs(at - moment)) for topic, of in frames.items()}
    uuids = {of: set(read(of, times[of]).uuids.tolist()) for of in tracks if of in times}
    all_merged = {*merged_by_name(list(known)), *_merged_by_uuids(uuids)}
    merged = [topic for topic in chosen if topic in all_merged]
    radars = [topic for topic in chosen if topic not in all_merged and (names or len(merged) < 2)]
    if merged and merged[0] in times:
        for topic in radars:
            if used := [at for at in frames[topic] if 0 <= times[merged[0]] - at < _IN_USE]:
                times[topic] = max(used)
    messages = {topic: read(topic, times[topic]) for topic in (*merged, *radars) if topic in times}

    views = {
        topic: view._replace(late=(times[topic] - moment) / 1e9, merged=topic in merged)
        for topic, view in _in_one_frame(recording, messages, span).items()
    }
    titles = radar_names(radars) if radars else {}
    titles |= {topic: topic if names or len(merged) > 1 else "merged" for topic in merged}
    return {title: views.get(topic) for topic, title in titles.items()}


def _merged_by_uuids(uuids: dict[str, set[bytes]]) -> list[str]:
    """A merged topic shares UUIDs with two topics that share none with each other."""
    return [
        topic
        for topic, own in uuids.items()
        if any(
            one.isdisjoint(other)
            for one, other in combinations([of for of in uuids.values() if of & own], 2)
        )
    ]


def _in_one_frame(
    recording: Recording, messages: dict[str, ObjectList], span: tuple[int, int]
) -> dict[str, TopicView]:
    """Move each message into the vehicle's frame, or else into the first that it can reach."""
    frames = list(dict.fromkeys(message.frame_id for message in messages.values()))
    poses = Poses(None)
    if len(frames) > 1 or frames == [_MAP]:
        for channel in poses.channels:
            for *_, data in recording.read([channel], FOREVER if channel == STATIC else span):
                poses.receive(channel, data)
    views = {}
    for topic, message in messages.items():
        for target in poses.ego.frame, *sorted(frames, key=_MAP.__eq__):
            if transform := poses.between(message.frame_id, target, message.stamp):
                break
        boxes = boxes_of(message, None if target == message.frame_id else transform)
        drawable = [box for box in boxes if box.is_drawable]
        views[topic] = TopicView(target, drawable, len(boxes) - len(drawable))
    return views
