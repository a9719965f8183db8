"""The command-line options that the live simulator and the bag simulator share."""

import argparse
from enum import Enum

from fleet_adapter.simulation.scenes import SCENES


class Fault(Enum):
    NO_PUBLISHER = "no-publisher"
    WRONG_TYPE = "wrong-type"
    NO_INFO = "no-info"
    INCOMPLETE_INFO = "incomplete-info"
    BROKEN_INFO = "broken-info"
    NO_OBJECTS = "no-objects"
    STOPS = "stops"
    BROKEN_FRAMES = "broken-frames"
    SOME_BROKEN_FRAMES = "some-broken-frames"
    NAN = "nan"
    RELATIVE = "relative"
    CHANGED_INFO = "changed-info"
    CLOCK_AHEAD = "clock-ahead"
    REPEATS = "repeats"
    MISSED_FRAMES = "missed-frames"
    SLOW = "slow"
    TWO_PUBLISHERS = "two-publishers"
    DUPLICATE_IDS = "duplicate-ids"
    BAD_SIZES = "bad-sizes"
    BAD_PROBABILITIES = "bad-probabilities"
    GAP = "gap"
    TURNED = "turned"
    GHOST = "ghost"
    NO_TRANSFORM = "no-transform"


_FAULTS = ", ".join(fault.value for fault in Fault)


def add_drive_options(parser: argparse.ArgumentParser, seconds: float) -> None:
    parser.add_argument(
        "--config", metavar="VEHICLE.yaml", help="the radars to simulate (default: six)"
    )
    parser.add_argument(
        "--seconds", type=_duration, default=seconds, help="the length (default: %(default)s)"
    )
    parser.add_argument(
        "--scene", choices=SCENES, default="town", help="where to drive (default: %(default)s)"
    )
    parser.add_argument(
        "--seed", type=_seed, default=0, help="varies traffic and errors (default: %(default)s)"
    )
    parser.add_argument(
        "--odometry",
        choices=("healthy", "missing", "stops"),
        default="healthy",
        help="stage a fault of the odometry",
    )
    parser.add_argument(
        "--fault",
        type=_staged_fault,
        action="append",
        default=[],
        metavar="RADAR=FAULT",
        help=f"stage a fault, one per radar: {_FAULTS}",
    )


def _duration(text: str) -> float:
    try:
        if 0 < (seconds := float(text)) <= 86_400:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a number of seconds above 0, at most a day")


def _seed(text: str) -> int:
    if text.isdecimal() and len(text) < 20:
        return int(text)
    raise argparse.ArgumentTypeError("expected a whole number, 0 or more, of under 20 digits")


def _staged_fault(text: str) -> tuple[str, Fault]:
    radar, _, fault = text.partition("=")
    try:
        return radar, Fault(fault)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected RADAR=FAULT with one of: {_FAULTS}") from None
