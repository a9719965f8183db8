"""Give each object that the old chain sent its fate in this node. Exit 1 if one is unexplained."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.config import NodeName, load_vehicle
from fleet_adapter.config.text import printable
from fleet_adapter.tools.commands import add_node_options, add_transforms_option

ERROR_STATUS = 2  # 1 is a finding.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="a recording of the drivers and the old chain")
    parser.add_argument("--config", required=True, metavar="VEHICLE.yaml")
    parser.add_argument(
        "--old",
        action="append",
        default=[],
        metavar="TOPIC",
        help="an output of the old chain; may be repeated (default: the vehicle file's outputs)",
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.png", help="also draw a report")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    add_transforms_option(parser)
    add_node_options(parser)


def run(options: Namespace) -> None:
    from fleet_adapter.tools.bags.recording import Recording
    from fleet_adapter.tools.compare import screen
    from fleet_adapter.tools.compare.compare import compare

    vehicle = load_vehicle(options.config, NodeName(options.name, options.namespace))
    if options.output:
        from fleet_adapter.tools.pictures import picture
        from fleet_adapter.tools.pictures.comparison import draw_comparison

        picture.check_target(options.output)
    comparison = compare(Recording(options.bag, options.transforms), vehicle, options.old)
    if options.json:
        screen.write_json(comparison, sys.stdout)
        sys.stderr.writelines(printable(note) + "\n" for note in screen.notes(comparison))
    else:
        print(screen.as_text(comparison))
    sys.stdout.flush()
    if options.output:
        picture.save(lambda: draw_comparison(comparison), options.output)
    if comparison.unexplained:
        sys.exit(1)
