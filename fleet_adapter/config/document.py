"""Read a YAML file strictly, and remember the line of each key.

Scalars stay text, booleans aside, and the rule of each key decides what the text means. So
`1e-3` is a number, `010` is ten, and a radar may be called `no`. A missing value is "".
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from fleet_adapter.config.mistakes import ConfigError, KeyPath, Mistake, Place

MAX_BYTES = 256 * 1024
MAX_VALUES = 20_000  # Counted with aliases expanded.
MAX_DEPTH = 20

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _TAG + name
    for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value", "merge")
}
_Entries = dict[str, tuple[yaml.Node, yaml.Node]]


@dataclass
class Budget:
    """What is left of the limits, which hold for all files of a vehicle together."""

    bytes: int = MAX_BYTES
    values: int = MAX_VALUES
    files: int = 0  # Read so far.

    @property
    def spent(self) -> bool:
        return self.bytes < 0 or self.values < 0


class Document:
    """A file's content. Raises ConfigError if there is none to check, else collects mistakes."""

    def __init__(self, file: Path, budget: Budget) -> None:
        self.file = file
        self.mistakes: list[Mistake] = []
        self._lines: dict[KeyPath, int] = {}
        self._budget = budget
        self._together = ", with the files read before it" if budget.files else ""
        budget.files += 1
        root = self._parse()
        self.data = "" if root is None else self._build(root, (), 0)

    def place(self, path: KeyPath) -> Place:
        """Find a key, or else the nearest one around it."""
        written = tuple(part.lower() for part in path)  # Labels are written in any case.
        line = self._lines.get(path)
        while line is None and written:
            line, written = self._any_case.get(written), written[:-1]
        return Place(str(self.file), line or 1, ".".join(path))

    @cached_property
    def _any_case(self) -> dict[KeyPath, int]:
        return {tuple(map(str.lower, path)): line for path, line in self._lines.items()}

    def _parse(self) -> yaml.Node | None:
        try:
            with self.file.open("rb") as stream:
                content = stream.read(self._budget.bytes + 1)
        except (OSError, ValueError) as error:
            raise self._refuse(f"cannot be read: {getattr(error, 'strerror', error)}") from None
        self._budget.bytes -= len(content)
        if self._budget.spent:
            cause = f"is larger than the limit of {MAX_BYTES // 1024} KiB"
            raise self._refuse(cause + self._together)
        try:
            root: yaml.Node | None = yaml.compose(content, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self._refuse(*_syntax_error(error)) from None
        except yaml.reader.ReaderError as error:
            cause = f"is not UTF-8 text: {error.reason} at position {error.position}"
            raise self._refuse(cause) from None
        except (ValueError, OverflowError):
            raise self._refuse("invalid YAML: an escape is not a character") from None
        except RecursionError:
            raise self._refuse(f"is nested deeper than the limit of {MAX_DEPTH} levels") from None
        return root

    def _refuse(self, cause: str, mark: Any = None) -> ConfigError:
        return ConfigError([f"{self.file}{f':{mark.line + 1}' if mark else ''}: {cause}"])

    def _visit(self, node: yaml.Node, depth: int) -> None:
        self._budget.values -= 1
        if self._budget.spent:
            cause = f"has more than the limit of {MAX_VALUES} values, aliases expanded"
            raise self._refuse(cause + self._together)
        if depth > MAX_DEPTH:
            cause = f"is nested deeper than the limit of {MAX_DEPTH} levels, or contains itself"
            raise self._refuse(cause, node.start_mark)
        if node.tag not in _PLAIN_TAGS:
            raise self._refuse(f"the tag {node.tag} is not supported", node.start_mark)

    def _build(self, node: yaml.Node, path: KeyPath, depth: int) -> Any:
        self._visit(node, depth)
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for name, (key, value) in self._entries(node, path, depth).items():
                self._lines[(*path, name)] = key.start_mark.line + 1
                mapping[name] = self._build(value, (*path, name), depth + 1)
            return mapping
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, path, depth + 1) for item in node.value]
        if node.tag == _TAG + "bool":
            return yaml.SafeLoader.bool_values.get(node.value.lower(), node.value)
        return "" if node.tag == _TAG + "null" else node.value

    def _entries(self, node: yaml.Node, path: KeyPath, depth: int) -> _Entries:
        """List a mapping's entries, with those that `<<` brings in."""
        own: _Entries = {}
        merged: _Entries = {}
        for key, value in node.value:
            self._visit(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise self._refuse(f"a key must be a name{_QUOTE_HINT}", key.start_mark)
            if key.value in own:
                cause = f"repeated key, first on line {own[key.value][0].start_mark.line + 1}"
                self.mistakes.append(Mistake((*path, key.value), cause))
            own[key.value] = key, value
        if "<<" in own:
            key, value = own.pop("<<")
            self._lines[(*path, "<<")] = key.start_mark.line + 1
            for source in (
                reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]
            ):
                self._visit(source, depth + 1)
                if not isinstance(source, yaml.MappingNode):
                    raise self._refuse("<< needs a mapping or a list of mappings", key.start_mark)
                merged |= self._entries(source, path, depth + 1)
        return merged | own


_QUOTE_HINT = "; put a topic that has {name} in quotes"


def _syntax_error(error: yaml.MarkedYAMLError) -> tuple[str, Any]:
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
