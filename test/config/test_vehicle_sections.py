"""The kind of input, `ego` and `merge`."""

import jsonschema
import pytest
import yaml
from helpers import ROOT

from fleet_adapter.config import (
    DEFAULTED,
    LABELS,
    ConfigError,
    Limits,
    NodeName,
    load_vehicle,
    notes,
)
from fleet_adapter.config.parameters import explain_unknown, parameters, tune_vehicle
from fleet_adapter.config.schema import vehicle_schema

ONE = "radars: {a: }\n"
TRACKS = "input: radar_tracks, velocities: relative"


@pytest.fixture
def load(vehicle_file):
    return lambda content, **options: load_vehicle(vehicle_file(content), **options)


def test_merge_is_off_unless_the_file_has_the_key(load):
    vehicle = load(ONE)
    assert (vehicle.merge, vehicle.needs_ego) == (None, False)
    assert vehicle.ego.frame == "base_link"
    assert vehicle.ego.odometry == "/localization/kinematic_state"
    assert load(ONE + "merge: {enabled: false, rate: 10}").merge is None
    merge = load(ONE + "merge:").merge
    assert (merge.rate, merge.max_age) == (20, 0.25)
    assert merge.topics.tracks == "/fleet_adapter/merged/tracks"
    assert merge.keep.tracks == merge.keep.detections
    assert merge.keep.tracks.limits() == dict.fromkeys(LABELS, Limits())


def test_every_topic_is_resolved_and_has_its_name_before_remapping(load):
    vehicle = load(
        ONE + "merge: {topics: {tracks: all}}\nego: {odometry: ~/odom, frame: /car}",
        node=NodeName("n", "ns"),
        remap=lambda topic: "/r" + topic,
    )
    topics = vehicle.merge.topics.tracks, vehicle.ego.odometry, vehicle.ego.tf_static
    assert topics == ("/r/ns/all", "/r/ns/n/odom", "/r/tf_static")
    assert [vehicle.unremapped[topic] for topic in topics] == [topic[2:] for topic in topics]
    assert vehicle.ego.frame == "car"


def test_radar_tracks_have_no_built_in_remap_and_no_radar_info(load):
    tracks, objects = load(
        "common: {velocities: absolute, classification_remap: {BUS: TRUCK}}\n"
        "radars: {a: {input: radar_tracks, topics: {radar_info: x}}, b: {topics: {tracks: x}}}"
    ).radars
    same = {label: label for label in LABELS}
    assert tracks.settings.classification_remap == same | {"BUS": "TRUCK"}
    assert objects.settings.classification_remap["BICYCLE"] == "CAR"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("radars: {a: {input: radar_tracks}}", "radars.a.input: radar_tracks needs 'velocities"),
        ("common: {input: radar_tracks}", "common.input: radar_tracks needs 'velocities"),
        ("common: {input: tracks}", "or tracked_objects, but is 'tracks'"),
        ("common: {input: radar_tracks, velocities: rel}", "must be relative or absolute"),
        (
            "common: {velocity_y_threshold: 7}",
            "noise filter; write the radar's 'max_lateral_speed'",
        ),
        ("common: {use_twist_compensation: false}", "'velocities', and decide by its driver"),
        ("common: {static_object_speed_threshold: 1}", "this is a key of the converter"),
        ("new_frame_id: base_link", "write 'ego.frame'"),
        ("merge: {update_rate_hz: 20}", "write 'merge.rate'"),
        ("merge: {timeout_threshold: 1}", "write 'merge.max_age'"),
        ("merge: {keep: {tracks: {sort_target: }}}", "write 'by_label'"),
        ("merge: true", "merge: must be a mapping"),
        ("merge: {rate: 0}", "merge.rate: must be from 1 to 100"),
        ("merge: {max_age: 250}", "merge.max_age: must be from 0.01 to 5"),
        ("merge: {keep: {track: }}", "merge.keep.track: unknown key; did you mean 'tracks'?"),
        ("merge: {keep: {tracks: {min_sped: 1}}}", "did you mean 'min_speed'?"),
        ("merge: {keep: {tracks: {min_speed: -1}}}", "must be 0 or more"),
        ("merge: {keep: {tracks: {max_range: -.inf}}}", "must be a finite number"),
        ("merge: {keep: {tracks: {min_range: 9, max_range: 8}}}", "9 is above max_range 8"),
        ("merge: {keep: {tracks: {labels: []}}}", "must have at least one label"),
        ("merge: {keep: {tracks: {labels: [CAT]}}}", "did you mean 'CAR'?"),
        ("merge: {topics: {tracks: '/{name}'}}", "{name} stands for a radar"),
        ("merge: {topics: {tracks: ~/a/output/tracks}}", "already the tracks topic of a"),
        ("merge: {topics: {tracks: x, detections: x}}", "already the detections topic of merge"),
        (f"common: {{{TRACKS}, topics: {{tracks: /tf_static}}}}", "already the tf_static topic"),
        ("merge:\nego: {odometry: ~/a/input/objects}", "already the odometry topic of ego"),
        ("merge:\nradars: {merged: }", "radars.merged: the merged output has this name"),
        ("ego: {frame: base link}", "ego.frame: must be 1 to 255 ASCII characters"),
    ],
)
def test_mistake_is_named_once(load, line, message):
    with pytest.raises(ConfigError) as caught:
        load(line if "radars:" in line else ONE + line)
    [only] = str(caught.value).splitlines()
    assert message in only


def test_a_key_says_whether_it_is_live(load):
    vehicle = load("radars: {a: , b: }\nmerge:")
    assert tune_vehicle(vehicle, parameters(vehicle)) == (vehicle, [])
    live = {"merge.max_age": 1, "merge.keep.tracks.labels": ["truck", "CAR"], "radars.a.timeout": 2}
    tuned, refused = tune_vehicle(vehicle, live)
    assert refused == []
    live["merge.keep.tracks.labels"] = ["CAR", "TRUCK"]
    assert parameters(tuned) == parameters(vehicle) | live
    assert tuned.radars[1] is vehicle.radars[1]
    for name, value in {
        "merge.rate": 10,
        "merge.enabled": False,
        "merge.topics.tracks": "/x",
        "ego.frame": "map",
        "radars.a.velocities": "relative",
    }.items():
        [reason] = tune_vehicle(vehicle, {name: value})[1]
        assert reason == f"{name}: cannot be changed while the node runs"


def test_the_noise_filter_and_merged_are_live(load):
    vehicle = load(f"radars: {{a: {{{TRACKS}}}}}\nmerge:")
    live = {"radars.a.max_lateral_speed": 7, "radars.a.merged": False}
    tuned, refused = tune_vehicle(vehicle, live)
    assert (parameters(tuned), refused) == (parameters(vehicle) | live, [])


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("radars: {a: {max_lateral_speed: 7}}", ":1: max_lateral_speed has no effect on radar_ob"),
        ("common: {max_lateral_speed: 7}\nradars: {a: , b: }", "needs 'input: radar_tracks'"),
        (f"common: {{max_lateral_speed: 7}}\nradars: {{a: , b: {{{TRACKS}}}}}", None),
        ("radars: {a: {max_lateral_speed: .inf, merged: true}}", None),
        ("radars: {a: {merged: false}}", "merged has no effect, since the merged output is off"),
        ("radars: {a: {merged: false}}\nmerge:", None),
    ],
)
def test_a_setting_without_effect_gets_one_warning(load, content, warning):
    found = notes.warnings(load(content))
    assert [warning in line for line in found] == ([True] if warning else [])


def test_tuning_keeps_the_ranges_in_order(load):
    vehicle = load(ONE + "merge: {keep: {tracks: {min_range: 70}}}")
    low, high = "merge.keep.tracks.min_range", "merge.keep.tracks.max_range"
    assert tune_vehicle(vehicle, {high: 50})[1] == [f"{high}: min_range 70 is above max_range 50"]
    assert tune_vehicle(vehicle, {high: 50, low: 0})[1] == []


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("radar.frnt.timeot", "did you mean 'radars.front.timeout'?"),
        ("radars.front.classification_remap.car", "'radars.front.classification_remap.CAR'?"),
        ("radars.rear.timeout", "radars.rear is disabled"),
        ("merge.max_age", "merge is disabled"),
        ("radars.front.velocities", "cannot be changed"),
        ("common.timeout", "only at start"),
        ("radars.front", "ros2 param list"),
        ("", "ros2 param list"),
    ],
)
def test_unknown_parameter_is_explained(load, name, answer):
    assert answer in explain_unknown(load("radars: {front: , rear: {enabled: false}}"), name)


def test_defaulted_fields_follow_from_the_model():
    assert DEFAULTED == ("position_z", "velocity_z", "acceleration_z", "size_x", "size_y", "size_z")


def test_the_example_for_the_splitters_publishes_where_their_lanelet_filter_reads():
    merge = load_vehicle(ROOT / "config/x2_split.yaml").merge
    assert merge.topics.detections.endswith("/detection/radar/far_high_speed_objects")
    assert merge.keep.detections.limits() == dict.fromkeys(
        LABELS, Limits(min_speed=4.5, min_range=70)
    )


def test_shipped_mixed_vehicle_has_each_drivers_velocities():
    radars = load_vehicle(ROOT / "config/ars408_and_srr520.yaml").radars
    assert [radar.settings.velocities for radar in radars] == ["relative", *["absolute"] * 4]


@pytest.mark.parametrize(
    ("content", "valid"),
    [
        ("extends: [a.yaml, b.yaml]\nmerge:\nego:", True),
        ("merge: {keep: {tracks: {labels: [car], max_range: .inf}}}", True),
        (f"extends: a.yaml\ncommon: {{{TRACKS}}}", True),
        ("extends: {a: b}", False),
        ("merge: {rate: 1000}", False),
        ("merge: {keep: {tracks: {labels: []}}}", False),
        ("ego: {odom: /x}", False),
        ("common: {input: tracks}", False),
    ],
)
def test_schema_knows_the_sections(content, valid):
    assert jsonschema.Draft7Validator(vehicle_schema()).is_valid(yaml.safe_load(content)) == valid
