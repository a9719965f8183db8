"""Check vehicle files, and convert, inspect and simulate radar recordings, without ROS."""

import argparse
import math
import os
import sys
from pathlib import Path

from fleet_adapter.check import describe
from fleet_adapter.config import ConfigError, NodeName, load_vehicle
from fleet_adapter.offline import BagError
from fleet_adapter.scratch import end_on_signals
from fleet_adapter.simulation.options import add_drive_options
from fleet_adapter.text import printable

_OPTIONAL_LIBRARIES = ("rosbags", "tqdm", "matplotlib")


def main() -> None:
    options = _parser().parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin at start.
    end_on_signals()
    try:
        options.run(options)
        sys.stdout.flush()
    except (ConfigError, BagError) as error:
        sys.exit(str(error))
    except BrokenPipeError:
        os._exit(1)  # A normal exit would flush again.
    except OSError as error:
        sys.exit(printable(str(error)))
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library not in _OPTIONAL_LIBRARIES:
            raise
        needed = "'rosbags~=0.11.9' tqdm" + (" matplotlib" if options.run is _plot else "")
        sys.exit(f"This command needs {library}. Run: pip install {needed}")


def _check(options: argparse.Namespace) -> None:
    node = NodeName(options.name, options.namespace)
    failed = False
    for file in options.files:
        try:
            radars = load_vehicle(file, node)
        except ConfigError as error:
            print(error, file=sys.stderr)
            failed = True
        else:
            print(f"{printable(file)}: OK", *map(describe, radars), sep="\n", flush=True)
    sys.exit(int(failed))


def _convert(options: argparse.Namespace) -> None:
    from fleet_adapter.offline.convert import convert

    radars = load_vehicle(options.config, NodeName(options.name, options.namespace))
    print(convert(options.input, options.output, radars, options.storage))


def _init(options: argparse.Namespace) -> None:
    from fleet_adapter.offline.init import draft_vehicle

    print(draft_vehicle(options.bag), end="")


def _plot(options: argparse.Namespace) -> None:
    from fleet_adapter.offline.plot import plot

    plot(options.bag, options.output, options.time, options.range)


def _simulate(options: argparse.Namespace) -> None:
    from fleet_adapter.offline.init import draft_vehicle
    from fleet_adapter.offline.simulate import record
    from fleet_adapter.simulation.drive import Drive

    record(Drive.from_options(options), options.seconds, options.output, options.storage)
    print(printable(f"Wrote {options.seconds:g} s of driving to {options.output}"))
    if not options.config:
        file = options.output / "vehicle.yaml"
        file.write_text(draft_vehicle(options.output))
        print(printable(f"Its vehicle file is {file}"))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fleet-adapter", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: object, name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(run=run)
        return added

    check = command(_check, "check", "check vehicle files and show what they mean")
    check.add_argument("files", nargs="+", metavar="VEHICLE.yaml")

    convert = command(_convert, "convert", "write a recording's detections and tracks as a bag")
    convert.add_argument("input", type=Path, help="a rosbag2 folder, or a .mcap or .db3 file")
    convert.add_argument("output", type=Path, help="the folder to create")
    convert.add_argument("--config", required=True, metavar="VEHICLE.yaml")

    init = command(_init, "init", "print a vehicle file for the radars in a recording")
    init.add_argument("bag", type=Path)

    plot = command(_plot, "plot", "draw the objects of a converted bag from above")
    plot.add_argument("bag", type=Path)
    plot.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.png")
    plot.add_argument("--time", type=float, help="seconds from the start (default: the middle)")
    plot.add_argument("--range", type=float, default=math.inf, help="metres to show (default: all)")

    simulate = command(_simulate, "simulate", "write a simulated drive as a bag")
    simulate.add_argument("output", type=Path, help="the folder to create")
    add_drive_options(simulate, seconds=10)

    for resolving in check, convert:
        resolving.add_argument("--namespace", default="", help="the node's namespace")
        resolving.add_argument("--name", default=NodeName().name, help="the node's name")
    for writing in convert, simulate:
        writing.add_argument("--storage", choices=("mcap", "sqlite3"), default="mcap")
    return parser
