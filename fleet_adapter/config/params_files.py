"""Read ROS parameter files without ROS, as a node reads its `--params-file`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from fleet_adapter.config.autoware_files import ROS_PARAMETERS
from fleet_adapter.config.document import Budget, Document
from fleet_adapter.config.mistakes import ConfigError, Entry, KeyPath, Place
from fleet_adapter.config.names import NodeName
from fleet_adapter.config.values import DECIMAL

_BOOLEANS = {
    spelling: meaning
    for meaning, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGERS = {"0[0-7]*": 8, "0[xX][0-9a-fA-F]{1,15}": 16, "[1-9][0-9]{0,17}": 10}


class ParamsFiles:
    """The parameters in some files, by the node name or pattern that they stand under."""

    def __init__(self, files: Iterable[str]) -> None:
        self.nodes: dict[str, dict[str, Entry]] = defaultdict(dict)
        for file in files:
            for pattern, entry in _read(Path(os.path.expanduser(file))):
                self.nodes[pattern][entry.place.name] = entry

    def parameters(self, node: NodeName) -> dict[str, Entry]:
        """Collect the parameters for a node. As in ROS, later patterns beat earlier ones."""
        found: dict[str, Entry] = {}
        for pattern, entries in self.nodes.items():
            if _matches(pattern.removeprefix("/").split("/"), node.expand("~")[1:].split("/")):
                found |= entries
        return found


def vehicle_file(parameters: dict[str, Entry]) -> str:
    """Return the file that the parameter `config` names."""
    if "config" not in parameters or not isinstance(parameters["config"].value, str):
        raise ConfigError(["no vehicle file is given, and no parameter 'config' names one"])
    return str(parameters["config"].value)


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Match a node's name, part by part. `*` stands for one part, and `**` for any number."""
    matched = {0}  # Each number of the name's parts that the pattern so far can stand for.
    for step in pattern:
        if step == "**" and matched:
            matched = set(range(min(matched), len(parts) + 1))
        else:
            matched = {n + 1 for n in matched if n < len(parts) and step in ("*", parts[n])}
    return len(parts) in matched


def _read(file: Path) -> Iterator[tuple[str, Entry]]:
    """Yield each parameter in a file, with the node name or pattern that it stands under.

    ROS has a YAML dialect of its own: no aliases, no empty values, and keys may repeat.
    """
    document, seen = Document(file, Budget()), set()

    def walk(node: yaml.Node, path: KeyPath, line: int) -> Iterator[tuple[str, Entry]]:
        document.visit(node, len(path))
        if id(node) in seen:
            raise document.error("ROS refuses an alias in a parameter file", node.start_mark)
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                _scalar(document, key)
                yield from walk(value, (*path, key.value), key.start_mark.line + 1)
        elif ROS_PARAMETERS in path[1:-1]:
            mark = path.index(ROS_PARAMETERS, 1)
            place = Place(str(file), line, ".".join(path[mark + 1 :]))
            yield "/".join(path[:mark]), Entry(_value(document, node), place)
        else:
            cause = f"is no ROS parameter file: each value must be under NODE: {ROS_PARAMETERS}:"
            raise document.error(cause, node.start_mark)

    if (root := document.parse()) is None:
        raise document.error(f"has no {ROS_PARAMETERS}")
    return walk(root, (), 1)


def _value(document: Document, node: yaml.Node) -> Any:
    if not isinstance(node, yaml.SequenceNode):
        return _scalar(document, node)
    values = [_scalar(document, item) for item in node.value]
    if len(set(map(type, values))) > 1:
        raise document.error("ROS refuses a list of mixed types", node.start_mark)
    return values


def _scalar(document: Document, node: yaml.Node) -> Any:
    """Give a scalar the type that ROS gives it: 010 is eight, and a plain `y` is true."""
    if not isinstance(node, yaml.ScalarNode):
        raise document.error("ROS refuses a list or a mapping here", node.start_mark)
    text: str = node.value
    if node.style in ("'", '"'):
        return text
    if not text:
        raise document.error("ROS refuses a key without a value", node.start_mark)
    for digits, base in _INTEGERS.items():
        if re.fullmatch(f"[-+]?{digits}", text):
            return int(text, base)
    return float(text) if DECIMAL.fullmatch(text) else _BOOLEANS.get(text, text)
