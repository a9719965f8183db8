"""`merge.keep`: limits by label, and the sorter's parameter file."""

import math

import jsonschema
import pytest
import yaml
from helpers import ROOT

from fleet_adapter.config import ConfigError, Limits, load_vehicle, notes
from fleet_adapter.config.parameters import differences, explain_unknown, parameters, tune_vehicle
from fleet_adapter.config.schema import vehicle_schema
from fleet_adapter.config.section import leaves

SORTER = ROOT / "test/data/sorter"
DISTANCE = (SORTER / "distance.param.yaml").read_text()
STOCK = f"extends: {ROOT}/config/layers/stock_limits.yaml\n"
TRACKS = "merge.keep.tracks"


@pytest.fixture
def load(vehicle_file):
    """Load a vehicle with these keys under `merge.keep.tracks`, and a sorter's file `s.yaml`."""

    def load(keys, more="", sorter=DISTANCE, **options):
        vehicle_file(sorter, "s.yaml")
        content = f"radars: {{a: }}\nmerge: {{keep: {{tracks: {{{keys}}}}}}}\n{more}"
        return load_vehicle(vehicle_file(content), **options)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    def refusal(*arguments, **options):
        with pytest.raises(ConfigError) as caught:
            load(*arguments, **options)
        [only] = str(caught.value).replace(f"{tmp_path}/", "").splitlines()
        return only

    return refusal


def limits(vehicle):
    return vehicle.merge.keep.tracks.limits()


def test_a_label_takes_the_general_limits_that_it_does_not_set(load):
    keys = (
        "min_speed: 3, max_range: 90, labels: [CAR, BUS], by_label: {bus: {min_speed: 0}, TRUCK: }"
    )
    assert limits(load(keys)) == {
        "CAR": Limits(min_speed=3, max_range=90),
        "BUS": Limits(max_range=90),
    }


def test_a_vehicle_extends_the_stock_limits_key_by_key(load):
    found = limits(load("min_range: 50, by_label: {ANIMAL: {max_range: 60}}", STOCK))
    assert len(found) == 12
    assert found["PEDESTRIAN"] == Limits(min_speed=3, min_range=50, max_range=300)
    assert found["ANIMAL"] == Limits(min_range=30, max_range=60)
    assert found["HAZARD"] == Limits(min_range=30, max_range=100)


def test_a_sorter_file_gives_the_limits_of_its_mode_and_their_origins(load):
    vehicle = load("param_file: s.yaml")
    assert limits(vehicle)["CAR"] == Limits(min_speed=5, min_range=25, max_range=150)
    assert {"TRAILER", "ANIMAL"}.isdisjoint(limits(vehicle))
    assert vehicle.provenance.origins[f"{TRACKS}.by_label.CAR.min_speed"].endswith("s.yaml:14")
    area = limits(load("param_file: s.yaml", sorter=DISTANCE.replace(": distance", ": area")))
    assert area["CAR"] == Limits(min_speed=5, min_x=-40, max_x=120, min_y=-8, max_y=8)


def test_a_general_key_beside_the_file_reaches_the_labels_that_are_no_exception(load):
    found = limits(load("min_speed: 1, param_file: s.yaml"))
    assert [found[label].min_speed for label in ("BUS", "CAR", "PEDESTRIAN")] == [1, 5, 0]


@pytest.mark.parametrize("as_override", [False, True])
def test_a_sorter_file_replaces_all_earlier_limits(load, vehicle_file, tmp_path, as_override):
    vehicle_file("merge: {keep: {tracks: {min_x: 0, by_label: {BUS: {min_range: 1}}}}}", "b.yaml")
    overrides = {f"{TRACKS}.param_file": str(tmp_path / "s.yaml")} if as_override else {}
    layered = load(
        "" if as_override else "param_file: s.yaml", "extends: b.yaml", overrides=overrides
    )
    assert limits(layered) == limits(load("param_file: s.yaml"))


def test_a_general_key_beside_the_file_reaches_a_label_of_an_earlier_file(load, vehicle_file):
    vehicle_file("merge: {keep: {tracks: {by_label: {BUS: {min_speed: 9}}}}}", "b.yaml")
    found = limits(load("min_speed: 1, param_file: s.yaml", "extends: b.yaml"))
    assert found["BUS"].min_speed == 1


def test_a_dump_of_the_sorter_with_dotted_names_and_more_labels_is_read(load):
    values = leaves(yaml.safe_load(DISTANCE)["/**"]["ros__parameters"])
    dotted = {".".join(path): value for path, value in values.items()}
    dotted |= {name.replace("CAR", "HAZARD"): value for name, value in dotted.items()}
    dotted |= {"use_sim_time": False, "qos_overrides": {"/tf": {"subscription": {"depth": 1}}}}
    found = limits(
        load("param_file: s.yaml", sorter=yaml.dump({"/n": {"ros__parameters": dotted}}))
    )
    assert found == limits(load("param_file: s.yaml")) | {"HAZARD": found["CAR"]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (": distance", ": Distance", "s.yaml:5: /**.ros__parameters.range_thresholding_mode: "),
        ("base_link", "map", "s.yaml:3: /**.ros__parameters.range_calc_frame_id: ranges count in"),
        ("threshold: 5.0", "threshold: fast", "CAR.min_velocity_threshold: must be a finite"),
        ("threshold: 5.0", "treshold: 5.0", "'sort_target.CAR.min_velocity_threshold'?"),
        ("max_distance: 150.0, ", "", "lacks sort_target.CAR.range_threshold.max_distance"),
        ("max_distance: 150.0", "max_distance: 9", "min_range 25 is above max_range 9 for CAR"),
        (" BUS:", " ANIMAL:", "lacks sort_target.BUS.publish"),
        ("true", "false", "publishes no label"),
        ("sort_target", "other", "is no parameter file of autoware_object_sorter"),
        ("ros__parameters", "x", "must have one ros__parameters mapping"),
    ],
)
def test_a_mistake_in_the_sorter_file_is_named_once(refusal, old, new, message):
    assert message in refusal("param_file: s.yaml", sorter=DISTANCE.replace(old, new))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("by_label: {CAT: }", "by_label.CAT: unknown label 'CAT'; did you mean 'CAR'?"),
        ("by_label: {CAR: , car: }", "by_label.car: repeated key"),
        ("by_label: [CAR]", "by_label: must be a mapping"),
        ("by_label: {CAR: 5}", "by_label.CAR: must be a mapping"),
        ("by_label: {CAR: {min_sped: 1}}", "by_label.CAR.min_sped: unknown key; did you mean"),
        ("by_label: {CAR: {publish: no}}", "by_label.CAR.publish: this is a key of the sorter"),
        ("min_range: 9, by_label: {CAR: {max_range: 8}}", "by_label.CAR.max_range: min_range 9"),
        ("min_y: 2, max_y: -2", "min_y: min_y 2 is above max_y -2"),
        ("min_x: .inf", "min_x: must be a finite number"),
        ("param_file: gone.yaml", "param_file: gone.yaml: cannot be read"),
    ],
)
def test_a_mistake_in_keep_is_named_once(refusal, keys, message):
    assert refusal(keys).startswith(f"vehicle.yaml:2: {TRACKS}.{message}")


def test_a_labels_limit_is_set_live_and_logged(load):
    vehicle = load("", STOCK)
    assert tune_vehicle(vehicle, parameters(vehicle)) == (vehicle, [])
    changes = {"by_label.car.min_x": 0, "by_label.ANIMAL.min_speed": 1, "min_y": "-inf"}
    tuned, refused = tune_vehicle(vehicle, {f"{TRACKS}.{key}": v for key, v in changes.items()})
    assert (refused, limits(tuned)["CAR"].min_x, limits(tuned)["BUS"].min_x) == ([], 0, -math.inf)
    assert [notes.live_change(name, *v) for name, v in differences(vehicle, tuned).items()] == [
        f"setting changed: {TRACKS}.by_label.ANIMAL.min_speed from 0.0 to 1.0",
        f"setting changed: {TRACKS}.by_label.CAR.min_x from unset to 0.0",
    ]
    name = f"{TRACKS}.by_label.CAR.max_range"
    assert tune_vehicle(vehicle, {name: 9})[1] == [
        f"{name}: min_range 70 is above max_range 9 for CAR"
    ]
    assert "only at start" in explain_unknown(vehicle, f"{TRACKS}.param_file")


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ("param_file: s.yaml, by_label: {car: {min_x: -5}, BUS: }", True),
        ("by_label: {CAT: {min_speed: 1}}", False),
        ("by_label: {CAR: {labels: [CAR]}}", False),
    ],
)
def test_the_schema_knows_the_keys(keys, valid):
    content = yaml.safe_load(f"merge: {{keep: {{tracks: {{{keys}}}}}}}")
    assert jsonschema.Draft7Validator(vehicle_schema()).is_valid(content) == valid
