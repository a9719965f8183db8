"""What every section of the vehicle file can do: check its keys, and list them by path."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from fleet_adapter.config.compat import StrictModel, field, field_facts
from fleet_adapter.config.mistakes import KeyPath
from fleet_adapter.config.values import as_list, as_mapping, as_number


def key(default: Any, description: str, live: bool = False, schema: Any = (), **limits: Any) -> Any:
    """Declare a key, with pydantic's `limits` such as `ge=0`, and additions to its JSON Schema.

    A `live` key can change while the node runs, with all keys inside it.
    """
    return field(default, description, limits, {"live": live, **dict(schema)})


class Key(NamedTuple):
    type: Any
    default: Any
    description: str
    live: bool


class Section(StrictModel):
    @classmethod
    def prepare(cls, field: str, value: Any) -> Any:
        """Bring a value as people type it into the form that pydantic checks."""
        kind, default, *_ = keys(cls)[field]
        if kind is float:
            return as_number(value, default)
        if isinstance(default, Section):
            return value if isinstance(value, Section) else as_mapping(value)
        if isinstance(default, dict):
            return as_mapping(value)
        if isinstance(default, tuple):
            return as_list(value)
        return value.lower() if isinstance(value, str) and get_origin(kind) is Literal else value

    def conflicts(self) -> Iterator[tuple[KeyPath, str]]:
        """Yield what is wrong between keys, which only shows once all layers are known."""
        for name, inner in self:
            if isinstance(inner, Section):
                yield from (((name, *path), cause) for path, cause in inner.conflicts())

    def __eq__(self, other: object) -> bool:  # Pydantic 1 would copy both sides first.
        return isinstance(other, type(self)) and (self is other or dict(self) == dict(other))

    def __deepcopy__(self, memo: Any = None) -> Any:  # Pydantic copies each default that it uses.
        return self


AnySection = TypeVar("AnySection", bound=Section)


@cache
def keys(model: type[Section]) -> dict[str, Key]:
    hints = get_type_hints(model)
    return {
        name: Key(hints[name], default, description, extra["live"])
        for name, (default, description, extra) in field_facts(model).items()
    }


def section_in(found: Key) -> type[Section] | None:
    """Give the kind of section that a key holds, by itself or under names such as the radars'."""
    kind = get_args(found.type)[1] if isinstance(found.default, dict) else found.type
    return kind if Section in getattr(kind, "__mro__", ()) else None


def key_at(model: type[Section], path: KeyPath) -> Key:
    """Find the key that holds a value. A mapping of labels counts as one key."""
    outer = keys(model)[path[0]]
    if not (section := section_in(outer)):
        return outer
    inner = key_at(section, path[2 if isinstance(outer.default, dict) else 1 :])
    return inner._replace(live=outer.live or inner.live)


def build(model: type[AnySection], values: Mapping[KeyPath, Any]) -> AnySection:
    """Make a section from values by path. An empty text means that the key is not set."""
    return model(**nest({path: value for path, value in values.items() if value not in ("", ())}))


def leaves(tree: Any, path: KeyPath = ()) -> dict[KeyPath, Any]:
    """List the values in a section or a mapping, at any depth, by their paths."""
    if not isinstance(tree, Section | dict):
        return {path: tree}
    values: dict[KeyPath, Any] = {}
    for name, inner in dict(tree).items():
        values |= leaves(inner, (*path, name))
    return values


def nest(values: Mapping[KeyPath, Any]) -> dict[str, Any]:
    """Turn values by path back into nested mappings: the reverse of `leaves`."""
    tree: dict[str, Any] = {}
    for (*parents, name), value in values.items():
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = value
    return tree
