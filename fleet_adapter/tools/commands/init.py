"""Print a vehicle file for the radars in a recording."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.tools.commands import add_transforms_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="a rosbag2 folder, or a .mcap or .db3 file")
    add_transforms_option(parser)


def run(options: Namespace) -> None:
    from fleet_adapter.tools.bags.recording import Recording
    from fleet_adapter.tools.init.draft import draft

    print(draft(Recording(options.bag, options.transforms)).text(), end="")
