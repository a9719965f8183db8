"""Time `fleet-adapter convert` against reading and writing the same bytes with no conversion."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from shutil import rmtree
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As in the command.
ADAPTER = [sys.executable, "-m", "fleet_adapter"]
CONFIG = ROOT / "config/six_radars.yaml"


def copy_only(source: Path, converted: Path, target: Path, storage: str) -> None:
    """Read `source`, write the messages of `converted`, and print the time spent holding those."""
    from fleet_adapter.bags.recording import Recording
    from fleet_adapter.bags.writer import new_bag

    started = time.perf_counter()
    outputs = Recording(converted)
    roles = {c.topic: "tracks" if "Tracked" in c.type else "detections" for c in outputs.counts}
    messages = list(outputs.read(outputs.counts))
    loading = time.perf_counter() - started
    inputs = Recording(source)
    for _ in inputs.read(inputs.counts):
        pass
    with new_bag(target, storage, roles) as write:
        for channel, stamp, data in messages:
            write(channel.topic, stamp, data)
    started = time.perf_counter()
    del messages
    print(loading + time.perf_counter() - started)


def run(*command: object) -> tuple[float, float, str]:
    """Return a command's seconds, peak resident megabytes and output."""
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), cwd=ROOT, stdout=subprocess.PIPE, text=True
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6, output


def main() -> None:
    from fleet_adapter.text import columns

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, nargs="+", default=[60, 600], help="of driving")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = [("drive s", "storage", "convert s", "no conversion s", "ratio", "peak MB")]
    for seconds in options.seconds:
        with tempfile.TemporaryDirectory() as folder:
            drive, converted, copied = (Path(folder, name) for name in ("drive", "out", "copy"))
            run(*ADAPTER, "simulate", drive, "--seconds", seconds)
            for storage in "mcap", "sqlite3":
                results = []
                for _ in range(options.rounds):
                    taken, peak, _ = run(
                        *ADAPTER,
                        "convert",
                        drive,
                        converted,
                        "--config",
                        CONFIG,
                        "--storage",
                        storage,
                    )
                    total, _, holding = run(
                        sys.executable, __file__, "copy", drive, converted, copied, storage
                    )
                    results.append((taken, total - float(holding), peak))
                    rmtree(converted)
                    rmtree(copied)
                taken, floor, peak = map(median, zip(*results, strict=True))
                rows.append(
                    (
                        seconds,
                        storage,
                        f"{taken:.2f}",
                        f"{floor:.2f}",
                        f"{taken / floor:.2f}",
                        f"{peak:.0f}",
                    )
                )
    print(columns(rows))


if __name__ == "__main__":
    if sys.argv[1:2] == ["copy"]:
        copy_only(*map(Path, sys.argv[2:5]), sys.argv[5])
    else:
        main()
