import json
import math

import jsonschema
import pytest
import yaml
from helpers import ROOT

from fleet_adapter.config import ConfigError, NodeName, load_vehicle
from fleet_adapter.config.parameters import flatten, parameters, tune_vehicle
from fleet_adapter.config.schema import vehicle_schema

SHIPPED = sorted(ROOT.glob("config/**/*.yaml"))
CLEAN = "radars:\n  a:\n    default_size_x: 0.5\n    classification_remap: {BICYCLE: BICYCLE}\n"
UPSTREAM = "/**:\n  ros__parameters:\n"


@pytest.fixture
def load(vehicle_file):
    def load(content, **options):
        return {r.name: r.settings for r in load_vehicle(vehicle_file(content), **options).radars}

    return load


@pytest.fixture
def refusal(load, tmp_path):
    def refusal(content, **options):
        with pytest.raises(ConfigError) as caught:
            load(content, **options)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal


def test_a_radar_with_no_keys_has_the_built_in_settings(load):
    flat = flatten(load("radars:\n  a:\n")["a"])
    assert flat["topics.objects"] == "/fleet_adapter/a/input/objects"
    assert flat["topics.tracks"] == "/fleet_adapter/a/output/tracks"
    assert [v for v in flat.values() if isinstance(v, float)] == [
        *[0] * 4,
        math.inf,
        1,
        0,
        0,
        0,
        5,
        2,
        2,
    ]
    assert flat["merged"] is True


@pytest.mark.parametrize(
    "typed",
    [
        *(CLEAN.replace("0.5", number) for number in ("5e-1", ".5", "+0.50", "'0.5'", "5E-1")),
        CLEAN.replace("BICYCLE: BICYCLE", "bicycle: Bicycle"),
        CLEAN.replace("{BICYCLE: BICYCLE}", "[bicycle, BICYCLE]"),
        CLEAN.replace("\n", "\r\n"),
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        "---\ncommon:\n" + CLEAN + "    topics:\n    enabled: yes\n...\n",
        "common: &c {default_size_x: 9}\n" + CLEAN + "    <<: *c\n",
        CLEAN.replace("default_size_x: 0.5", "<<: [{default_size_x: 0.5}, {default_size_x: 9}]"),
    ],
)
def test_ordinary_typing_gives_the_clean_result(load, typed):
    assert load(typed) == load(CLEAN)


def test_yaml_1_1_traps_mean_what_they_look_like(load):
    radars = load("radars: {no: {default_size_x: 010}, on: , null: {timeout: 5}}")
    assert list(radars) == ["no", "on", "null"]
    assert (radars["no"].default_size_x, repr(radars["null"].timeout)) == (10, "5.0")


def test_later_wins_key_by_key(load, vehicle_file):
    every = ["position_z", "velocity_z", "acceleration_z", "size_x", "size_y"]
    vehicle_file(UPSTREAM + "".join(f"    default_{k}: 1\n" for k in every), "common.yaml")
    vehicle_file(
        UPSTREAM
        + "".join(f"    default_{k}: 3\n" for k in every[2:])
        + "    classification_remap.BUS: TRUCK\n    classification_remap: {ANIMAL: CAR}\n",
        "own.yaml",
    )
    settings = load(
        """
        common:
          default_velocity_z: 2
          default_acceleration_z: 2
          param_file: common.yaml
          topics: {objects: "/in/{name}", tracks: /lost}
          classification_remap: {CAR: TRUCK, BUS: CAR}
        radars:
          a:
            default_size_x: 4
            default_size_y: 4
            param_file: own.yaml
            topics: {tracks: out}
        """,
        overrides={"radars.a.default_size_y": 5, "radars.a.classification_remap.truck": "bus"},
    )["a"]
    assert [getattr(settings, f"default_{key}") for key in every] == [1, 2, 3, 4, 5]
    assert (settings.topics.objects, settings.topics.tracks) == ("/in/a", "/out")
    remap = [settings.classification_remap[k] for k in ("CAR", "BUS", "ANIMAL", "TRUCK", "BICYCLE")]
    assert remap == ["TRUCK", "TRUCK", "CAR", "BUS", "CAR"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("default_sze_x: 1", "default_sze_x: unknown key; did you mean 'default_size_x'?"),
        ("model_config: 1", "model_config: unknown key"),
        ("self: 1", "self: unknown key"),
        ("topics: {object: /x}", "topics.object: unknown key; did you mean 'objects'?"),
        ("topics: {tracks: /x, tracks: /y}", "topics.tracks: repeated key"),
        ("topics: /x", "topics: must be a mapping"),
        ("topics: []", "topics: must be a mapping"),
        ("classification_remap: {CAR: BUS, car: BUS}", "classification_remap.car: repeated key"),
        (
            "classification_remap: {CAR: TRUK}",
            "classification_remap.CAR: unknown label 'TRUK'; did you mean 'TRUCK'?",
        ),
        ("classification_remap: {BIKE: CAR}", "classification_remap.BIKE: unknown label 'BIKE'"),
        ("classification_remap: {CAR: }", "classification_remap.CAR: must be a label"),
        ("classification_remap: [CAR]", "classification_remap: a list must hold labels in pairs"),
        *(
            (f"default_position_z: {bad}", "default_position_z: must be a finite number")
            for bad in (
                "true",
                "no",
                ".inf",
                ".nan",
                "1e999",
                "nan",
                "",
                "[1]",
                "4,5",
                "1:30",
                "2024-13-45",
            )
        ),
        ("default_size_y: 0", "default_size_y: must be greater than 0"),
        ("timeout: -1", "timeout: must be greater than 0"),
        ("enabled: 1", "enabled: must be true or false"),
        *(
            (f"topics: {{tracks: '{bad}'}}", f"topics.tracks: '{bad}' is not a legal topic name")
            for bad in ("a b", "/a/", "a//b", "/1a", "a~", "~a", "{radar}", "{name", "/ü")
        ),
        ("topics: {tracks: 'a/{ns}'}", "topics.tracks: '/a//' is not a legal topic name"),
        ("param_file: gone.yaml", "param_file: gone.yaml: cannot be read: No such file"),
        ("param_file:", "param_file: must be the path of a file"),
    ],
)
def test_mistake_is_named_with_file_line_and_key(refusal, line, message):
    [only] = refusal(f"radars:\n  a:\n    {line}\n").splitlines()
    assert only.startswith(f"vehicle.yaml:3: radars.a.{message}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no radar is enabled"),
        ("[1]", "must be a mapping"),
        ("common: {enabled: false}\nradars: {a: }", ":2: radars: no radar is enabled"),
        ("radars:\n  a:\n  a:\n", ":3: radars.a: repeated key, first on line 2"),
        ("radars: {front-left: }", "radars.front-left: not a legal radar name"),
        ("radars: {1: }", "radars.1: not a legal radar name"),
        ('radars: {"a\\e[2J\\nb": }', "radars.a\\x1b[2J\\nb: not a legal radar name"),
        ("radars:\n\ta:\n", "use spaces, not tabs"),
        ("common:\n  topics: {objects: /a/{name}/b}\n", "put a topic that has {name} in quotes"),
        ("radars: !include other.yaml", "the tag !include is not supported"),
        ("radars:\u00a0\n  a:\n", "line 1 has the character U+00A0"),
        ("radars: *nothing", "undefined alias"),
        ("radars:\n  <<: [a]", ":2: << needs a mapping"),
        ('a: "\\UFFFFFFFF"', "invalid YAML"),
        ("# 5°\nradars: {a: }".encode("latin-1"), "is not UTF-8 text"),
        (
            "common: {topics: {objects: /x}}\nradars: {a: , b: }",
            "/x is already the objects topic of a",
        ),
        (
            "radars: {a: {topics: {tracks: x}}, b: {topics: {detections: /x}}}",
            "/x is already the tracks topic of a",
        ),
        ("radars: {a: {topics: {objects: x, tracks: x}}}", "/x is already the objects topic of a"),
        ("#" * 300_000, "larger than the limit of 256 KiB"),
        ("[" * 100_000, "nested deeper than the limit"),
        ("radars: &r {a: *r}", "or contains itself"),
        ("radars: &r {<<: *r}", "or contains itself"),
        (
            "a0: &a0 {x: 1}\n"
            + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60)),
            "limit of 20000 values",
        ),
        (
            "radars:\n" + "".join(f"  r{n}:\n" for n in range(65)),
            "65 radars are over the limit of 64",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_file_is_refused(refusal, content, message):
    text = refusal(content)
    assert text.startswith("vehicle.yaml")
    assert message in text


def test_all_mistakes_come_at_once(refusal):
    lines = refusal(
        """comon: {}
radars:
  a:
    timeout: 0
    classification_remap:
      CAT: CAR
      BUS: DOG
    topics: {objects: /x}
  b:
    topics: {objects: /x}
  2c:
    colour: red
"""
    ).splitlines()
    assert [int(line.split(":")[1]) for line in lines] == [1, 4, 6, 7, 10, 11, 12]


def test_topics_are_compared_once_resolved(load, refusal):
    content = "radars: {a: {topics: {objects: x}}, b: {topics: {objects: /car/x}}}"
    assert len(load(content)) == 2
    assert "already" in refusal(content, node=NodeName(namespace="car"))
    assert "already" in refusal(content, remap=lambda topic: topic.removeprefix("/car"))


def test_radar_info_and_topics_of_disabled_radars_may_be_shared(load):
    assert len(load("common: {topics: {radar_info: /i}}\nradars: {a: , b: }")) == 2
    assert len(load("common: {topics: {tracks: /t}}\nradars: {a: , b: {enabled: false}}")) == 2


def test_mistakes_in_a_param_file_name_that_file(refusal, vehicle_file):
    vehicle_file(UPSTREAM + "    default_size_x: 0\n    topics: {}\n", "p.yaml")
    first, second = refusal(
        "radars: {a: {param_file: p.yaml}, b: {param_file: p.yaml}}"
    ).splitlines()
    assert first.startswith("p.yaml:3: /**.ros__parameters.default_size_x: must be greater")
    assert second.startswith("p.yaml:4: /**.ros__parameters.topics: unknown key")
    vehicle_file(UPSTREAM + "    velocity_y_threshold: 7.0\n", "p.yaml")
    assert "'max_lateral_speed'" in refusal("radars: {a: {param_file: p.yaml}}")
    vehicle_file("a: {ros__parameters: {}}\nb: {ros__parameters: {}}", "p.yaml")
    assert "one ros__parameters mapping, but has 2" in refusal("radars: {a: {param_file: p.yaml}}")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("radars.frnt.timeout", 1, "unknown radar; did you mean 'front'?"),
        ("radars.front.timout", 1, "unknown key; did you mean 'timeout'?"),
        ("radars.front.timeout", True, "must be a finite number"),
        ("radars.front.timeout", None, "must be a finite number"),
        ("radars.front.topics.track", "/x", "unknown key; did you mean 'tracks'?"),
    ],
)
def test_bad_override_is_refused(refusal, name, value, cause):
    assert refusal("radars: {front: }", overrides={name: value}).startswith(
        f"parameter {name}: {cause}"
    )


def test_tuning_changes_only_what_may_change(vehicle_file):
    vehicle = load_vehicle(vehicle_file(CLEAN))
    timeout, car = "radars.a.timeout", "radars.a.classification_remap.CAR"
    tuned, refused = tune_vehicle(vehicle, {timeout: "1e-3", car: "bus"})
    assert (parameters(tuned), refused) == (parameters(vehicle) | {timeout: 0.001, car: "BUS"}, [])
    for name, value in ("radars.a.topics.tracks", "/elsewhere"), ("radars.a.enabled", False):
        [reason] = tune_vehicle(vehicle, {name: value})[1]
        assert reason == f"{name}: cannot be changed while the node runs"


def test_radars_that_are_no_mapping_are_one_mistake(refusal):
    [only] = refusal("radars: [a, b]").splitlines()
    assert only.startswith("vehicle.yaml:1: radars: must be a mapping")


def test_a_huge_key_is_not_repeated_in_full(refusal):
    assert len(refusal(f"common:\n  ? {'a' * 100_000}\n  : {{colour: red}}")) < 2000


def test_schema_file_is_current():
    """Update it with: python -m fleet_adapter.config.schema > schema/vehicle.schema.json"""
    assert json.loads((ROOT / "schema/vehicle.schema.json").read_text()) == vehicle_schema()


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.name)
def test_shipped_vehicle_loads_and_fits_the_schema(file):
    assert load_vehicle(ROOT / "config/x2_sorted.yaml" if file.parent.name == "layers" else file)
    jsonschema.validate(yaml.safe_load(file.read_text()), vehicle_schema())


@pytest.mark.parametrize(
    ("radar", "valid"),
    [
        ("{classification_remap: {bicycle: Car}, topics: }", True),
        ("{classification_remap: [BUS, car]}", True),
        ("{classification_remap: {BIKE: CAR}}", False),
        ("{default_size_x: 0}", False),
        ("{topics: {object: /x}}", False),
        ("{topics: {objects: a b}}", False),
        ("{colour: red}", False),
    ],
)
def test_schema_gives_editors_our_verdict(radar, valid):
    vehicle = yaml.safe_load(f"radars: {{a: {radar}}}")
    assert jsonschema.Draft7Validator(vehicle_schema()).is_valid(vehicle) == valid
