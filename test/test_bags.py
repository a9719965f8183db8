import os
import resource
import shutil
import signal
import sqlite3
import struct
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import pytest
import yaml
from codec import INFO, OBJECTS, STORE, read_bag
from helpers import CHECKOUT_FIRST, ROOT, SYNTHETIC, cli, frame, manage, outputs, python
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from staged import STAGED

from fleet_adapter.bags import BagError
from fleet_adapter.bags.convert import convert
from fleet_adapter.bags.draft import draft_vehicle
from fleet_adapter.bags.simulate import record
from fleet_adapter.config import load_vehicle
from fleet_adapter.simulation.ars548 import radar_info
from fleet_adapter.simulation.drive import SIX_RADARS, Drive
from fleet_adapter.simulation.options import Fault

SIX = ROOT / "config/six_radars.yaml"
RADARS = load_vehicle(SYNTHETIC / "vehicle.yaml")
INPUT = read_bag(SYNTHETIC / "input")
STORAGES = pytest.mark.parametrize("storage", ["mcap", "sqlite3"])


def write_bag(path, messages=INPUT, storage="mcap", compression="NONE"):
    """Write the messages, and a topic of an unknown type. Return the storage file."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        other = writer.add_connection("/other", "my/msg/Other", msgdef="Odd odd", rihs01="RIHS01_0")
        links = {
            topic: writer.add_connection(topic, kind, typestore=STORE)
            for topic, kind in dict.fromkeys(message[:2] for message in messages)
        }
        for topic, _, stamp, data in messages:
            writer.write(links[topic], stamp, data)
            writer.write(other, stamp, b"other")
    return next(path.glob(f"{path.name}.*"))


def edit_metadata(bag, change):
    content = yaml.safe_load((bag / "metadata.yaml").read_text())
    change(content["rosbag2_bagfile_information"])
    (bag / "metadata.yaml").write_text(yaml.safe_dump(content))


def execute(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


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


@STORAGES
def test_split_bag_keeps_its_latch_and_all_its_parts(tmp_path, converts, refusal, storage):
    bag = write_bag(tmp_path / "in", INPUT, storage)
    bag.unlink()
    parts = [
        write_bag(tmp_path / f"in_{n}", part, storage)
        for n, part in enumerate((INPUT[:20], INPUT[20:]))
    ]
    for part in parts:
        shutil.move(part, bag.parent)
    names = [part.name for part in parts]
    edit_metadata(bag.parent, lambda m: m.update(relative_file_paths=names[:1]))
    assert f"has {names[1]}, which its metadata.yaml does not list" in refusal(bag.parent)
    edit_metadata(bag.parent, lambda m: m.update(relative_file_paths=[*names, "in_2.db3"]))
    assert "lacks in_2.db3" in refusal(bag.parent)
    edit_metadata(bag.parent, lambda m: m.update(relative_file_paths=names))
    assert converts(bag.parent)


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


@STORAGES
def test_output_carries_what_players_need(tmp_path, storage):
    convert(SYNTHETIC / "input", tmp_path / "out", RADARS, storage)
    metadata = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, storage)
    for entry in metadata["topics_with_message_count"]:
        topic = entry["topic_metadata"]
        assert topic["type_description_hash"] == STORE.hash_rihs01(topic["type"])
        [qos] = yaml.safe_load(topic["offered_qos_profiles"])
        assert (qos["reliability"], qos["durability"], qos["depth"]) == (1, 1, 10)
    with AnyReader([tmp_path / "out"]) as reader:  # It knows only the bag's own definitions.
        decoded = [reader.deserialize(data, link.msgtype) for link, _, data in reader.messages()]
    assert any(message.objects for message in decoded)


@pytest.mark.parametrize(
    ("storage", "compression", "repair"),
    [
        ("mcap", "NONE", "mcap recover"),
        ("sqlite3", "NONE", ".recover"),
        ("mcap", "FILE", "zstd -d"),
    ],
)
def test_cut_off_file_gets_the_repair_command(tmp_path, refusal, storage, compression, repair):
    file = write_bag(tmp_path / "in", INPUT, storage, compression)
    os.truncate(file, file.stat().st_size // 2)
    assert "is cut off" in refusal(file)
    assert repair in refusal(file.parent)
    (file.parent / "metadata.yaml").write_text("rosbag2_bagfile_information: [")
    assert "damaged metadata.yaml" in refusal(file.parent)
    (file.parent / "metadata.yaml").unlink()
    assert "ros2 bag reindex" in refusal(file.parent)


def test_chunks_without_an_index_are_not_skipped_in_silence(tmp_path, refusal):
    file = write_bag(tmp_path / "in")
    data = file.read_bytes()
    (at,) = struct.unpack_from("<Q", data, len(data) - 28)  # The summary.
    while data[at] != 0x08:  # The chunk index.
        at += 9 + struct.unpack_from("<Q", data, at + 1)[0]
    (size,) = struct.unpack_from("<I", data, at + 41)
    end = at + 9 + struct.unpack_from("<Q", data, at + 1)[0]
    file.write_bytes(
        data[: at + 41] + bytes(4) + data[at + 45 + size : end] + bytes(size) + data[end:]
    )
    assert "no message index). Repair it with: mcap recover" in refusal(file)


def test_rows_in_a_write_ahead_log_are_not_skipped_in_silence(tmp_path, refusal, converts):
    file = write_bag(tmp_path / "in", INPUT, "sqlite3")
    with closing(sqlite3.connect(file)) as recorder:
        recorder.executescript(
            "PRAGMA journal_mode=WAL; INSERT INTO messages VALUES (NULL, 1, 5, 'x')"
        )
        assert "PRAGMA wal_checkpoint(TRUNCATE)" in refusal(file.parent)
        recorder.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert converts(file.parent)


def test_fewer_messages_than_the_metadata_lists_is_an_error(tmp_path, refusal):
    file = write_bag(tmp_path / "in", INPUT, "sqlite3")
    execute(file, "DELETE FROM messages WHERE id = 1")
    assert f"messages on {INPUT[0][0]}" in refusal(file.parent)


def test_what_is_no_bag_is_named(tmp_path, refusal):
    assert "does not exist" in refusal(tmp_path / "nothing")
    assert "is not a bag" in refusal(tmp_path)
    assert "is not a bag" in refusal(SIX)


def test_nothing_is_overwritten(tmp_path, refusal):
    (tmp_path / "out").mkdir()
    assert "exists already" in refusal(SYNTHETIC / "input")


@STORAGES
def test_full_disk_leaves_nothing_behind(tmp_path, storage):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    arguments = SYNTHETIC / "input", tmp_path / "out", "--config", SIX, "--storage", storage
    done = cli("convert", *arguments, preexec_fn=small_disk)
    assert done.returncode == 1
    assert "out was not written" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interruption_leaves_nothing_behind(tmp_path, number):
    command = [
        sys.executable,
        "-m",
        "fleet_adapter",
        "simulate",
        tmp_path / "out",
        "--seconds=3000",
    ]
    with subprocess.Popen(
        command,
        env=os.environ | CHECKOUT_FIRST,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # As on a terminal.
    ) as run:
        while not any(file.stat().st_size for file in tmp_path.glob(".*/out/*")):
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(number)
        assert run.stderr.read() == b"Interrupted.\n"
    assert run.returncode == 128 + number
    assert not list(tmp_path.iterdir())


SIGNAL_INSIDE_A_LIBRARY = """
import contextlib, signal
from rosbags.rosbag2 import Writer
from fleet_adapter import cli

def swallow_a_signal(*arguments, **options):
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGTERM)
    return write(*arguments, **options)

write, Writer.write = Writer.write, swallow_a_signal
cli.main()
"""


@pytest.mark.parametrize(("handler", "code", "left"), [("SIG_DFL", 143, 0), ("SIG_IGN", 0, 1)])
def test_no_library_can_swallow_a_signal_but_an_ignored_one_stays_so(
    tmp_path, monkeypatch, handler, code, left
):
    write_bag(tmp_path / "in", compression="FILE")  # Is unpacked into TMPDIR.
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.setenv("TMPDIR", str(work))
    arguments = "convert", tmp_path / "in", work / "out", "--config", SYNTHETIC / "vehicle.yaml"
    done = python(
        "-c",
        SIGNAL_INSIDE_A_LIBRARY,
        *arguments,
        preexec_fn=lambda: signal.signal(signal.SIGTERM, getattr(signal, handler)),
    )
    assert done.returncode == code
    assert len(list(work.iterdir())) == left


@pytest.mark.parametrize("fault", STAGED)
def test_summary_gives_the_cause_that_diagnostics_would(tmp_path, fault):
    radars = {name: SIX_RADARS[name] for name in ("front_center", "front_left")}
    record(Drive(radars, {"front_left": Fault(fault)}), 4, tmp_path / "in")
    _, healthy, faulty = convert(
        tmp_path / "in",
        tmp_path / "out",
        replace(load_vehicle(SIX), radars=load_vehicle(SIX).radars[:2]),
    ).splitlines()
    assert healthy.split() == ["front_center", "80", "80", "0", "OK"]
    assert STAGED[fault][1] in faulty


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


@pytest.mark.parametrize(
    "radars",
    [
        {"front": ("/radar/front/objects", "/radar/front/info")},
        {"radar": ("/objects", "/info")},
        {"on": ("/r/on/objects", "/r/on/info"), "no": ("/r/no/objects", "/r/no/info")},
        {"a_objects": ("/r/a_objects", "/r/a_info"), "b_objects": ("/r/b_objects", "/r/b_info")},
        {"a": ("/r/a/objects", "/r/info"), "b": ("/r/b/objects", "/r/info")},
        {"front": ("/front/objects", "/front/info"), "front_left": ("/front_left/objects", None)},
    ],
)
def test_init_pairs_each_radar_with_its_own_radar_info(tmp_path, vehicle_file, radars):
    messages = [(info, INFO, 1, radar_info(0, "")) for _, info in radars.values() if info]
    messages += [(objects, OBJECTS, 2, frame()) for objects, _ in radars.values()]
    draft = draft_vehicle(write_bag(tmp_path / "in", messages))
    found = {
        radar.name: radar.settings.topics for radar in load_vehicle(vehicle_file(draft)).radars
    }
    assert {name: (topics.objects, topics.radar_info) for name, topics in found.items()} == {
        name: (objects, info or f"/{name}/radar_info") for name, (objects, info) in radars.items()
    }
    assert ("is a guess" in draft) == any(info is None for _, info in radars.values())


def test_init_without_radars_says_so(tmp_path):
    with pytest.raises(BagError, match="has no topic of type"):
        draft_vehicle(SYNTHETIC / "upstream_output")
