"""Read ROS parameter files without ROS, as a node reads its `--params-file`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from fleet_adapter.config.document import Budget, Document
from fleet_adapter.config.mistakes import ConfigError, Entry, KeyPath, Place
from fleet_adapter.config.names import NodeName
from fleet_adapter.config.rules import DECIMAL

_MARK = "ros__parameters"
_BOOLEANS = {
    spelling: meaning
    for meaning, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGERS = {"0[0-7]*": 8, "0[xX][0-9a-fA-F]{1,15}": 16, "[1-9][0-9]{0,17}": 10}

Nodes = dict[str, dict[str, Entry]]


class ParamsFiles:
    """The parameters in some files, by the node name or pattern that they stand under."""

    def __init__(self, files: Iterable[str]) -> None:
        self.nodes: Nodes = defaultdict(dict)
        for file in files:
            _ParameterFile(Path(os.path.expanduser(file)), self.nodes)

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


class _ParameterFile(Document):
    """ROS has a dialect of its own: no aliases, no empty values, and 010 is eight."""

    def __init__(self, file: Path, nodes: Nodes) -> None:
        self._nodes = nodes
        self._seen: set[int] = set()
        super().__init__(file, Budget())
        if not self._seen:
            raise self._refuse(f"has no {_MARK}")

    def _visit(self, node: yaml.Node, depth: int) -> None:
        super()._visit(node, depth)
        if id(node) in self._seen:
            raise self._refuse("ROS refuses an alias in a parameter file", node.start_mark)
        self._seen.add(id(node))

    def _build(self, node: yaml.Node, path: KeyPath, depth: int) -> Any:
        self._visit(node, depth)
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                self._scalar(key)
                self._lines[(*path, key.value)] = key.start_mark.line + 1
                self._build(value, (*path, key.value), depth + 1)
            return
        if _MARK not in path[1:-1]:
            cause = f"is no ROS parameter file: each value must be under NODE: {_MARK}:"
            raise self._refuse(cause, node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            value = [self._scalar(item) for item in node.value]
            if len(set(map(type, value))) > 1:
                raise self._refuse("ROS refuses a list of mixed types", node.start_mark)
        else:
            value = self._scalar(node)
        mark = path.index(_MARK, 1)
        name = ".".join(path[mark + 1 :])
        place = Place(str(self.file), self._lines[path], name)
        self._nodes["/".join(path[:mark])][name] = Entry(value, place)

    def _scalar(self, node: yaml.Node) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            raise self._refuse("ROS refuses a list or a mapping here", node.start_mark)
        text: str = node.value
        if node.style in ("'", '"'):
            return text
        if not text:
            raise self._refuse("ROS refuses a key without a value", node.start_mark)
        for digits, base in _INTEGERS.items():
            if re.fullmatch(f"[-+]?{digits}", text):
                return int(text, base)
        return float(text) if DECIMAL.fullmatch(text) else _BOOLEANS.get(text, text)
