import math
import os
from random import Random

import pytest
from bench import about_z, ns, transforms, xyz
from encoders import tracked_object, tracked_objects
from helpers import mutate

from fleet_adapter.node import objects as rows
from fleet_adapter.node.inputs.track_ids import topic_hash
from fleet_adapter.node.wire.messages import TRACKED_OBJECTS

FILE = "radars: {a: {input: tracked_objects, classification_remap: {BUS: TRUCK}}}"
LEFT = transforms(("base_link", "radar", (2, 1, 0.5), about_z(math.pi / 2)))


@pytest.fixture
def convert(bench):
    def convert(*objects, frame_id="radar", mount=LEFT):
        rig = bench(FILE)
        rig.ego("tf_static", mount)
        rig.send("a", tracked_objects(ns(0), frame_id, *objects))
        assert rig.message("a") == "OK"
        return rig.last("tracks", "a"), rig.last("detections", "a")

    return convert


def test_the_pose_is_transformed_and_the_twist_stays_in_the_objects_frame(convert):
    sent = tracked_object(
        7, 20 + 0j, 3 + 4j, yaw=0.5, acceleration=1j, yaw_rate=0.25, existence=0.5
    )
    tracks, [detected] = convert(sent)
    [seen], kinematics = tracks, sent["kinematics"]
    assert (tracks.stamp, tracks.frame_id) == (ns(0), "base_link")
    assert (seen.position, seen.velocity) == pytest.approx((2 + 21j, -4 + 3j))
    assert seen.yaw == pytest.approx(0.5 + math.pi / 2)
    assert seen.covariance("pose") == pytest.approx([4, 0, 1])
    for block, vector in ("twist", "twist"), ("acceleration", "accel"):
        ours, theirs = (of[f"{block}_with_covariance"] for of in (seen.kinematics, kinematics))
        assert ours[vector]["linear"] == pytest.approx(theirs[vector]["linear"])
        assert seen.covariance(block) == pytest.approx([1, 0, 4])
    twist = seen.kinematics["twist_with_covariance"]
    assert (twist["twist"]["angular"], twist["covariance"][35]) == (xyz(z=0.25), 0.25)
    assert (seen.size, seen.entry["existence_probability"]) == ((4, 2, 1.5), 0.5)
    assert detected.kinematics["has_position_covariance"]
    salt = topic_hash("/fleet_adapter/a/input/objects") << 32
    assert seen.uuid == (7 ^ salt).to_bytes(16, "little")


def test_an_upside_down_mount_mirrors_headings_and_yaw_rates(convert):
    mount = transforms(("base_link", "radar", (0, 0, 1), (1, 0, 0, 0)))
    [seen], _ = convert(tracked_object(1, 9 + 2j, 3 + 3j, yaw_rate=0.5), mount=mount)
    assert (seen.position, seen.yaw) == pytest.approx((9 - 2j, -math.pi / 4))
    assert seen.kinematics["twist_with_covariance"]["twist"]["angular"]["z"] == -0.5


@pytest.mark.parametrize("length", range(1, 9))
def test_any_classes_shapes_and_flags_after_any_frame_id(convert, length):
    name = "r" * length
    tracks, detections = convert(
        tracked_object(1, 1 + 0j, classes=[(3, 0.75), (6, 0.25), (99, 0)], availability=1),
        tracked_object(2, 2 + 0j, classes=[], size=(0, 0, 1), shape=2, footprint=[0j, 1j, 1 + 0j]),
        tracked_object(3, 3 + 0j, size=(0.5, 0, 1.75), shape=1, availability=0, is_stationary=True),
        frame_id=name,
        mount=transforms(("base_link", name, (0, 0, 0), about_z(0))),
    )
    for output in tracks, detections:
        assert [seen.position for seen in output] == [1, 2, 3]
        assert [seen.size for seen in output] == [(4, 2, 1.5), (5, 2, 1), (0.5, 0.5, 1.75)]
        labels = [[entry["label"] for entry in seen.entry["classification"]] for seen in output]
        assert labels == [[2, 6, 0], [], [1]]
        assert [seen.kinematics["orientation_availability"] for seen in output] == [1, 2, 0]
    assert [seen.kinematics["is_stationary"] for seen in tracks] == [False, False, True]


def test_a_size_that_an_adapter_has_filled_in_is_not_taken_as_measured(bench):
    sizes = (5, 2, 2), (1.8, 1.8, 1), (0, 0, 0), (5, 1.8, 2)
    data = tracked_objects(0, "base_link", *(tracked_object(size=size) for size in sizes))
    objects = bench(FILE).manager.pipelines["a"].reader.decode(data).objects
    assert objects.values[rows.SIZE_MEASURED].tolist() == [0, 0, 0, 1]


def test_big_endian_gives_the_same(bench):
    from codec import decode, encode

    rig, data = bench(FILE), tracked_objects(9, "base_link", *map(tracked_object, range(3)))
    for little_endian in True, False:
        rig.send("a", encode(decode(data, TRACKED_OBJECTS), little_endian))
    assert [(len(sent), len(set(sent))) for sent in rig.sent.values()] == [(2, 1)] * 2


def test_a_frame_that_moves_against_the_vehicle_is_named(bench):
    rig = bench(FILE)
    rig.send("a", tracked_objects(ns(0), "map", tracked_object()))
    assert rig.message("a").startswith("no transform between map and base_link")


def test_cut_and_oversized_frames_are_named(bench):
    rig, data = bench(FILE), tracked_objects(0, "base_link", tracked_object(1), tracked_object(2))
    for length in range(len(data)):
        rig.send("a", data[:length])
    assert rig.report("a").values["frames dropped: undecodable"] == len(data)
    rig.send("a", data[:28] + (5001).to_bytes(4, "little") + data[32:])
    assert "5001 objects are over the limit of 5000" in rig.message("a")


def test_mutated_messages_never_raise_and_leave_no_trace(bench):
    """FUZZ_ROUNDS makes the run longer."""
    rig, random = bench(FILE + "\nmerge:"), Random(0)
    radar, rounds = rig.manager.pipelines["a"], int(os.environ.get("FUZZ_ROUNDS", 1500))
    odd = tracked_object(3, classes=[(1, 0.5)] * 3, footprint=[1j])
    seeds = [
        tracked_objects(ns(0), "base_link", *objects)
        for objects in ([], [tracked_object(1), tracked_object(2)], [odd, tracked_object()])
    ]
    rig.send("a", seeds[2])
    for step in range(rounds):
        rig.until(step / 200)
        rig.send("a", mutate(random, random.choice(seeds)))
    rig.send("a", seeds[2])
    assert min(radar.counters.converted.count, radar.counters.undecodable.count) > rounds / 20
    assert radar.counters.crashed.count == rig.manager.merger.counters.crashed.count == 0
    first, *_, last = rig.sent[radar.outputs[1].topic]
    assert first == last
