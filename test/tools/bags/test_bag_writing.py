import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest
import yaml
from bag_files import CASES, INPUT, STORAGES, draft_vehicle, read, write_bag
from codec import INFO, STORE, read_bag
from helpers import CHECKOUT_FIRST, ROOT, SYNTHETIC, cli, python
from mcap.stream_reader import StreamReader
from rosbags.highlevel import AnyReader

from fleet_adapter.config import NodeName, load_vehicle
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.convert import convert

SIX = ROOT / "config/six_radars.yaml"
RADARS = load_vehicle(SYNTHETIC / "vehicle.yaml")


@pytest.mark.parametrize(("storage", "merge"), [("mcap", "merge: {}"), ("sqlite3", "")])
def test_markers_open_with_the_bags_own_definitions_and_change_nothing_else(
    tmp_path, vehicle_file, storage, merge
):
    bag, topic = CASES / "stock_topics.mcap", "/car/fleet_adapter/markers"
    file = vehicle_file(draft_vehicle(bag) + merge)
    options = "--config", file, "--namespace=car", f"--storage={storage}", "--markers"
    assert cli("convert", bag, tmp_path / "with", *options).returncode == 0
    convert(bag, tmp_path / "without", load_vehicle(file, NodeName(namespace="car")), storage)
    assert [m for m in read(tmp_path / "with") if m[0] != topic] == read(tmp_path / "without")
    with AnyReader([tmp_path / "with"]) as reader:
        found = list(reader.messages([c for c in reader.connections if c.topic == topic]))
        connection, _, data = found[len(found) // 2]
        markers = reader.deserialize(data, connection.msgtype).markers
    assert len(found) >= 80  # The drive takes 8 s.
    assert any("front_center" in marker.ns and len(marker.points) for marker in markers)


@STORAGES
def test_output_carries_what_players_need(tmp_path, storage):
    convert(SYNTHETIC / "input", tmp_path / "out", RADARS, storage)
    metadata = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, storage)
    assert metadata["relative_file_paths"] == [f"out_0.{'mcap' if storage == 'mcap' else 'db3'}"]
    for entry in metadata["topics_with_message_count"]:
        topic = entry["topic_metadata"]
        assert topic["type_description_hash"] == STORE.hash_rihs01(topic["type"])
        [qos] = yaml.safe_load(topic["offered_qos_profiles"])
        assert (qos["reliability"], qos["durability"], qos["depth"]) == (1, 1, 10)
    with AnyReader([tmp_path / "out"]) as reader:  # It knows only the bag's own definitions.
        decoded = [reader.deserialize(data, link.msgtype) for link, _, data in reader.messages()]
    assert any(message.objects for message in decoded)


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
from mcap.writer import Writer
from fleet_adapter.tools import cli

def swallow_a_signal(*arguments, **options):
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGTERM)
    return write(*arguments, **options)

write, Writer.add_message = Writer.add_message, swallow_a_signal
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


def test_no_flipped_bit_reads_back_as_other_data(tmp_path):
    roles = {topic: "radar_info" if kind == INFO else "objects" for topic, kind, *_ in INPUT}
    with new_bag(tmp_path / "out", "mcap", roles) as write:
        for topic, _, stamp, data in INPUT:
            write(topic, stamp, data)
    file = tmp_path / "out/out_0.mcap"
    whole, refused = file.read_bytes(), 0
    with file.open("rb") as stream:
        assert list(StreamReader(stream, validate_crcs=True).records)
    for bit in random.Random(1).sample(range(8 * len(whole)), 300):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        file.write_bytes(flipped)
        try:
            assert read(file) == INPUT
        except BagError:
            refused += 1
    assert refused > 100


@STORAGES
def test_bag_without_messages_opens(tmp_path, storage):
    with new_bag(tmp_path / "out", storage, {"/objects": "objects"}):
        pass
    assert read(tmp_path / "out") == read_bag(tmp_path / "out") == []
