"""What every section of the vehicle file can do: check its keys, and list them by path."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

from fleet_adapter.config.compat import StrictModel
from fleet_adapter.config.mistakes import KeyPath
from fleet_adapter.config.rules import BY_RADAR, MAPPING, Rule

LIVE = True  # Marks a key that can change while the node runs, with all keys inside it.


class Key(NamedTuple):
    """What the annotation of a section's field says about it."""

    type: Any
    rule: Rule
    description: str
    live: bool = False


class Section(StrictModel):
    """Each field is `Annotated[type, rule, description]`, perhaps with LIVE at the end."""

    @classmethod
    def check(cls, field: str, value: Any) -> Any:
        return keys(cls)[field].rule.check(value)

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
    hints = get_type_hints(model, include_extras=True)
    return {name: Key(*get_args(hints[name])) for name in vars(model())}


def key_at(model: type[Section], path: KeyPath) -> Key:
    """Find the key that holds a value. A mapping by label counts as one key."""
    key = keys(model)[path[0]]
    if key.rule is BY_RADAR:
        return key_at(get_args(key.type)[1], path[2:])
    if key.rule is not MAPPING:
        return key
    inner = key_at(key.type, path[1:])
    return inner._replace(live=key.live or inner.live)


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
