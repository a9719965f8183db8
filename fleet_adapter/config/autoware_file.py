"""Read the parameter files of Autoware's nodes, which `param_file` names."""

from collections.abc import Callable, Iterator
from typing import Any

from fleet_adapter.config.autoware_keys import unknown_key
from fleet_adapter.config.document import Document
from fleet_adapter.config.mistakes import Entry, KeyPath, Layer, Mistake
from fleet_adapter.config.models import UPSTREAM_KEYS, Settings
from fleet_adapter.config.section import validate_dotted

# What ROS itself declares or reads in every node.
ROS_KEYS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class NodeParameters:
    """The parameters in a file for one node. Mistakes are noted in the document."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._paths: dict[str, KeyPath] = {}
        self.values: dict[str, Any] = {}  # By dotted name, however the file nests them.
        nodes = list(_nodes(document.data, ()))
        if len(nodes) != 1:
            self.blame("", f"must have one ros__parameters mapping, but has {len(nodes)}")
            return
        [(node, parameters)] = nodes
        for path, value in _values(parameters, ()):
            name = ".".join(path)
            self._paths[name] = node + path
            if name in self.values:
                self.blame(name, "repeated key")
            elif name.partition(".")[0] not in ROS_KEYS:
                self.values[name] = value

    def blame(self, name: str, cause: str) -> None:
        self._document.mistakes.append(Mistake(self._paths.get(name, ()), cause))

    def entry(self, name: str, value: Any) -> Entry:
        return Entry(value, self._document.place(self._paths.get(name, ())))

    def read(self, name: str, check: Callable[[Any], Any]) -> Entry | None:
        """Return a parameter that must be there, or None after blaming it."""
        try:
            return self.entry(name, check(self.values[name]))
        except KeyError:
            self.blame("", f"lacks {name}")
        except ValueError as error:
            self.blame(name, str(error))
        return None


def _nodes(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if isinstance(data, dict) and path[-1:] == ("ros__parameters",):
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _nodes(value, (*path, key))


def _values(mapping: dict[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """List the values at any depth. An empty mapping is one, so that its key is checked."""
    for key, value in mapping.items():
        if value and isinstance(value, dict):
            yield from _values(value, (*path, key))
        else:
            yield (*path, key), value


def read_adapter_file(document: Document) -> Layer:
    """Return a radar's settings from a file of autoware_radar_objects_adapter."""
    file = NodeParameters(document)
    layer: Layer = {}
    for name, value in file.values.items():
        if (key := name.partition(".")[0]) not in UPSTREAM_KEYS:
            file.blame(name, unknown_key(key, UPSTREAM_KEYS))
            continue
        values, mistakes = validate_dotted(Settings, name, value)
        mistakes += [Mistake(path, "repeated key") for path in values if path in layer]
        for _, cause in mistakes:
            file.blame(name, cause)
        layer |= {path: file.entry(name, clean) for path, clean in values.items()}
    return layer
