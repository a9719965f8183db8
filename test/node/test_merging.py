"""Which objects the merged output has, with which values and UUIDs."""

import cmath
import math
import runpy
import sys

import numpy as np
import pytest
from bench import about_z, ns, odometry, radar_tracks, track, transforms, xyz
from helpers import ROOT, frame

from fleet_adapter.config import LABELS, load_vehicle
from fleet_adapter.node.events.report import Level
from fleet_adapter.node.merging import MAX_MERGED
from fleet_adapter.node.merging.fates import FATES
from fleet_adapter.node.merging.neighbours import neighbours
from fleet_adapter.node.wire import cdr
from fleet_adapter.node.wire.messages import RADAR_OBJECTS
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import merged_tracks
from fleet_adapter.simulation.score import score

sys.path.append(str(ROOT / "benchmarks"))
from concatenation import score_concatenation

NUSCENES = ROOT.parent / "shared/real/nuscenes"
THREE = "merge:\nradars: {a: , b: , c: }"
WALKER = {"size": 0.6 + 0.6j, "velocity": 1 + 0j}


@pytest.fixture
def rig(bench):
    return bench(THREE)


def step(bench, **frames):
    """Send each radar's frame, and return the merged tracks."""
    for radar, changes in frames.items():
        bench.frame(radar, **changes if isinstance(changes, dict) else {"position": changes})
    bench.until(bench.now + 0.05)
    return bench.last()


def positions(message):
    return sorted((seen.position for seen in message), key=lambda p: (p.real, p.imag))


def own_uuid(bench, radar):
    return bench.last("tracks", radar)[0].uuid


def test_an_object_has_all_values_of_the_surest_radar(rig):
    sure = {"position": [30.4 + 0.2j], "variance": 0.01}
    [merged] = step(rig, a={"position": [30 + 0j], "variance": 0.2}, b=sure, c=[29.8 + 0j])
    [own] = rig.last("tracks", "b")
    assert merged.entry == own.entry | {"object_id": merged.entry["object_id"]}
    assert rig.last("detections")[0].entry == rig.last("detections", "b")[0].entry
    assert rig.report("merged").values["doubles removed"] == 2


def test_the_choice_does_not_flicker(rig):
    for number in range(10):
        a, b = (0.1, 0.13) if number % 2 == 0 else (0.13, 0.1)
        frames = {
            "a": {"position": [30 + 0j], "variance": a},
            "b": {"position": [30.3 + 0j], "variance": b},
        }
        assert positions(step(rig, **frames)) == [30]


@pytest.mark.parametrize(
    ("a", "b", "count"),
    [
        ([30 + 0j, 30.1 + 0j], [], 2),
        ([30 + 0j, 30.2 + 0j], [30.1 + 0j], 2),
        ([30 + 0j], [30 + 3.3j], 2),
        ([3.3j], [6.6j], 2),
        ([30 + 0j], [36 + 0j], 2),
        ([30 + 0j], {"position": [30 + 0j], "velocity": -10 + 0j}, 2),
        ({"position": [10 + 0j], **WALKER}, {"position": [10 + 1.6j], **WALKER}, 2),
        ({"position": [10 + 0j], **WALKER}, {"position": [10.5 + 0j], "velocity": 1 + 0j}, 2),
        ([150 + 0j], [150 + 2.5j], 1),
        ({"position": [20 + 4j], "size": 14 + 2.5j}, {"position": [23 + 4j], "size": 13 + 2.5j}, 1),
    ],
)
def test_only_what_is_clearly_one_object_is_joined(rig, a, b, count):
    assert len(step(rig, a=a, b=b or {"count": 0})) == count


def test_frames_are_moved_to_the_newest_stamp_by_both_motions(rig):
    rig.ego("odometry", odometry(0, 20 + 0j, 0.3))
    rig.frame("a", -0.1, position=[50 + 10j], velocity=[5j])
    merged = step(rig, b=[-40 + 0j])
    turn = cmath.rect(1, 0.03)
    travelled = 20 / 0.3j * (turn - 1)
    assert merged.stamp == ns(0)
    assert positions(merged) == pytest.approx([-40, (50 + 10.5j - travelled) / turn], abs=1e-3)
    assert merged[0].velocity == pytest.approx(5j / turn)
    assert merged[0].covariance("twist") == pytest.approx(
        rig.last("tracks", "a")[0].covariance("twist")
    )


def test_without_odometry_objects_stay_and_the_status_says_so(rig):
    rig.frame("a", -0.1, position=[50 + 0j])
    assert positions(step(rig, b=[-40 + 0j], c=[9j])) == [-40, 9j, 50]
    assert rig.message("merged") == "no odometry on /localization/kinematic_state"


def test_another_frame_is_transformed_or_left_out(rig):
    turned = {"position": [10 + 0j], "velocity": [3 + 0j], "frame_id": "radar"}
    assert positions(step(rig, a=turned, b=[50 + 0j])) == [50]
    assert rig.report("a").status.level == rig.report("merged").status.level == Level.WARN
    assert rig.manager.pipelines["a"].queue.unknown.cause.code == "no_transform"
    rig.ego("tf_static", transforms(("base_link", "radar", (1, 2, 0), about_z(math.pi / 2))))
    merged, own = step(rig, a=turned, b=[50 + 0j])[0], rig.last("tracks", "a")[0]
    assert (merged.position, merged.velocity, own.position) == pytest.approx((1 + 12j, 3j, 10))
    xx, xy, yy = own.covariance("pose")
    assert merged.covariance("pose") == pytest.approx([yy, -xy, xx])
    assert rig.message("a") == "OK"


def test_both_kinds_of_radar_reach_one_list(bench):
    rig = bench("merge:\nradars: {a: , t: {input: radar_tracks, velocities: absolute}}")
    rig.send("t", radar_tracks(0, "base_link", track(1, 30 + 0j, 10 + 0j), track(2, -9 + 0j)))
    merged = step(rig, a=[30.2 + 0j, 70 + 0j])
    assert positions(merged) == [-9, 30.2, 70]
    for message in merged, rig.last("detections"):
        assert [len(seen.entry["classification"]) for seen in message] == [8, 8, 1]


def test_an_object_keeps_its_first_uuid_from_radar_to_radar(rig):
    nothing, here = {"count": 0}, [30 + 0j]
    [first] = step(rig, b=here)
    assert first.uuid == own_uuid(rig, "b")
    for a, b, c in (
        (here, here, nothing),
        (here, nothing, nothing),
        (here, nothing, here),
        (nothing, nothing, here),
    ):
        assert [seen.uuid for seen in step(rig, a=a, b=b, c=c)] == [first.uuid]


def test_a_reused_id_never_takes_another_objects_uuid(rig):
    [first] = step(rig, a=[30 + 0j], b=[30 + 0j])
    step(rig, a={"count": 0}, b=[30 + 0j])
    uuids = {seen.position: seen.uuid for seen in step(rig, a=[60 + 0j], b=[30 + 0j])}
    assert uuids[30] == first.uuid != uuids[60]
    [leapt] = step(rig, a=[-60 + 0j], b={"count": 0})
    step(rig, a={"count": 0})
    [again] = step(rig, a=[90j])
    assert len({*uuids.values(), leapt.uuid, again.uuid}) == 4


def test_a_track_that_returns_to_its_place_has_its_uuid_again(rig):
    [first] = step(rig, a=[30 + 0j])
    rig.until(2)
    assert [seen.uuid for seen in step(rig, a=[30 + 0j])] == [first.uuid]


def test_after_a_split_each_has_its_own_uuid(rig):
    step(rig, b=[30 + 0j])
    for aside in range(6):
        merged = step(rig, a=[30 + 1j * aside], b=[30 + 0j])
    assert [seen.uuid for seen in merged] == [own_uuid(rig, "a"), own_uuid(rig, "b")]


def test_no_uuid_is_twice_whatever_the_radars_send(rig):
    random = np.random.default_rng(0)
    for _ in range(300):
        frames = {
            radar: {
                "position": list(random.normal(20, 1.5, 8).view(complex)),
                "id": random.integers(6, size=4),
            }
            for radar in "abc"
            if random.random() < 0.8
        }
        merged = step(rig, **frames)
        assert len({seen.uuid for seen in merged}) == len(merged) >= 4


def test_nan_neither_spreads_nor_hides_what_has_a_place(rig):
    broken = {
        "position": [complex(math.nan), 30 + 0j, 60 + 0j],
        "size": complex(math.nan),
        "variance": math.inf,
    }
    merged = step(rig, a=broken, b=[30.1 + 0j])
    assert positions(merged) == [30.1, 60]
    assert "nan" not in str([seen.entry for seen in merged]).replace("covariance", "")
    assert (merged[0].size[0], rig.last("detections")[0].kinematics["has_position_covariance"]) == (
        5,
        False,
    )


def test_keep_applies_with_its_limits_included(bench, vehicle_file):
    keep = "detections: {min_speed: 5, min_range: 50}, tracks: {max_range: 50, labels: [TRUCK]}"
    rig = bench(f"merge: {{keep: {{{keep}}}}}\nradars: {{a: }}")
    frame = {
        "position": [30 + 40j, 49 + 0j, 60 + 0j, 10 + 0j],
        "velocity": [3 + 4j, 9 + 0j, 4.9 + 0j, 0j],
        "label": ["TRUCK", "TRUCK", "TRUCK", "CAR"],
    }
    assert positions(step(rig, a=frame)) == [30 + 40j, 49]
    assert positions(rig.last("detections")) == [30 + 40j]
    rig.manager.configure(load_vehicle(vehicle_file("merge:\nradars: {a: }")))
    assert len(step(rig, a=frame)) == 4


def test_a_radar_over_the_limit_loses_its_own_far_objects(rig):
    merged = step(rig, a={"count": MAX_MERGED}, b=[-900 + 0j])
    assert (len(merged), merged[-1].position) == (MAX_MERGED, -900)
    assert "1 far objects of a" in rig.message("merged")
    assert rig.message("b") == "OK"


def test_own_outputs_are_written_only_when_wanted(rig):
    radar = rig.manager.pipelines["a"]
    radar.outputs[0].wanted = radar.outputs[1].wanted = False
    assert len(step(rig, a=[30 + 0j])) == 1
    rig.manager.choose_urgency()
    assert not radar.frames.urgent
    radar.outputs[1].wanted = True
    step(rig, a=[30 + 0j])
    assert [len(rig.messages(role, "a")) for role in ("detections", "tracks")] == [0, 1]
    rig.manager.choose_urgency()
    assert radar.frames.urgent


def labels_of(seen):
    best = max(seen.entry["classification"], key=lambda entry: entry["probability"])
    return LABELS[best["label"]]


def test_an_echo_between_two_cars_does_not_make_them_one(rig):
    assert len(step(rig, a=[30 + 0j], b=[30 + 3.5j], c=[30 + 1.75j])) == 2


@pytest.mark.parametrize("walk", [1.2, 1.2j, -0.9])
@pytest.mark.parametrize("size", [0.6 + 0.6j, 4.5 + 1.8j])
def test_a_walker_is_not_joined_to_a_post(rig, walk, size):
    post = {"position": [15 + 0j], "velocity": 0j, "size": size, "variance": 0.001}
    merged = step(rig, a=post, b={"position": [15.2 + 0j], "velocity": complex(walk), "size": size})
    assert sorted(abs(seen.velocity) for seen in merged) == pytest.approx([0, abs(walk)])


def test_when_the_surest_radar_stops_another_takes_over(rig):
    for _ in range(4):
        step(rig, a={"position": [30 + 0j], "variance": 0.001}, b=[30.3 + 0j])
    for _ in range(5):
        assert positions(step(rig, b=[30.3 + 0j])) == positions(rig.last("detections")) == [30.3]


def test_a_measurement_beats_a_surer_prediction(rig):
    predicted = {"position": [30 + 0j], "variance": 0.001, "predicted": np.array([True])}
    assert positions(step(rig, a=predicted, b=[30.3 + 0j])) == [30.3]


MIXED = "radars: {a: , t: {input: radar_tracks, velocities: absolute}}"
SURE = {"position_covariance": [0.001, 0, 0, 0.001, 0, 1]}


def test_a_classless_radar_that_is_surest_takes_no_class_away(bench):
    rig = bench("merge:\n" + MIXED)
    classless = track(1, 30 + 0j, 10 + 0j, classification=32000, **SURE)
    rig.send("t", radar_tracks(0, "base_link", classless))
    [seen] = step(rig, a=[30.2 + 0j])
    assert (seen.position, labels_of(seen)) == (30, "CAR")


def test_an_ars408s_constant_size_neither_keeps_a_truck_double_nor_shrinks_it(bench):
    rig = bench("merge:\n" + MIXED)
    rear_end = track(1, 37 + 0j, 10 + 0j, size=xyz(1.8 + 1.8j, 1), **SURE)
    rig.send("t", radar_tracks(0, "base_link", rear_end))
    [seen] = step(rig, a={"position": [40 + 0j], "size": 14 + 2.5j, "label": ["TRUCK"]})
    assert (seen.position, seen.size[:2]) == (37, (14, 2.5))


def test_an_object_without_classes_gets_one(rig):
    header, entry = cdr.decode(RADAR_OBJECTS, frame(1, ns(0))).values()
    content = {"header": header, "objects": [entry[0] | {"classifications": []}]}
    rig.send("a", cdr.encode(RADAR_OBJECTS, content))
    assert step(rig)[0].entry["classification"] == [{"label": 0, "probability": 1}]


@pytest.mark.parametrize(
    ("speed", "variance", "flagged"), [(10, 1, True), (10, 0, False), (1, 1, False)]
)
def test_a_position_covariance_is_flagged_only_where_it_helps(bench, speed, variance, flagged):
    rig = bench("merge:\n" + MIXED)
    sent = track(velocity=complex(speed), velocity_covariance=[variance, 0, 0, variance, 0, 0])
    rig.send("t", radar_tracks(0, "base_link", sent))
    step(rig)
    flags = [
        rig.last("detections", of)[0].kinematics["has_position_covariance"] for of in ("t", None)
    ]
    assert flags == [True, flagged]


@pytest.mark.parametrize("apart", [3.3j, 9, 40])
def test_uuids_stay_with_their_cars_when_a_radar_swaps_the_ids(rig, apart):
    cars, uuids = {"position": [30 + 0j, 30 + 0j + apart], "velocity": 0j}, []
    for ids in [1, 2], [1, 2], [2, 1], [2, 1]:
        rig.ego("odometry", odometry(rig.now))
        uuids.append([seen.uuid for seen in step(rig, a=cars | {"id": ids})])
    assert uuids == uuids[:1] * 4


def test_an_id_that_was_renamed_and_then_reused_gives_another_uuid(rig):
    [car] = step(rig, a={"position": [30 + 0j], "velocity": 0j, "id": [1]})
    for ids in [1, 2], [2]:  # The radar sees something else as 2, and then calls the car so.
        rig.ego("odometry", odometry(rig.now))
        step(rig, a={"position": [30 + 0j, 60 + 0j][: len(ids)], "velocity": 0j, "id": ids})
    same, other = step(rig, a={"position": [30 + 0j, 31 + 0j], "velocity": 0j, "id": [2, 1]})
    assert same.uuid == car.uuid != other.uuid


@pytest.mark.parametrize("seed", range(4))
def test_no_message_has_a_uuid_twice_however_radars_reuse_their_ids(rig, seed):
    random, places = np.random.default_rng(seed), 30 + np.array([0, 1, 2.2, 5, 9j, 20])
    ids = {radar: np.arange(len(places)) for radar in "abc"[: 1 + seed % 3]}
    for _ in range(150):
        rig.ego("odometry", odometry(rig.now))
        frames = {}
        for radar, own in ids.items():
            if random.random() < 0.7:
                swapped = random.choice(len(own), 2, replace=False)
                own[swapped] = own[swapped[::-1]]
            seen = random.random(len(own)) < 0.9
            frames[radar] = {"position": places[seen], "velocity": 0j, "id": own[seen]}
            if random.random() < 0.2:  # A track gets an id that is new.
                own[random.integers(len(own))] = own.max() + 1
        uuids = [seen.uuid for seen in step(rig, **frames)]
        assert len(set(uuids)) == len(uuids)


@pytest.mark.parametrize("outage", [0.3, 1, 10])
def test_no_uuid_passes_to_another_object_after_an_outage(rig, outage):
    [first] = step(rig, a=[30 + 0j])
    rig.until(outage)
    [other] = step(rig, a=[45 + 0j])
    assert other.uuid != first.uuid


@pytest.mark.parametrize(
    "absurd", [{"position": 1e30}, {"position": 1e308}, {"velocity": 1e5j}, {"size": 1e9}]
)
def test_absurd_objects_are_left_out_and_counted_and_disturb_no_other(rig, absurd):
    step(rig, b=[30 + 0j])
    [before] = step(rig, b=[30 + 0j], c=[30 + 0j])
    changes = {"position": [60 + 0j]} | {name: [complex(value)] for name, value in absurd.items()}
    rig.frame("b", count=0)
    assert [seen.uuid for seen in step(rig, a=changes, c=[30 + 0j])] == [before.uuid]
    assert rig.report("merged").values["absurd objects left out"] == 1
    assert rig.message("a").startswith("values out of range")


def test_a_radar_that_is_not_merged_is_still_converted(bench, vehicle_file):
    rig = bench("merge:\nradars: {a: {merged: false}, b: }")
    assert positions(step(rig, a=[30 + 0j], b=[60 + 0j])) == [60]
    assert (positions(rig.last("tracks", "a")), rig.message("a")) == ([30], "OK")
    rig.manager.configure(load_vehicle(vehicle_file("merge:\nradars: {a: , b: }")))
    assert positions(step(rig, a=[30 + 0j], b=[60 + 0j])) == [30, 60]


@pytest.mark.parametrize("seed", range(6))
def test_a_further_radar_takes_no_object_class_or_motion_away(bench, seed):
    """Two radars see some of 30 road users. A third has echoes anywhere, and reuses its ids."""
    random, rig = np.random.default_rng(seed), bench(THREE)
    places = (10 + 12 * np.arange(6)[:, None] + 9j * np.arange(5)).ravel()
    velocities = random.choice([0, 1.5, 12], len(places)).astype(complex)
    views, owners = {name: random.random(len(places)) < 0.6 for name in "ab"}, {}
    for _ in range(12):
        frames = {
            name: {
                "position": list(places[seen]),
                "velocity": list(velocities[seen]),
                "id": np.flatnonzero(seen),
            }
            for name, seen in views.items()
        }
        echoes = random.choice(places, 20, replace=False) + random.normal(0, 1, 40).view(complex)
        frames["c"] = {
            "position": list(echoes),
            "velocity": list(random.choice([0j, 1.5, 12], 20)),
            "label": ["UNKNOWN"] * 20,
            "id": random.integers(25, size=20),
            "variance": 1e-4,
        }
        merged = step(rig, **frames)
        for index in np.flatnonzero(views["a"] | views["b"]):
            [car] = [
                s
                for s in merged
                if labels_of(s) == "CAR" and abs(places - s.position).argmin() == index
            ]
            assert (abs(car.velocity) > 1) == (abs(velocities[index]) > 1)
            assert owners.setdefault(car.uuid, index) == index


STOCK = "merge: {keep: {detections: {min_speed: 5.5, min_range: 80}}}\nradars: {a: , b: , c: }"


def at_100_m(velocity, variance=0.1, **changes):
    return {
        "position": [100 + 0j],
        "velocity": [complex(velocity)],
        "variance": variance,
        **changes,
    }


@pytest.mark.parametrize(("own", "others"), [(5.6j, (2j, 1.7j)), (5.8, (4.9, 5.4))])
def test_surer_radars_that_say_slower_do_not_get_a_car_filtered(bench, own, others):
    rig = bench(STOCK)
    step(rig, a=at_100_m(own), b=at_100_m(others[0], 0.001), c=at_100_m(others[1], 0.001))
    assert [seen.velocity for seen in rig.last("detections")] == pytest.approx([own])


@pytest.mark.parametrize("keep", ["{}", "{tracks: {labels: [PEDESTRIAN]}}"])
def test_a_surer_radar_that_says_car_takes_no_pedestrian_away(bench, keep):
    rig = bench(f"merge: {{keep: {keep}}}\nradars: {{a: , b: }}")
    merged = step(rig, a=at_100_m(1, label=["PEDESTRIAN"]), b=at_100_m(1, 0.001, label=["CAR"]))
    assert labels_of(merged[0]) == "PEDESTRIAN"


@pytest.mark.parametrize("speed", [0, 20])
@pytest.mark.parametrize("direction", [1, 1j, (3 + 4j) / 5])
@pytest.mark.parametrize(("offset", "count"), [(3j, 2), (-3.4j, 2), (2.9j, 1), (3.5, 1)])
def test_trucks_in_adjacent_lanes_stay_two(rig, speed, direction, offset, count):
    truck = {"size": 14 + 2.5j, "velocity": [complex(speed * direction)]}
    truck["heading"] = cmath.phase(direction)
    a, b = ({"position": [150 + 20j + apart * direction]} | truck for apart in (0, offset))
    assert len(step(rig, a=a, b=b)) == count


def test_a_sure_slow_radar_does_not_thin_a_fast_ones_detections(rig):
    for number in range(20):
        slow = {"a": at_100_m(0, 0.001)} if number % 4 == 0 else {}
        step(rig, b=at_100_m(0) | {"position": [100.3 + 0j]}, **slow)
    expected = [[100], [100.3], [100.3], [100.3]] * 5
    assert [positions(message) for message in rig.messages("detections")] == expected


def test_a_nan_in_velocity_z_deletes_no_object_on_a_turned_mount(rig):
    rig.ego("tf_static", transforms(("base_link", "radar", (1, 2, 0), about_z(math.pi / 2))))
    content = cdr.decode(RADAR_OBJECTS, frame(1, ns(0), "radar", position=np.array([10 + 0j])))
    content["objects"][0]["velocity"]["z"] = math.nan
    rig.send("a", cdr.encode(RADAR_OBJECTS, content))
    assert positions(step(rig)) == pytest.approx([1 + 12j])


@pytest.mark.parametrize(("merge", "period"), [("{rate: 1}", 1), ("{max_age: 1}", 0.9), ("", 0.9)])
def test_a_uuid_survives_a_handover_at_any_rate(bench, merge, period):
    rig = bench(f"merge: {merge}\nradars: {{a: , b: }}")
    for number, seeing in enumerate(("a", "ab", "b", "b")):
        rig.until((number + 0.99) * period)
        rig.ego("odometry", odometry(rig.now))
        for radar in "ab":
            place = [complex(30 + 10 * rig.now)] * (radar in seeing)
            rig.frame(radar, position=place, velocity=10 + 0j)
    rig.until(rig.now + 0.06)
    assert len({seen.uuid for message in rig.messages("tracks") for seen in message}) == 1
    assert len(rig.last()) == 1


def test_a_frozen_radar_is_left_out_until_its_list_changes(rig):
    for number in range(40):
        rig.ego("odometry", odometry(rig.now, 10 + 0j))
        moved = 60 - rig.now * 10 + 0j
        frames = {"b": {"position": [moved], "velocity": 0j}, "c": {"count": 0}}
        merged = step(rig, a={"position": [-30 + 0j], "velocity": 0j}, **frames)
        assert len(merged) == (2 if number < 20 else 1) or number == 20
    assert rig.report("merged").status.level == rig.report("a").status.level == Level.WARN
    assert len(step(rig, a={"position": [-31 + 0j], "velocity": 0j})) == 2


@pytest.mark.parametrize(("own", "others"), [(0, 0), (10, 10)])
def test_objects_that_rightly_keep_their_places_are_not_frozen(rig, own, others):
    for _ in range(40):
        rig.ego("odometry", odometry(rig.now, complex(own)))
        assert len(step(rig, a={"position": [30 + 0j], "velocity": complex(others)})) == 1


def is_frozen(rig, speeds, positions, velocity=0j):
    """Send one list again and again, twice a second, with the vehicle at these speeds."""
    for speed in speeds:
        rig.until(rig.now + 0.5)
        rig.ego("odometry", odometry(rig.now, complex(speed)))
        rig.frame("a", position=positions, velocity=velocity + speed)
    return bool(rig.manager.pipelines["a"].frozen.found)


def test_a_bias_in_the_twist_of_a_vehicle_that_stands_freezes_no_radar(rig):
    assert not is_frozen(rig, [0.1] * 30, [complex(30, y) for y in range(6)])


def test_the_time_at_a_stop_does_not_count_against_a_lead_car(rig):
    assert not is_frozen(rig, [0] * 30 + [2] * 4, [30 + 0j], velocity=0.1 + 0j)


@pytest.mark.parametrize("enabled", [True, False])
def test_a_trailers_steady_echoes_are_not_frozen(bench, enabled):
    zone = {"polygon": [[-1, 2], [-9, 2], [-9, -2], [-1, -2]], "enabled": enabled}
    rig = bench(f"ego: {{exclude: {{trailer: {zone}}}}}\n{THREE}")
    assert is_frozen(rig, [10] * 5, [complex(-x, 1) for x in range(2, 8)]) != enabled


def test_a_wrong_stamp_on_a_list_that_is_sent_twice_freezes_no_radar(rig):
    rig.ego("odometry", odometry(0, 10 + 0j))
    for stamp in -1000, 0:
        rig.frame("a", stamp, position=[complex(30, y) for y in range(6)])
    assert len(step(rig)) == 6


@pytest.mark.parametrize("further", [{}, {"b": {"count": 0}}])
def test_a_further_radars_newer_stamp_moves_no_report_over_a_limit(bench, further):
    rig = bench(THREE.replace("merge:", "merge: {keep: {tracks: {min_range: 80}}}"))
    rig.ego("odometry", odometry(0, 30 + 0j))
    rig.frame("a", -0.09, position=[81 + 0j], velocity=-30 + 0j)
    assert len(step(rig, **further)) == 1


def test_empty_slots_at_the_radars_own_position_are_left_out(bench):
    rig = bench("merge:\n" + MIXED)
    rig.ego("tf_static", transforms(("base_link", "radar", (3, 1, 0.5), about_z(1))))
    slots = [track(number, 0j, 81.91 + 0j) for number in (2, 3)]
    rig.send("t", radar_tracks(0, "radar", track(1, 0.2 + 0j), *slots))
    assert len(step(rig, a={"position": [0j, 10 + 0j], "frame_id": "radar"})) == 2
    assert rig.report("merged").values["absurd objects left out"] == 3


def test_min_age_counts_from_an_ids_last_break_and_by_label(bench):
    keep = "{min_age: 0.1, by_label: {PEDESTRIAN: {min_age: 0}}}"
    rig = bench(f"merge: {{keep: {{tracks: {keep}}}}}\nradars: {{a: }}")
    both = {"position": [30 + 0j, 60 + 0j], "label": ["PEDESTRIAN", "CAR"]}
    one = {"position": [30 + 0j], "label": ["PEDESTRIAN"]}
    assert [len(step(rig, a=of)) for of in (*[both] * 3, one, *[both] * 3)] == [1, 1, 2, 1, 1, 1, 2]
    rig.until(rig.now + 0.05)  # A frame that is lost is no break, but an outage is.
    assert len(step(rig, a=both)) == 2
    rig.until(rig.now + 2)
    assert len(step(rig, a=both)) == 1


def test_a_min_age_that_is_set_live_hides_only_new_objects(rig, vehicle_file):
    step(rig, a=[30 + 0j])
    text = THREE.replace("merge:", "merge: {keep: {tracks: {min_age: 1}}}")
    rig.manager.configure(load_vehicle(vehicle_file(text)))
    step(rig, a=[30 + 0j])
    assert positions(step(rig, a=[30 + 0j, 60 + 0j])) == [30]


def test_min_existence_and_max_z_pass_a_radar_that_gives_neither(bench):
    rig = bench("merge: {keep: {tracks: {min_existence: 0.7, max_z: 2.1}}}\n" + MIXED)
    rig.ego("tf_static", transforms(("base_link", "roof", (0, 0, 3), about_z(0))))
    rig.send("t", radar_tracks(0, "roof", track(1, -40 + 0j)))
    seen = {"position": [30 + 0j, 50 + 0j, 70 + 0j], "existence": [0.7, 0.69, 0.9]}
    assert positions(step(rig, a=seen | {"z": [2.1, 1, 2.11]})) == [-40, 30]


def test_a_zone_filters_its_radars_reports_in_both_outputs_while_it_is_on(bench, vehicle_file):
    zone = "polygon: [[-1, 1.4], [-9, 1.4], [-9, -1.4], [-5, 0], [-1, -1.4]], radars: [a]"
    text = "ego: {exclude: {trailer: {%s}}}\n" + THREE
    rig, told = bench(text % zone), []
    rig.manager.merger.observers.append(told.append)
    frames = {"a": [-8 + 1j, -5 - 1j, -10 + 0j], "b": [-2 + 1j]}
    assert positions(step(rig, **frames)) == [-10, -5 - 1j, -2 + 1j]
    assert told[0].reasons[told[0].detections.reason[0]] == "trailer"
    rig.manager.configure(load_vehicle(vehicle_file(text % f"{zone}, enabled: false")))
    assert len(step(rig, **frames)) == 4


def test_a_delay_moves_the_objects_further_and_leaves_the_stamp(bench):
    rig = bench("merge:\nradars: {a: {correction: {delay: 0.2}}}")
    rig.ego("odometry", odometry(-0.2, 20 + 0j))
    rig.frame("a", -0.25, position=[50 + 0j], velocity=5j)  # With the delay it would be too late.
    merged = step(rig)
    assert (merged.stamp, positions(merged)) == (ns(-0.25), pytest.approx([46 + 1j]))


def test_each_object_has_the_fate_that_the_messages_show(bench):
    keep = "keep: {detections: {min_range: 20}}"
    tracks = "t: {input: radar_tracks, velocities: absolute, max_lateral_speed: 7}"
    rig, told = (
        bench(f"merge: {{{keep}}}\nradars: {{a: , b: , c: {{merged: false}}, {tracks}}}"),
        [],
    )
    rig.manager.merger.observers.append(told.append)
    rig.frame("a", -0.05, position=[99 + 0j])
    rig.send("t", radar_tracks(0, "base_link", track(1, -40 + 0j, 7j), track(2, -60 + 0j)))
    merged = step(
        rig, a={"position": [30 + 0j, 10 + 0j, 1e9 + 0j], "variance": 0.001}, b=[30.2 + 0j], c=[9j]
    )
    step(rig, b=[30.2 + 0j])
    first, second = (
        [
            f"{FATES[fate]} {of.reasons[why]}".strip()
            for fate, why in zip(*of.detections[:2], strict=True)
        ]
        for of in told
    )
    assert first == [
        *("left_out newer frame", "published", "filtered min_range", "left_out absurd values"),
        *("joined", "left_out merged: false", "filtered max_lateral_speed", "published"),
    ]
    assert second[-1] == "already_sent"
    assert told[0].tracks.objects.uuids.tolist() == [seen.uuid for seen in merged]
    assert told[0].tracks.source[4] == 1


def test_a_frame_that_its_reader_drops_has_a_fate_too(bench):
    rig, told = bench("merge:\nradars: {t: {input: radar_tracks, velocities: relative}}"), []
    rig.manager.merger.observers.append(told.append)
    for frame_id in "radar", "base_link":
        rig.send("t", radar_tracks(0, frame_id, track()))
    rig.until(0.2)
    [fates] = told
    assert [fates.reasons[why] for why in fates.tracks.reason] == ["transform", "odometry"]
    assert [frame.is_placed for frame in fates.frames] == [False, True]


@pytest.mark.skipif(not NUSCENES.exists(), reason="the real drives are not beside the checkout")
def test_on_a_real_drive_no_road_user_is_lost_or_stopped():
    pytest.importorskip("mcap")
    score_drive = runpy.run_path(str(ROOT / "benchmarks/real_drive.py"))["score_drive"]
    found = score_drive(
        *(NUSCENES / name for name in ("0103.mcap", "0103_boxes.csv", "vehicle.yaml"))
    )
    assert (found.lost, found.stilled) == ([], [])
    assert found.surplus <= 0.06 * found.seen


@pytest.mark.parametrize("count", [1, 2, 25, 40, 41, 150, 300])
def test_neighbours_are_those_that_a_full_search_finds(count):
    random = np.random.default_rng(count)
    position = random.uniform(-3.5, 3.5, 2 * count).view(complex) * count**0.5
    reach = random.uniform(0.5, 6, count)
    gap = position[:, None] - position
    near = np.maximum(abs(gap.real), abs(gap.imag)) <= reach[:, None] + reach
    radar = np.sort(random.integers(3, size=count))
    pairs = zip(*neighbours(position.real, position.imag, reach, radar), strict=True)
    expected = zip(*(near & (radar[:, None] < radar)).nonzero(), strict=True)
    assert sorted(pairs) == sorted(expected)


@pytest.mark.parametrize("scene", ["motorway", "town", "jam"])
def test_simulated_drives_meet_the_goals(scene):
    vehicle = load_vehicle(ROOT / "config/x2.yaml")
    drive = Drive.of(vehicle, scene=scene, seed=11)
    merged, plain = score(merged_tracks(vehicle, drive, 20), drive), score_concatenation(drive, 20)
    assert merged.surplus < 0.005 < 0.1 < plain.surplus
    assert merged.missing < 0.002
    assert merged.position_rms < 1.15 * merged.radars_rms
    assert merged.uuids_per_object < (0.8 if scene == "jam" else 0.5) * plain.uuids_per_object
    assert merged.passed_uuids < 0.1
