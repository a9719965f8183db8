"""Save what can be read of a damaged bag into a new one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.config.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a rosbag2 folder, or a .mcap or .db3 file")
    parser.add_argument("output", type=Path, help="the folder to create")


def run(options: Namespace) -> None:
    from fleet_adapter.tools.bags.repair import repair

    for line in [*repair(options.input, options.output), f"Use {options.output} as the bag."]:
        print(printable(line))
