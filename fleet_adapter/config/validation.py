"""Check written values against the models, and keep the place of each value and mistake.

Pydantic is given one key at a time, as if the file had no other. So a mistake has an exact
place and hides no valid value, and a file, an override and a live change are checked alike.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import pydantic

from fleet_adapter.config.compat import UNKNOWN_KEY, json_schema
from fleet_adapter.config.keep import Keep
from fleet_adapter.config.mistakes import Entry, KeyPath, Layer, Mistakes
from fleet_adapter.config.models import Correction, EgoSettings, Merge, Settings, VehicleFile
from fleet_adapter.config.section import Section, keys, leaves, nest, section_in
from fleet_adapter.config.text import quote, unknown
from fleet_adapter.config.values import as_mapping

# What to write in place of a parameter of one of the Autoware nodes that we replace.
_VELOCITIES = (
    "write the radar's 'velocities', and decide by its driver, not by this value: "
    "'relative' for an ARS408, 'absolute' for Nebula's radars"
)
_SORTER_FILE = "name the sorter's file in 'merge.keep.detections.param_file' (or 'tracks')"
_ADVICE = {
    "the noise filter": {"velocity_y_threshold": "write the radar's 'max_lateral_speed'"},
    "the converter": {
        "use_twist_compensation": _VELOCITIES,
        "use_twist_yaw_compensation": _VELOCITIES,
        "static_object_speed_threshold": "leave it out: 'is_stationary' means under 1 m/s, and "
        "'min_speed' under 'merge.keep' drops slow objects",
    },
    "the converter and the mergers": {
        "new_frame_id": "write 'ego.frame'",
        "update_rate_hz": "write 'merge.rate' for the merged output; a radar's own outputs "
        "follow its frames",
    },
    "the mergers": {
        "timeout_threshold": "write 'merge.max_age'",
        "input_topics": "leave it out: all 'radars' are merged, but for those with 'merged: false'",
        "uuid_mapping_cleanup_threshold": "leave it out: 'merge' frees UUIDs by itself",
    },
    "the sorter": {
        "sort_target": f"write 'by_label' under 'merge.keep', or {_SORTER_FILE}",
        "publish": "list the labels that pass in 'labels' under 'merge.keep'",
        "min_velocity_threshold": "write 'min_speed' under 'merge.keep'",
        **dict.fromkeys(
            ("min_distance", "min_range_threshold"), "write 'min_range' under 'merge.keep'"
        ),
        "max_distance": "write 'max_range' under 'merge.keep'",
        **dict.fromkeys(
            ("range_threshold", "range_thresholding_mode"),
            "write 'min_range' and 'max_range' under 'merge.keep', or for an area 'min_x', "
            "'max_x', 'min_y' and 'max_y'",
        ),
        "range_calc_offset": "write 'offset_x' and 'offset_y' under 'merge.keep'",
        "range_calc_frame_id": "write 'ego.frame'",
    },
    "the splitters": {
        "velocity_threshold": "write 'min_speed' under 'merge.keep.detections'",
        "split_range": "write 'min_range' under 'merge.keep.detections'",
    },
    "a ROS parameter file": dict.fromkeys(
        ("/**", "ros__parameters"),
        "a vehicle file starts with 'radars', and names an adapter's or a sorter's file in "
        "'param_file'",
    ),
}
# Where the keys of each section belong, for one that is written in another.
_HOMES: dict[type[Section], str] = {
    Settings: "a radar",
    Correction: "a radar's 'correction'",
    EgoSettings: "'ego'",
    Merge: "'merge'",
    Keep: "'merge.keep.detections' or 'merge.keep.tracks'",
}


def validate(content: dict[str, Entry], mistakes: Mistakes) -> Layer:
    """Return the valid values of a vehicle file by their paths, and add the others' mistakes."""
    layer: Layer = {}
    seen: set[KeyPath] = set()

    def visit(entry: Entry, model: type[Section], section: KeyPath, key: KeyPath) -> None:
        """Check a key of the section at a path. In a mapping by label or radar it has two parts."""
        try:
            key, value = _open(model, key) if entry.children else check(model, key, entry.value)
        except ValueError as error:
            mistakes.add(entry.place, str(error))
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


def check(model: type[Section], key: KeyPath, value: Any) -> tuple[KeyPath, Any]:
    """Return a key with its label, if any, in upper case, and its value. Raises ValueError."""
    if len(key) > 1 and section_in(keys(model)[key[0]]):
        value = as_mapping(value)
    try:
        checked = getattr(model(**nest({key: value})), key[0])
    except pydantic.ValidationError as failure:
        raise ValueError(_cause(failure.errors()[0], model, value)) from None
    if len(key) == 1:
        return key, checked
    [(name, inner)] = checked.items()
    return (key[0], name), inner


@lru_cache(maxsize=256)  # Each name in a dump leads through the same few mappings.
def _open(model: type[Section], key: KeyPath) -> tuple[KeyPath, Any]:
    """Check that a key takes a mapping, whatever is in it."""
    return check(model, key, {})


def _cause(error: Any, model: type[Section], value: Any) -> str:
    """Word one of pydantic's errors, in the same way for both of its versions."""
    name = error["loc"][0]
    if error["type"] == UNKNOWN_KEY:
        return unknown_key(name, keys(model))
    if error["type"] == "value_error":  # From a check of ours.
        return str(error["msg"].removeprefix("Value error, "))
    match _schemas(model)[name]:
        case {"enum": words}:
            return f"must be {' or '.join(filter(None, words))}, but is {quote(value)}"
        case {"minimum": low, "maximum": high}:
            wanted = f"from {low:g} to {high:g}"
        case {"minimum": low}:
            wanted = f"{low:g} or more"
        case {"exclusiveMinimum": low}:
            wanted = f"greater than {low:g}"
        case _:
            return f"must be true or false, without quotes, but is {quote(value)}"
    return f"must be {wanted}, but is {float(value):g}"


@cache
def _schemas(model: type[Section]) -> Any:
    return json_schema(model)["properties"]


def unknown_key(key: str, choices: Iterable[str]) -> str:
    """Refuse a key. Name our counterpart of Autoware's, its right place, or the nearest choice."""
    for owner, advice in _ADVICE.items():
        if key in advice:
            return f"this is a key of {owner}; {advice[key]}"
    if homes := [home for model, home in _HOMES.items() if key in keys(model)]:
        return f"unknown key here; it belongs under {', or '.join(homes)}"
    return unknown("key", key, choices)
