"""Time the commands that need no ROS, on short and long simulated drives."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from shutil import rmtree
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = str(ROOT), str(ROOT / "test")

from old_chain import roles, with_old_chain

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.tools.bags.writer import new_bag

CONFIG = ROOT / "config"


def run(*arguments: object) -> tuple[float, float]:
    """Return a command's seconds and peak resident megabytes."""
    command = [sys.executable, "-m", "fleet_adapter", *map(str, arguments)]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def timed(rounds: int, *arguments: object, output: Path | None = None) -> str:
    results = []
    for _ in range(rounds):
        if output:
            rmtree(output, ignore_errors=True)
        results.append(run(*arguments))
    return "{:.2f} s, {:.0f} MB".format(*map(median, zip(*results, strict=True)))


def record_old_chain(bag: Path, seconds: int) -> None:
    """Write a drive with the 14 outputs of a stand-in for Autoware's adapters and mergers."""
    vehicle = load_vehicle(CONFIG / "x2.yaml")
    drive = Drive.of(vehicle, scene="motorway")
    with new_bag(bag, "mcap", roles(vehicle, drive)) as write:
        for message in with_old_chain(vehicle, drive.messages(seconds)):
            write(*message)


def on_a_drive(seconds: int, rounds: int, folder: Path) -> dict[str, str]:
    names = "drive", "tracks", "old", "out", "marked"
    drive, tracks, old, out, marked = (folder / f"{name}_{seconds}" for name in names)
    x2, mixed = CONFIG / "x2.yaml", CONFIG / "ars408_and_srr520.yaml"
    moment = "--time", seconds - 1, "--near=30,0"
    # A command's peak memory would count that of this process, so the work is done in another.
    with multiprocessing.Pool(1) as pool:
        pool.apply(record_old_chain, (old, seconds))
    run("simulate", drive, "--scene=motorway", f"--seconds={seconds}")
    run("simulate", tracks, "--scene=motorway", f"--seconds={seconds}", "--config", mixed)
    converted = {
        "convert": (drive, CONFIG / "six_radars.yaml"),
        "convert RadarTracks, merging": (tracks, mixed),
        "convert, merging": (drive, x2),
        "convert, merging, beside the old chain": (old, x2),
    }
    return {
        **{
            title: timed(rounds, "convert", bag, out, "--config", file, output=out)
            for title, (bag, file) in converted.items()
        },
        "convert --markers": timed(
            rounds, "convert", old, marked, "--config", x2, "--markers", output=marked
        ),
        "compare": timed(rounds, "compare", old, "--config", x2),
        "compare -o": timed(rounds, "compare", old, "--config", x2, "-o", folder / "report.png"),
        "inspect": timed(rounds, "inspect", drive),
        "inspect, three bags": timed(rounds, "inspect", drive, old, drive),
        "tracks": timed(rounds, "tracks", drive, *moment),
        "tracks --config": timed(rounds, "tracks", drive, *moment, "--config", x2),
        "tracks, with what was sent": timed(rounds, "tracks", old, *moment, "--config", x2),
        "tracks, only outputs": timed(rounds, "tracks", out, *moment),
        "plot": timed(rounds, "plot", out, "-o", folder / "plot.png"),
        "init RadarTracks": timed(rounds, "init", tracks),
    }


def layers(folder: Path) -> Path:
    """Write 20 files that extend each other, each of which tunes 64 radars."""
    for number in range(20):
        radars = "".join(f"  radar_{n}: {{timeout: {number + 1}}}\n" for n in range(64))
        extends = f"extends: {number - 1}.yaml\n" if number else ""
        (file := folder / f"{number}.yaml").write_text(f"{extends}radars:\n{radars}")
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, nargs="+", default=[60, 600], help="of driving")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        results = [on_a_drive(seconds, options.rounds, Path(name)) for seconds in options.seconds]
        rows = [("command", *(f"{seconds} s of driving" for seconds in options.seconds))]
        print(columns(rows + [(title, *(of[title] for of in results)) for title in results[0]]))
        for file in CONFIG / "fleet/bus_01.yaml", layers(Path(name)):
            print(f"check {file.name}: {timed(options.rounds, 'check', file)}")


if __name__ == "__main__":
    main()
