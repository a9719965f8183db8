"""Check written values against the models, and keep the place of each value and mistake.

Pydantic is given one key at a time, as if the file had no other. So a mistake has an exact
place and hides no valid value, and a file, an override and a live change are checked alike.
"""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import pydantic

from fleet_adapter.config.autoware_keys import unknown_key
from fleet_adapter.config.compat import UNKNOWN_KEY
from fleet_adapter.config.mistakes import Entry, KeyPath, Layer, Mistakes
from fleet_adapter.config.models import VehicleFile
from fleet_adapter.config.section import Section, keys, leaves, nest


def validate(content: dict[str, Entry], mistakes: Mistakes) -> Layer:
    """Return the valid values of a vehicle file by their paths, and add the others' mistakes."""
    layer: Layer = {}
    seen: set[KeyPath] = set()

    def visit(entry: Entry, model: type[Section], section: KeyPath, key: KeyPath) -> None:
        """Check a key of the section at a path. In a mapping by label or radar it has two parts."""
        try:
            key, value = _open(model, key) if entry.children else _check(model, key, entry.value)
        except pydantic.ValidationError as failure:
            mistakes.add(entry.place, _cause(failure, model))
            return
        path = section + key
        if path in seen:  # One label in two spellings.
            mistakes.add(entry.place, f"repeated key: {path[-1]} is given twice")
        seen.add(path)
        if isinstance(value, Section):
            for name, child in entry.children.items():
                visit(child, type(value), path, (name,))
        else:
            layer.update({at: Entry(leaf, entry.place) for at, leaf in leaves(value, path).items()})
            for name, child in entry.children.items():
                visit(child, model, section, (*key, name))

    for name, entry in content.items():
        visit(entry, VehicleFile, (), (name,))
    return layer


def validate_dotted(name: str, entry: Entry, mistakes: Mistakes) -> Layer:
    """Validate one value that has a dotted name, as ROS parameters do."""
    value: Any = "" if entry.value is None else entry.value
    for part in reversed(name.split(".", maxsplit=6)):  # No key lies deeper.
        value = {part: Entry(value, entry.place)}
    return validate(value, mistakes)


def by_section(layer: Layer) -> dict[str, Layer]:
    """Split a layer into "common", "ego", "merge" and "radars.<name>", with paths inside those."""
    sections: dict[str, Layer] = defaultdict(dict)
    for path, entry in layer.items():
        length = 2 if path[0] == "radars" else 1
        sections[".".join(path[:length])][path[length:]] = entry
    return sections


def _check(model: type[Section], key: KeyPath, value: Any) -> tuple[KeyPath, Any]:
    """Return a key with its label, if any, in upper case, and its checked value."""
    checked = getattr(model(**nest({key: value})), key[0])
    if len(key) == 1:
        return key, checked
    [(name, inner)] = checked.items()
    return (key[0], name), inner


@lru_cache(maxsize=256)  # Each name in a dump leads through the same few mappings.
def _open(model: type[Section], key: KeyPath) -> tuple[KeyPath, Any]:
    """Check that a key takes a mapping, whatever is in it."""
    return _check(model, key, {})


def _cause(failure: pydantic.ValidationError, model: type[Section]) -> str:
    error = failure.errors()[0]
    if error["type"] == UNKNOWN_KEY:
        return unknown_key(str(error["loc"][0]), keys(model))
    return error["msg"].removeprefix("Value error, ")
