"""Propose the `ego` section: the odometry's topic, and the vehicle's frame."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from fleet_adapter.config import EgoSettings
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.wire.cdr import DecodeError, decode
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.tools.advice import mount_advice, mounts_of, odometry_advice
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.transforms import tf_message
from fleet_adapter.tools.init.naming import moves_with_vehicle, words
from fleet_adapter.tools.init.old_outputs import OldOutputs
from fleet_adapter.tools.init.sources import FoundRadars

DEFAULT_EGO = EgoSettings()
_SENSOR_WORDS = {"imu", "ins", "gnss", "gps", "lidar", "camera", "radar"}


def propose_ego(
    recording: Recording, found: FoundRadars, old: list[OldOutputs], notes: list[str]
) -> Ego:
    """Give the vehicle with its mounts, and add to `notes` what is a guess or is missing."""

    def frames_of(topics: Iterable[str]) -> list[str]:
        return [first.frame_id for topic in topics for first in found.sample.get(topic, [])[:1]]

    # Only the objects of RadarObjects stay in the radar's frame, and only until they are merged.
    moved = [topic for topic, keys in found.sources.items() if keys["input"] != "radar_objects"]
    merged = [outputs.merged for outputs in old if outputs.merged]
    converted = [outputs.own[topic] for outputs in old for topic in moved if topic in outputs.own]
    odometry = _odometry_topic(recording, notes)
    radar_frames = set(frames_of(found.sources))
    frame, why = _vehicle_frame(recording, odometry, radar_frames, frames_of(merged + converted))
    if frame != DEFAULT_EGO.frame:
        notes.append(f"ego.frame is {why}.")
    ego = Ego(frame, odometry, recording.tf_static)
    notes += _load_mounts(recording, ego, radar_frames if merged else set(frames_of(moved)))
    if merged or moved:
        notes += odometry_advice(recording, odometry)
    return ego


def _odometry_topic(recording: Recording, notes: list[str]) -> str:
    counts = +Counter(
        {t: recording.counts[Channel(t, ODOMETRY)] for t in recording.topics(ODOMETRY)}
    )
    if not counts or DEFAULT_EGO.odometry in counts:
        return DEFAULT_EGO.odometry
    busiest, *others = (topic for topic, _ in counts.most_common())
    if others:
        notes.append(f"ego.odometry is a guess: the bag also has {', '.join(others)}.")
    return busiest


def _vehicle_frame(
    recording: Recording, odometry: str, radar_frames: set[str], old_frames: list[str]
) -> tuple[str, str]:
    """Give the frame that TF joins to most of the radars and the odometry, and what it is.

    `old_frames` are those into which the old chain moved the objects.
    """
    world, child = _frames_of(recording, odometry)
    needed = (radar_frames | {child}) - {""}
    links = recording.transforms.static
    mounts = mounts_of(links)
    # Reading /tf takes time, so do it only if /tf_static does not join them all to base_link.
    if not all(mounts.between(frame, DEFAULT_EGO.frame) for frame in needed):
        links = recording.transforms.fixed | links
        mounts = mounts_of(links)

    def is_on_board(frame: str) -> bool:
        return frame not in ("", world) and moves_with_vehicle(frame)

    parents = {name: link["header"]["frame_id"].removeprefix("/") for name, link in links.items()}
    roots = {name for name in parents.values() if not is_on_board(parents.get(name, ""))}
    odometry_child = child, f"the child frame of {odometry}"
    candidates = [  # The best first.
        *((frame, "the frame of the old chain's outputs") for frame in old_frames),
        (DEFAULT_EGO.frame, ""),
        *([odometry_child] if words(child).isdisjoint(_SENSOR_WORDS) else []),
        *((frame, "the root of the vehicle's transforms") for frame in sorted(roots)),
        odometry_child,
    ]
    return max(
        (candidate for candidate in candidates if is_on_board(candidate[0])),
        key=lambda candidate: sum(bool(mounts.between(name, candidate[0])) for name in needed),
        default=(DEFAULT_EGO.frame, ""),
    )


def _load_mounts(recording: Recording, ego: Ego, frames: set[str]) -> list[str]:
    """Give `ego` the mounts that the bag has anywhere, and name those that the node would miss."""
    ego.mounts.add(tf_message(recording.transforms.static))
    missing = [frame for frame in sorted(frames) if not ego.mounts.between(frame, ego.frame)]
    if missing:
        ego.mounts.add(tf_message(recording.transforms.fixed | recording.transforms.static))
    by_advice: dict[str, list[str]] = {}
    for frame in missing:
        by_advice.setdefault(mount_advice(recording, ego.frame, frame), []).append(frame)
    return [
        f"{recording.tf_static} has no transform between {', '.join(alike)} and {ego.frame}{advice}"
        for advice, alike in by_advice.items()
    ]


def _frames_of(recording: Recording, odometry: str) -> tuple[str, str]:
    """Give the frame that the odometry's pose is in, and the frame whose pose it is."""
    for _, _, data in recording.read([Channel(odometry, ODOMETRY)]):
        with suppress(DecodeError):
            message = decode(ODOMETRY, data)
            world, child = message["header"]["frame_id"], message["child_frame_id"]
            return world.removeprefix("/"), child.removeprefix("/")
    return "", ""
