"""Read a YAML file strictly, and remember the line of each key.

Scalars stay text, booleans aside, and the rule of each key decides what the text means. So
`1e-3` is a number, `010` is ten, and a radar may be called `no`. A missing value is "".
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from fleet_adapter.config.mistakes import ConfigError, Entry, Mistakes, Place

MAX_BYTES = 256 * 1024
MAX_VALUES = 20_000  # Counted with aliases expanded.
MAX_DEPTH = 20

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _TAG + name
    for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value", "merge")
}
_QUOTE_HINT = "; put a topic that has {name} in quotes"


@dataclass
class Budget:
    """What is left of the size limits, which hold for all files of a vehicle together."""

    bytes: int = MAX_BYTES
    values: int = MAX_VALUES

    @property
    def spent(self) -> bool:
        return self.bytes < 0 or self.values < 0


class Document:
    """One YAML file. Its methods raise ConfigError if it is unreadable, no YAML or too large."""

    def __init__(self, file: Path, budget: Budget) -> None:
        self.file = file
        self._budget = budget
        self._together = ", with the files read before it" if budget.bytes < MAX_BYTES else ""

    def read(self, mistakes: Mistakes) -> Entry:
        """Return the file's content, and add each repeated key to `mistakes`."""
        root, top = self.parse(), Place(str(self.file), 1)
        return Entry("" if root is None else self._build(root, top, 0, mistakes), top)

    def parse(self) -> yaml.Node | None:
        """Return the file as PyYAML's nodes, or None if it is empty."""
        try:
            with self.file.open("rb") as stream:
                content = stream.read(self._budget.bytes + 1)
        except (OSError, ValueError) as error:
            raise self.error(f"cannot be read: {getattr(error, 'strerror', error)}") from None
        self._budget.bytes -= len(content)
        if self._budget.spent:
            raise self.error(f"is larger than the limit of {MAX_BYTES // 1024} KiB{self._together}")
        try:
            root: yaml.Node | None = yaml.compose(content, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self.error(*_syntax_error(error)) from None
        except yaml.reader.ReaderError as error:
            cause = f"is not UTF-8 text: {error.reason} at position {error.position}"
            raise self.error(cause) from None
        except (ValueError, OverflowError):
            raise self.error("invalid YAML: an escape is not a character") from None
        except RecursionError:
            raise self.error(f"is nested deeper than the limit of {MAX_DEPTH} levels") from None
        return root

    def error(self, cause: str, mark: Any = None) -> ConfigError:
        line = f":{mark.line + 1}" if mark else ""
        return ConfigError([f"{self.file}{line}: {cause}"])

    def visit(self, node: yaml.Node, depth: int) -> None:
        """Count a node against the limits. With aliases, a small file can be huge or endless."""
        self._budget.values -= 1
        if self._budget.spent:
            cause = f"has more than the limit of {MAX_VALUES} values, aliases expanded"
            raise self.error(cause + self._together)
        if depth > MAX_DEPTH:
            cause = f"is nested deeper than the limit of {MAX_DEPTH} levels, or contains itself"
            raise self.error(cause, node.start_mark)
        if node.tag not in _PLAIN_TAGS:
            raise self.error(f"the tag {node.tag} is not supported", node.start_mark)

    def _build(self, node: yaml.Node, place: Place, depth: int, mistakes: Mistakes) -> Any:
        self.visit(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, place, depth + 1, mistakes) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth, mistakes)
        if node.tag == _TAG + "bool":
            return yaml.SafeLoader.bool_values.get(node.value.lower(), node.value)
        return "" if node.tag == _TAG + "null" else node.value

    def _mapping(self, node: yaml.Node, place: Place, depth: int, mistakes: Mistakes) -> Any:
        """Return a mapping's entries by their keys, with those that `<<` brings in."""
        own: dict[str, Entry] = {}
        for key, value in node.value:
            self.visit(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(f"a key must be a name{_QUOTE_HINT}", key.start_mark)
            here = place.child(key.value)._replace(line=key.start_mark.line + 1)
            if key.value in own:
                mistakes.add(here, f"repeated key, first on line {own[key.value].place.line}")
            if key.value == "<<":
                own["<<"] = Entry(self._merge(value, place, depth, mistakes), here)
            else:
                own[key.value] = Entry(self._build(value, here, depth + 1, mistakes), here)
        merged = own.pop("<<").value if "<<" in own else {}
        return merged | own

    def _merge(self, node: yaml.Node, place: Place, depth: int, mistakes: Mistakes) -> Any:
        """Join the mappings after a `<<`. As YAML defines it, the first one wins."""
        merged: dict[str, Entry] = {}
        for source in reversed(node.value) if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(source, yaml.MappingNode):
                raise self.error("<< needs a mapping or a list of mappings", node.start_mark)
            merged |= self._build(source, place, depth + 1, mistakes)
        return merged


def _syntax_error(error: yaml.MarkedYAMLError) -> tuple[str, Any]:
    """Return PyYAML's error with a hint at the usual causes, and its position."""
    cause = "invalid YAML: " + ", ".join(filter(None, (error.context, error.problem)))
    mark = error.problem_mark
    if error.context_mark and mark and error.context_mark.line != mark.line:
        cause += f" (from line {error.context_mark.line + 1})"
    text = getattr(mark, "buffer", None) or ""
    if space := re.search("^[^#\n]*[\u00a0\u2000-\u200b\u202f\u3000]", text, re.MULTILINE):
        line = text.count("\n", 0, space.end()) + 1
        cause += (
            f"; line {line} has the character U+{ord(space[0][-1]):04X}, which is no plain space"
        )
    elif "'\\t'" in cause:
        cause += "; use spaces, not tabs"
    elif mark and "{name}" in (mark.get_snippet(max_length=500) or ""):
        cause += _QUOTE_HINT
    return cause, mark
