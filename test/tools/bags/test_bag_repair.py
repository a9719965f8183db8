import os
import random
import shlex

import pytest
from bag_files import INPUT, STORAGES, edit_metadata, read, write_bag
from helpers import cli
from zstandard import compress

from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.repair import repair
from fleet_adapter.tools.bags.writer import new_bag

NOISE = random.Random(1)
MESSAGES = [("/a", "radar_msgs/msg/RadarTracks", t, NOISE.randbytes(9000)) for t in range(400)]


def record(bag, storage):
    with new_bag(bag, storage, {"/a": "radar_tracks"}) as write:
        for topic, _, time, data in MESSAGES:
            write(topic, time, data)
    return next(bag.glob("*_0.*"))


@STORAGES
@pytest.mark.parametrize("packed", [False, True])
def test_advised_repair_saves_what_precedes_the_cut(tmp_path, storage, packed):
    file = record(tmp_path / "it's", storage)
    if packed:
        file = file.rename(f"{file}.zstd")
        file.write_bytes(compress(file.read_bytes()))
    os.truncate(file, file.stat().st_size * 3 // 4 + 1)
    before = file.read_bytes()
    with pytest.raises(BagError, match=f"{file.name} is cut off or damaged") as caught:
        read(file.parent)
    _, *command = shlex.split(str(caught.value).partition("read with: ")[2])
    done = cli(*command)
    saved = read(tmp_path / "it's_repaired")
    assert f"saved {len(saved)} messages" in done.stdout
    assert len(saved) > 200
    assert saved == MESSAGES[: len(saved)]
    assert file.read_bytes() == before


@STORAGES
def test_repair_goes_on_after_a_hole(tmp_path, storage):
    file = record(tmp_path / "in", storage)
    with file.open("r+b") as stream:
        stream.seek(2**19)
        stream.write(bytes(2**16))
    with pytest.raises(BagError, match="damaged"):
        read(file)
    repair(file, tmp_path / "out")
    saved = read(tmp_path / "out")
    assert len(saved) > 250
    assert saved[-250:] == MESSAGES[-250:]


@STORAGES
def test_repair_keeps_whole_parts_and_drops_an_empty_one(tmp_path, storage):
    file = write_bag(tmp_path / "in", INPUT, storage)
    file.with_stem("in_1").touch()
    with pytest.raises(BagError, match=r"in_1\.\w+ is cut off or damaged \(it holds no data\)"):
        read(file.parent)
    repair(file.parent, tmp_path / "out")
    assert read(tmp_path / "out") == INPUT
    with pytest.raises(BagError, match=r"Nothing in .* can be read"):
        repair(file.with_stem("in_1"), tmp_path / "nothing")
    assert not (tmp_path / "nothing").exists()


def test_repair_names_a_listed_part_that_is_missing(tmp_path):
    file = write_bag(tmp_path / "in")
    edit_metadata(file.parent, lambda metadata: metadata["relative_file_paths"].append("in_1.mcap"))
    assert repair(file.parent, tmp_path / "out") == [
        f"in.mcap is whole: saved {2 * len(INPUT)} messages",
        "in_1.mcap is missing, although metadata.yaml lists it",
    ]
