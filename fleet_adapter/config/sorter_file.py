"""Turn a parameter file of autoware_object_sorter into the keys of one `merge.keep` output."""

from statistics import mode

from fleet_adapter.config import rules
from fleet_adapter.config.autoware_file import NodeParameters
from fleet_adapter.config.document import Document
from fleet_adapter.config.keep import Keep, Limits
from fleet_adapter.config.mistakes import Layer, quote, unknown
from fleet_adapter.config.section import keys, leaves
from fleet_adapter.wire.messages import LABELS

# No key of ours: the loader only checks that this entry equals `ego.frame`.
SORTER_FRAME = ("range_calc_frame_id",)

# The sorter's name for each of our limits, by its `range_thresholding_mode`.
_SPEED = {"min_speed": "min_velocity_threshold"}
_MODES = {
    "distance": _SPEED
    | {f"{end}_range": f"range_threshold.{end}_distance" for end in ("min", "max")},
    "area": _SPEED
    | {key: f"range_threshold.{key}" for key in ("min_x", "max_x", "min_y", "max_y")},
}
_SORTER_NAMES = (
    "range_calc_frame_id",
    "range_calc_offset.x",
    "range_calc_offset.y",
    "range_thresholding_mode",
    *(
        f"sort_target.{label}.{name}"
        for label in LABELS
        for name in ("publish", *(_MODES["distance"] | _MODES["area"]).values())
    ),
)
_REQUIRED_LABELS = LABELS[:8]  # The sorter does not start without these.


def read_sorter_file(document: Document) -> Layer:
    """Return a value for every general key of `Keep`, and `by_label` where labels differ."""
    file = NodeParameters(document)
    if not any(name.startswith("sort_target.") for name in file.values):
        if not document.mistakes:
            file.blame("", "is no parameter file of autoware_object_sorter: it has no sort_target")
        return {}
    for name in file.values:
        if name not in _SORTER_NAMES:
            file.blame(name, unknown("key", name, _SORTER_NAMES))
    if document.mistakes:  # A misspelt key would be reported again as a missing one.
        return {}

    layer = {path: file.entry("", default) for path, default in leaves(Keep()).items()}
    for path, name, rule in (
        (SORTER_FRAME, "range_calc_frame_id", rules.FRAME),
        (("offset_x",), "range_calc_offset.x", rules.NUMBER),
        (("offset_y",), "range_calc_offset.y", rules.NUMBER),
    ):
        if name in file.values and (entry := file.read(name, rule.check)):
            layer[path] = entry
    range_mode = file.read("range_thresholding_mode", _check_mode)
    labels = _published_labels(file)
    if not range_mode or not labels:
        return {}
    layer["labels",] = file.entry(f"sort_target.{labels[0]}.publish", labels)

    # The value that most labels share becomes the general limit. Otherwise a `min_range` that is
    # written beside `param_file`, or set while the node runs, would reach no label.
    for key, name in _MODES[range_mode.value].items():
        entries = {
            label: entry
            for label in labels
            if (entry := file.read(f"sort_target.{label}.{name}", keys(Limits)[key].rule.check))
        }
        if not entries:
            continue
        usual = mode(entry.value for entry in entries.values())
        layer[key,] = next(entry for entry in entries.values() if entry.value == usual)
        for label, entry in entries.items():
            if entry.value != usual:
                layer["by_label", label, key] = entry
    return layer


def _check_mode(value: object) -> object:
    if value not in ("distance", "area"):  # The sorter would take even "Distance" for "area".
        raise ValueError(f"must be distance or area, in lower case, but is {quote(value)}")
    return value


def _published_labels(file: NodeParameters) -> tuple[str, ...]:
    """List the labels with `publish: true`. The sorter drops those that its file lacks."""
    listed = {name.split(".")[1] for name in file.values if name.startswith("sort_target.")}
    switches = {
        label: file.read(f"sort_target.{label}.publish", rules.SWITCH.check)
        for label in LABELS
        if label in listed or label in _REQUIRED_LABELS
    }
    if all(switch and not switch.value for switch in switches.values()):
        file.blame("", "publishes no label, so the output would always be empty")
    return tuple(label for label, switch in switches.items() if switch and switch.value)
