"""Which objects the merged output has, with which values and UUIDs."""

import cmath
import math

import numpy as np
import pytest
from bench import about_z, ns, odometry, radar_tracks, track, transforms
from helpers import ROOT

from fleet_adapter.config import load_vehicle
from fleet_adapter.merging import MAX_MERGED
from fleet_adapter.merging.neighbours import neighbours
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import merged_tracks
from fleet_adapter.simulation.score import score, score_concatenation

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
    reason = "no transform between radar and base_link on /tf_static"
    assert rig.message("a").startswith(f"left out of the merged output: {reason}")
    assert f"a ({reason}" in rig.message("merged")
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


def test_keep_applies_last_with_its_limits_included(bench, vehicle_file):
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
    assert not radar.frames.urgent
    radar.outputs[1].wanted = True
    step(rig, a=[30 + 0j])
    assert [len(rig.messages(role, "a")) for role in ("detections", "tracks")] == [0, 1]
    assert radar.frames.urgent


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_are_those_that_a_full_search_finds(seed):
    random = np.random.default_rng(seed)
    position, reach = random.uniform(-60, 60, 600).view(complex), random.uniform(0.5, 8, 300)
    gap = position[:, None] - position
    near = np.maximum(abs(gap.real), abs(gap.imag)) <= reach[:, None] + reach
    found = {tuple(sorted(pair)) for pair in zip(*neighbours(position, reach), strict=True)}
    assert found == set(zip(*np.triu(near, 1).nonzero(), strict=True))


@pytest.mark.parametrize("scene", ["motorway", "town", "jam"])
def test_simulated_drives_meet_the_goals(scene):
    vehicle = load_vehicle(ROOT / "config/x2.yaml")
    drive = Drive.of(vehicle, scene=scene, seed=11)
    merged, plain = score(merged_tracks(vehicle, drive, 20), drive), score_concatenation(drive, 20)
    assert merged.surplus < 0.005 < 0.1 < plain.surplus
    assert merged.missing < 0.002
    assert merged.position_rms < 1.15 * merged.radars_rms
    assert merged.uuids_per_object < (0.7 if scene == "jam" else 0.5) * plain.uuids_per_object
    assert merged.passed_uuids < 0.1
