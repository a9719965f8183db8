"""Corrections, point clouds, zones and ghost limits, in files and as ROS parameters."""

from array import array

import jsonschema
import pytest
import yaml
from helpers import ROOT, cli

from fleet_adapter.config import (
    ConfigError,
    Correction,
    Limits,
    NodeName,
    Settings,
    load_vehicle,
    notes,
)
from fleet_adapter.config.parameters import explain_unknown, key_of, parameters, tune_vehicle
from fleet_adapter.config.params_files import ParamsFiles
from fleet_adapter.config.schema import vehicle_schema
from fleet_adapter.config.section import nest

CLOUD = "input: point_cloud, velocities: relative"
BOX = "[[-1, 1.4], [-9, 1.4], [-9, -1.4], [-1, -1.4]]"
EVERYTHING = f"""
ego:
  tf_static: /truck/tf_static
  exclude:
    trailer: {{polygon: {BOX}}}
    mast: {{polygon: [0, 0, 1, 0, 0, 1], radars: a, enabled: false}}
merge:
  keep: {{tracks: {{min_age: 0.3, by_label: {{CAR: {{max_z: 3, min_existence: 0.5}}}}}}}}
radars:
  a: {{{CLOUD}, fields: {{id: i, vx: u, vy: v, label: c}}, labels: {{3: car, -1: BUS}}}}
  b: {{input: tracked_objects, correction: {{yaw_deg: -2.1, y: 1, mirrored: true}}}}
"""


@pytest.fixture
def load(vehicle_file):
    return lambda content, **options: load_vehicle(vehicle_file(content), **options)


def zone(keys, name="z"):
    return f"ego: {{exclude: {{{name}: {{{keys}}}}}}}"


def test_every_key_reaches_the_models_and_fits_the_schema(load):
    vehicle = load(EVERYTHING)
    a, b = (radar.settings for radar in vehicle.radars)
    assert (a.fields.id, a.fields.y, a.labels) == ("i", "y", {"3": "CAR", "-1": "BUS"})
    assert b.correction == Correction(yaw_deg=-2.1, y=1, mirrored=True)
    assert Settings(correction=b.correction).correction == b.correction
    assert a.classification_remap["BICYCLE"] == b.classification_remap["BICYCLE"] == "BICYCLE"
    trailer, mast = vehicle.ego.exclude.values()
    assert (trailer.polygon[1], mast.polygon) == ((-9, 1.4), ((0, 0), (1, 0), (0, 1)))
    assert (trailer.applies_to("b"), mast.applies_to("a"), mast.radars) == (True, False, ("a",))
    car = vehicle.merge.keep.tracks.limits()["CAR"]
    assert (car.min_age, car.max_z, car.min_existence) == (0.3, 3, 0.5)
    assert (vehicle.ego.tf_static, notes.warnings(vehicle)) == ("/truck/tf_static", [])
    jsonschema.validate(yaml.safe_load(EVERYTHING), vehicle_schema())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("common: {correction: {yaw: 2}}", "correction.yaw: unknown key; did you mean 'yaw_deg'?"),
        ("common: {correction: {delay: 110}}", "delay: must be from -1 to 1, but is 110"),
        ("common: {correction: {yaw_deg: 2°}}", "must be a finite number"),
        ("common: {correction: {mirrored: 1}}", "must be true or false"),
        ("common: {yaw_deg: 2}", "unknown key here; it belongs under a radar's 'correction'"),
        ("common: {fields: {labels: {3: CAR}}}", "it belongs under a radar, or"),
        ("merge: {keep: {min_age: 1}}", "it belongs under 'merge.keep.detections' or"),
        ("common: {input: point_cloud, fields: {id: i, vx: u, vy: v}}", "needs 'velocities"),
        (f"common: {{{CLOUD}, fields: {{vx: u, vy: v}}}}", "raw detections, without ids"),
        (f"common: {{{CLOUD}, fields: {{id: i, vx: u}}}}", "fields.vx: 'fields' needs either"),
        (f"common: {{{CLOUD}, fields: {{id: i, vx: u, vy: v, speed: s}}}}", "has vx, vy, speed"),
        (f"common: {{{CLOUD}, fields: {{idd: i}}}}", "unknown key; did you mean 'id'?"),
        ("common: {fields: {valid: true}}", "must be the name of a field"),
        ("common: {labels: {CAR: 3}}", "labels.CAR: must be a whole number"),
        ("common: {labels: {3: CAR, 03: BUS}}", "repeated key"),
        ("common: {labels: {3: CAT}}", "did you mean 'CAR'?"),
        (zone("polygon: [[0, 0], [1, 1]]"), "must be 3 to 64 corners"),
        (zone("polygon: [[0, 0, 0], [1, 1, 0], [2, 0, 0]]"), "must be 3 to 64 corners"),
        (zone("polygon: [0, 0, 1, 1, 2, 0, 3]"), "must be 3 to 64 corners"),
        (zone(f"polygon: {[[n, n * n] for n in range(65)]}"), "must be 3 to 64 corners"),
        (zone("polygon: {x: 1}"), "must be 3 to 64 corners"),
        (zone("polygon: [[0, 0], [1, .inf], [2, 0]]"), "must be a finite number"),
        (zone("polygon: [[0, 0], [1, 1400], [2, 0]]"), "within 1000 m"),
        (zone("polygon: [[0, 1], [0, -1], [-9, 1], [-9, -1]]"), "its edges cross"),
        (zone("polygon: [[0, 0], [1, 1], [2, 2]]"), "has no area"),
        (zone("enabled: false"), "z.enabled: no file gives the zone z a 'polygon'"),
        (zone(f"polygon: {BOX}, radars: [frnt]"), "unknown radar 'frnt'; did you mean 'front'?"),
        (zone(f"polygon: {BOX}, radars: []"), "at least one radar"),
        (zone(f"polygon: {BOX}", "my.trailer"), "not a legal name"),
        (f"ego: {{exclude: {{z: {BOX}}}}}", "exclude.z: must be a mapping"),
        (
            f"ego: {{exclude: {{{', '.join(f'z{n}: {{polygon: {BOX}}}' for n in range(33))}}}}}",
            "33 zones are over the limit of 32",
        ),
        ("merge: {keep: {tracks: {min_existence: 50}}}", "must be from 0 to 1"),
        ("merge: {keep: {tracks: {min_age: 300}}}", "must be from 0 to 60"),
        ("merge: {keep: {tracks: {split_range: 70}}}", "a key of the splitters"),
    ],
    ids=lambda value: value[:50],
)
def test_a_mistake_is_named_once_with_its_line(load, line, message):
    with pytest.raises(ConfigError) as caught:
        load("radars: {front: }\n" + line)
    [only] = str(caught.value).splitlines()
    assert "vehicle.yaml:2: " in only
    assert message in only


def test_a_closed_or_concave_outline_is_a_polygon(load):
    corners = [[0, 0], [4, 0], [4, 4], [2, 1], [0, 4], [0, 0]]
    vehicle = load("radars: {a: }\n" + zone(f"polygon: {corners}"))
    assert list(map(list, vehicle.ego.exclude["z"].polygon)) == corners


def test_a_layer_changes_them_key_by_key(load, vehicle_file):
    vehicle_file(EVERYTHING, "base.yaml")
    vehicle = load(
        "extends: base.yaml\nego: {exclude: {trailer: {enabled: false}}}\n"
        "radars: {a: {fields: {vx: , vy: , speed: s, heading_deg: h}}, b: {correction: {x: 2}}}"
    )
    trailer, (a, b) = vehicle.ego.exclude["trailer"], vehicle.radars
    assert (len(trailer.polygon), trailer.enabled) == (4, False)
    assert (a.settings.fields.id, a.settings.fields.vx, a.settings.fields.speed) == ("i", "", "s")
    assert b.settings.correction == Correction(yaw_deg=-2.1, x=2, y=1, mirrored=True)


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("common: {fields: {id: i}}", "fields.id has no effect on radar_objects"),
        ("common: {input: tracked_objects, velocities: relative}", "velocities has no effect"),
        (
            f"common: {{{CLOUD}, fields: {{id: i, vx: u, vy: v}}, labels: {{1: CAR}}}}",
            "fields.label",
        ),
        (zone(f"polygon: {BOX}"), "removes no object, since the merged output is off"),
    ],
)
def test_a_key_without_effect_gets_a_warning(load, line, warning):
    [only] = notes.warnings(load("radars: {a: , b: }\n" + line))
    assert warning in only


def test_which_of_them_are_live(load):
    vehicle = load(EVERYTHING)
    live = {"ego.exclude.mast.enabled": True, "merge.keep.tracks.min_age": 1}
    live |= {"radars.a.correction.delay": 0.1, "radars.b.correction.mirrored": False}
    tuned, refused = tune_vehicle(vehicle, live)
    assert (parameters(tuned), refused) == (parameters(vehicle) | live, [])
    assert all(key_of(name).live for name in live)
    polygon = "ego.exclude.mast.polygon"
    assert tune_vehicle(vehicle, {polygon: array("d", [0, 0, 1, 0, 0, 1])}) == (vehicle, [])
    for name, value in {polygon: [0, 0, 2, 0, 0, 1], "radars.a.fields.id": "j"}.items():
        assert "cannot be changed" in tune_vehicle(vehicle, {name: value})[1][0]
    assert "'ego.exclude.mast.enabled'?" in explain_unknown(vehicle, "ego.exclude.mast.enable")


def test_a_dump_has_ros_types_only_and_loads_and_saves(load, vehicle_file):
    file = vehicle_file(EVERYTHING)
    changes = {"ego.exclude.trailer.enabled": False, "radars.a.correction.y": -0.5}
    changes |= {
        "ego.exclude.new.polygon": [0.0, 0.0, 2.0, 0.0, 0.0, 1.0],
        "radars.a.labels.7": "BUS",
    }
    tuned = load_vehicle(file, overrides=changes)
    own = {"config": str(file), "locked": True, "protect_slow_links": True}
    tree = nest({tuple(name.split(".")): value for name, value in parameters(tuned).items()})
    text = yaml.safe_dump({"/fleet_adapter": {"ros__parameters": own | tree}})
    dump = vehicle_file(text, "dump.yaml")

    started = load_vehicle(file, overrides=ParamsFiles([dump]).parameters(NodeName()))
    assert (started, started.provenance.ignored) == (tuned, {})
    assert started.provenance.overridden.keys() == changes.keys()
    done = cli("save", dump, check=True)
    assert done.stderr == "locked is no key of a vehicle file; give it at launch\n"
    assert load_vehicle(vehicle_file(done.stdout, "saved.yaml")) == tuned


def test_a_dump_keeps_the_field_names_that_ros_takes_for_booleans(vehicle_file):
    fields = "{id: n, x: X, y: Y, vx: y, vy: N}"
    file = vehicle_file(f"radars: {{a: {{{CLOUD}, fields: {fields}}}}}")
    dump = vehicle_file(f"/**: {{ros__parameters: {{radars.a.fields: {fields}}}}}", "dump.yaml")
    overrides = ParamsFiles([dump]).parameters(NodeName())
    assert load_vehicle(file, overrides=overrides) == load_vehicle(file)


def test_the_nodes_own_switches_are_checked(load):
    with pytest.raises(ConfigError, match="parameter locked: must be true or false"):
        load("radars: {a: }", overrides={"locked": "yes please"})
    assert load("radars: {a: }", overrides={"lockd": True}).provenance.ignored == {
        "lockd": "locked"
    }


def test_a_sorter_file_leaves_the_ghost_limits_alone(load, vehicle_file):
    vehicle_file(EVERYTHING, "base.yaml")
    sorter = ROOT / "test/data/sorter/distance.param.yaml"
    vehicle = load(f"extends: base.yaml\nmerge: {{keep: {{tracks: {{param_file: {sorter}}}}}}}")
    car = vehicle.merge.keep.tracks.limits()["CAR"]
    assert (car.min_speed, car.min_age, car.max_z) == (5, 0.3, 3)


def test_the_sorters_older_file_has_two_limits_for_all_labels(load, vehicle_file):
    def limits(text):
        vehicle_file("/**:\n  ros__parameters:\n    " + text.replace(", ", "\n    "), "s.yaml")
        content = f"extends: {ROOT}/config/x2_sorted.yaml\n"
        return load(content + "merge: {keep: {tracks: {param_file: s.yaml}}}").merge.keep.tracks

    old = "range_calc_frame_id: base_link, min_velocity_threshold: 3.0, min_range_threshold: 70.0"
    assert list(limits(old).limits().values()) == [Limits(min_speed=3, min_range=70)] * 12
    for text, message in [
        (old.replace("min_range_", "min_rang_"), "did you mean 'min_range_threshold'?"),
        (old.rpartition(",")[0], "lacks min_range_threshold"),
        (old.replace("base_link", "map"), "ranges count in ego.frame"),
        ("split_range: 70", "for a splitter's limit, write"),
    ]:
        with pytest.raises(ConfigError, match=message):
            limits(text)
