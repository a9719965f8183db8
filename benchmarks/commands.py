"""Time the commands that need no ROS, on simulated drives: short and long, light and crowded.

The times are CPU time with start-up, and the memory is the peak resident size.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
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
    """Return a command's CPU seconds and peak resident megabytes."""
    command = [sys.executable, "-m", "fleet_adapter", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, int(arguments[0] == "inspect")):  # A finding.
        sys.exit(f"This failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def timed(rounds: int, *arguments: object, output: Path | None = None) -> str:
    results = []
    for _ in range(rounds):
        if output:
            rmtree(output, ignore_errors=True)
        results.append(run(*arguments))
    return "{:.2f} s, {:.0f} MB".format(*map(median, zip(*results, strict=True)))


def record(bag: Path, file: Path, seconds: int, objects: int | None, old_chain: bool) -> None:
    """`old_chain` adds the 14 outputs of a stand-in for Autoware's adapters and mergers."""
    vehicle = load_vehicle(file)
    drive = Drive.of(vehicle, scene="motorway", objects=objects)
    with new_bag(bag, "mcap", roles(vehicle, drive) if old_chain else drive.roles) as write:
        if old_chain:
            for message in with_old_chain(vehicle, drive.messages(seconds)):
                write(*message)
        else:
            for time, topic, data in drive.messages(seconds):
                write(topic, time, data)


def on_a_drive(case: str, chosen: list[str], rounds: int, folder: Path) -> dict[str, str]:
    seconds, _, objects = case.partition("x")
    drive, old, converted, out = (folder / f"{of}_{case}" for of in ("drive", "old", "in", "out"))
    x2, mixed = CONFIG / "x2.yaml", CONFIG / "ars408_and_srr520.yaml"
    # A command's peak memory would count that of this process, so the work is done in another.
    with multiprocessing.Pool(1) as pool:
        for bag, file in (drive, mixed), (old, x2):
            pool.apply(record, (bag, file, int(seconds), int(objects or 0) or None, bag == old))
    run("convert", old, converted, "--config", x2)
    moment, picture = ("--time", int(seconds) - 1, "--near=30,0"), folder / "picture.png"
    commands = {
        "convert": ("convert", old, out, "--config", x2),
        "convert --markers": ("convert", old, out, "--config", x2, "--markers"),
        "convert, RadarTracks": ("convert", drive, out, "--config", mixed),
        "export": ("export", old, "--config", x2, "-o", out),
        "export --format csv": ("export", old, "--config", x2, "-o", out, "--format=csv"),
        "compare": ("compare", old, "--config", x2),
        "compare -o": ("compare", old, "--config", x2, "-o", picture),
        "compare --against": (
            "compare",
            old,
            "--config",
            x2,
            "--against",
            CONFIG / "x2_sorted.yaml",
        ),
        "tracks": ("tracks", old, *moment),
        "tracks --config": ("tracks", old, *moment, "--config", x2),
        "tracks, only outputs": ("tracks", converted, *moment),
        "plot --ids": ("plot", converted, "-o", picture, "--ids"),
        "plot, only drivers": ("plot", drive, "-o", picture),
        "init": ("init", old),
        "init, RadarTracks": ("init", drive),
        "inspect": ("inspect", old),
        "inspect -o": ("inspect", old, "-o", picture),
        "calibrate": ("calibrate", old, "--config", x2),
        "repair": ("repair", old, out),
        "simulate": ("simulate", out, "--scene=motorway", f"--seconds={seconds}"),
    }
    return {
        title: timed(rounds, *arguments, output=out)
        for title, arguments in commands.items()
        if arguments[0] in chosen or not chosen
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
    parser.add_argument(
        "--drives",
        nargs="+",
        default=["30", "300", "7x200", "7x500", "30x500"],
        metavar="SECONDS[xOBJECTS]",
        help="each drive's length, and its objects a radar if it is to be crowded",
    )
    parser.add_argument("--commands", nargs="+", default=[], help="(default: all)")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        how = options.commands, options.rounds, Path(name)
        results = [on_a_drive(case, *how) for case in options.drives]
        rows = [("command", *options.drives)]
        print(columns(rows + [(title, *(of[title] for of in results)) for title in results[0]]))
        for file in CONFIG / "fleet/bus_01.yaml", layers(Path(name)):
            print(f"check {file.name}: {timed(options.rounds, 'check', file)}")


if __name__ == "__main__":
    main()
