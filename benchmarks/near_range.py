"""Measure on recorded drives what `min_age` removes, and how long it holds road users back.

python3 benchmarks/near_range.py BAG... [--min-age 0.3 0.5] [--min-speed 2] [--min-range 15]

Each bag is replayed with config/layers/near_range.yaml, once without `min_age` and once with each
value. If BAG_boxes.csv lies beside it, as for real_drive.py, the tracks are held against that too.
With `--tracker COMMAND`, as for tracker.py, the tracks are those that Autoware's tracker makes of
the merged detections, with no lidar.
"""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
sys.path += [str(ROOT / "benchmarks"), str(ROOT / "scripts")]  # A test loads this file by its path.

import numpy as np
import yaml
from boxes import distance_from_box
from real_drive import EPOCH, LOST, MOVING

from fleet_adapter.config import Vehicle, load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.merging.fates import PUBLISHED
from fleet_adapter.node.objects import POSITION
from fleet_adapter.node.wire.cdr import decode, encode
from fleet_adapter.node.wire.messages import ODOMETRY, TF_MESSAGE
from fleet_adapter.simulation import lidar
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.object_list import TYPES, read_objects
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.replay import Replay

LAYER = ROOT / "config/layers/near_range.yaml"
BRIEF = 0.5  # s from a UUID's first message to its last
REACH = 50.0  # m. Farther away, many real road users have no box.
# The tracker waits for its first channel, so the radars take the lidar's place and topic.
TRACKER_PARAMETERS = (
    "input/detection01/channel:=radar",
    "input/detection02/channel:=none",
    "use_sim_time:=true",
    "enable_delay_compensation:=false",
)


class Tracks(NamedTuple):
    stamp: int
    frame_id: str
    uuids: np.ndarray
    positions: np.ndarray  # As x + iy.


Source = Callable[[Recording, Vehicle, Poses], Iterator[Tracks]]


class Message(NamedTuple):
    time: float  # The stamp, in s from EPOCH.
    uuids: list[bytes]
    ranges: np.ndarray  # This and the next are empty unless asked for.
    places: np.ndarray  # On the map, as x + iy.


class BoxCounts(NamedTuple):
    with_box: int  # Objects within REACH, in all messages between the first boxes and the last.
    without_box: int
    published: dict[int, list[float]]  # When each moving road user has an object.


def with_layer(config: Path, limits: dict[str, float]) -> Vehicle:
    """Load a vehicle with the layer, and with `limits` over that."""
    content = {"extends": [str(config.resolve()), str(LAYER)]}
    content["merge"] = {"keep": dict.fromkeys(TYPES, limits)}
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "vehicle.yaml")).write_text(yaml.safe_dump(content))
        return load_vehicle(file)


def merged_tracks(recording: Recording, vehicle: Vehicle, poses: Poses) -> Iterator[Tracks]:
    for rows in Ledger(Replay(recording, vehicle)).rows(also=poses.inputs):
        if rows.output == "tracks" and (sent := rows.fate == PUBLISHED).any():
            at = next(at for at in rows.frames.values() if sent[at.where].any())
            yield Tracks(at.stamp, at.frame_id, rows.uuid[sent], rows.reports.plane(POSITION)[sent])


def tracked(command: str, recording: Recording, vehicle: Vehicle, poses: Poses) -> Iterator[Tracks]:
    """Feed the merged detections and the odometry's pose to the tracker, and yield its messages."""
    from lock_step import LockStep  # Only this function needs ROS.
    from tracker import TRACKER_OUTPUT

    options = ["--ros-args", *(word for each in TRACKER_PARAMETERS for word in ("-p", each))]
    replay, detections, received = Replay(recording, vehicle), [], []
    for port in replay.manager.outputs:
        port.wanted, port.send = port.role == "merged_detections", detections.append
    with LockStep([shlex.split(command) + options]) as world:
        send_pose = world.advertise("/tf", "tf")
        send_detections = world.advertise(lidar.TOPIC, "merged_detections")
        world.subscribe(TRACKER_OUTPUT, "merged_tracks", received.append)
        world.begin()
        for port, data in replay.steps(poses.inputs):
            if port is poses.ego.odometry:
                send_pose(as_transform(data))
            while detections:
                world.set_time(recording.clock_at(replay.time))
                send_detections(detections.pop(0))
                world.settle()
            while received:
                tracks = read_objects("tracks", received.pop(0))
                yield Tracks(tracks.stamp, tracks.frame_id, tracks.uuids, tracks.plane("position"))


def as_transform(odometry: bytes) -> bytes:
    header, child, pose, _ = decode(ODOMETRY, odometry).values()
    transform = dict(zip(("translation", "rotation"), pose["pose"].values(), strict=True))
    link = {"header": header, "child_frame_id": child, "transform": transform}
    return encode(TF_MESSAGE, {"transforms": [link]})


def play(source: Source, bag: Path, vehicle: Vehicle, placed: bool) -> Iterator[Message]:
    recording = Recording(bag)
    poses = Poses(recording, vehicle)
    for stamp, frame_id, uuids, positions in source(recording, vehicle, poses):
        around = on_map = positions[:0]
        if placed:
            points = np.column_stack([positions.real, positions.imag, np.zeros(len(positions))])
            around = poses.place(points, frame_id, vehicle.ego.frame, stamp)
            on_map = poses.place(points, frame_id, "map", stamp)
        if around is not None and on_map is not None:  # Else the odometry has not begun.
            yield Message((stamp - EPOCH * 10**9) / 1e9, uuids.tolist(), abs(around), on_map)


def lifetimes(messages: list[Message]) -> np.ndarray:
    first, last = {}, {}
    for time, uuids, *_ in messages:
        for uuid in uuids:
            first.setdefault(uuid, time)
            last[uuid] = time
    return np.array([last[uuid] - first[uuid] for uuid in first])


def road_users(boxes: np.ndarray) -> list[np.ndarray]:
    """Split the boxes by road user. They have no ids, but in nuScenes each has its own size."""
    sizes = boxes["length"] + 1j * boxes["width"]
    users = [boxes[sizes == size] for size in np.unique(sizes)]
    if any((np.diff(user["t"]) <= 0).any() for user in users):
        sys.exit("The boxes must be in the order of time, and no two road users of one size")
    return users


def against_boxes(messages: list[Message], users: list[np.ndarray]) -> BoxCounts:
    """Move the boxes to each message's stamp, and give each object to the nearest within LOST."""
    times = np.array([message.time for message in messages])

    def at_stamps(user: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.interp(times, user["t"], values, left=np.nan, right=np.nan)

    # These have a row for each road user, and a column for each message.
    centres = np.array([at_stamps(user, user["x"] + 1j * user["y"]) for user in users])
    yaws = np.array([at_stamps(user, np.unwrap(user["yaw"])) for user in users])
    speeds = np.array([at_stamps(user, np.hypot(user["vx"], user["vy"])) for user in users])
    sizes = np.array([[user["length"][0] + 1j * user["width"][0]] for user in users])
    with_box = without_box = 0
    published: dict[int, list[float]] = {}
    for column, (time, _, ranges, places) in enumerate(messages):
        if not len(there := np.flatnonzero(np.isfinite(speeds[:, column]))):
            continue
        offsets = places - centres[there, column, None]
        distances = distance_from_box(offsets, yaws[there, column, None], sizes[there])
        has_box = distances.min(axis=0) <= LOST
        with_box += int((has_box & (ranges <= REACH)).sum())
        without_box += int((~has_box & (ranges <= REACH)).sum())
        for user in np.unique(there[distances.argmin(axis=0)[has_box]]):
            if speeds[user, column] > MOVING:
                published.setdefault(user, []).append(time)
    return BoxCounts(with_box, without_box, published)


def delays(before: BoxCounts, after: BoxCounts) -> list[float]:
    """Say how much later each road user is first published, of those that still are."""
    both = before.published.keys() & after.published.keys()
    return [after.published[user][0] - before.published[user][0] for user in both]


def report(
    source: Source, bag: Path, config: Path, limits: dict[str, float], min_ages: list[float]
) -> str:
    boxes_file, users = bag.with_name(f"{bag.stem}_boxes.csv"), []
    rows = [("min_age", "objects", "UUIDs", f"under {BRIEF} s")]
    if boxes_file.exists():
        users = road_users(np.genfromtxt(boxes_file, delimiter=",", names=True))
        rows[0] += ("with a box", "without", "moving road users", "their sightings")
        rows[0] += ("median delay", "over 1 s", "longest")
    unfiltered = None
    for min_age in 0.0, *min_ages:
        vehicle = with_layer(config, limits | {"min_age": min_age})
        messages = list(play(source, bag, vehicle, placed=bool(users)))
        lives, objects = lifetimes(messages), sum(len(of.uuids) for of in messages)
        row = [f"{min_age:g}", objects, len(lives), (lives < BRIEF).sum()]
        if users:
            counts = against_boxes(messages, users)
            unfiltered = unfiltered or counts
            late = np.array(delays(unfiltered, counts) or [np.nan])
            row += [counts.with_box, counts.without_box, len(counts.published)]
            row += [sum(map(len, counts.published.values()))]
            row += [f"{np.median(late):.2f} s", (late > 1).sum(), f"{late.max():.2f} s"]
        rows.append(tuple(map(str, row)))
    return f"{bag}\n{columns(rows)}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="+", type=Path)
    parser.add_argument("--config", type=Path, help="default: vehicle.yaml beside each bag")
    parser.add_argument("--min-age", nargs="*", type=float, default=[0.2, 0.3, 0.5])
    parser.add_argument("--min-speed", type=float, help="default: the layer's")
    parser.add_argument("--min-range", type=float, help="default: the layer's")
    parser.add_argument("--tracker", metavar="COMMAND", help="needs a sourced, native ROS 2")
    options = parser.parse_args()
    source = merged_tracks
    if options.tracker:
        import rclpy
        from loopback import isolate

        isolate()
        rclpy.init(args=[])
        source = partial(tracked, options.tracker)
    given = {"min_speed": options.min_speed, "min_range": options.min_range}
    limits = {key: value for key, value in given.items() if value is not None}
    for bag in options.bags:
        config = options.config or bag.with_name("vehicle.yaml")
        print(report(source, bag, config, limits, options.min_age), flush=True)


if __name__ == "__main__":
    main()
