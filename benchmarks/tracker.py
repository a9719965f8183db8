"""Score Autoware's multi_object_tracker behind the merged output and behind Autoware's chain.

This needs a sourced, native ROS 2. docs/evidence.md defines the figures and the two commands.
With `--sorter` the chain ends in Autoware's sorter. `--config config/x2_sorted.yaml` then gives
this node the same limits.
"""

import argparse
import heapq
import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "scripts")]
sys.path.insert(0, str(ROOT))
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import rclpy
from lock_step import LockStep
from loopback import isolate
from tracker_score import score_tracker

from fleet_adapter.config import Vehicle, load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.simulation import lidar
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import merged_messages

RADAR_INPUT = "/sensing/radar/detected_objects"
TRACKER_OUTPUT = "/perception/object_recognition/tracking/objects"
CHAIN_OUTPUT = "/upstream/detected_objects"
STEP = 10_000_000  # ns
WARM_UP = 3  # s


class Case(NamedTuple):
    scene: str
    faults: tuple[str, ...] = ()  # Of every radar.


CASES = {
    "town": Case("town"),
    "motorway": Case("motorway"),
    "jam": Case("jam"),
    "never-start": Case("motorway", ("no-objects", "no-info")),
    "all-stop": Case("motorway", ("stops@5",)),
    "ahead-then-stop": Case("motorway", ("clock-ahead:0.15", "stops@5")),
}
FIGURES = {
    "surplus": ("surplus", "{:.2%}"),
    "stray": ("stray", "{:.2%}"),
    "missing": ("vehicles missing", "{:.2%}"),
    "lidar_tracked": ("lidar's objects tracked", "{:.1%}"),
    "delay": ("delay", "{:.2f} s"),
    "longest_delay": ("longest", "{:.2f} s"),
}


def run(
    options: argparse.Namespace, vehicle: Vehicle, drive: Drive, behind: str
) -> list[tuple[int, bytes]]:
    """Run the tracker behind "ours", "chain" or "lidar alone". Give its timed messages."""
    # Without delay compensation, the tracker's stamp is that of the last input that it has used.
    compensation = f"enable_delay_compensation:={str(options.delay_compensation).lower()}"
    parameters = ["--ros-args", "-p", "use_sim_time:=true", "-p", compensation]
    commands = [shlex.split(options.tracker) + parameters]
    seconds, roles = WARM_UP + options.seconds, drive.roles
    topics = {topic: roles[topic] for topic in ("/tf", lidar.TOPIC)}
    topics[RADAR_INPUT] = "merged_detections"
    messages = drive.messages(seconds)
    if behind == "chain":
        nodes = ["--sorter", "chain"] if options.sorter else ["chain"]
        commands.append([*shlex.split(options.upstream), *nodes, *drive.radars])
        topics |= {
            topic: role for topic, role in roles.items() if role in ("objects", "radar_info")
        }
    elif behind == "ours":
        ours = merged_messages(vehicle, drive, seconds, "merged_detections")
        messages = heapq.merge(messages, ((time, RADAR_INPUT, data) for time, data in ours))

    outputs, now = [], drive.start
    with LockStep(commands) as world:
        send = {topic: world.advertise(topic, role) for topic, role in topics.items()}
        world.subscribe(TRACKER_OUTPUT, "merged_tracks", lambda data: outputs.append((now, data)))
        if behind == "chain":
            world.subscribe(CHAIN_OUTPUT, "merged_detections", send[RADAR_INPUT])
            world.use_simulated_time("/upstream/")
        world.begin()
        world.set_time(now)
        for time, topic, data in messages:
            while now < time:
                world.set_time(now := now + STEP)
            if topic in send:
                send[topic](data)
                world.settle()
    return outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracker", metavar="COMMAND", required=True)
    parser.add_argument("--upstream", metavar="COMMAND", help="Autoware's chain, as for live.py")
    parser.add_argument("--sorter", action="store_true", help="end the chain in its sorter")
    parser.add_argument("--config", default=str(ROOT / "config/x2.yaml"))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--seconds", type=float, default=10, help="that are scored in each drive")
    parser.add_argument("--delay-compensation", action="store_true", help="turn the tracker's on")
    options = parser.parse_args()
    vehicle = load_vehicle(options.config)
    if not vehicle.merge:
        sys.exit(f"{options.config} has no `merge` section")
    isolate()
    rclpy.init(args=[])

    rows = [("case", "behind", *(title for title, _ in FIGURES.values()))]
    for name in options.cases:
        scene, faults = CASES[name]
        staged = {  # A radar that sends RadarTracks has no RadarInfo to leave out.
            radar: [each for each in faults if each != "no-info" or own.source.driver == "ars548"]
            for radar, own in Drive.of(vehicle).radars.items()
        }
        sources = ["ours", "chain"] if options.upstream else ["ours"]
        if not faults:
            sources.append("lidar alone")  # The tracker gets no radar message at all.
        for behind in sources:
            print(f"{name}: {behind}", file=sys.stderr)
            scores = []
            for seed in options.seeds:
                drive = Drive.of(vehicle, staged, scene=scene, seed=seed, with_lidar=True)
                outputs = run(options, vehicle, drive, behind)
                scores.append(score_tracker(outputs, drive, WARM_UP, WARM_UP + options.seconds))
            means = dict(zip(FIGURES, np.mean(scores, axis=0), strict=True))
            means["longest_delay"] = max(score.longest_delay for score in scores)
            rows.append((name, behind, *(FIGURES[key][1].format(means[key]) for key in FIGURES)))
    print(f"Simulated drives of {options.seconds:g} s, seeds {options.seeds}\n{columns(rows)}")


if __name__ == "__main__":
    main()
