"""Say what is wrong with each radar of a recording, and exit 1 if anything is."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.commands import add_recording, chosen_vehicle
from fleet_adapter.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE.png", help="also draw timelines and mounts"
    )


def run(options: Namespace) -> None:
    from fleet_adapter.offline.inspecting import verdicts
    from fleet_adapter.offline.inspecting.inspection import inspect

    if options.output:
        from fleet_adapter.offline.inspecting import report
        from fleet_adapter.offline.pictures import picture

        picture.check_target(options.output)
    inspection = inspect(options.bag, chosen_vehicle(options))
    print((verdicts.as_json if options.json else verdicts.as_text)(inspection), flush=True)
    if options.json:
        for line in *inspection.faults, *verdicts.remarks(inspection):
            print(printable(line), file=sys.stderr)
    if options.output:
        picture.save(lambda: report.draw(inspection), options.output)
    if inspection.has_fault:
        sys.exit(1)
