"""What each kind of setting accepts, whether it comes from a file or from a ROS parameter."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fleet_adapter.config.mistakes import quote
from fleet_adapter.config.names import check_topic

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


def _positive(value: Any) -> float:
    if (number := _number(value)) <= 0:
        raise ValueError(f"must be greater than 0, but is {number:g}")
    return number


def _not_negative(value: Any) -> float:
    if (number := _number(value)) < 0:
        raise ValueError(f"must be 0 or more, but is {number:g}")
    return number


def _or_infinite(check: Callable[[Any], float], infinity: float) -> Callable[[Any], float]:
    """Also accept "no limit". YAML writes it as .inf, which `ros2 param load` sends as "inf"."""

    def check_limit(value: Any) -> float:
        text = str(value).lower().removeprefix("+").replace(".inf", "inf")
        return infinity if text == str(infinity) else check(value)

    return check_limit


def between(low: float, high: float) -> Rule:
    def check(value: Any) -> float:
        if not low <= (number := _number(value)) <= high:
            raise ValueError(f"must be from {low:g} to {high:g}, but is {number:g}")
        return number

    return Rule(check, {"type": "number", "minimum": low, "maximum": high})


def choice(*words: str) -> Rule:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in words:
            raise ValueError(f"must be {' or '.join(filter(None, words))}, but is {quote(value)}")
        return value.lower()

    return Rule(check, {"enum": [word or None for word in words]})


def of_type(kind: type, wanted: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kind) or value == "":
            raise ValueError(f"must be {wanted}, but is {quote(value)}")
        return value

    return check


def _topic(value: Any) -> str:
    return check_topic(of_type(str, "a topic name")(value))


def _vehicle_topic(value: Any) -> str:
    if "{name}" in (topic := _topic(value)):
        raise ValueError("{name} stands for a radar, and this topic belongs to none")
    return topic


def _frame(value: Any) -> str:
    frame: str = of_type(str, "the name of a frame")(value).removeprefix("/")  # As tf2 does.
    if not re.fullmatch("[!-~]{1,255}", frame):
        raise ValueError(f"must be 1 to 255 ASCII characters without spaces, but is {quote(value)}")
    return frame


def _file(value: Any) -> str:
    path: str = of_type(str, "the path of a file")(value)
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


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _mapping(value: Any) -> Any:
    return {} if value == "" else of_type(dict, "a mapping of keys to values")(value)


NUMBER = Rule(_number, {"type": "number"})
POSITIVE = Rule(_positive, {"type": "number", "exclusiveMinimum": 0})
SWITCH = Rule(of_type(bool, "true or false"), {"type": "boolean"})
NOT_NEGATIVE = Rule(_not_negative, {"type": "number", "minimum": 0})
LIMIT = Rule(_or_infinite(_positive, math.inf), POSITIVE.schema)
LOWER_BOUND = Rule(_or_infinite(_number, -math.inf), NUMBER.schema)
UPPER_BOUND = Rule(_or_infinite(_number, math.inf), NUMBER.schema)
FRAME = Rule(_frame, {"type": "string", "pattern": "^[!-~]+$"})
FILE = Rule(_file, {"type": "string", "minLength": 1})
FILES = Rule(
    lambda value: tuple(map(_file, listed(value))),
    {"anyOf": [FILE.schema, {"type": "array", "items": FILE.schema}]},
)
TOPIC = Rule(_topic, {"type": "string", "pattern": "^~?[A-Za-z0-9_/{}]*$", "minLength": 1})
VEHICLE_TOPIC = Rule(_vehicle_topic, TOPIC.schema)
MAPPING = Rule(_mapping, {"type": ["object", "null"]})
