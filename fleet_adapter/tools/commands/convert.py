"""Write a recording's detections and tracks as a bag."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fleet_adapter.config import NodeName, load_vehicle
from fleet_adapter.tools.commands import add_node_options, add_storage_option, add_transforms_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a rosbag2 folder, or a .mcap or .db3 file")
    parser.add_argument("output", type=Path, help="the folder to create")
    parser.add_argument("--config", required=True, metavar="VEHICLE.yaml", help="the vehicle")
    parser.add_argument(
        "--markers", action="store_true", help="also write markers for RViz or Foxglove"
    )
    add_transforms_option(parser)
    add_node_options(parser)
    add_storage_option(parser)


def run(options: Namespace) -> None:
    from fleet_adapter.tools.convert import convert

    node = NodeName(options.name, options.namespace)
    vehicle = load_vehicle(options.config, node)
    markers_of = node if options.markers else None
    source, target = options.input, options.output
    print(convert(source, target, vehicle, options.storage, options.transforms, markers_of))
