"""Pick each radar's converted objects at one moment of a bag."""

import cmath
import math
from pathlib import Path
from typing import Any, NamedTuple

from fleet_adapter.bags import BagError
from fleet_adapter.bags.draft import radar_names
from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import Channel
from fleet_adapter.wire.cdr import DecodeError, decode
from fleet_adapter.wire.frame import MAX_OBJECTS
from fleet_adapter.wire.messages import DETECTED_OBJECTS, LABELS, TRACKED_OBJECTS

_REACH = 10**9  # A frame further from the moment than this, in nanoseconds, is not shown.


class Box(NamedTuple):
    """An object. Vectors are x + iy in the frame of its message."""

    position: complex
    heading: complex  # Of length 1.
    size: complex
    velocity: complex
    label: str


class View(NamedTuple):
    frame_id: str
    boxes: list[Box]
    non_finite: int


def snapshot(bag: Path, seconds: float | None) -> tuple[float, dict[str, View | None]]:
    """Return the moment, by default the middle, and what each radar saw nearest to it."""
    recording = Recording(bag)
    kind = DETECTED_OBJECTS if recording.topics(DETECTED_OBJECTS) else TRACKED_OBJECTS
    if not (topics := recording.topics(kind)):
        raise BagError(
            f"{bag} has no detections or tracks; run `fleet-adapter convert` on it first"
        )
    recording.measure()
    length = (recording.end - recording.start) / 1e9
    seconds = length / 2 if seconds is None else seconds
    if not 0 <= seconds <= length + _REACH / 1e9:
        raise BagError(f"--time {seconds:g} is outside {bag}, which is {length:.1f} s long")

    moment = recording.start + round(seconds * 1e9)
    nearest: dict[str, tuple[int, bytes]] = {}
    wanted = [Channel(topic, kind) for topic in topics]
    for (topic, _), time, data in recording.read(wanted, (moment - _REACH, moment + _REACH)):
        if topic not in nearest or abs(time - moment) < nearest[topic][0]:
            nearest[topic] = abs(time - moment), data
    if not nearest:
        raise BagError(f"{bag} has no frame within a second of {seconds:g} s; try another --time")
    return seconds, {
        name: _view(topic, kind, nearest[topic][1]) if topic in nearest else None
        for topic, name in radar_names(topics).items()
    }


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
    return Box(xy(pose["position"]), heading, xy(entry["shape"]["dimensions"]), velocity, label)
