"""Compare the node with upstream and with the floor, on a sourced, native ROS 2."""

import argparse
import os
import shlex
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "scripts")]
sys.path.insert(0, str(ROOT))
os.environ["PYTHONPATH"] = f"{ROOT}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import rclpy
import yaml
from load import TOPICS, Load, Scenario
from loopback import isolate

from fleet_adapter.text import columns

SCENARIOS = {
    "6x50": Scenario(),
    "6x200": Scenario(objects=range(200, 201)),
    "6x5": Scenario(objects=range(5, 6)),
    "1x50": Scenario(radars=1),
    "6x1-100": Scenario(objects=range(1, 101)),
    "6x50-mixed": Scenario(mixed_classes=True),
    "6x200-mixed": Scenario(objects=range(200, 201), mixed_classes=True),
    "6x200-10Hz": Scenario(rate=10, objects=range(200, 201)),
    "24x200-10Hz": Scenario(radars=24, rate=10, objects=range(200, 201)),
}
SOAK = Scenario(objects=range(201), mixed_classes=True, frame_ids=("base_link", "radar_1", ""))
WARM_UP = 2  # s


def commands(scenario: Scenario, folder: str, upstream: str | None) -> dict[str, list[str]]:
    file = Path(folder, "vehicle.yaml")
    file.write_text(
        yaml.safe_dump({"common": {"topics": TOPICS}, "radars": dict.fromkeys(scenario.names)})
    )
    contestants = {
        "ours": [sys.executable, "-m", "fleet_adapter.ros", "--ros-args", "-p", f"config:={file}"],
        "floor": [sys.executable, str(ROOT / "benchmarks/floor.py"), str(file)],
    }
    if upstream:
        contestants["upstream"] = [*shlex.split(upstream), *scenario.names]
    return contestants


def compare(options: argparse.Namespace, folder: str) -> int:
    rows = [
        [
            "scenario",
            "contestant",
            "CPU us/frame",
            "range",
            "upstream/this",
            "latency us",
            "p99",
            "PSS MB",
            "ready s",
            "exit s",
            "lost",
        ]
    ]
    lost = 0
    for name in options.scenarios:
        scenario, runs = SCENARIOS[name], defaultdict(list)
        frames, contestants = (
            scenario.frames(),
            [*commands(scenario, folder, options.upstream).items()],
        )
        for turn in range(options.rounds):
            print(f"{name}: round {turn + 1} of {options.rounds}", file=sys.stderr)
            for contestant, command in contestants:
                with Load(scenario, frames, command) as load:
                    load.measure(WARM_UP)
                    result = load.measure(options.seconds)
                    runs[contestant].append(
                        result | {"ready": load.seconds_to_ready, "exit": load.stop()}
                    )
            contestants.append(contestants.pop(0))
        medians = {
            who: {key: median(run[key] for run in runs[who]) for key in result} for who in runs
        }
        for who, middle in medians.items():
            cpu = [run["cpu"] for run in runs[who]]
            missing = sum(run["lost"] for run in runs[who])
            lost += missing
            rows.append(
                [
                    name,
                    who,
                    f"{middle['cpu']:.0f}",
                    f"{min(cpu):.0f}-{max(cpu):.0f}",
                    f"{medians['upstream']['cpu'] / middle['cpu']:.2f}" if options.upstream else "",
                    *(f"{middle[key]:.0f}" for key in ("median", "p99", "pss")),
                    *(f"{median(run[key] for run in runs[who]):.2f}" for key in ("ready", "exit")),
                    f"{missing}/{sum(run['frames'] for run in runs[who])}",
                ]
            )
    print(columns(rows))
    return lost


def soak(minutes: int, folder: str) -> int:
    lost = 0
    with Load(SOAK, SOAK.frames(), commands(SOAK, folder, None)["ours"]) as load:
        for minute in range(1, minutes + 1):
            result = load.measure(60)
            lost += result["lost"]
            line = "{lost} of {frames} frames lost, {cpu:.0f} us/frame, PSS {pss:.1f} MB"
            print(f"minute {minute}:", line.format(**result), flush=True)
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--upstream",
        metavar="COMMAND",
        help="one process with upstream's node for each radar name that is appended to the command",
    )
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=6, help="of each measurement")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="run only the soak test")
    options = parser.parse_args()
    isolate()
    rclpy.init(args=[])
    with tempfile.TemporaryDirectory() as folder:
        lost = soak(options.soak, folder) if options.soak else compare(options, folder)
    sys.exit(f"{lost} frames did not arrive on both outputs" if lost else None)


if __name__ == "__main__":
    main()
