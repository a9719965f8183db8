"""The command-line options that the live simulator and the bag simulator share."""

import argparse
from enum import Enum
from functools import partial

from fleet_adapter.simulation.faults import (
    LONGEST_DRIVE,
    Fault,
    OdometryFault,
    Situation,
    names,
    parse,
)
from fleet_adapter.simulation.scenes import SCENES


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
        "--lidar", action="store_true", help="add a lidar's objects and /tf, for a tracker"
    )
    staging = parser.add_argument_group(
        "staging",
        "Write each as NAME[:AMOUNT][@START[-END]], with times in seconds. For example, "
        "--fault front_center=turned:3@20-40 turns that radar by 3 degrees from 20 s to 40 s.",
    )
    staging.add_argument(
        "--fault",
        type=_radar_fault,
        action="append",
        default=[],
        metavar="RADAR=FAULT",
        help=f"a fault of a radar, as often as wanted: {names(Fault)}",
    )
    staging.add_argument(
        "--odometry",
        type=partial(_checked, OdometryFault),
        default="healthy",
        metavar="FAULT",
        help=f"a fault of the odometry: {names(OdometryFault)}",
    )
    staging.add_argument(
        "--situation",
        type=partial(_checked, Situation),
        action="append",
        default=[],
        help=f"something that is no fault, as often as wanted: {names(Situation)}",
    )


def _duration(text: str) -> float:
    try:
        if 0 < (seconds := float(text)) <= LONGEST_DRIVE:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a number of seconds above 0, at most a day")


def _seed(text: str) -> int:
    if text.isdecimal() and len(text) < 20:
        return int(text)
    raise argparse.ArgumentTypeError("expected a whole number, 0 or more, of under 20 digits")


def _radar_fault(text: str) -> tuple[str, str]:
    radar, equals, fault = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected RADAR=FAULT with one of: {names(Fault)}")
    return radar, _checked(Fault, fault)


def _checked(kinds: type[Enum], text: str) -> str:
    try:
        parse(text, kinds)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text
