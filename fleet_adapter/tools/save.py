"""Write a vehicle file with only what a `ros2 param dump` changes in the one that it names."""

import os
import sys

import yaml

from fleet_adapter.config import ConfigError, NodeName, load_vehicle, notes
from fleet_adapter.config.parameters import NODE_SWITCHES, sections, settings, split
from fleet_adapter.config.params_files import ParamsFiles, vehicle_file
from fleet_adapter.config.section import nest


def changes_in_dump(dump_file: str, extends: str | None, node: NodeName) -> tuple[str, list[str]]:
    """Give the new file's text, and remarks for its user."""
    overlay = ParamsFiles([dump_file])
    named = [name for name in overlay.nodes if "*" not in name]
    if len(named) == 1:
        namespace, _, name = named[0].rpartition("/")
        node = NodeName(name, namespace)
    if not (dump := overlay.parameters(node)):
        raise ConfigError([f"{dump_file}: has nothing for the node {node.expand('~')}"])
    file = extends or vehicle_file(dump)
    if not os.path.exists(os.path.expanduser(file)):
        raise ConfigError([f"{file}: no such vehicle file here; name it with --extends"])
    vehicle = load_vehicle(file, node, dump)

    changed = {
        (*prefix.split("."), *name.split(".")): value
        for prefix, section in sections(vehicle).items()
        for name, value in settings(section).items()
        if f"{prefix}.{name}" in vehicle.provenance.overridden
    }
    saved = {"extends": file, **nest(changed)}
    remarks = notes.others(vehicle) + notes.warnings(vehicle)
    dumped = {split(name)[0] for name in dump}
    remarks += [
        f"{radar.name} is not in the dump, and stays as the vehicle file has it"
        for radar in vehicle.radars
        if f"radars.{radar.name}" not in dumped
    ]
    remarks += [
        f"{name} is no key of a vehicle file; give it at launch"
        for name, default in NODE_SWITCHES.items()
        if name in dump and dump[name].value != default
    ]
    return yaml.safe_dump(saved, sort_keys=False, width=sys.maxsize), remarks
