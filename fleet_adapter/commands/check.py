"""Check vehicle files, and show what they mean and where each value comes from."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from fleet_adapter.commands import add_node_options
from fleet_adapter.config import ConfigError, Keep, NodeName, Settings, Vehicle, load_vehicle, notes
from fleet_adapter.config.parameters import flatten, sections
from fleet_adapter.config.params_files import ParamsFiles, vehicle_file
from fleet_adapter.config.section import Section
from fleet_adapter.text import columns, printable
from fleet_adapter.wire.messages import LABELS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="VEHICLE.yaml", help="default: the one that the overlay names"
    )
    parser.add_argument(
        "--params-file",
        action="append",
        default=[],
        metavar="OVERLAY.yaml",
        help="a ROS parameter file to lay over each, as the node would; may be repeated",
    )
    add_node_options(parser)


def run(options: Namespace) -> None:
    node = NodeName(options.name, options.namespace)
    overlay = ParamsFiles(options.params_file)
    overrides = overlay.parameters(node)
    if options.params_file and not overrides:
        _warn(
            f"the overlay has nothing for the node {node.expand('~')}, only for: "
            f"{', '.join(overlay.nodes) or 'none'}; see --name and --namespace"
        )
    failed = False
    for file in options.files or [vehicle_file(overrides)]:
        try:
            vehicle = load_vehicle(file, node, overrides)
        except ConfigError as error:
            print(error, file=sys.stderr)
            failed = True
        else:
            told = map(printable, notes.changes(vehicle) + notes.others(vehicle))
            print(f"{printable(file)}: OK", *describe(vehicle), *told, sep="\n", flush=True)
            for warning in notes.warnings(vehicle):
                _warn(warning)
    sys.exit(int(failed))


def _warn(text: str) -> None:
    print(printable(f"warning: {text}"), file=sys.stderr)


def describe(vehicle: Vehicle) -> Iterator[str]:
    """List each section's resolved topics and effective settings."""
    origins = vehicle.provenance.origins
    for prefix, section in sections(vehicle).items():
        written = {name: origins.get(f"{prefix}.{name}", "") for name in flatten(section)}
        title = prefix.removeprefix("radars.")
        used = title != prefix or (vehicle.needs_ego if prefix == "ego" else vehicle.merge)
        if not used and not any(written.values()):
            continue
        if getattr(section, "enabled", True):
            yield f"{title}:\n{columns(list(_rows(section, written)))}"
        else:
            yield printable(f"{title}: disabled  {written['enabled']}")


def _rows(section: Section, written: dict[str, str]) -> Iterator[tuple[str, str, object, str]]:
    """Leave out the defaults that say nothing."""
    kind = section.input if isinstance(section, Settings) else None
    unused = "topics.radar_info" if kind == "radar_tracks" else "max_lateral_speed"
    for name, value in flatten(section).items():
        plain = ("enabled", "merged", unused, f"classification_remap.{value}")
        is_area = name.startswith("keep.") and name.endswith(("_x", "_y"))
        if is_area and "by_label" not in name and value == getattr(Keep(), name.split(".")[-1]):
            continue
        if written[name] or name not in plain:
            yield " ", name, _labels(value) if isinstance(value, list) else value, written[name]


def _labels(kept: list[str]) -> str:
    """Name the labels that are kept or, if those are more, the ones that are not."""
    dropped = [label for label in LABELS if label not in kept]
    if len(kept) <= len(dropped):
        return ", ".join(kept)
    return f"all but {', '.join(dropped)}" if dropped else "all"
