"""Score the merged tracks of a real drive against the boxes that were drawn around its road users.

The boxes are a CSV file with the columns t, x, y, yaw, length, width, vx, vy and pedestrian, on the
map. docs/evidence.md defines the counts.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
sys.path.append(str(ROOT / "benchmarks"))  # For the test that loads this file by its path.

import numpy as np
from boxes import distance_from_box

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.frame import stamp_of
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.ledger.object_list import read_objects
from fleet_adapter.tools.replay import Replay

EPOCH = 1_790_000_000  # s, from which the boxes' times count
SEEN, SURPLUS, LOST = 0.5, 1.0, 1.5  # m from a box's outline
MOVING, STILL = 0.8, 0.4  # m/s


class BoxScore(NamedTuple):
    seen: int  # Boxes with an object of some radar within 0.5 m.
    lost: list  # Those of them with no merged object within 1.5 m.
    moving: int  # Boxes that are seen, and for which both the box and a radar say over 0.8 m/s.
    stilled: list  # Those of them with no merged object within 1.5 m that says over 0.4 m/s.
    surplus: int  # Merged objects within 1 m of a box, beyond the most that one radar has there.
    unmerged_surplus: int  # The same if the radars' lists are concatenated.


def replay(bag: Path, vehicle_file: Path):
    """Give each radar's tracks, the merged tracks and the odometry, as lists of messages."""
    if not (vehicle := load_vehicle(vehicle_file)).merge:
        sys.exit(f"{vehicle_file} has no `merge` section")
    run = Replay(Recording(bag), vehicle)
    sent = defaultdict(list)
    for port in run.manager.outputs:
        port.wanted = port.role in ("tracks", "merged_tracks")
        if port.wanted:
            port.send = sent[port.role, port.topic].append
    odometry = [data for port, data in run.run() if port.role == "odometry"]
    [merged] = [messages for (role, _), messages in sent.items() if role == "merged_tracks"]
    return [messages for (role, _), messages in sent.items() if role == "tracks"], merged, odometry


def seconds(messages, epoch: int) -> np.ndarray:
    return np.array([stamp_of(data) - epoch * 10**9 for data in messages]) / 1e9


def pose_at(odometry, epoch: int):
    """Make a function that gives the vehicle's place and direction on the map at a time."""
    poses = [decode(ODOMETRY, data)["pose"]["pose"].values() for data in odometry]
    times = seconds(odometry, epoch)
    places = np.array([complex(at["x"], at["y"]) for at, _ in poses])
    yaws = np.unwrap([2 * np.arctan2(turn["z"], turn["w"]) for _, turn in poses])
    return lambda time: (np.interp(time, times, places), np.exp(1j * np.interp(time, times, yaws)))


def score_drive(bag: Path, boxes_file: Path, vehicle_file: Path, epoch: int = EPOCH) -> BoxScore:
    radars, merged, odometry = replay(bag, vehicle_file)
    pose, all_boxes = pose_at(odometry, epoch), np.genfromtxt(boxes_file, delimiter=",", names=True)
    radar_times, merged_times = [seconds(each, epoch) for each in radars], seconds(merged, epoch)
    first, last = merged_times[[0, -1]]
    if all_boxes["t"].max() < first or all_boxes["t"].min() > last:
        sys.exit(f"No box is within the drive, from t = {first:.0f} to {last:.0f} s; check --epoch")

    def measure(message, boxes):
        """Give each object's distance from each box, with a row for each box, and its speed."""
        tracks = read_objects("tracks", message)
        origin, forward = pose(seconds([message], epoch)[0])
        places = origin + forward * tracks.plane("position")
        boxes = boxes[:, None]
        offsets = places - boxes["x"] - 1j * boxes["y"]
        sizes = boxes["length"] + 1j * boxes["width"]
        return distance_from_box(offsets, boxes["yaw"], sizes), abs(tracks.plane("twist"))

    def counts(distances):
        """Count for each box the objects whose nearest box it is."""
        nearest = distances.argmin(axis=0)[distances.min(axis=0) <= SURPLUS]
        return np.bincount(nearest, minlength=len(distances))

    seen = moving = surplus = unmerged = 0
    lost, stilled = [], []
    for time in np.unique(all_boxes["t"][all_boxes["t"] >= 1]):
        boxes, nearest = all_boxes[all_boxes["t"] == time], abs(merged_times - time).argmin()
        distances, speeds = measure(merged[nearest], boxes)
        own = [  # From each radar's newest frame up to the merged stamp.
            measure(messages[earlier - 1], boxes)
            for messages, times in zip(radars, radar_times, strict=True)
            if (earlier := np.searchsorted(times, merged_times[nearest], "right"))
        ]
        own_distances, own_speeds = map(np.hstack, zip(*own, strict=True))
        is_seen = (own_distances <= SEEN).any(axis=1)
        is_moving = ((own_distances <= SEEN) & (own_speeds > MOVING)).any(axis=1)
        is_moving &= np.hypot(boxes["vx"], boxes["vy"]) > MOVING
        seen, moving = seen + int(is_seen.sum()), moving + int(is_moving.sum())
        lost += boxes[is_seen & ~(distances <= LOST).any(axis=1)].tolist()
        stilled += boxes[is_moving & ~((distances <= LOST) & (speeds > STILL)).any(axis=1)].tolist()
        most = np.max([counts(each) for each, _ in own], axis=0)
        surplus += int(np.maximum(counts(distances) - most, 0).sum())
        unmerged += int((counts(own_distances) - most).sum())
    return BoxScore(seen, lost, moving, stilled, surplus, unmerged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--boxes", type=Path, help="default: BAG_boxes.csv beside the bag")
    parser.add_argument("--config", type=Path, help="default: vehicle.yaml beside the bag")
    parser.add_argument("--epoch", type=int, default=EPOCH, help="the stamp at which t is 0, in s")
    options = parser.parse_args()
    bag = options.bag
    boxes = options.boxes or bag.with_name(f"{bag.stem}_boxes.csv")
    score = score_drive(bag, boxes, options.config or bag.with_name("vehicle.yaml"), options.epoch)

    def share(count):
        return f"{count} ({count / max(score.seen, 1):.1%})"

    rows = [
        ("seen by a radar", str(score.seen)),
        ("lost", str(len(score.lost))),
        ("no longer moving", f"{len(score.stilled)} of {score.moving}"),
        ("surplus", share(score.surplus)),
        ("surplus if concatenated", share(score.unmerged_surplus)),
    ]
    print(columns(rows))
    for title, failed in ("Lost", score.lost), ("No longer moving", score.stilled):
        for time, x, y, *_, pedestrian in failed:
            kind = "person" if pedestrian else "vehicle"
            print(f"{title}: the {kind} at ({x:.1f}, {y:.1f}) on the map, at {time:.2f} s")


if __name__ == "__main__":
    main()
