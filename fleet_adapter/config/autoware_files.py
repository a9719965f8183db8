"""Read the parameter files that `param_file` names: those of Autoware's adapter and its sorter."""

from collections.abc import Iterator
from statistics import mode

from fleet_adapter.config.keep import GHOST_LIMITS, Keep
from fleet_adapter.config.mistakes import Entry, KeyPath, Layer, Mistakes
from fleet_adapter.config.models import ADAPTER_KEYS, EgoSettings, Merge
from fleet_adapter.config.names import LABELS
from fleet_adapter.config.section import Section, leaves
from fleet_adapter.config.text import quote, unknown
from fleet_adapter.config.validation import check, unknown_key, validate_dotted

ROS_PARAMETERS = "ros__parameters"
# What ROS itself declares or reads in every node.
ROS_KEYS = ("use_sim_time", "start_type_description_service", "qos_overrides")
# The sorter's frame is no key of ours. The loader only checks that it equals `ego.frame`.
SORTER_FRAME = "range_calc_frame_id"

# The sorter's name for each of our keys: the offsets, and the limits that each label has.
_OFFSETS = {"offset_x": "range_calc_offset.x", "offset_y": "range_calc_offset.y"}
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
    SORTER_FRAME,
    *_OFFSETS.values(),
    "range_thresholding_mode",
    *(f"sort_target.{label}.{name}" for label in LABELS for name in ("publish", *_LIMITS.values())),
)
_REQUIRED_LABELS = LABELS[:8]  # The sorter does not start without these.
# Up to autoware_universe 0.47 the sorter had these two limits only, for all labels alike.
_OLD_LIMITS = {"min_speed": "min_velocity_threshold", "min_range": "min_range_threshold"}


def read_adapter_file(content: Entry, mistakes: Mistakes) -> Layer:
    """Return a radar's settings from a file of autoware_radar_objects_adapter."""
    layer: Layer = {}
    for name, entry in _node_parameters(content, mistakes).items():
        if (key := name.partition(".")[0]) not in ADAPTER_KEYS:
            mistakes.add(entry.place, unknown_key(key, ADAPTER_KEYS))
            continue
        for (_, *path), checked in validate_dotted(f"common.{name}", entry, mistakes).items():
            if layer.setdefault(tuple(path), checked) is not checked:  # A label in two spellings.
                mistakes.add(entry.place, "repeated key")
    return layer


def read_sorter_file(content: Entry, mistakes: Mistakes) -> Layer:
    """Return each key of `Keep` that a sorter has, and `by_label` where labels differ."""
    mistakes_before = len(mistakes.found)
    parameters = _node_parameters(content, mistakes)
    listed = {name.split(".")[1] for name in parameters if name.startswith("sort_target.")}
    if listed or not parameters.keys().isdisjoint(_OLD_LIMITS.values()):
        known = _SORTER_NAMES if listed else (SORTER_FRAME, *_OLD_LIMITS.values())
        for name, entry in parameters.items():
            if name not in known:
                mistakes.add(entry.place, unknown("key", name, known))
    elif len(mistakes.found) == mistakes_before:
        cause = "is no parameter file of autoware_object_sorter: it has no sort_target"
        if parameters.keys() & {"velocity_threshold", "split_range"}:
            cause += "; for a splitter's limit, write 'min_speed' or 'min_range'"
        mistakes.add(content.place, cause)
    if len(mistakes.found) > mistakes_before:  # A misspelt key would also count as a missing one.
        return {}

    def read(name: str, key: str, model: type[Section] = Keep) -> Entry | None:
        """Check one of the sorter's parameters as one of our keys is checked."""
        try:
            return Entry(check(model, (key,), parameters[name].value)[1], parameters[name].place)
        except KeyError:
            mistakes.add(content.place, f"lacks {name}")
        except ValueError as error:
            mistakes.add(parameters[name].place, str(error))
        return None

    defaults = leaves(Keep()).items()
    layer = {at: Entry(value, content.place) for at, value in defaults if at[0] not in GHOST_LIMITS}
    if SORTER_FRAME in parameters and (frame := read(SORTER_FRAME, "frame", EgoSettings)):
        layer[SORTER_FRAME,] = frame
    offsets = {key: name for key, name in _OFFSETS.items() if name in parameters}
    for key, name in (offsets if listed else _OLD_LIMITS).items():
        if found := read(name, key):
            layer[key,] = found
    if not listed:
        return layer

    range_mode, place = parameters.get("range_thresholding_mode", Entry("", content.place))
    if range_mode not in ("distance", "area"):  # The sorter would take even "Distance" for "area".
        cause = f"must be distance or area, in lower case, but is {quote(range_mode)}"
        mistakes.add(place, cause if place.name else "lacks range_thresholding_mode")
        return {}
    # The sorter drops a label that its file lacks, like one with `publish: false`.
    switches = {
        label: read(f"sort_target.{label}.publish", "enabled", Merge)
        for label in LABELS
        if label in listed or label in _REQUIRED_LABELS
    }
    published = {label: on.place for label, on in switches.items() if on and on.value}
    if not published:
        if all(switches.values()):
            mistakes.add(content.place, "publishes no label, so the output would always be empty")
        return {}
    layer["labels",] = Entry(tuple(published), next(iter(published.values())))
    for key in _MODES[range_mode]:
        limits = {label: read(f"sort_target.{label}.{_LIMITS[key]}", key) for label in published}
        layer |= _general_and_own(key, {label: entry for label, entry in limits.items() if entry})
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


def _node_parameters(content: Entry, mistakes: Mistakes) -> dict[str, Entry]:
    """List the parameters in a file for one node by dotted name, however the file nests them."""
    nodes = [
        entry
        for path, entry in _walk(content)
        if path[-1] == ROS_PARAMETERS and isinstance(entry.value, dict)
    ]
    if len(nodes) != 1:
        mistakes.add(content.place, f"must have one {ROS_PARAMETERS} mapping, but has {len(nodes)}")
        return {}
    parameters = {}
    for path, entry in _walk(nodes[0]):
        name = ".".join(path)
        # An empty mapping counts as a value, so that its key is checked.
        if entry.children or name.split(".")[0] in ROS_KEYS:
            continue
        if name in parameters:
            mistakes.add(entry.place, "repeated key")
        parameters[name] = entry
    return parameters


def _walk(mapping: Entry, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Entry]]:
    """Yield every entry inside a mapping, at any depth."""
    for name, entry in mapping.children.items():
        yield (*path, name), entry
        yield from _walk(entry, (*path, name))
