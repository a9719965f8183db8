"""Draw the objects of a converted bag from above."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.commands import TIME_HELP


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.png")
    parser.add_argument("--time", help=f"{TIME_HELP} (default: the middle)")
    parser.add_argument(
        "--range", type=float, default=math.inf, help="metres to show (default: all)"
    )
    parser.add_argument("--ids", action="store_true", help="show each radar's ids")


def run(options: Namespace) -> None:
    from fleet_adapter.offline.pictures.plot import plot

    plot(options.bag, options.output, options.time, options.range, options.ids)
