"""Give each object of the old chain its fate in this node, or compare two vehicle files."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.config.text import printable
from fleet_adapter.tools.commands import add_recording, named_vehicle

ERROR_STATUS = 2  # 1 is a finding.


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser, needs_vehicle=True)
    other = parser.add_mutually_exclusive_group()
    other.add_argument(
        "--old",
        action="append",
        default=[],
        metavar="TOPIC",
        help="an output of the old chain; may be repeated (default: the vehicle file's outputs)",
    )
    other.add_argument(
        "--against", metavar="B.yaml", help="show what this vehicle file gains and loses instead"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.png", help="also draw a report")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def run(options: Namespace) -> None:
    from fleet_adapter.tools.bags.recording import Recording
    from fleet_adapter.tools.compare import screen
    from fleet_adapter.tools.compare.against import TwoFiles
    from fleet_adapter.tools.compare.comparison import Comparison
    from fleet_adapter.tools.pictures.picture import check_target, make_room, save

    vehicle = named_vehicle(options, options.config)
    if options.output:
        check_target(options.output)
    recording, has_finding = Recording(options.bag, options.transforms), False
    result: TwoFiles | Comparison
    if options.against:
        other, names = named_vehicle(options, options.against), [options.config, options.against]
        result = TwoFiles(recording, vehicle, other, names).run()
        print(json.dumps(result.as_json()) if options.json else result.as_text())
        notes = result.notes()
    else:
        result = Comparison(recording, vehicle, options.old).run()
        if options.json:
            screen.write_json(result, sys.stdout)
        else:
            print(screen.as_text(result))
        has_finding, verdict = screen.verdict(result)
        notes = [*screen.notes(result), *verdict * has_finding]
    sys.stdout.flush()
    if options.json:
        sys.stderr.writelines(printable(note) + "\n" for note in notes)
    if options.output:
        make_room()
        from fleet_adapter.tools.pictures.comparison import draw

        save(lambda: draw(result), options.output)
    if has_finding:
        sys.exit(1)
