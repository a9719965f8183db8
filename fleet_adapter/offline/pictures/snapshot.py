"""Pick the objects of some topics at one moment of a bag."""

import cmath
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fleet_adapter.bags import BagError
from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import FOREVER, Channel
from fleet_adapter.config import EgoSettings
from fleet_adapter.ego import Transform
from fleet_adapter.offline.clock_times import describe_moment
from fleet_adapter.offline.drafting.naming import radar_names
from fleet_adapter.offline.tracing.poses import Poses
from fleet_adapter.offline.tracing.topics import merged_by_name, named_topics, object_topics
from fleet_adapter.wire.cdr import DecodeError
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.object_list import ObjectList, read_objects
from fleet_adapter.wire.roles import ROLES

_REACH = 10**9  # A frame further from the moment than this, in nanoseconds, is not shown.
_IN_USE = 25 * 10**7  # ns. A frame so long before a merged message is likely to be in it.
_MAP = "map"


class Box(NamedTuple):
    """An object. Vectors are x + iy in the frame of its view."""

    position: complex
    heading: complex  # Of length 1.
    size: complex
    velocity: complex
    label: str
    uuid: bytes = b""  # Detections have none.


class TopicView(NamedTuple):
    frame_id: str
    boxes: list[Box]
    non_finite: int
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
    for (topic, _), time, data in recording.read(
        [known[of].channel for of in {*chosen, *tracks}], span
    ):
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
    for topic in radars if merged and merged[0] in times else ():
        used = [at for at in frames[topic] if 0 <= times[merged[0]] - at < _IN_USE]
        times.update({topic: max(used)} if used else {})
    messages = {topic: read(topic, times[topic]) for topic in (*merged, *radars) if topic in times}

    views = {
        topic: view._replace(late=(times[topic] - moment) / 1e9, merged=topic in merged)
        for topic, view in _in_one_frame(recording, messages, span).items()
    }
    titles = radar_names(radars) if radars else {}
    titles |= {topic: topic if names or len(merged) > 1 else "merged" for topic in merged}
    return {title: views.get(topic) for topic, title in titles.items()}


def boxes_of(message: ObjectList, transform: Transform | None = None) -> list[Box]:
    """Give a box for each object, also for one that is not finite."""
    with np.errstate(all="ignore"):
        position, heading, velocity = (
            message.plane("position"),
            message.headings,
            message.velocities,
        )
        if transform:
            position, heading, velocity = (
                (np.stack((of.real, of.imag), 1) @ transform.rotation[:2, :2].T) @ (1, 1j)
                for of in (position, heading, velocity)
            )
            position, heading = position + transform.position, np.exp(1j * np.angle(heading))
    labels = [LABELS[label] for label in message.labels.tolist()]
    uuids = [uuid * any(uuid) for uuid in message.uuids.tolist()]
    vectors = (of.tolist() for of in (position, heading, message.plane("size"), velocity))
    return [Box(*fields) for fields in zip(*vectors, labels, uuids, strict=True)]


def is_drawable(box: Box) -> bool:
    return cmath.isfinite(box.position + box.heading * box.size)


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
    """Move messages into the first one's frame or the vehicle's, as far as the transforms allow."""
    frames = list(dict.fromkeys(message.frame_id for message in messages.values()))
    poses = Poses(None)
    if len(frames) > 1 or frames == [_MAP]:
        for port in poses.inputs:
            channel = Channel(port.topic, ROLES[port.role].type)
            for *_, data in recording.read(
                [channel], FOREVER if port.role == "tf_static" else span
            ):
                port.receive(data, 0.0)
    views = {}
    for topic, message in messages.items():
        for target in EgoSettings().frame, *sorted(frames, key=_MAP.__eq__):
            if transform := poses.between(message.frame_id, target, message.stamp):
                break
        boxes = boxes_of(message, None if target == message.frame_id else transform)
        drawable = list(filter(is_drawable, boxes))
        views[topic] = TopicView(target, drawable, len(boxes) - len(drawable))
    return views
