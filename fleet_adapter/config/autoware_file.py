"""Read the parameter files of Autoware's nodes, which `param_file` names."""

from collections.abc import Iterator

from fleet_adapter.config.autoware_keys import unknown_key
from fleet_adapter.config.mistakes import Entry, KeyPath, Layer, Mistakes
from fleet_adapter.config.models import ADAPTER_KEYS
from fleet_adapter.config.validation import validate_dotted

ROS_PARAMETERS = "ros__parameters"
# What ROS itself declares or reads in every node.
ROS_KEYS = ("use_sim_time", "start_type_description_service", "qos_overrides")


def read_adapter_file(content: Entry, mistakes: Mistakes) -> Layer:
    """Return a radar's settings from a file of autoware_radar_objects_adapter."""
    layer: Layer = {}
    for name, entry in node_parameters(content, mistakes).items():
        if (key := name.partition(".")[0]) not in ADAPTER_KEYS:
            mistakes.add(entry.place, unknown_key(key, ADAPTER_KEYS))
            continue
        for (_, *path), checked in validate_dotted(f"common.{name}", entry, mistakes).items():
            if layer.setdefault(tuple(path), checked) is not checked:  # A label in two spellings.
                mistakes.add(entry.place, "repeated key")
    return layer


def node_parameters(content: Entry, mistakes: Mistakes) -> dict[str, Entry]:
    """List the parameters in a file for one node by dotted name, however the file nests them."""
    nodes = [
        entry
        for path, entry in _walk(content)
        if path[-1] == ROS_PARAMETERS and isinstance(entry.value, dict)
    ]
    if len(nodes) != 1:
        mistakes.add(content.place, f"must have one {ROS_PARAMETERS} mapping, but has {len(nodes)}")
        return {}
    parameters = {}
    for path, entry in _walk(nodes[0]):
        name = ".".join(path)
        # An empty mapping counts as a value, so that its key is checked.
        if entry.children or name.split(".")[0] in ROS_KEYS:
            continue
        if name in parameters:
            mistakes.add(entry.place, "repeated key")
        parameters[name] = entry
    return parameters


def _walk(mapping: Entry, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Entry]]:
    """Yield every entry inside a mapping, at any depth."""
    for name, entry in mapping.children.items():
        yield (*path, name), entry
        yield from _walk(entry, (*path, name))
