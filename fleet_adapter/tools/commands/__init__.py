"""One file per command: its docstring is the help, and it has `add_arguments` and `run`.

Every file is imported at each start, so heavy libraries are imported inside `run`. A command
that exits 1 for a finding can set `ERROR_STATUS`, to exit with another code when it fails.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.config import NodeName, Vehicle, load_vehicle

TIME_HELP = "seconds from the start, epoch seconds, or a clock time such as 12:03:41"


def add_node_options(parser: ArgumentParser) -> None:
    parser.add_argument("--namespace", default="", help="the node's namespace")
    parser.add_argument("--name", default=NodeName().name, help="the node's name")


def add_recording(parser: ArgumentParser, needs_vehicle: bool = False, many: bool = False) -> None:
    if many:
        parser.add_argument(
            "bags", nargs="+", type=Path, metavar="bag", help="recordings of one vehicle's drivers"
        )
    else:
        parser.add_argument("bag", type=Path, help="a rosbag2 folder, or a .mcap or .db3 file")
    parser.add_argument(
        "--config",
        required=needs_vehicle,
        metavar="VEHICLE.yaml",
        help="the vehicle" + " (default: what `init` finds)" * (not needs_vehicle),
    )
    add_transforms_option(parser)
    add_node_options(parser)


def add_transforms_option(parser: ArgumentParser) -> None:
    """Add the option whose value is the second argument of `Recording`."""
    parser.add_argument(
        "--transforms",
        type=Path,
        metavar="BAG",
        help="take the mounts from this bag or part: its /tf_static, and what is fixed on its /tf",
    )


def named_vehicle(options: Namespace, file: str) -> Vehicle:
    return load_vehicle(file, NodeName(options.name, options.namespace))


def chosen_vehicle(options: Namespace) -> Vehicle | None:
    return None if options.config is None else named_vehicle(options, options.config)


def add_storage_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--storage", choices=("mcap", "sqlite3"), default="mcap", help="the format (default: mcap)"
    )
