"""Write a simulated drive as a bag."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.text import printable
from fleet_adapter.simulation.options import add_drive_options
from fleet_adapter.tools.commands import add_storage_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("output", type=Path, help="the folder to create")
    add_drive_options(parser, seconds=10)
    add_storage_option(parser)


def run(options: Namespace) -> None:
    from fleet_adapter.simulation.drive import SIX_RADARS_FILE, Drive
    from fleet_adapter.tools.simulate import record

    vehicle = load_vehicle(options.config) if options.config else None
    record(Drive.from_options(options, vehicle), options.seconds, options.output, options.storage)
    print(printable(f"Wrote {options.seconds:g} s of driving to {options.output}"))
    if not options.config:
        file = options.output / "vehicle.yaml"
        file.write_text(SIX_RADARS_FILE)
        print(printable(f"Its vehicle file is {file}"))
