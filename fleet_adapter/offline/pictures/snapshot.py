"""Pick each radar's converted objects, and the merged ones, at one moment of a bag."""

import cmath
import math
from collections import defaultdict
from typing import Any, NamedTuple

from fleet_adapter.bags import BagError
from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import Channel
from fleet_adapter.config import EgoSettings
from fleet_adapter.ego import Transform
from fleet_adapter.ego.mounts import Mounts
from fleet_adapter.offline.clock_times import describe_moment
from fleet_adapter.offline.drafting.naming import radar_names
from fleet_adapter.wire.cdr import DecodeError, decode
from fleet_adapter.wire.frame import MAX_OBJECTS
from fleet_adapter.wire.messages import DETECTED_OBJECTS, LABELS, TF_MESSAGE, TRACKED_OBJECTS
from fleet_adapter.wire.roles import TF_STATIC

_REACH = 10**9  # A frame further from the moment than this, in nanoseconds, is not shown.
_IN_USE = 25 * 10**7  # ns. A frame so long before a merged message is likely to be in it.


class Box(NamedTuple):
    """An object. Vectors are x + iy in the frame of its view."""

    position: complex
    heading: complex  # Of length 1.
    size: complex
    velocity: complex
    label: str
    uuid: bytes = b""  # Detections have none.


class View(NamedTuple):
    frame_id: str
    boxes: list[Box]
    non_finite: int
    late: float = 0.0  # s after the moment.
    merged: bool = False


def snapshot(recording: Recording, moment: int) -> dict[str, View | None]:
    """Give the merged frame nearest to a record time, and each radar's frame that went into it."""
    kind = max((TRACKED_OBJECTS, DETECTED_OBJECTS), key=lambda of: len(recording.topics(of)))
    if not (topics := recording.topics(kind)):
        raise BagError(
            f"{recording.path} has no detections or tracks; run `fleet-adapter convert` on it first"
        )
    frames: dict[str, dict[int, bytes]] = defaultdict(dict)
    wanted = [Channel(topic, kind) for topic in topics]
    for (topic, _), time, data in recording.read(wanted, (moment - _REACH, moment + _REACH)):
        frames[topic][time] = data
    if not frames:
        when = describe_moment(moment, recording)
        raise BagError(
            f"{recording.path} has no frame within a second of {when}; try another --time"
        )

    def view(topic: str, time: int) -> View:
        return _view(topic, kind, frames[topic][time])._replace(late=(time - moment) / 1e9)

    nearest = {topic: min(of, key=lambda at: abs(at - moment)) for topic, of in frames.items()}
    views = {topic: view(topic, time) for topic, time in nearest.items()}
    merged = _merged_topic(topics, views)
    if merged in views:
        for topic, of in frames.items():
            used = max((at for at in of if 0 <= nearest[merged] - at < _IN_USE), default=None)
            if used not in (None, nearest[topic]):
                views[topic] = view(topic, used or 0)
        views[merged] = views[merged]._replace(merged=True)
    views = _in_one_frame(recording, views, views[merged].frame_id if merged in views else None)

    radars = [topic for topic in topics if topic != merged]
    names = (radar_names(radars) if radars else {}) | ({merged: "merged"} if merged else {})
    return {name: views.get(topic) for topic, name in names.items()}


def _merged_topic(topics: list[str], views: dict[str, View]) -> str:
    """It has that name, or the UUIDs of several radars, or lies above the radars' topics."""
    uuids = {topic: {box.uuid for box in view.boxes} - {b""} for topic, view in views.items()}
    sharing = {t: sum(not own.isdisjoint(of) for of in uuids.values()) for t, own in uuids.items()}
    for candidates in (
        [topic for topic in topics if "merged" in topic.split("/")],
        [topic for topic, count in sharing.items() if count > 2],  # One is the topic itself.
        [t for t in topics if all(o.startswith(t.rpartition("/")[0] + "/") for o in topics)],
    ):
        if len(candidates) == 1 and (len(topics) > 1 or "merged" in candidates[0].split("/")):
            return candidates[0]
    return ""


def _in_one_frame(
    recording: Recording, views: dict[str, View], frame: str | None
) -> dict[str, View]:
    """Move views into the merged frame, the vehicle's or the first, as far as TF allows."""
    frames = list(dict.fromkeys(view.frame_id for view in views.values()))
    if len(frames) == 1:
        return views
    mounts = Mounts()
    for *_, data in recording.read([Channel(TF_STATIC, TF_MESSAGE)]):
        mounts.add(data)
    moved = {}
    for topic, view in views.items():
        for target in filter(None, (frame, EgoSettings().frame, *frames)):
            if mount := mounts.between(view.frame_id, target):
                view = view._replace(frame_id=target, boxes=[_moved(b, mount) for b in view.boxes])
                break
        moved[topic] = view
    return moved


def _moved(box: Box, mount: Transform) -> Box:
    def turned(vector: complex) -> complex:
        (a, b), (c, d) = mount.rotation[:2, :2].tolist()
        return complex(a * vector.real + b * vector.imag, c * vector.real + d * vector.imag)

    return box._replace(
        position=mount.position + turned(box.position),
        heading=cmath.rect(1, cmath.phase(turned(box.heading))),
        velocity=turned(box.velocity),
    )


def _view(topic: str, kind: str, data: bytes) -> View:
    try:
        message = decode(kind, data, MAX_OBJECTS)
    except DecodeError as error:
        raise BagError(f"a frame on {topic} cannot be decoded: {error}") from None
    boxes = [_box(entry) for entry in message["objects"]]
    drawable = [box for box in boxes if cmath.isfinite(box.position + box.heading * box.size)]
    return View(message["header"]["frame_id"], drawable, len(boxes) - len(drawable))


def _box(entry: Any) -> Box:
    def xy(vector: Any) -> complex:
        return complex(vector["x"], vector["y"])

    pose = entry["kinematics"]["pose_with_covariance"]["pose"]
    heading = cmath.rect(1, 2 * math.atan2(pose["orientation"]["z"], pose["orientation"]["w"]))
    # The twist is in the object's frame. Turn it back into the message's.
    velocity = xy(entry["kinematics"]["twist_with_covariance"]["twist"]["linear"]) * heading
    likeliest = max(entry["classification"], key=lambda c: c["probability"], default={"label": 0})
    label = LABELS[likeliest["label"] if likeliest["label"] < len(LABELS) else 0]
    uuid = bytes(entry["object_id"]["uuid"]) if "object_id" in entry else b""
    size = xy(entry["shape"]["dimensions"])
    return Box(xy(pose["position"]), heading, size, velocity, label, uuid)
