import os
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

pytest.importorskip("rosbags", reason="the tests write bags with the pip extra `test`")

import zstandard
from bag_files import INPUT, STORAGES, edit_metadata, execute, read, write_bag
from codec import OBJECTS, read_bag
from helpers import ROOT
from zstandard import compress

from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording

BAGS = ROOT / "test/data/bags"


def split(tmp_path, storage="mcap", parts=None):
    """A bag whose metadata lists all of its 14 parts."""
    whole = write_bag(tmp_path / "in", INPUT, storage)
    whole.unlink()
    files = [
        write_bag(tmp_path / f"in_{n}", part, storage)
        for n, part in enumerate(parts or (INPUT[at : at + 2] for at in range(0, len(INPUT), 2)))
    ]
    edit_metadata(whole.parent, lambda m: m.update(relative_file_paths=[f.name for f in files]))
    return whole.parent, [file.rename(whole.parent / file.name) for file in files]


@pytest.mark.parametrize("name", ["cut_off", "unpacked", "no_index.mcap"])
def test_bags_as_people_have_them_give_all_frames(name):
    assert [kind for _, kind, *_ in read(BAGS / name)].count(OBJECTS) == 12


@STORAGES
def test_bag_of_the_first_release_opens_whole(storage):
    assert read(BAGS / f"sim_{storage}") == read_bag(BAGS / f"sim_{storage}") != []


@STORAGES
def test_parts_are_read_whatever_the_metadata_has_become(tmp_path, storage):
    bag, files = split(tmp_path, storage)
    recording = Recording(bag)
    assert (recording.start, recording.end) == (INPUT[0][2], INPUT[-1][2])
    assert read(bag) == INPUT
    assert read(bag, (INPUT[5][2], INPUT[20][2])) == [
        message for message in INPUT if INPUT[5][2] <= message[2] < INPUT[20][2]
    ]
    for file in files:
        file.rename(file.with_name(f"renamed_{file.name}"))
    assert read(bag) == INPUT
    for text in b"", b"\0" * 99, b"rosbag2_bagfile_information: [", b"[" * 5000, b"\xff":
        (bag / "metadata.yaml").write_bytes(text)
        assert read(bag) == INPUT
    (bag / "metadata.yaml").unlink()
    (bag / f"._{files[0].name}").write_text("macOS")
    assert read(bag) == INPUT


def test_parts_of_one_time_keep_their_numeric_order(tmp_path):
    bag, _ = split(tmp_path, parts=[[(topic, kind, 5, data)] for topic, kind, _, data in INPUT])
    assert [data for *_, data in read(bag)] == [data for *_, data in INPUT]


def test_overlapping_parts_are_merged_by_time(tmp_path):
    times = [time for _, _, time, _ in read(split(tmp_path, parts=[INPUT[::2], INPUT[1::2]])[0])]
    assert times == [time for _, _, time, _ in INPUT]


@STORAGES
@pytest.mark.parametrize("cut", ["", "packed", "plain"])
def test_part_that_is_both_packed_and_plain_is_read_once(tmp_path, storage, cut):
    files = {"plain": write_bag(tmp_path / "in", INPUT, storage)}
    files["packed"] = files["plain"].with_name(f"{files['plain'].name}.zstd")
    files["packed"].write_bytes(compress(files["plain"].read_bytes()))
    if cut:
        os.truncate(files[cut], files[cut].stat().st_size // 2)
    assert read(tmp_path / "in") == INPUT


def test_listed_file_that_is_missing_is_named(tmp_path):
    bag, files = split(tmp_path)
    files[3].unlink()
    with pytest.raises(BagError, match=r"lacks in_3\.mcap, which its metadata\.yaml lists"):
        Recording(bag)
    (bag / "metadata.yaml").unlink()
    assert read(bag) == INPUT[:6] + INPUT[8:]


def test_listed_messages_that_are_missing_are_named_beside_an_unlisted_part(tmp_path):
    file = write_bag(tmp_path / "in", INPUT, "sqlite3")
    shutil.copy(file, file.with_name("in_1.db3"))
    execute(file, "DELETE FROM messages WHERE id = 1")
    with pytest.raises(BagError, match=f"lacks 1 of . messages on {INPUT[0][0]}"):
        Recording(file.parent)


def test_copy_of_a_part_is_not_read_twice(tmp_path):
    file = write_bag(tmp_path / "in")
    shutil.copy(file, file.with_name("in_fixed.mcap"))
    with pytest.raises(BagError, match=r"in\.mcap and in_fixed\.mcap, which both hold"):
        Recording(file.parent)


@pytest.mark.parametrize("log", ["wal", "journal"])
def test_logs_of_a_power_loss_are_applied_and_the_bag_is_not_touched(tmp_path, log):
    file = write_bag(tmp_path / "in", INPUT, "sqlite3")
    last = (*INPUT[0][:2], INPUT[-1][2] + 1, b"last")
    with closing(sqlite3.connect(file)) as recorder:
        if log == "wal":
            recorder.execute("PRAGMA journal_mode = WAL")
            recorder.execute("INSERT INTO messages VALUES (NULL, 2, ?, ?)", last[2:])
            recorder.commit()
        else:  # A transaction that has reached the file, but not its end.
            recorder.execute("PRAGMA cache_size = 1")
            recorder.execute("UPDATE messages SET data = zeroblob(9000)")
        bag = shutil.copytree(file.parent, tmp_path / "left")
    before = {file: file.read_bytes() for file in bag.iterdir()}
    assert before[bag / f"in.db3-{log}"]
    assert read(bag) == INPUT + [last] * (log == "wal")
    assert {file: file.read_bytes() for file in bag.iterdir()} == before


def test_publishers_are_the_offered_profiles(tmp_path):
    file = write_bag(tmp_path / "in", INPUT, "sqlite3")
    two = yaml.safe_dump([{"reliability": 1, "depth": 5}, {"reliability": 2, "depth": 5}])
    execute(file, f"UPDATE topics SET offered_qos_profiles = '{two}' WHERE name = '/other'")
    publishers = {topic: count for (topic, _), count in Recording(file).publishers.items()}
    assert publishers == {"/other": 2} | {topic: 1 for topic, *_ in INPUT}


def test_zstd_frame_that_humble_leaves_open_goes_on_in_a_later_part(tmp_path):
    """Parts 0, 2 and 3 share a thread of the recorder, and only part 3 ends their frame."""
    bag, files = split(tmp_path, "sqlite3", [INPUT[at : at + 7] for at in range(0, 28, 7)])
    thread = zstandard.ZstdCompressor().compressobj()
    for number, file in enumerate(files):
        plain = file.read_bytes()
        if number == 1:
            packed = compress(plain)
        elif number == 3:
            packed = thread.compress(plain) + thread.flush()
        else:
            packed = thread.compress(plain.ljust(3 * 2**17, b"\0"))
            packed += thread.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        file.rename(f"{file}.zstd").write_bytes(packed)
    assert read(bag) == INPUT
    (bag / "in_0.db3.zstd").unlink()
    with pytest.raises(BagError, match=r"in_2\.db3\.zstd is cut off or damaged"):
        Recording(bag)
