"""Compare the node with Autoware's, side by side, on a sourced, native ROS 2."""

import argparse
import heapq
import itertools
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "scripts")]
sys.path.insert(0, str(ROOT))
os.environ["PYTHONPATH"] = f"{ROOT}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import rclpy
import yaml
from load import Contestant, Load
from loopback import isolate

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.simulation.drive import SIX_RADARS, Drive


class Scenario(NamedTuple):
    kind: str  # "stock": detections through the stock limits; "chain": both merged; or "own".
    objects: int  # About so many in a frame, changing from one to the next.
    radars: int = 6
    rival: str = "upstream"  # Or "RadarTracks": our own node on that input.
    scene: str = "town"
    clutter: bool = False  # Whether standing echoes fill the frames up, or lanes of traffic.


SCENARIOS = {
    "stock-50": Scenario("stock", objects=50, scene="motorway", clutter=True),
    "stock-200": Scenario("stock", objects=200, scene="motorway", clutter=True),
    "stock-dense-200": Scenario("stock", objects=200, scene="motorway"),
    "chain-50": Scenario("chain", objects=50),
    "chain-200": Scenario("chain", objects=200),
    "chain-330": Scenario("chain", objects=330),  # Both messages overfill Cyclone's default buffer.
    "chain-24x200": Scenario("chain", objects=200, radars=24, rival=""),
    "own-5": Scenario("own", objects=5),
    "own-50": Scenario("own", objects=50),
    "own-200": Scenario("own", objects=200),
    "tracks-50": Scenario("own", objects=50, rival="RadarTracks"),
    "tracks-200": Scenario("own", objects=200, rival="RadarTracks"),
}
RATE = 19.8  # Hz. At exactly 20, the age of a merged message would depend on the moment of start.
STOCK_LIMITS = ROOT / "config/layers/stock_limits.yaml"
WARM_UP = 4  # s
OUTPUTS = {"detections": "detected_objects", "tracks": "tracked_objects"}


def outputs(prefix: str, names: list[str], kind: str) -> dict[str, str]:
    if kind == "stock":
        return {f"{prefix}/detected_objects": "merged_detections"}
    if kind == "chain":
        return {f"{prefix}/{leaf}": f"merged_{role}" for role, leaf in OUTPUTS.items()}
    return {f"{prefix}/{name}/{leaf}": role for name in names for role, leaf in OUTPUTS.items()}


def write_vehicle(file: Path, names: list[str], kind: str, tracks: bool) -> list[str]:
    """Return the command that runs our node with its outputs under the file's name."""
    inputs = "/sensing/radar/{name}/"
    topics = {role: f"/{file.stem}/{{name}}/{leaf}" for role, leaf in OUTPUTS.items()}
    topics["objects"] = inputs + ("objects_raw" if tracks else "radar_objects")
    common = {"topics": topics | {"radar_info": inputs + "radar_info"}}
    common |= {"input": "radar_tracks", "velocities": "relative"} if tracks else {}
    merge = {"topics": {role: f"/{file.stem}/{leaf}" for role, leaf in OUTPUTS.items()}}
    vehicle = {"common": common, "radars": dict.fromkeys(names)}
    vehicle |= {} if kind == "own" else {"merge": merge}
    vehicle |= {"extends": str(STOCK_LIMITS)} if kind == "stock" else {}
    file.write_text(yaml.safe_dump(vehicle))
    options = ["--ros-args", "-p", f"config:={file}", "-r", f"__node:={file.stem}"]
    return [sys.executable, "-m", "fleet_adapter.node.ros", *options]


@contextmanager
def running(
    scenario: Scenario, upstream: str | None, seed: int, seconds: float | None
) -> Iterator[tuple[Load, dict[str, Contestant]]]:
    """With `seconds`, the drive is made ahead, so that making it disturbs no measurement."""
    kind = scenario.kind
    names = [*SIX_RADARS, *(f"radar_{number}" for number in range(6, scenario.radars))]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        commands, drives = {}, []
        for name in ["ours", "RadarTracks"] if scenario.rival == "RadarTracks" else ["ours"]:
            file = Path(folder, f"{name}.yaml")
            commands[name] = write_vehicle(file, names, kind, tracks=name != "ours")
            how = {
                "scene": scenario.scene,
                "clutter": scenario.clutter,
                "objects": scenario.objects,
            }
            drives.append(Drive.of(load_vehicle(file), seed=seed, rate=RATE, **how))
        if upstream and scenario.rival == "upstream":
            nodes = {"stock": ["--sorter", "chain"], "chain": ["chain"], "own": ["adapters"]}[kind]
            commands["upstream"] = [*shlex.split(upstream), *nodes, *names]

        roles = {topic: role for drive in drives for topic, role in drive.roles.items()}
        merging = heapq.merge(*(drive.messages(seconds or float("inf")) for drive in drives))
        messages = (message for message, _ in itertools.groupby(merging))  # Odometry once.
        messages = iter(list(messages)) if seconds else messages
        contestants = {
            name: stack.enter_context(Contestant(command, outputs(f"/{name}", names, kind)))
            for name, command in commands.items()
        }
        load = stack.enter_context(
            Load(roles, messages, contestants, stamp_on_sending=kind == "own")
        )
        load.measure(WARM_UP)
        for name, contestant in contestants.items():
            if not all(contestant.ages.values()):
                sys.exit(f"{contestant.log()}\nNo output from {name}")
        yield load, contestants


@contextmanager
def awake_processors() -> Iterator[None]:
    """Spin at the lowest priority. A virtual processor that has halted is dear to wake."""
    with ExitStack() as stack:
        for processor in os.sched_getaffinity(0):
            spinner = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, {processor})
            os.sched_setscheduler(spinner.pid, os.SCHED_IDLE, os.sched_param(0))
        yield


def spread(values: list[float], digits: int) -> str:
    return f"{min(values):.{digits}f}-{max(values):.{digits}f}"


def compare(options: argparse.Namespace) -> None:
    rows = [("scenario", "node", "CPU us/frame", "/ ours", "age ms", "99%", "least Hz", "PSS MB")]
    for title in options.scenarios:
        runs = defaultdict(lambda: defaultdict(list))
        for seed in range(options.rounds):
            print(f"{title}: round {seed + 1} of {options.rounds}", file=sys.stderr)
            length = WARM_UP + options.seconds + 1
            with running(SCENARIOS[title], options.upstream, seed, length) as (load, _):
                results = load.measure(options.seconds)
            for name, result in results.items():
                for key, value in (
                    result | {"ratio": result["cpu"] / results["ours"]["cpu"]}
                ).items():
                    runs[name][key].append(value)
        rows += [
            (
                title,
                name,
                spread(run["cpu"], 0),
                spread(run["ratio"], 2),
                *(f"{median(run[key]):.2f}" for key in ("median", "p99")),
                f"{min(run['rate']):.1f}",
                f"{max(run['pss']):.0f}",
            )
            for name, run in runs.items()
        ]
    print(columns(rows))


def soak(minutes: int) -> None:
    with running(Scenario("chain", objects=100), None, 0, None) as (load, contestants):
        for minute in range(1, minutes + 1):
            line = "{rate:.2f} Hz, {cpu:.0f} us/frame, PSS {pss:.1f} MB"
            print(f"minute {minute}:", line.format(**load.measure(60)["ours"]), flush=True)
        print(f"The node's log:\n{contestants['ours'].log()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upstream", metavar="COMMAND", help="see docs/evidence.md")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10, help="of each measurement")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="run only the soak test")
    parser.add_argument("--keep-awake", action="store_true", help="for a virtual machine")
    options = parser.parse_args()
    isolate()
    rclpy.init(args=[])
    with awake_processors() if options.keep_awake else nullcontext():
        if options.soak:
            soak(options.soak)
        else:
            compare(options)


if __name__ == "__main__":
    main()
