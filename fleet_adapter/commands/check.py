"""Check vehicle files and show what they mean."""

import sys
from argparse import ArgumentParser, Namespace

from fleet_adapter.commands import add_node_options
from fleet_adapter.config import ConfigError, NodeName, Radar, load_vehicle
from fleet_adapter.config.parameters import flatten
from fleet_adapter.text import columns, printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="VEHICLE.yaml")
    add_node_options(parser)


def run(options: Namespace) -> None:
    node = NodeName(options.name, options.namespace)
    failed = False
    for file in options.files:
        try:
            radars = load_vehicle(file, node).radars
        except ConfigError as error:
            print(error, file=sys.stderr)
            failed = True
        else:
            print(f"{printable(file)}: OK", *map(describe, radars), sep="\n", flush=True)
    sys.exit(int(failed))


def describe(radar: Radar) -> str:
    """List a radar's resolved topics and effective settings."""
    settings = radar.settings
    if not settings.enabled:
        return f"{radar.name}: disabled"
    rows = [
        (" ", name, value)
        for name, value in flatten(settings).items()
        if not name.startswith(("enabled", "classification_remap"))
    ]
    changed = [
        f"{old} -> {new}" for old, new in settings.classification_remap.items() if old != new
    ]
    rows.append((" ", "classification_remap", ", ".join(changed) or "none"))
    return f"{radar.name}:\n{columns(rows)}"
