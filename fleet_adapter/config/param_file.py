"""Read one of upstream's parameter files, which `param_file` names."""

from collections.abc import Iterator
from typing import Any

from fleet_adapter.config.document import Document
from fleet_adapter.config.mistakes import Entry, KeyPath, Layer, Mistake, unknown
from fleet_adapter.config.models import UPSTREAM_KEYS, Settings
from fleet_adapter.config.section import validate_dotted


def read_param_file(document: Document) -> Layer:
    """Return its settings, and note its mistakes in the document."""
    nodes = list(_nodes(document.data, ()))
    if len(nodes) != 1:
        cause = f"must have one ros__parameters mapping, but has {len(nodes)}"
        document.mistakes.append(Mistake((), cause))
        return {}
    [(node, parameters)] = nodes
    parameters.pop("use_sim_time", None)
    layer: Layer = {}
    for name, value in parameters.items():
        key, dotted, _ = name.partition(".")
        if key not in UPSTREAM_KEYS:
            document.mistakes.append(Mistake((*node, name), unknown("key", key, UPSTREAM_KEYS)))
            continue
        values, mistakes = validate_dotted(Settings, name, value)
        mistakes += [Mistake(path, "repeated key") for path in values if path in layer]
        for path, cause in mistakes:
            document.mistakes.append(Mistake(node + ((name,) if dotted else path), cause))
        for path, clean in values.items():
            layer[path] = Entry(clean, document.place(node + ((name,) if dotted else path)))
    return layer


def _nodes(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if isinstance(data, dict) and path[-1:] == ("ros__parameters",):
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _nodes(value, (*path, key))
