"""Say what is wrong with each radar of one or many recordings, and exit 1 if anything is."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from fleet_adapter.config.text import printable
from fleet_adapter.tools.commands import add_recording, chosen_vehicle


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser, many=True)
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each bag")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE.png",
        help="also draw one bag's timelines and mounts, or the trends of many",
    )


def run(options: Namespace) -> None:
    from fleet_adapter.tools.inspect import verdicts
    from fleet_adapter.tools.inspect.drift import find_drifts
    from fleet_adapter.tools.inspect.fleet import inspect_all
    from fleet_adapter.tools.inspect.inspection import inspect

    if options.output:
        from fleet_adapter.tools.pictures import picture

        picture.check_target(options.output)
    bags = list(dict.fromkeys(options.bags))
    many = len(bags) > 1
    work = partial(
        inspect, vehicle=chosen_vehicle(options), transforms=options.transforms, curves=not many
    )
    drives, failures = inspect_all(bags, work) if many else ([work(bags[0])], [])
    drifts = list(find_drifts(drives))

    if options.json:
        for drive in drives:
            print(verdicts.as_json(drive), flush=True)
            for line in drive.notes:
                print(printable(f"{drive.bag}: {line}" if many else line), file=sys.stderr)
        for drift in drifts:
            print(printable(str(drift)), file=sys.stderr)
    elif drives:
        text = verdicts.fleet_as_text(drives, drifts) if many else verdicts.as_text(drives[0])
        print(text, flush=True)
    for failure in failures:
        print(failure, file=sys.stderr)
    if options.output and drives:
        picture.make_room()
        from fleet_adapter.tools.inspect.report import draw_report
        from fleet_adapter.tools.inspect.trends import draw_trends

        draw = partial(draw_trends, drives, drifts) if many else partial(draw_report, drives[0])
        picture.save(draw, options.output)
    if failures or any(drive.has_fault for drive in drives):
        sys.exit(1)
