"""Propose the `ego` section: the odometry's topic, and the vehicle's frame."""

from collections import Counter
from contextlib import suppress

from fleet_adapter.config import EgoSettings
from fleet_adapter.node.wire.cdr import DecodeError, decode
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.tools.advice import mounts_of
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.storage import Channel
from fleet_adapter.tools.init.naming import moves_with_vehicle, words

_DEFAULT = EgoSettings()
_SENSOR_WORDS = {"imu", "ins", "gnss", "gps", "lidar", "camera", "radar"}


def propose_odometry(recording: Recording) -> tuple[str, list[str]]:
    """Give the topic, and a note if it is a guess."""
    counts = +Counter(
        {t: recording.counts[Channel(t, ODOMETRY)] for t in recording.topics(ODOMETRY)}
    )
    if not counts or _DEFAULT.odometry in counts:
        return _DEFAULT.odometry, []
    busiest, *others = (topic for topic, _ in counts.most_common())
    note = f"ego.odometry is a guess: the bag also has {', '.join(others)}."
    return busiest, [note] if others else []


def propose_frame(
    recording: Recording, odometry: str, radar_frames: set[str], old_frames: list[str]
) -> tuple[str, list[str]]:
    """Give the frame that TF joins to most of the radars and the odometry, and a note on why.

    `old_frames` are those into which the old chain moved the objects.
    """
    world, child = _frames_of(recording, odometry)
    needed = (radar_frames | {child}) - {""}
    links = recording.transforms.static
    mounts = mounts_of(links)
    # Reading /tf takes time, so do it only if /tf_static does not join them all to base_link.
    if not all(mounts.between(frame, _DEFAULT.frame) for frame in needed):
        links = recording.transforms.fixed | links
        mounts = mounts_of(links)

    def is_on_board(frame: str) -> bool:
        return frame not in ("", world) and moves_with_vehicle(frame)

    parents = {name: link["header"]["frame_id"].removeprefix("/") for name, link in links.items()}
    roots = {name for name in parents.values() if not is_on_board(parents.get(name, ""))}
    odometry_child = child, f"the child frame of {odometry}"
    candidates = [  # The best first.
        *((frame, "the frame of the old chain's outputs") for frame in old_frames),
        (_DEFAULT.frame, ""),
        *([odometry_child] if words(child).isdisjoint(_SENSOR_WORDS) else []),
        *((frame, "the root of the vehicle's transforms") for frame in sorted(roots)),
        odometry_child,
    ]
    frame, why = max(
        (candidate for candidate in candidates if is_on_board(candidate[0])),
        key=lambda candidate: sum(bool(mounts.between(name, candidate[0])) for name in needed),
        default=(_DEFAULT.frame, ""),
    )
    return frame, [] if frame == _DEFAULT.frame else [f"ego.frame is {why}."]


def _frames_of(recording: Recording, odometry: str) -> tuple[str, str]:
    """Give the frame that the odometry's pose is in, and the frame whose pose it is."""
    for _, _, data in recording.read([Channel(odometry, ODOMETRY)]):
        with suppress(DecodeError):
            message = decode(ODOMETRY, data)
            world, child = message["header"]["frame_id"], message["child_frame_id"]
            return world.removeprefix("/"), child.removeprefix("/")
    return "", ""
