"""Write every report's fate and every status as two tables, for a notebook or a spreadsheet."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.tools.commands import add_recording, named_vehicle


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser, needs_vehicle=True)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FOLDER", help="the folder to create"
    )
    parser.add_argument(
        "--format", choices=("parquet", "csv"), default="parquet", help="(default: parquet)"
    )


def run(options: Namespace) -> None:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # pyarrow's own hoards 30 MB.
    from fleet_adapter.tools.bags.recording import Recording
    from fleet_adapter.tools.export import export

    vehicle = named_vehicle(options, options.config)
    recording = Recording(options.bag, options.transforms)
    print(export(recording, vehicle, options.output, options.format))
