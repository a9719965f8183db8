"""The command line of `fleet-adapter`. subcommands.py has a function for each command."""

import cmath
import math
import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from fleet_adapter.config import ConfigError, NodeName
from fleet_adapter.config.text import printable
from fleet_adapter.simulation.options import add_drive_options
from fleet_adapter.tools import subcommands
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.pictures.picture import check_target
from fleet_adapter.tools.scratch import end_on_signals

# pip installs these with the package. After a colcon build they may be missing.
_BAG_LIBRARIES = ("mcap", "lz4", "zstandard", "tqdm")
_FURTHER_LIBRARIES = ("matplotlib", "pyarrow")

_COMMANDS = {
    "calibrate": "Print a vehicle file with the corrections that ordinary drives determine.",
    "check": "Check vehicle files, and show what they mean and where each value comes from.",
    "compare": "Give each object of the old chain its fate, or compare two vehicle files.",
    "convert": "Write a recording's detections and tracks as a bag.",
    "export": "Write every report's fate and every status as two tables.",
    "init": "Print a vehicle file for the radars in a recording.",
    "inspect": "Say what is wrong with each radar of some recordings, and exit 1 if anything is.",
    "plot": "Draw a bag's detections, tracks or else its drivers' frames from above.",
    "repair": "Save what can be read of a damaged bag into a new one.",
    "save": "Print a vehicle file with only what a `ros2 param dump` changes in its own.",
    "simulate": "Write a simulated drive as a bag.",
    "tracks": "List the tracks at a place and a time of a bag, and tell what became of each.",
}
_TIME = "seconds from the start, epoch seconds, or a clock time such as 12:03:41"
_FOLDER: Any = {"type": Path, "help": "the folder to create"}
_PICTURE: Any = {"dest": "picture", "type": Path, "metavar": "FILE.png"}
_REPEATED: Any = {"action": "append", "default": []}


def main() -> None:
    options = command_line().parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin at start.
    end_on_signals()
    try:
        if options.picture:
            check_target(options.picture)
        getattr(subcommands, options.command)(options)
        sys.stdout.flush()
        return
    except (ConfigError, BagError) as error:
        message = str(error)
    except BrokenPipeError:
        os._exit(1)  # A normal exit would flush again.
    except OSError as error:
        message = printable(str(error))
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library not in _BAG_LIBRARIES + _FURTHER_LIBRARIES:
            raise
        needed = "mcap tqdm" + f" {library}" * (library in _FURTHER_LIBRARIES)
        message = f"This command needs {library}. Run: pip install {needed}"
    print(message, file=sys.stderr)
    sys.exit(2 if options.command == "compare" else 1)  # There, 1 is a finding.


def command_line() -> ArgumentParser:
    about = "Check vehicle files, and convert, inspect and simulate radar recordings, without ROS."
    top = ArgumentParser(prog="fleet-adapter", description=about)
    top.set_defaults(picture=None)
    choices = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {
        name: choices.add_parser(name, help=text, description=text)
        for name, text in _COMMANDS.items()
    }

    def add(names: str, *flags: str, **how: Any) -> None:
        for name in names.split():
            commands[name].add_argument(*flags, **how)

    # What several commands have.
    bag = "a rosbag2 folder, or a .mcap or .db3 file"
    add("compare convert export init plot repair tracks", "bag", type=Path, help=bag)
    bags = "recordings of one vehicle's drivers"
    add("calibrate inspect", "bags", nargs="+", type=Path, metavar="bag", help=bags)
    add("convert repair simulate", "output", **_FOLDER)
    file: Any = {"metavar": "VEHICLE.yaml"}
    add("calibrate compare convert export", "--config", **file, required=True, help="the vehicle")
    add("inspect plot tracks", "--config", **file, help="the vehicle (default: what `init` finds)")
    readers = "calibrate compare convert export inspect plot tracks"
    mounts = "take the mounts from this bag or part: its /tf_static, and what is fixed on its /tf"
    add(f"{readers} init", "--transforms", type=Path, metavar="BAG", help=mounts)
    add(f"{readers} check save", "--namespace", default="", help="the node's namespace")
    add(f"{readers} check save", "--name", default=NodeName().name, help="the node's name")
    storage: Any = {"choices": ("mcap", "sqlite3"), "default": "mcap"}
    add("convert simulate", "--storage", **storage, help="the format (default: mcap)")

    add("calibrate", "--json", action="store_true", help="print all numbers as JSON instead")
    drawn = "also draw where the radars see, and how well they agree"
    add("calibrate", "-o", "--output", **_PICTURE, help=drawn)

    add("check", "files", nargs="*", **file, help="default: the one that the overlay names")
    overlay = "a ROS parameter file to lay over each, as the node would; may be repeated"
    add("check", "--params-file", **_REPEATED, metavar="OVERLAY.yaml", help=overlay)

    either = commands["compare"].add_mutually_exclusive_group().add_argument
    old = "an output of the old chain; may be repeated (default: the vehicle file's outputs)"
    either("--old", **_REPEATED, metavar="TOPIC", help=old)
    either("--against", metavar="B.yaml", help="show what this vehicle file gains and loses")
    add("compare", "-o", "--output", **_PICTURE, help="also draw a report")
    add("compare", "--json", action="store_true", help="print JSON instead of text")

    add("convert", "--markers", action="store_true", help="also write markers for RViz or Foxglove")

    add("export", "-o", "--output", **_FOLDER, required=True, metavar="FOLDER")
    add(
        "export", "--format", choices=("parquet", "csv"), default="parquet", help="default: parquet"
    )

    add("inspect", "--json", action="store_true", help="print a line of JSON for each bag")
    drawn = "also draw one bag's timelines and mounts, or the trends of many"
    add("inspect", "-o", "--output", **_PICTURE, help=drawn)

    add("plot", "-o", "--output", type=Path, required=True, metavar="FILE.png")
    add("plot", "--time", help=f"{_TIME} (default: the middle)")
    add("plot", "--range", type=float, default=math.inf, help="metres to show (default: all)")
    add("plot", "--ids", action="store_true", help="show each radar's ids")
    topic = "a topic to draw, in which * stands for anything; may be repeated "
    topic += "(default: all tracks, or only the merged ones if there are several)"
    add("plot", "--topic", **_REPEATED, help=topic)

    add("save", "dump", metavar="DUMP.yaml")
    base = "the vehicle file, if it is not where the dump says; it is written as typed"
    add("save", "--extends", **file, help=base)

    add_drive_options(commands["simulate"], seconds=10)

    commands["tracks"]._negative_number_matcher = re.compile(r"-\.?\d")  # Or -30,0 is an option.
    add("tracks", "--time", required=True, help=_TIME)
    near = "metres ahead and to the left (default: anywhere)"
    add("tracks", "--near", type=_place, metavar="X,Y", help=near)
    default = " (default: %(default)s)"
    add("tracks", "--radius", type=float, default=5.0, help="metres around --near" + default)
    add("tracks", "--window", type=float, default=1.0, help="seconds around --time" + default)
    sent = "an output that the vehicle sent; may be repeated (default: the vehicle's outputs)"
    add("tracks", "--topic", **_REPEATED, help=sent)
    return top


def _place(text: str) -> complex:
    try:
        x, y = map(float, text.strip("() ").replace("\N{MINUS SIGN}", "-").split(","))
        if cmath.isfinite(place := complex(x, y)):
            return place
    except ValueError:
        pass
    raise ArgumentTypeError("expected two numbers and a comma, as in 30,-1.5")
