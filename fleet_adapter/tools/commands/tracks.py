"""List the tracks at a place and a time of a recording, and tell what became of each."""

import cmath
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from fleet_adapter.tools.commands import TIME_HELP, add_recording, chosen_vehicle


def add_arguments(parser: ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # Else -30,0 counts as an option.
    add_recording(parser)
    parser.add_argument("--time", required=True, help=TIME_HELP)
    parser.add_argument(
        "--near",
        type=_place,
        metavar="X,Y",
        help="metres ahead and to the left (default: anywhere)",
    )
    parser.add_argument(
        "--radius", type=float, default=5.0, help="metres around --near (default: %(default)s)"
    )
    parser.add_argument(
        "--window", type=float, default=1.0, help="seconds around --time (default: %(default)s)"
    )
    parser.add_argument(
        "--topic",
        action="append",
        default=[],
        help="an output that the vehicle sent; may be repeated (default: the vehicle's outputs)",
    )


def run(options: Namespace) -> None:
    from fleet_adapter.tools.bags.recording import Recording
    from fleet_adapter.tools.tracks.tracks import list_tracks

    where = options.near, options.radius, options.window
    vehicle, recording = chosen_vehicle(options), Recording(options.bag, options.transforms)
    print(list_tracks(recording, vehicle, options.time, *where, options.topic, options.name))


def _place(text: str) -> complex:
    try:
        x, y = map(float, text.strip("() ").replace("\N{MINUS SIGN}", "-").split(","))
        if cmath.isfinite(place := complex(x, y)):
            return place
    except ValueError:
        pass
    raise ArgumentTypeError("expected two numbers and a comma, as in 30,-1.5")
