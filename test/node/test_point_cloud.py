import math
import os
import tracemalloc
from random import Random

import numpy as np
import pytest
from bench import Bench, about_z, ns, odometry, radar_tracks, track, transforms, xyz
from encoders import (
    BOSCH,
    DATATYPES,
    SMARTMICRO,
    SMARTMICRO_TARGETS,
    point_cloud,
    point_type,
    points,
)
from helpers import ROOT, mutate

from fleet_adapter.node.wire import cdr
from fleet_adapter.node.wire.messages import POINT_CLOUD

PLAIN = point_type([("f4", "x y vx vy"), ("u2", "id")])
LEFT = transforms(("base_link", "radar", (2, 1, 0.5), about_z(math.pi / 2)))


def vehicle(fields="", more="", velocities="absolute"):
    keys = f"velocities: {velocities}, fields: {{id: id, vx: vx, vy: vy, {fields}}}, {more}"
    return f"radars: {{a: {{input: point_cloud, {keys}}}}}"


def some(count, kind=PLAIN, **columns):
    numbers = np.arange(count)
    return points(kind, **{"x": 10 + numbers, "y": 3, "vx": 4, "vy": 3, "id": numbers} | columns)


def send(rig, cloud, radar="a", frame_id="base_link", **options):
    rig.send(radar, point_cloud(ns(rig.now), frame_id, cloud, **options))
    return rig.last("tracks", radar) if any(rig.sent.values()) else None


def test_the_test_encoder_and_our_table_agree_with_rosbags():
    typesys = pytest.importorskip("rosbags.typesys", reason="rosdep lacks rosbags")
    store, data = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE), point_cloud(5, "r", some(3))
    assert bytes(store.serialize_cdr(store.deserialize_cdr(data, POINT_CLOUD), POINT_CLOUD)) == data
    assert cdr.encode(POINT_CLOUD, cdr.decode(POINT_CLOUD, data)) == data


@pytest.mark.parametrize("velocities", ["relative", "absolute"])
def test_what_a_cloud_lacks_is_as_in_radar_tracks(bench, velocities):
    limit = "max_lateral_speed: 7"
    tracks = f"radars: {{a: {{input: radar_tracks, velocities: {velocities}, {limit}}}}}"
    rigs, sideways = [bench(vehicle("", limit, velocities)), bench(tracks)], [3, 0, 7]
    lacking = {"size": xyz(), "classification": 0} | {
        f"{of}_covariance": [0] * 6 for of in ("position", "velocity", "acceleration")
    }
    for rig in rigs:
        rig.ego("tf_static", LEFT)
        rig.ego("odometry", odometry(0, 10 + 0j, 0.5))
    assert len(send(rigs[0], some(3, vx=[4, 0, 0], vy=sideways), frame_id="radar")) == 2
    sent = [track(n, 10 + n + 3j, 4 * (n == 0) + sideways[n] * 1j, **lacking) for n in range(3)]
    rigs[1].send("a", radar_tracks(0, "radar", *sent))
    assert rigs[0].sent == rigs[1].sent


def test_an_id_that_is_an_array_is_read_whole(bench):
    rig, cloud = bench(vehicle()), some(3, point_type([("f4", "x y vx vy"), ("16u1", "id")]), id=7)
    cloud["id"][:, 15] = range(3)
    assert [seen.uuid[15] for seen in send(rig, cloud)] == [0, 1, 2]
    assert not rig.manager.pipelines["a"].counters.duplicate_ids.count


def test_a_nan_leaves_no_trace_in_the_next_frame(bench):
    rig = bench(vehicle())
    for vx in 4, math.nan, 4:
        send(rig, some(3, vx=vx))
    before, _, after = rig.sent[rig.manager.pipelines["a"].outputs[1].topic]
    assert before == after


def test_any_types_padding_byte_order_and_rows_even_from_frame_to_frame(bench):
    rig, random = bench(vehicle()), Random(0)
    expected = send(rig, some(6))
    assert [(seen.position, seen.velocity) for seen in expected] == [
        (10 + n + 3j, pytest.approx(4 + 3j)) for n in range(6)
    ]
    for _ in range(60):
        order, offset, fields = random.choice("<>"), 0, {}
        for name in random.sample(["x", "y", "vx", "vy", "id", "other", "höhe"], 7):
            offset += random.randrange(4)
            kind = np.dtype((order + random.choice(DATATYPES), (3,) * (name == "other")))
            fields[name], offset = (kind, offset), offset + kind.itemsize
        cloud = some(6, np.dtype(fields)).reshape(random.choice([1, 2, 6]), -1)
        options = {"row_padding": random.randrange(5), "order": random.choice("<>")}
        for padding in 0, 0xAB:
            send(rig, cloud, padding=padding, **options)
    assert [(len(sent), len(set(sent))) for sent in rig.sent.values()] == [(121, 1)] * 2


def test_the_optional_fields(bench):
    kind = point_type([("f4", "x y up vx vy l w p"), ("u1", "id ok class")])
    fields = "z: up, length: l, width: w, existence: p, valid: ok, label: class"
    rig = bench(vehicle(fields, "labels: {3: CAR, 9: BUS}, classification_remap: {BUS: TRUCK}"))
    columns = {"up": 1, "l": [4, 9, 0, 3], "w": 1.5, "p": 0.5, "ok": [1, 0, 2, 1]}
    tracks = send(rig, some(4, kind, **columns, **{"class": [3, 3, 9, 1]}))
    assert [(seen.uuid[0], seen.size) for seen in tracks] == [
        (0, (4, 1.5, 2)),
        (2, (5, 1.5, 2)),
        (3, (3, 1.5, 2)),
    ]
    assert [seen.entry["classification"][0]["label"] for seen in tracks] == [1, 2, 0]
    assert tracks[0].entry["existence_probability"] == 0.5
    assert tracks[0].kinematics["pose_with_covariance"]["pose"]["position"]["z"] == 1
    assert rig.message("a") == "OK"
    assert len(send(rig, some(4, kind, ok=0))) == 0


@pytest.mark.parametrize(("is_dense", "count"), [(False, 1), (True, 2)])
def test_nan_is_an_empty_slot_only_in_a_cloud_that_says_so(bench, is_dense, count):
    rig = bench(vehicle())
    assert len(send(rig, some(2, x=[math.nan, 9]), is_dense=is_dense)) == count
    assert rig.report("a").values["frames with non-finite values"] == is_dense


def test_an_empty_cloud_needs_no_fields(bench):
    assert send(bench(vehicle()), np.zeros(0, np.dtype([]))) == []


def test_boschs_example():
    rig = Bench(ROOT / "config/bosch_off_highway.yaml")
    rig.ego("tf_static", LEFT)
    rig.ego("odometry", odometry(0, 3 + 0j))
    cloud = points(BOSCH, x=10, v_y=3, id_a=[7, 8], exist_probability=0.75, valid=[1, 0])
    [seen] = send(rig, cloud, "front", "radar")
    assert (seen.position, seen.velocity) == pytest.approx((2 + 11j, 0))
    assert (seen.uuid[0], seen.entry["existence_probability"]) == (7, 0.75)
    assert (BOSCH.itemsize, BOSCH.fields["v_x"][1], BOSCH.fields["id_a"][1]) == (64, 16, 44)


@pytest.mark.parametrize(
    ("radar", "columns"),
    [
        ("front", {"heading": math.pi / 2, "object_id": 7}),
        ("rear", {"heading": 90, "acceleration": 7}),
    ],
)
def test_smartmicros_example(radar, columns):
    rig = Bench(ROOT / "config/smartmicro.yaml")
    [seen] = send(rig, points(SMARTMICRO, x=[30], speed_absolute=8, length=4.5, **columns), radar)
    assert seen.velocity == pytest.approx(8j, abs=1e-6)
    assert (seen.uuid[0], seen.size) == (7, (4.5, 2, 2))


@pytest.mark.parametrize(
    ("cloud", "cause"),
    [
        (points(SMARTMICRO, heading=[90]), "a heading of 90 is not in rad; use fields.heading_deg"),
        (points(SMARTMICRO_TARGETS, x=[1]), "it holds raw detections"),
        (points(SMARTMICRO, x=np.ones(5001)), "5001 points are over the limit of 5000"),
    ],
)
def test_a_cloud_that_cannot_be_used_is_refused_with_the_reason(cloud, cause):
    rig = Bench(ROOT / "config/smartmicro.yaml")
    assert send(rig, cloud, "front") is None
    assert cause in rig.message("front")


def test_a_missing_field_is_named_with_those_that_exist(bench):
    rig = bench(vehicle("z: up"))
    send(rig, points(point_type([("f4", "x y vx vy track_id")]), x=[1]))
    assert rig.message("a").endswith(
        "no field 'id' for id, 'up' for z; it has 'x', 'y', 'vx', 'vy', 'track_id'"
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"width": 4}, "do not fit"),
        ({"height": 2**32 - 1, "width": 2**32 - 1}, "do not fit"),
        ({"height": 2**20, "row_step": 0}, "do not fit"),
        ({"point_step": 0}, "do not fit"),
        ({"point_step": 12}, "no field 'id' for id, 'vy' for vy"),
        ({"point_step": 2**32 - 1}, "over the limit of 65536"),
        ({"fields": [{"name": "x", "offset": 0, "datatype": 7, "count": 1}] * 257}, "limit of 256"),
    ],
)
def test_wrong_sizes_are_named_without_a_large_allocation(bench, changes, cause):
    rig, content = bench(vehicle()), cdr.decode(POINT_CLOUD, point_cloud(0, "base_link", some(3)))
    data = cdr.encode(POINT_CLOUD, content | changes)
    tracemalloc.start()
    rig.send("a", data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert cause in rig.message("a")
    assert peak < 50_000


def test_every_truncation_is_dropped(bench):
    rig, data = bench(vehicle()), point_cloud(0, "base_link", some(2))
    rig.send("a", data)
    for length in range(len(data)):
        rig.send("a", data[:length])
    assert rig.report("a").values["frames dropped: undecodable"] == len(data)


def test_mutated_messages_never_raise_and_leave_no_trace(bench):
    """FUZZ_ROUNDS makes the run longer."""
    kind = point_type([("f4", "x y vx vy id ok"), ("f8", "class")])
    rig, random = bench(vehicle("valid: ok, label: class") + "\nmerge:"), Random(0)
    radar, rounds = rig.manager.pipelines["a"], int(os.environ.get("FUZZ_ROUNDS", 2000))
    seeds = [
        point_cloud(ns(0), "base_link", some(count, kind, ok=1).reshape(rows, -1), order=order)
        for count, rows in ((1, 1), (12, 1), (40, 4))
        for order in "<>"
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
