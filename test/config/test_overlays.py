"""ROS parameter files without ROS: `check --params-file` and `save`."""

import math

import pytest
import yaml
from helpers import ROOT, cli

from fleet_adapter.config import ConfigError, Limits, NodeName, load_vehicle
from fleet_adapter.config.parameters import parameters
from fleet_adapter.config.params_files import ParamsFiles
from fleet_adapter.config.section import nest

RELEASED = ROOT / "test/data/released"
ALL = "/**:\n  ros__parameters:\n"


def values(file, node=NodeName()):  # noqa: B008
    return {name: entry.value for name, entry in ParamsFiles([file]).parameters(node).items()}


@pytest.mark.parametrize(
    ("name", "node"), [("front_and_corners", NodeName()), ("layered", NodeName("radars", "car"))]
)
def test_released_file_and_dump_keep_their_meaning(name, node):
    dump = values(RELEASED / f"{name}.dump.yaml", node)
    vehicle = load_vehicle(RELEASED / f"{name}.yaml", node)
    radars = {name: value for name, value in dump.items() if name.startswith("radars.")}
    assert len(radars) > 40
    assert radars.items() <= parameters(vehicle).items()
    assert not vehicle.needs_ego
    assert load_vehicle(RELEASED / f"{name}.yaml", node, dump) == vehicle


def test_released_file_and_dump_with_merge_and_radar_tracks_keep_their_meaning():
    dump = values(RELEASED / "merged.dump.yaml")
    vehicle = load_vehicle(RELEASED / "merged.yaml")
    assert load_vehicle(RELEASED / "merged.yaml", overrides=dump) == vehicle
    assert dump.keys() - parameters(vehicle).keys() == {"config", "use_sim_time"}
    assert vehicle.radars[0].settings.max_lateral_speed == math.inf
    limits = Limits(min_speed=3, min_range=70, max_range=300)
    assert vehicle.merge.keep.tracks.limits() == dict.fromkeys(["CAR", "TRUCK", "BUS"], limits)
    done = cli("save", "merged_tuned.dump.yaml", "--extends", "merged.yaml", cwd=RELEASED)
    assert yaml.safe_load(done.stdout)["merge"] == {"keep": {"detections": {"max_range": 150}}}


def test_released_file_and_dump_with_a_sorter_file_and_labels_limits_keep_their_meaning():
    dump = values(RELEASED / "sorted.dump.yaml")
    vehicle = load_vehicle(RELEASED / "sorted.yaml")
    dumped = load_vehicle(RELEASED / "sorted.yaml", overrides=dump)
    assert dump.keys() - parameters(dumped).keys() == {"config", "use_sim_time"}
    assert dumped.radars == vehicle.radars
    assert [radar.settings.max_lateral_speed for radar in vehicle.radars] == [7, math.inf]
    assert [radar.settings.merged for radar in vehicle.radars] == [True, False]
    assert dumped.merge.keep.tracks == vehicle.merge.keep.tracks
    assert dumped.merge.keep.detections.limits() == vehicle.merge.keep.detections.limits()
    animal = Limits(min_range=70, max_range=100, min_x=-20, max_y=15)
    assert vehicle.merge.keep.tracks.limits()["ANIMAL"] == animal

    done = cli("save", "sorted_tuned.dump.yaml", "--extends", "sorted.yaml", cwd=RELEASED)
    saved = yaml.safe_load(done.stdout)
    assert saved["radars"] == {"front": {"max_lateral_speed": 5}, "rear": {"merged": True}}
    assert saved["merge"]["keep"]["tracks"] == {"by_label": {"CAR": {"min_range": 40}}}


def test_released_file_and_dump_with_zones_clouds_and_corrections_keep_their_meaning():
    dump = values(RELEASED / "yard.dump.yaml")
    vehicle = load_vehicle(RELEASED / "yard.yaml")
    dumped = load_vehicle(RELEASED / "yard.yaml", overrides=dump)
    assert (dumped, dumped.provenance.overridden, dumped.provenance.ignored) == (vehicle, {}, {})
    assert vehicle.ego.exclude["mast"].polygon == ((1, 0), (2, 0), (2, 1))
    assert vehicle.radars[1].settings.correction.delay == 0.11

    done = cli("save", "yard_tuned.dump.yaml", "--extends", "yard.yaml", cwd=RELEASED)
    assert yaml.safe_load(done.stdout) == {
        "extends": "yard.yaml",
        "radars": {"front": {"correction": {"yaw_deg": 1}}},
        "ego": {"exclude": {"trailer": {"enabled": False}}},
        "merge": {"keep": {"tracks": {"by_label": {"BUS": {"min_age": 1}}}}},
    }


def test_save_keeps_only_the_three_changes_of_a_released_dump():
    done = cli("save", "tuned.dump.yaml", "--extends", "front_and_corners.yaml", cwd=RELEASED)
    assert (done.returncode, done.stderr) == (0, "")
    assert yaml.safe_load(done.stdout) == {
        "extends": "front_and_corners.yaml",
        "radars": {
            "front_center": {"classification_remap": {"BICYCLE": "BICYCLE"}},
            "front_left": {"default_size_z": 1.2},
            "rear_left": {"timeout": 3},
        },
    }


@pytest.mark.parametrize(
    ("merge", "changes"),
    [
        ("", {}),
        ("", {"merge.enabled": True, "merge.keep.tracks.labels": ["CAR"], "ego.frame": "on"}),
        ("merge: {rate: 5}", {"merge.enabled": False, "radars.no.enabled": False}),
        ("merge: {keep: {tracks: {max_range: 5}}}", {"merge.keep.tracks.max_range": "inf"}),
        (
            f"merge: {{keep: {{tracks: {{param_file: {ROOT}/test/data/sorter/area.param.yaml}}}}}}",
            {"merge.keep.tracks.by_label.CAR.min_x": "-inf", "merge.keep.tracks.offset_x": 0}
            | {"merge.keep.detections.by_label.bus.min_speed": 0, "radars.a.merged": False},
        ),
        ("", {"radars.b.enabled": True, "common.default_position_z": 1e-7}),
        ("", {"common.input": "radar_tracks", "common.velocities": "relative"}),
        ("", {"radars.a.topics.tracks": "~/x", "radars.a.classification_remap.BICYCLE": "bicycle"}),
    ],
)
def test_starting_from_the_saved_file_gives_the_dump(vehicle_file, merge, changes):
    node = NodeName("n", "car")
    file = vehicle_file("radars: {a: , no: , b: {enabled: false}}\n" + merge, "my: #1.yaml")
    tuned = parameters(load_vehicle(file, node, changes))
    tree = nest({tuple(name.split(".")): value for name, value in tuned.items()})
    dump = yaml.safe_dump({"/car/n": {"ros__parameters": {"config": str(file), **tree}}})
    saved = cli("save", vehicle_file(dump, "dump.yaml"), check=True).stdout
    assert parameters(load_vehicle(vehicle_file(saved, "saved.yaml"), node)) == tuned
    assert len(saved.splitlines()) <= 1 + 4 * len(changes)


@pytest.mark.parametrize(
    ("dump", "message"),
    [
        ("", "has no ros__parameters"),
        ("Node not found", "is no ROS parameter file"),
        ("radars: {a: {timeout: 1}}", "is no ROS parameter file"),
        (ALL + "    x: 1", "no parameter 'config'"),
        (ALL + "    config: gone.yaml", "name it with --extends"),
    ],
)
def test_save_prints_nothing_for_what_is_no_dump(vehicle_file, dump, message):
    done = cli("save", vehicle_file(dump))
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("", "without a value"),
        ("[1, a]", "mixed"),
        ("[[1]]", "a list"),
        ("&v 1\n    y: *v", "alias"),
    ],
)
def test_what_ros_cannot_parse_is_refused(vehicle_file, value, message):
    with pytest.raises(ConfigError, match=f"vehicle.yaml:3: ROS refuses .*{message}"):
        values(vehicle_file(f"{ALL}    x: {value}\n"))


def test_check_shows_origins_and_judges_an_overlay(vehicle_file, tmp_path):
    def check(overlay):
        vehicle_file(overlay, "p.yaml")
        return cli("check", "car.yaml", "--params-file", "p.yaml", cwd=tmp_path)

    vehicle_file("common:\n  timeout: 2\nradars: {a: }", "base.yaml")
    vehicle_file("extends: base.yaml\nradars:\n  a:\n    default_size_y: 3", "car.yaml")
    done = check(ALL + "    gnss.timeout: 1\n    common: {default_size_z: 4}")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["timeout", "2.0", "base.yaml:2"] in rows
    assert ["default_size_y", "3.0", "car.yaml:4"] in rows
    assert ["default_size_z", "4.0", "p.yaml:4"] in rows
    assert ["default_size_x", "5.0"] in rows
    assert "other nodes: gnss.timeout" in done.stdout

    done = check(ALL + "    radars:\n      a: {timeot: 1}")
    assert done.returncode == 1
    assert done.stderr == "p.yaml:4: radars.a.timeot: unknown key; did you mean 'timeout'?\n"
    done = check("/car/fleet_adapter: {ros__parameters: {radars.a.timeot: 1}}")
    assert done.returncode == 0
    assert "nothing for the node /fleet_adapter, only for: /car/fleet_adapter" in done.stderr
