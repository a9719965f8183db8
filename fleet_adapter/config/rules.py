"""What each kind of setting accepts, whether it comes from a file or from a ROS parameter."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import mode
from typing import Any

from fleet_adapter.config.mistakes import quote, unknown
from fleet_adapter.config.names import LABELS, check_topic

DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Rule:
    """A check that returns the clean value or raises ValueError, and its JSON Schema."""

    check: Callable[[Any], Any]
    schema: dict[str, Any] = field(compare=False)


def _number(value: Any) -> float:
    if isinstance(value, str) and DECIMAL.fullmatch(value):
        value = float(value)
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"must be a finite number, such as 1.5, but is {quote(value)}")
    return float(value)


def _number_in(wanted: str, is_in_range: Callable[[float], bool], **schema: float) -> Rule:
    def check(value: Any) -> float:
        if not is_in_range(number := _number(value)):
            raise ValueError(f"must be {wanted}, but is {number:g}")
        return number

    return Rule(check, {"type": "number", **schema})


def between(low: float, high: float) -> Rule:
    return _number_in(
        f"from {low:g} to {high:g}", lambda n: low <= n <= high, minimum=low, maximum=high
    )


def _or_infinite(rule: Rule, infinity: float) -> Rule:
    """Also accept "no limit". YAML writes it as .inf, which `ros2 param load` sends as "inf"."""

    def check(value: Any) -> Any:
        text = str(value).lower().removeprefix("+").replace(".inf", "inf")
        return infinity if text == str(infinity) else rule.check(value)

    return Rule(check, rule.schema)


def choice(*words: str) -> Rule:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in words:
            raise ValueError(f"must be {' or '.join(filter(None, words))}, but is {quote(value)}")
        return value.lower()

    return Rule(check, {"enum": [word or None for word in words]})


def _require(value: Any, kind: type, wanted: str) -> Any:
    if not isinstance(value, kind) or value == "":
        raise ValueError(f"must be {wanted}, but is {quote(value)}")
    return value


def _topic(value: Any) -> str:
    return check_topic(_require(value, str, "a topic name"))


def _vehicle_topic(value: Any) -> str:
    if "{name}" in (topic := _topic(value)):
        raise ValueError("{name} stands for a radar, and this topic belongs to none")
    return topic


def _frame(value: Any) -> str:
    frame: str = _require(value, str, "the name of a frame").removeprefix("/")  # As tf2 does.
    if not re.fullmatch("[!-~]{1,255}", frame):
        raise ValueError(f"must be 1 to 255 ASCII characters without spaces, but is {quote(value)}")
    return frame


def _file(value: Any) -> str:
    path: str = _require(value, str, "the path of a file")
    if found := re.search(r"\$\(find[-\w]* +([\w-]+) *\)|package://([\w-]+)", path):
        raise ValueError(
            f"{found[0]} is not expanded here; write a path relative to this file, such as "
            f"../base.yaml, or an absolute one: `ros2 pkg prefix --share {found[1] or found[2]}` "
            "prints that folder"
        )
    if re.search("[\0\ud800-\udfff]", path):
        raise ValueError(f"must be the path of a file, but is {quote(path)}")
    if "$(" in path:
        raise ValueError("$(...) is not expanded here; write a path relative to this file")
    return path


def _label(value: Any) -> str:
    label: str = _require(value, str, "a label").upper()
    if label not in LABELS:
        raise ValueError(unknown(f"label {quote(value)}", label, LABELS))
    return label


def _label_set(value: Any) -> tuple[str, ...]:
    if not (labels := set(map(_label, _as_list(value)))):
        raise ValueError("must have at least one label; without this key, all are kept")
    return tuple(label for label in LABELS if label in labels)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _mapping(value: Any) -> Any:
    return {} if value == "" else _require(value, dict, "a mapping of keys to values")


def _sections_by_name(value: Any) -> dict[str, Any]:
    return {name: _mapping(section) for name, section in _mapping(value).items()}


def _sections_by_label(value: Any) -> dict[str, Any]:
    return {_label(name): _mapping(section) for name, section in _mapping(value).items()}


def _name(value: Any) -> str:
    return _require(value, str, "a name")


def _polygon(value: Any) -> tuple[tuple[float, ...], ...]:
    if not any(isinstance(corner, list | tuple) for corner in _as_list(value)):
        value = [value[at : at + 2] for at in range(0, len(_as_list(value)), 2)]
    corners = tuple(tuple(map(_number, _as_list(corner))) for corner in value)
    if len(corners) < 3 or any(len(corner) != 2 for corner in corners):
        raise ValueError("must be a list of at least three corners, each as [x, y]")
    return corners


def _labels_by_number(value: Any) -> dict[str, str]:
    return {str(int(number)): _label(label) for number, label in _mapping(value).items()}


def _remap(value: Any) -> dict[str, str]:
    if not isinstance(value, list):
        return {_label(source): _label(target) for source, target in _mapping(value).items()}
    if len(value) % 2 or not all(isinstance(label, str) for label in value):
        raise ValueError("a list must hold labels in pairs: [FROM, TO, FROM, TO]")
    sources = list(map(_label, value[::2]))
    if sources and sources.count(repeated := mode(sources)) > 1:
        raise ValueError(f"repeated key: {repeated} is given twice")
    return dict(zip(sources, map(_label, value[1::2]), strict=True))


NUMBER = Rule(_number, {"type": "number"})
POSITIVE = _number_in("greater than 0", lambda n: n > 0, exclusiveMinimum=0)
NOT_NEGATIVE = _number_in("0 or more", lambda n: n >= 0, minimum=0)
LIMIT = _or_infinite(POSITIVE, math.inf)
LOWER_BOUND = _or_infinite(NUMBER, -math.inf)
UPPER_BOUND = _or_infinite(NUMBER, math.inf)
SWITCH = Rule(lambda value: _require(value, bool, "true or false"), {"type": "boolean"})
FRAME = Rule(_frame, {"type": "string", "pattern": "^[!-~]+$"})
FILE = Rule(_file, {"type": "string", "minLength": 1})
FILES = Rule(
    lambda value: tuple(map(_file, _as_list(value))),
    {"anyOf": [FILE.schema, {"type": "array", "items": FILE.schema}]},
)
TOPIC = Rule(_topic, {"type": "string", "pattern": "^~?[A-Za-z0-9_/{}]*$", "minLength": 1})
VEHICLE_TOPIC = Rule(_vehicle_topic, TOPIC.schema)
MAPPING = Rule(_mapping, {"type": ["object", "null"]})
BY_RADAR = Rule(_sections_by_name, MAPPING.schema)
_LABEL = {"$ref": "#/definitions/Label"}
BY_LABEL = Rule(_sections_by_label, MAPPING.schema | {"propertyNames": _LABEL})
LABEL_SET = Rule(_label_set, {"anyOf": [_LABEL, {"type": "array", "items": _LABEL, "minItems": 1}]})
REMAP = Rule(
    _remap,
    {"type": ["object", "array", "null"]}
    | dict.fromkeys(("propertyNames", "additionalProperties", "items"), _LABEL),
)
NAME = Rule(_name, {"type": "string"})
NAMES = Rule(lambda value: tuple(map(_name, _as_list(value))), {"type": ["string", "array"]})
POLYGON = Rule(_polygon, {"type": "array"})
BY_NUMBER = Rule(_labels_by_number, MAPPING.schema | {"additionalProperties": _LABEL})
