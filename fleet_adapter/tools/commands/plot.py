"""Draw the objects of a bag from above: detections, tracks, or else the drivers' frames."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.tools.commands import TIME_HELP, add_recording, chosen_vehicle


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.png")
    parser.add_argument("--time", help=f"{TIME_HELP} (default: the middle)")
    parser.add_argument(
        "--range", type=float, default=math.inf, help="metres to show (default: all)"
    )
    parser.add_argument("--ids", action="store_true", help="show each radar's ids")
    parser.add_argument(
        "--topic",
        action="append",
        default=[],
        help="a topic to draw, in which * stands for anything; may be repeated "
        "(default: all tracks, or only the merged ones if there are several)",
    )


def run(options: Namespace) -> None:
    from fleet_adapter.tools.bags.recording import Recording
    from fleet_adapter.tools.pictures.plot import plot

    recording = Recording(options.bag, options.transforms)
    shown = options.range, options.ids, options.topic
    plot(recording, options.output, options.time, *shown, chosen_vehicle(options))
