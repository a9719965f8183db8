"""Pick the objects of some topics at one moment of a bag."""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import Vehicle
from fleet_adapter.node.ego import Unknown
from fleet_adapter.node.inputs import MESSAGE_OF, NoRadarInfo, reader_for
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.messages import RADAR_INFO
from fleet_adapter.tools.bags import BagError, Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_moment
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.init.naming import radar_names
from fleet_adapter.tools.ledger.object_list import ObjectList, read_objects
from fleet_adapter.tools.ledger.poses import Poses, serve
from fleet_adapter.tools.ledger.topics import merged_by_name, named_topics, object_topics

_REACH = 10**9  # A frame further from the moment than this, in nanoseconds, is not shown.
_IN_USE = 25 * 10**7  # ns. A frame so long before a merged message is likely to be in it.


class TopicView(NamedTuple):
    frame_id: str
    objects: Objects
    late: float = 0.0  # s after the moment.
    merged: bool = False


def snapshot(
    recording: Recording, moment: int, names: Sequence[str] = (), vehicle: Vehicle | None = None
) -> dict[str, TopicView | None]:
    """Give the outputs nearest to a record time or, if the bag has none, the drivers' frames."""
    has_outputs = any(recording.counts[of.channel] for of in object_topics(recording, vehicle))
    if not (has_outputs or names or vehicle):
        vehicle = draft(recording).vehicle(assume="absolute")
    poses = Poses(recording, vehicle)
    deque(serve(recording, poses.inputs, (moment - 2 * _REACH, moment + 2 * _REACH)), maxlen=0)
    with np.errstate(all="ignore"):  # Objects may hold anything.
        if vehicle and not (has_outputs or names):
            views = _drivers(recording, moment, poses, vehicle)
        else:
            views = _outputs(recording, moment, poses, names)
    if not any(views.values()):
        when = describe_moment(moment, recording)
        raise BagError(
            f"{recording.path} has no frame within a second of {when}; try another --time"
        )
    return views


def _drivers(
    recording: Recording, moment: int, poses: Poses, vehicle: Vehicle
) -> dict[str, TopicView | None]:
    """Read each radar's frame as the node does or, where that lacks an input, as it was sent."""
    views: dict[str, TopicView | None] = {}
    for radar in (of for of in vehicle.radars if of.settings.enabled):
        channel = Channel(radar.settings.topics.objects, MESSAGE_OF[radar.settings.input])
        views[radar.name], reader = None, reader_for(radar.name, radar.settings, poses.ego)
        frames = recording.read([channel], (moment - _REACH, moment + _REACH))
        if not (nearest := min(frames, key=lambda of: abs(of[1] - moment), default=None)):
            continue
        infos = recording.read([Channel(radar.settings.topics.radar_info, RADAR_INFO)])
        if reader.latch and (info := next(infos, None)):
            with suppress(DecodeError):
                reader.latch.offer(info[2])
        try:
            try:
                _, frame_id, objects = reader.decode(nearest[2])
            except (NoRadarInfo, Unknown):
                _, frame_id, objects = reader.decode(nearest[2], as_sent=True)
        except DecodeError as error:
            raise BagError(f"a frame on {channel.topic} cannot be decoded: {error}") from None
        if mount := poses.ego.mounts.between(frame_id, poses.ego.frame):
            mount.move(objects.values)
            frame_id = poses.ego.frame
        views[radar.name] = TopicView(frame_id, objects, (nearest[1] - moment) / 1e9)
    return views


def _outputs(
    recording: Recording, moment: int, poses: Poses, names: Sequence[str]
) -> dict[str, TopicView | None]:
    """Give the merged messages, and each radar's message that went into them.

    Without `names` it takes the tracks, or else the detections. If several of those topics are
    merged ones, as in a bag of two chains, it takes only these.
    """
    known = {topic.name: topic for topic in object_topics(recording)}
    tracks = [name for name, topic in known.items() if topic.kind == "tracks"]
    chosen = tracks if 2 * len(tracks) >= len(known) else [of for of in known if of not in tracks]
    if names:
        chosen = [topic.name for topic in named_topics(recording, names)]
    # Of each topic only the last few messages before the moment are kept, and the first after it.
    frames: dict[str, dict[int, bytes]] = defaultdict(dict)
    channels = [known[of].channel for of in {*chosen, *tracks}]  # UUIDs show what is merged.
    for (topic, _), time, data in recording.read(channels, (moment - _REACH, moment + _REACH)):
        if max(kept := frames[topic], default=0) < moment:
            frames[topic] = dict([*kept.items()][-2:]) | {time: data}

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

    frame_ids = sorted((of.frame_id for of in messages.values()), key="map".__eq__)  # The map last.
    views = {}
    for topic, message in messages.items():
        late = (times[topic] - moment) / 1e9
        views[topic] = TopicView(*poses.placed(message, *frame_ids), late, topic in merged)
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
