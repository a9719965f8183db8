import os
import struct
import tracemalloc
from random import Random

import pytest
from codec import DETECTIONS, INFO, OBJECTS, STORE, TRACKS, decode, encode, plain
from frames import random_message
from helpers import frame, mutate, outputs

from fleet_adapter.config import LABELS
from fleet_adapter.node.wire import cdr
from fleet_adapter.node.wire.frame import MAX_CLASSES, MAX_OBJECTS
from fleet_adapter.simulation.drivers import radar_info
from fleet_adapter.tools.bags.description import type_hash

HASHES = {
    OBJECTS: "7d0bbbf85f7f8257fa79551dd1850550f52ad5bcd83584ae8b34dbc0b453adf5",
    INFO: "1117c94b7c9e4d466eb7967542c23b1d6f49994bf2f1f6d16e922bfc2bb90412",
    DETECTIONS: "2facd6b15786cbd1f720cdd23d22e6d60d2e7e83b8dff8fd401330e24edb187b",
    TRACKS: "3559bd4e62ce8a4d96e32720c02bbe656cc090bb2b3f3f91f52a7c3ab095417a",
}


@pytest.fixture
def latched(pipeline):
    pipeline.on_radar_info(radar_info(0, ""), 0)
    return pipeline


@pytest.mark.parametrize("message", HASHES)
def test_table_has_autowares_type_hash(message):
    assert type_hash(message) == f"RIHS01_{HASHES[message]}"


def test_labels_have_autowares_numbers():
    for kind in "sensing_msgs/msg/Radar", "perception_msgs/msg/Object":
        constants = STORE.types[f"autoware_{kind}Classification"]
        assert [getattr(constants, label) for label in LABELS] == list(range(12))


@pytest.mark.parametrize("length", range(9))
def test_dictionary_codec_agrees_with_rosbags(length):
    for message in (
        random_message(Random(length), "x" * length, [2, 0, 1]),
        decode(radar_info(5, "x" * length), INFO),
    ):
        assert cdr.encode(message.__msgtype__, plain(message)) == encode(message)
        for little_endian in True, False:
            assert cdr.decode(message.__msgtype__, encode(message, little_endian)) == plain(message)


@pytest.mark.parametrize("class_counts", [[], [2, 2], [0, 3, 1]])
def test_every_truncation_is_dropped(latched, class_counts):
    data = encode(random_message(Random(0), "base_link", class_counts))
    assert not any(outputs(latched, data[:length]) for length in range(len(data)))
    assert latched.counters.undecodable.count == len(data)


def test_every_truncated_radar_info_is_counted(pipeline):
    data = radar_info(0, "radar")
    for length in range(len(data)):
        pipeline.on_radar_info(data[:length], 0)
    assert pipeline.counters.undecodable_radar_info.count == len(data)
    assert pipeline.latch.latest is None


@pytest.mark.parametrize(
    ("offset", "patch", "cause"),
    [
        (0, b"\x00\x07", "unknown encapsulation 0x0007"),
        (12, struct.pack("<I", 2**32 - 1), "cut short"),
        (16, b"\xff", "not UTF-8"),
        (25, b"x", "no terminator"),
        (28, struct.pack("<I", 4), "cut short"),
        (28, struct.pack("<I", MAX_OBJECTS), "cut short"),
        (28, struct.pack("<I", 2**32 - 1), "over the limit of 5000"),
        (256, struct.pack("<I", 2**32 - 1), "cut short"),
    ],
)
def test_bad_frame_is_dropped_with_its_cause_and_no_large_allocation(latched, offset, patch, cause):
    data = frame()
    data = data[:offset] + patch + data[offset + len(patch) :]
    tracemalloc.start()
    sent = outputs(latched, data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sent == []
    assert cause in latched.counters.undecodable.detail
    assert peak < 50_000


def test_memory_of_huge_frames_is_given_back(latched):
    frames = [frame(count) for count in (2000, 3500, MAX_OBJECTS)]
    outputs(latched, frame())
    tracemalloc.start()
    assert all(outputs(latched, data) for data in frames)
    outputs(latched, frame())
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < peak / 100


def test_limits_are_inclusive(latched):
    one = encode(random_message(Random(0), "frame", [MAX_CLASSES]))
    largest = one[:24] + struct.pack("<I", MAX_OBJECTS) + one[28:] * MAX_OBJECTS
    assert len(outputs(latched, largest)[1]) == 28 + MAX_OBJECTS * (1072 + 8 * MAX_CLASSES)
    assert outputs(latched, frame(MAX_OBJECTS + 1)) == []
    assert outputs(latched, encode(random_message(Random(0), "", [1, MAX_CLASSES + 1]))) == []
    assert "65 classes are over the limit" in latched.counters.undecodable.detail


def test_mutated_messages_never_raise_and_always_decode(latched):
    """FUZZ_ROUNDS makes the run longer."""
    random, rounds = Random(0), int(os.environ.get("FUZZ_ROUNDS", 5000))
    seeds = [
        encode(random_message(random, "x" * length, class_counts), little_endian)
        for length in (0, 4, 9)
        for class_counts in ([], [0], [8, 8], [1, 0, 3])
        for little_endian in (True, False)
    ]
    healthy, info = outputs(latched, frame()), radar_info(0, "radar")
    for _ in range(rounds):
        latched.on_radar_info(mutate(random, info), 0)
        if sent := outputs(latched, mutate(random, random.choice(seeds))):
            detections, tracks = decode(sent[0], DETECTIONS), decode(sent[1], TRACKS)
            assert len(detections.objects) == len(tracks.objects)
    assert min(latched.counters.converted.count, latched.counters.undecodable.count) > rounds / 10
    assert latched.counters.crashed.count == 0
    assert outputs(latched, frame()) == healthy
