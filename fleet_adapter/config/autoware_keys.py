"""What to write in place of a parameter of one of the Autoware nodes that we replace."""

from collections.abc import Iterable

from fleet_adapter.config.mistakes import unknown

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


def unknown_key(key: str, choices: Iterable[str]) -> str:
    """Refuse a key. Name our counterpart if it is Autoware's, else the nearest of `choices`."""
    for owner, advice in _ADVICE.items():
        if key in advice:
            return f"this is a key of {owner}; {advice[key]}"
    return unknown("key", key, choices)
