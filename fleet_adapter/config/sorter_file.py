"""Turn a parameter file of autoware_object_sorter into the keys of one `merge.keep` output."""

from collections.abc import Callable
from statistics import mode
from typing import Any

from fleet_adapter.config import rules
from fleet_adapter.config.autoware_file import node_parameters
from fleet_adapter.config.keep import Keep, Limits
from fleet_adapter.config.mistakes import Entry, Layer, Mistakes, quote, unknown
from fleet_adapter.config.names import LABELS
from fleet_adapter.config.section import keys, leaves

# The sorter's frame is no key of ours. The loader only checks that it equals `ego.frame`.
SORTER_FRAME = "range_calc_frame_id"

# Our key and its rule, for each optional parameter of the sorter.
_OPTIONAL = {
    SORTER_FRAME: (SORTER_FRAME, rules.FRAME),
    "range_calc_offset.x": ("offset_x", rules.NUMBER),
    "range_calc_offset.y": ("offset_y", rules.NUMBER),
}
# The sorter's name for each of our limits, and the limits that each of its modes uses.
_LIMITS = {
    "min_speed": "min_velocity_threshold",
    "min_range": "range_threshold.min_distance",
    "max_range": "range_threshold.max_distance",
    **{key: f"range_threshold.{key}" for key in ("min_x", "max_x", "min_y", "max_y")},
}
_MODES = {
    "distance": ("min_speed", "min_range", "max_range"),
    "area": ("min_speed", "min_x", "max_x", "min_y", "max_y"),
}
_SORTER_NAMES = (
    *_OPTIONAL,
    "range_thresholding_mode",
    *(f"sort_target.{label}.{name}" for label in LABELS for name in ("publish", *_LIMITS.values())),
)
_REQUIRED_LABELS = LABELS[:8]  # The sorter does not start without these.


def read_sorter_file(content: Entry, mistakes: Mistakes) -> Layer:
    """Return a value for every general key of `Keep`, and `by_label` where labels differ."""
    mistakes_before = len(mistakes.found)
    parameters = node_parameters(content, mistakes)
    listed = {name.split(".")[1] for name in parameters if name.startswith("sort_target.")}
    if listed:
        for name, entry in parameters.items():
            if name not in _SORTER_NAMES:
                mistakes.add(entry.place, unknown("key", name, _SORTER_NAMES))
    if len(mistakes.found) > mistakes_before:  # A misspelt key would also count as a missing one.
        return {}
    if not listed:
        cause = "is no parameter file of autoware_object_sorter: it has no sort_target"
        mistakes.add(content.place, cause)
        return {}

    def read(name: str, check: Callable[[Any], Any]) -> Entry | None:
        try:
            return Entry(check(parameters[name].value), parameters[name].place)
        except KeyError:
            mistakes.add(content.place, f"lacks {name}")
        except ValueError as error:
            mistakes.add(parameters[name].place, str(error))
        return None

    layer = {path: Entry(default, content.place) for path, default in leaves(Keep()).items()}
    for name, (key, rule) in _OPTIONAL.items():
        if name in parameters and (optional := read(name, rule.check)):
            layer[key,] = optional
    range_mode = read("range_thresholding_mode", _check_mode)
    # The sorter drops a label that its file lacks, like one with `publish: false`.
    switches = {
        label: read(f"sort_target.{label}.publish", rules.SWITCH.check)
        for label in LABELS
        if label in listed or label in _REQUIRED_LABELS
    }
    published = {label: on.place for label, on in switches.items() if on and on.value}
    if all(switches.values()) and not published:
        mistakes.add(content.place, "publishes no label, so the output would always be empty")
    if not range_mode or not published:
        return {}
    layer["labels",] = Entry(tuple(published), next(iter(published.values())))
    for key in _MODES[range_mode.value]:
        check = keys(Limits)[key].rule.check
        found = {label: read(f"sort_target.{label}.{_LIMITS[key]}", check) for label in published}
        layer |= _general_and_own(key, {label: entry for label, entry in found.items() if entry})
    return layer


def _general_and_own(key: str, by_label: dict[str, Entry]) -> Layer:
    """Make the value that most labels share the general limit, and the others their labels' own.

    Otherwise a `min_range` beside `param_file`, or set while the node runs, would reach no label.
    """
    if not by_label:
        return {}
    usual = mode(entry.value for entry in by_label.values())
    layer: Layer = {}
    for label, entry in by_label.items():
        layer.setdefault((key,) if entry.value == usual else ("by_label", label, key), entry)
    return layer


def _check_mode(value: object) -> object:
    if value not in ("distance", "area"):  # The sorter would take even "Distance" for "area".
        raise ValueError(f"must be distance or area, in lower case, but is {quote(value)}")
    return value
