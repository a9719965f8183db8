"""What each kind of setting accepts, whether it comes from a file or from a ROS parameter."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fleet_adapter.config.mistakes import InnerMistakes, Mistake, quote, unknown
from fleet_adapter.config.names import check_topic
from fleet_adapter.wire.messages import LABELS

_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Rule:
    """A check that returns the clean value or raises ValueError, and its JSON Schema."""

    check: Callable[[Any], Any]
    schema: dict[str, Any] = field(compare=False)


def _number(value: Any) -> float:
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = float(value)
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"must be a finite number, such as 1.5, but is {quote(value)}")
    return float(value)


def _positive(value: Any) -> float:
    if (number := _number(value)) <= 0:
        raise ValueError(f"must be greater than 0, but is {number:g}")
    return number


def _of_type(kind: type, wanted: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kind) or value == "":
            raise ValueError(f"must be {wanted}, but is {quote(value)}")
        return value

    return check


def _topic(value: Any) -> str:
    return check_topic(_of_type(str, "a topic name")(value))


def _mapping(value: Any) -> Any:
    return {} if value == "" else _of_type(dict, "a mapping of keys to values")(value)


def _label(value: Any) -> str:
    name: str = _of_type(str, "a label")(value).upper()
    if name not in LABELS:
        raise ValueError(unknown(f"label {quote(value)}", name, LABELS))
    return name


def _remap(value: Any) -> dict[str, str]:
    if not isinstance(value, list):
        pairs = list(_mapping(value).items())
    elif len(value) % 2 or not all(isinstance(entry, str) for entry in value):
        raise ValueError("a list must hold labels in pairs: [FROM, TO, FROM, TO]")
    else:
        pairs = list(zip(value[::2], value[1::2], strict=True))
    remap: dict[str, str] = {}
    mistakes = []
    for source, target in pairs:
        labels = []
        for label in source, target:
            try:
                labels.append(_label(label))
            except ValueError as error:
                mistakes.append(Mistake((source,), str(error)))
        if source.upper() in remap:
            mistakes.append(Mistake((source,), f"repeated key: {source.upper()} is mapped twice"))
        elif len(labels) == 2:
            remap[labels[0]] = labels[1]
    if mistakes:
        raise InnerMistakes(mistakes)
    return remap


_ANY_CASE = "|".join(re.sub("[A-Z]", lambda m: f"[{m[0]}{m[0].lower()}]", name) for name in LABELS)
LABEL_SCHEMA = {
    "anyOf": [{"enum": list(LABELS)}, {"type": "string", "pattern": f"^({_ANY_CASE})$"}]
}
_LABEL = {"$ref": "#/definitions/Label"}

NUMBER = Rule(_number, {"type": "number"})
POSITIVE = Rule(_positive, {"type": "number", "exclusiveMinimum": 0})
SWITCH = Rule(_of_type(bool, "true or false"), {"type": "boolean"})
FILE = Rule(_of_type(str, "the path of a file"), {"type": "string", "minLength": 1})
TOPIC = Rule(_topic, {"type": "string", "pattern": "^~?[A-Za-z0-9_/{}]*$", "minLength": 1})
MAPPING = Rule(_mapping, {"type": ["object", "null"]})
REMAP = Rule(
    _remap,
    {
        "type": ["object", "array", "null"],
        "propertyNames": _LABEL,
        "additionalProperties": _LABEL,
        "items": _LABEL,
    },
)
