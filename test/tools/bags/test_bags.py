import shutil
from dataclasses import replace

import pytest
import yaml
from bag_files import INPUT, STORAGES, edit_metadata, execute, write_bag
from codec import INFO, read_bag
from helpers import ROOT, SYNTHETIC, cli, manage, outputs
from staged import STAGED

from fleet_adapter.config import load_vehicle
from fleet_adapter.simulation.drive import SIX_RADARS, Drive
from fleet_adapter.simulation.faults import Fault
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.convert import convert
from fleet_adapter.tools.subcommands import record

SIX = ROOT / "config/six_radars.yaml"
RADARS = load_vehicle(SYNTHETIC / "vehicle.yaml")


@pytest.fixture(scope="module")
def expected():
    manager, messages = manage(RADARS), []
    for topic, kind, stamp, data in INPUT:
        pipeline = manager.pipelines[topic.split("/")[3]]
        if kind == INFO:
            pipeline.on_radar_info(data, 0)
        elif sent := outputs(pipeline, data):
            topics = pipeline.settings.topics
            messages += [(topics.detections, stamp, sent[0]), (topics.tracks, stamp, sent[1])]
    return sorted(messages)


@pytest.fixture
def converts(tmp_path, expected):
    def converts(source, storage="mcap"):
        convert(source, tmp_path / "out", RADARS, storage)
        return (
            sorted((t, stamp, data) for t, _, stamp, data in read_bag(tmp_path / "out")) == expected
        )

    return converts


@pytest.fixture
def refusal(tmp_path):
    def refusal(source):
        before = set(tmp_path.iterdir())
        with pytest.raises(BagError) as caught:
            convert(source, tmp_path / "out", RADARS)
        assert set(tmp_path.iterdir()) == before
        return str(caught.value)

    return refusal


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("mcap", "STORAGE"),
        *((s, c) for s in ("mcap", "sqlite3") for c in ("NONE", "FILE", "MESSAGE")),
    ],
)
def test_every_form_of_bag_converts_alike(tmp_path, converts, storage, compression, bare):
    file = write_bag(tmp_path / "in", INPUT, storage, compression)
    assert converts(file if bare else file.parent, storage)


def test_humble_bag_without_definitions_converts(tmp_path, converts):
    file = write_bag(tmp_path / "in", INPUT, "sqlite3")
    execute(file, "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    assert converts(file.parent)


@STORAGES
def test_definition_of_unknown_encoding_does_no_harm(tmp_path, converts, storage):
    file = write_bag(tmp_path / "in", INPUT, storage)
    if storage == "mcap":
        file.write_bytes(
            file.read_bytes().replace(b"Other\x07\0\0\0ros2msg", b"Other\x07\0\0\0unknown")
        )
        assert b"unknown" in file.read_bytes()
    else:
        execute(file, "UPDATE message_definitions SET encoding = 'unknown' WHERE id = 1")
    assert converts(file.parent)


def test_other_qos_in_the_metadata_loses_nothing(tmp_path, converts):
    bag = shutil.copytree(SYNTHETIC / "input", tmp_path / "in")
    convert(bag, tmp_path / "donor", RADARS)
    donor = yaml.safe_load((tmp_path / "donor/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    qos = donor["topics_with_message_count"][0]["topic_metadata"]["offered_qos_profiles"]

    def change(metadata):
        for entry in metadata["topics_with_message_count"]:
            entry["topic_metadata"]["offered_qos_profiles"] = qos

    edit_metadata(bag, change)
    assert converts(bag)


@STORAGES
@pytest.mark.parametrize("name", ["run#1", "why?", "50%41 ü"])
def test_odd_characters_in_paths_name_the_right_files(tmp_path, expected, storage, name):
    folder = tmp_path / name
    folder.mkdir()
    write_bag(tmp_path / "in", INPUT, storage).parent.rename(folder / "in")
    convert(folder / "in", folder / name, RADARS, storage)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    [file] = (folder / name).glob("*.[md][cb]*")
    listed = yaml.safe_load((folder / name / "metadata.yaml").read_text())
    assert listed["rosbag2_bagfile_information"]["relative_file_paths"] == [file.name]
    assert len(read_bag(file.rename(tmp_path / f"plain{file.suffix}"))) == len(expected)


def test_what_is_no_bag_is_named(tmp_path, refusal):
    assert "does not exist" in refusal(tmp_path / "nothing")
    assert "is not a bag" in refusal(tmp_path)
    assert "is not a bag" in refusal(SIX)


def test_nothing_is_overwritten(tmp_path, refusal):
    (tmp_path / "out").mkdir()
    assert "exists already" in refusal(SYNTHETIC / "input")


@pytest.mark.parametrize("fault", STAGED)
def test_summary_gives_the_cause_that_diagnostics_would(tmp_path, fault):
    radars = {name: SIX_RADARS[name] for name in ("front_center", "front_left")}
    record(Drive(radars, {"front_left": Fault(fault)}, rate=20), 4, tmp_path / "in")
    _, healthy, *faulty = convert(
        tmp_path / "in",
        tmp_path / "out",
        replace(load_vehicle(SIX), radars=load_vehicle(SIX).radars[:2]),
    ).splitlines()
    assert healthy.split() in (["front_center", count, count, "0", "OK"] for count in ("78", "79"))
    assert STAGED[fault][1] in faulty[0]


def test_wrong_times_in_the_metadata_invent_no_fault(tmp_path):
    record(Drive(SIX_RADARS, {}), 3, tmp_path / "in")
    edit_metadata(tmp_path / "in", lambda m: m["duration"].update(nanoseconds=10**10))
    assert convert(tmp_path / "in", tmp_path / "out", load_vehicle(SIX)).count("  OK") == 6


def test_converting_nothing_fails_and_names_the_unread_topics(tmp_path):
    done = cli(
        "convert",
        SYNTHETIC / "input",
        tmp_path / "out",
        "--config",
        ROOT / "config/single_radar.yaml",
        "--namespace=car",
    )
    assert done.returncode == 1
    assert "no publisher on /car/fleet_adapter/input/objects" in done.stderr
    assert "No radar reads /sensing/radar/rear_left/radar_objects" in done.stderr
    assert not list(tmp_path.iterdir())
