"""What every section of the vehicle file can do: check its keys, and list them by path."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import pydantic

from fleet_adapter.config.autoware_keys import unknown_key
from fleet_adapter.config.compat import StrictModel, is_unknown_key, raised
from fleet_adapter.config.mistakes import InnerMistakes, KeyPath, Mistake
from fleet_adapter.config.rules import MAPPING, Rule

Values = dict[KeyPath, Any]  # Checked values by their paths, such as ("topics", "tracks").
LIVE = True  # Marks a key that can change while the node runs, with all keys inside it.


class Key(NamedTuple):
    """What the annotation of a section's field says about it."""

    type: Any
    rule: Rule
    description: str
    live: bool = False

    @property
    def is_section(self) -> bool:
        return self.rule is MAPPING and not get_args(self.type)


class Section(StrictModel):
    """Each field is `Annotated[type, rule, description]`, perhaps with LIVE at the end."""

    @classmethod
    def check(cls, field: str, value: Any) -> Any:
        try:
            return keys(cls)[field].rule.check(value)
        except InnerMistakes:
            raise
        except ValueError as error:
            raise InnerMistakes([Mistake((), str(error))]) from None

    def conflicts(self) -> list[Mistake]:
        """List what is wrong between keys, which only shows once all layers are known."""
        return [
            Mistake((name, *path), cause)
            for name, inner in vars(self).items()
            if isinstance(inner, Section)
            for path, cause in inner.conflicts()
        ]

    def __eq__(self, other: object) -> bool:  # Pydantic 1 would copy both sides first.
        return self is other or (type(self) is type(other) and vars(self) == vars(other))


AnySection = TypeVar("AnySection", bound=Section)


@cache
def keys(model: type[Section]) -> dict[str, Key]:
    hints = get_type_hints(model, include_extras=True)
    return {name: Key(*get_args(hints[name])) for name in vars(model())}


def key_at(model: type[Section], path: KeyPath) -> Key:
    """Find the key that holds a value."""
    key = keys(model)[path[0]]
    if not (key.is_section and path[1:]):
        return key
    inner = key_at(key.type, path[1:])
    return inner._replace(live=key.live or inner.live)


def leaves(tree: Any, path: KeyPath = ()) -> Values:
    """List the values in a section or a mapping, at any depth, by their paths."""
    if not isinstance(tree, Section | dict):
        return {path: tree}
    values: Values = {}
    for name, inner in (tree if isinstance(tree, dict) else vars(tree)).items():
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


def validate(model: type[Section], data: Any) -> tuple[dict[str, Any], list[Mistake]]:
    """Return the checked values of the keys in `data` that are valid, and the others' mistakes."""
    try:
        data = MAPPING.check(data)
        return _written(model(**data), data), []
    except pydantic.ValidationError as failure:
        mistakes = [mistake for error in failure.errors() for mistake in _explain(model, error)]
    except ValueError as error:
        return {}, [Mistake((), str(error))]
    wrong = {mistake.path[0] for mistake in mistakes}
    right = {key: data[key] for key in data if key not in wrong}
    return validate(model, right)[0] if right else {}, mistakes


def validate_dotted(model: type[Section], name: str, value: Any) -> tuple[Values, list[Mistake]]:
    """Check one value that has a dotted name, as ROS parameters do."""
    path = tuple(name.split(".", maxsplit=4))
    clean, mistakes = validate(model, nest({path: "" if value is None else value}))
    return leaves(clean), mistakes


def _written(section: Section, data: dict[str, Any]) -> dict[str, Any]:
    """Pick the section's values for the keys that `data` has, leaving out the defaults."""
    values = {key: getattr(section, key) for key in data}
    return {
        key: _written(value, data[key] or {}) if isinstance(value, Section) else value
        for key, value in values.items()
    }


def _explain(model: type[Section], error: Any) -> list[Mistake]:
    path = tuple(error["loc"])
    if is_unknown_key(error):
        parent = key_at(model, path[:-1]).type if path[1:] else model
        return [Mistake(path, unknown_key(path[-1], keys(parent)))]
    return [Mistake(path + inner.path, inner.cause) for inner in raised(error)["mistakes"]]
