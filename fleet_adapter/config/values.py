"""Read what pydantic does not know: ROS names, paths, labels, polygons and numbers as typed."""

import math
import re
from array import array
from functools import lru_cache
from itertools import combinations
from statistics import mode
from typing import TYPE_CHECKING, Any

from fleet_adapter.config.names import LABELS, TOKEN, TOKEN_RULE, check_topic
from fleet_adapter.config.text import quote, unknown

if TYPE_CHECKING:  # To a type checker, each of these types is a plain str.
    from typing import Annotated as Checked
else:
    from fleet_adapter.config.compat import Checked

DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
MAX_CORNERS = 64
_FARTHEST_CORNER = 1000  # m. One beyond it is in mm, or on the map.

Polygon = tuple[tuple[float, ...], ...]  # Each corner's x and y.


def as_number(value: Any, default: float = 0.0) -> float:
    """Read a finite number, or "no limit" if that is the default.

    Pydantic alone would take true for 1, and "nan". YAML writes .inf, which ROS sends as "inf".
    """
    text = str(value).lower().removeprefix("+").replace(".inf", "inf")
    if math.isinf(default) and text == str(default):
        return default
    if isinstance(value, str) and DECIMAL.fullmatch(value):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"must be a finite number, such as 1.5, but is {quote(value)}")
    return float(value)


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | array) else [value]


def as_mapping(value: Any) -> Any:
    return {} if value == "" else _require(value, dict, "a mapping of keys to values")


def as_remap(value: Any) -> Any:
    """Read the list form of `classification_remap`, and leave a mapping as it is."""
    if not isinstance(value, list):
        return value
    if len(value) % 2 or not all(isinstance(label, str) for label in value):
        raise ValueError("a list must hold labels in pairs: [FROM, TO, FROM, TO]")
    sources = list(map(_label, value[::2]))
    if sources and sources.count(repeated := mode(sources)) > 1:
        raise ValueError(f"repeated key: {repeated} is given twice")
    return dict(zip(sources, value[1::2], strict=True))


def as_label_set(value: Any) -> list[str]:
    if not (labels := set(map(_label, as_list(value)))):
        raise ValueError("must have at least one label; without this key, all are kept")
    return sorted(labels, key=LABELS.index)


def as_polygon(value: Any) -> Polygon:
    """Read corners as [[x, y], ...] or, since ROS has no lists of lists, as [x, y, x, y, ...]."""
    pairs = as_list(value)
    if not any(isinstance(pair, list | tuple) for pair in pairs):
        pairs = [pairs[at : at + 2] for at in range(0, len(pairs), 2)]
    if not 3 <= len(pairs) <= MAX_CORNERS or any(len(as_list(pair)) != 2 for pair in pairs):
        raise ValueError(f"must be 3 to {MAX_CORNERS} corners, such as [[0, 1], [-9, 1], [-9, -1]]")
    polygon = tuple(tuple(map(as_number, pair)) for pair in pairs)
    _check_outline(polygon)
    return polygon


@lru_cache  # Each live change of a zone checks all zones again.
def _check_outline(polygon: Polygon) -> None:
    def side(start: complex, end: complex, point: complex) -> float:
        """Above 0 if the point is to the left of the line, and below 0 if to its right."""
        return ((end - start).conjugate() * (point - start)).imag

    corners = [complex(*corner) for corner in polygon]
    if max(max(map(abs, corner)) for corner in polygon) > _FARTHEST_CORNER:
        raise ValueError(f"each corner must be within {_FARTHEST_CORNER} m of the vehicle")
    edges = list(zip(corners, corners[1:] + corners[:1], strict=True))
    for (a, b), (c, d) in combinations(edges, 2):
        if side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0:
            raise ValueError("its edges cross; list the corners in order around the zone")
    if not any(side(*edge, corners[0]) for edge in edges):
        raise ValueError("has no area, since its corners are on one line")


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


def _name(value: Any) -> str:
    if not re.fullmatch(TOKEN, name := _require(value, str, "a name")):
        raise ValueError(f"{quote(name)} is not a legal name: {TOKEN_RULE}")
    return str(name)


def _field_name(value: Any) -> str:
    if not isinstance(value, str) or len(value) > 255 or not value.isprintable():
        raise ValueError(f"must be the name of a field of the cloud, but is {quote(value)}")
    return value


def _class_number(value: Any) -> str:
    if not re.fullmatch("-?[0-9]{1,10}", str(value)):
        raise ValueError("must be a whole number, as in labels: {3: CAR}")
    return str(int(value))


_ANY_CASE = re.sub("[A-Z]", lambda letter: f"[{letter[0]}{letter[0].lower()}]", "|".join(LABELS))
LABEL_SCHEMA = {
    "type": "string",
    "anyOf": [{"enum": list(LABELS)}, {"pattern": f"^({_ANY_CASE})$"}],
}
NAME_SCHEMA = {"pattern": f"^{TOKEN}$"}
_TOPIC_SCHEMA = {"pattern": "^~?[A-Za-z0-9_/{}]*$", "minLength": 1}

Topic = Checked[str, _topic, _TOPIC_SCHEMA]
VehicleTopic = Checked[str, _vehicle_topic, _TOPIC_SCHEMA]
FrameName = Checked[str, _frame, {"pattern": "^[!-~]+$"}]
FilePath = Checked[str, _file, {"minLength": 1}]
Label = Checked[str, _label, LABEL_SCHEMA]
Name = Checked[str, _name, {}]
FieldName = Checked[str, _field_name, {}]
ClassNumber = Checked[str, _class_number, {}]
