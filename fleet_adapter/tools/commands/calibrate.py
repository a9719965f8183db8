"""Print a vehicle file with the radars' corrections that ordinary drives determine."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from fleet_adapter.tools.commands import add_recording, named_vehicle


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser, needs_vehicle=True, many=True)
    parser.add_argument("--json", action="store_true", help="print all numbers as JSON instead")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE.png",
        help="also draw where the radars see, and how well they agree",
    )


def run(options: Namespace) -> None:
    from fleet_adapter.tools.calibrate import printout
    from fleet_adapter.tools.calibrate.drives import measure
    from fleet_adapter.tools.pictures import picture

    if options.output:
        picture.check_target(options.output)
    vehicle = named_vehicle(options, options.config)
    survey, found = measure(options.bags, vehicle, options.transforms)
    if options.json:
        print(printout.as_json(vehicle, found), flush=True)
    else:
        print(printout.as_vehicle_file(options.config, vehicle, survey, found), flush=True)
    if options.output:
        picture.make_room()
        from fleet_adapter.tools.calibrate.coverage import draw_coverage

        picture.save(partial(draw_coverage, survey, found), options.output)
