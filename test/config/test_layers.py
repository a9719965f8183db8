"""Files that extend files, and the overrides above them."""

import os

import pytest
from helpers import ROOT

from fleet_adapter.config import ConfigError, load_vehicle, notes
from fleet_adapter.config.parameters import parameters

BASE = """common: {default_size_z: 1.8, timeout: 2, topics: {objects: "/in/{name}"}}
radars:
  a: {default_size_z: 1.5, classification_remap: {BUS: TRUCK}}
  b:
merge: {rate: 10, keep: {tracks: {min_range: 5, labels: [CAR, BUS]}}}
"""
UPSTREAM = "/**:\n  ros__parameters:\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write files by their paths without `.yaml`, and load `car`."""
    monkeypatch.chdir(tmp_path)

    def load(car, overrides=None, **files):
        for name, content in {"base": BASE, "car": car, **files}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / f"{name}.yaml").write_text(content)
        return load_vehicle("car.yaml", overrides=overrides)

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments, **files):
        with pytest.raises(ConfigError) as caught:
            load(*arguments, **files)
        return str(caught.value).splitlines()

    return refusal


def test_sections_are_layered_first_and_common_goes_under_each_radar_then(load):
    values = parameters(
        load(
            """extends: base.yaml
common: {default_size_z: 3, topics: {tracks: "/out/{name}"}}
radars:
  c:
  a:
  b: {enabled: false}
merge: {keep: {tracks: {max_range: 9, labels: TRUCK}}}
"""
        )
    )
    expected = {
        "radars.a.default_size_z": 1.5,
        "radars.a.classification_remap.BUS": "TRUCK",
        "radars.a.topics.tracks": "/out/a",
        "radars.b.enabled": False,
        "radars.c.default_size_z": 3,
        "radars.c.timeout": 2,
        "radars.c.topics.objects": "/in/c",
        "merge.rate": 10,
        "merge.keep.tracks.min_range": 5,
        "merge.keep.tracks.max_range": 9,
        "merge.keep.tracks.labels": ["TRUCK"],
    }
    assert {name: values[name] for name in expected} == expected


def test_empty_sections_change_nothing(load):
    assert load("extends: base.yaml\ncommon:\nradars: {b: , a: }\nmerge:\nego:") == load(BASE)


def test_a_layer_switches_merge_off(load):
    assert load("extends: base.yaml\nmerge: {enabled: false}").merge is None


def test_later_file_wins_and_a_shared_base_undoes_nothing(load):
    vehicle = load(
        "extends: [one.yaml, two.yaml]",
        one="extends: base.yaml\nmerge: {rate: 11, max_age: 1}",
        two="extends: ./base.yaml\nmerge: {max_age: 2}",
        base=BASE + "#" * 150_000,  # It counts once against the limit too.
    )
    assert (vehicle.merge.rate, vehicle.merge.max_age) == (11, 2)


def test_paths_are_relative_to_the_file_that_holds_them(load):
    vehicle = load(
        "extends: sub/mid.yaml",
        p=UPSTREAM + "    default_size_z: 8",
        **{
            "sub/mid": "extends: ../base.yaml\ncommon: {param_file: p.yaml}",
            "sub/p": UPSTREAM + "    default_size_z: 7",
        },
    )
    assert vehicle.radars[1].settings.default_size_z == 7
    origins = vehicle.provenance.origins
    assert origins["radars.b.default_size_z"] == "sub/p.yaml:3"
    assert origins["radars.a.default_size_z"] == "sub/../base.yaml:3"
    assert "radars.a.default_size_x" not in origins


def test_a_mistake_points_to_its_own_file_and_line(refusal):
    lines = refusal(
        "extends: [base.yaml, bad.yaml]\nradars:\n  b:\n    topics: {objects: /in/a}",
        bad="\nego:\n  fram: x",
    )
    assert lines == [
        "bad.yaml:3: ego.fram: unknown key; did you mean 'frame'?",
        "car.yaml:4: radars.b.topics.objects: /in/a is already the objects topic of a, "
        "by base.yaml:1",
    ]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone.yaml", "gone.yaml: cannot be read: No such file"),
        ("car.yaml", "in a loop"),
        ("link.yaml", "in a loop"),
        ("", "must be the path of a file"),
        ("{a: b}", "must be the path of a file"),
        ('"a\\0"', "must be the path of a file"),
        ("$(find-pkg-share my_car)/a.yaml", "`ros2 pkg prefix --share my_car`"),
        ("package://my_car/a.yaml", "write a path relative to this file"),
        ("$(dirname)/a.yaml", "write a path relative to this file"),
    ],
)
def test_bad_base_is_the_only_mistake(refusal, path, message):
    os.symlink("car.yaml", "link.yaml")
    [only] = refusal(f"\nextends: {path}")
    assert only.startswith("car.yaml:2: extends: ")
    assert message in only


def test_param_file_is_not_expanded_either(refusal):
    [only] = refusal("radars: {a: {param_file: 'package://p/a.yaml'}}")
    assert "radars.a.param_file: package://p is not expanded" in only


def test_a_longer_loop_is_spelt_out(refusal, tmp_path):
    [only] = refusal("extends: b.yaml", b="extends: car.yaml")
    assert only.replace(f"{tmp_path}/", "").endswith("car.yaml -> b.yaml -> car.yaml")


@pytest.mark.parametrize(
    ("half", "message"),
    [
        (lambda _: "#" * 150_000, "limit of 256 KiB, with the files read before it"),
        (lambda _: "x: [" + "0," * 10_001 + "]", "limit of 20000 values"),
        (lambda p: "radars:\n" + "".join(f"  {p}{n}:\n" for n in range(33)), "limit of 64"),
    ],
)
def test_limits_hold_for_all_layers_together(refusal, half, message):
    assert message in refusal("extends: [a.yaml, b.yaml]", a=half("a"), b=half("b"))[-1]


def test_a_long_chain_is_refused(refusal):
    chain = {f"f{n}": f"extends: f{n + 1}.yaml" for n in range(30)}
    assert "longer than the limit of 20" in refusal("extends: f0.yaml", **chain)[0]


def test_example_fleet_means_what_its_comments_say():
    town, motorway = (load_vehicle(ROOT / f"config/fleet/bus_0{n}.yaml") for n in (1, 2))
    assert [radar.name for radar in town.radars if not radar.settings.enabled] == ["rear_center"]
    assert (town.merge.keep.tracks.max_range, motorway.merge.keep.tracks.max_range) == (120, 300)
    assert motorway.radars[6].settings.topics.tracks == "/sensing/radar/roof/tracked_objects"


@pytest.mark.parametrize("prefix", ["", "common."])
def test_an_override_for_all_radars_beats_the_file_and_is_noted(load, prefix):
    overrides = {"default_size_z": 3, "default_size_x": 5, "classification_remap.bus": "truck"}
    vehicle = load(BASE, {prefix + name: value for name, value in overrides.items()})
    assert [radar.settings.default_size_z for radar in vehicle.radars] == [3, 3]
    assert notes.changes(vehicle) == [
        f"parameter {prefix}default_size_z sets default_size_z to 3.0; "
        "the vehicle file gives 1.5 for radars.a and 1.8 for radars.b",
        f"parameter {prefix}classification_remap.bus sets classification_remap.BUS to 'TRUCK'; "
        "the vehicle file gives 'BUS' for radars.b",
    ]


def test_an_override_of_every_radars_topic_is_one_note(load):
    assert notes.changes(load(BASE, {"common.topics.objects": "/new/{name}"})) == [
        "parameter common.topics.objects sets topics.objects to '/new/{name}'; "
        "the vehicle file gives '/in/{name}' for radars.a, radars.b"
    ]


def test_the_more_specific_override_wins(load):
    overrides = {"radars.a.default_size_z": 5, "common.default_size_z": 4, "default_size_z": 3}
    assert [radar.settings.default_size_z for radar in load(BASE, overrides).radars] == [5, 4]


def test_only_its_switch_turns_merge_on_from_outside(load):
    vehicle = load("radars: {a: }", {"merge.rate": 5})
    assert vehicle.merge is None
    assert notes.changes(vehicle) == [
        "parameter merge.rate has no effect while merge.enabled is false"
    ]
    assert load("radars: {a: }", {"merge.rate": 5, "merge.enabled": True}).merge.rate == 5


def test_other_nodes_parameters_pass_and_slips_get_a_hint(load):
    others = ["gnss.timeout", "common.vehicle_id", "logging.enabled", "merge", "default_frame"]
    slips = {
        "radar.a.timeout": "radars.a.timeout",
        "a.timeout": "radars.a.timeout",
        "timeout": "common.timeout",
        "velocity_y_threshold": "common.max_lateral_speed",
        "common.default_sise_z": "common.default_size_z",
        "default_sise_z": "default_size_z",
    }
    vehicle = load(BASE, dict.fromkeys([*others, *slips], 9))
    assert vehicle == load(BASE)
    assert vehicle.provenance.ignored == dict.fromkeys(others) | slips


@pytest.mark.parametrize(
    "name",
    ["merge.rat", "ego.fram", "radars.a.x", "common.topics.x", "classification_remap.CAT"],
)
def test_unknown_name_in_a_section_of_ours_is_refused(refusal, name):
    [only] = refusal(BASE, {name: "CAR"})
    assert only.startswith(f"parameter {name}: unknown")


def test_a_value_for_a_whole_radar_is_refused(refusal):
    [only] = refusal(BASE, {"radars.a": "CAR"})
    assert only.startswith("parameter radars.a: must be a mapping")


def test_a_param_file_may_be_a_radars_override_but_that_of_common_is_another_nodes(load):
    overrides = {"radars.a.param_file": "p.yaml", "common.param_file": "gone.yaml"}
    vehicle = load(BASE, overrides, p=UPSTREAM + "    default_size_z: 7")
    assert [radar.settings.default_size_z for radar in vehicle.radars] == [7, 1.8]
