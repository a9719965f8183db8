import cmath
import math
import os
from random import Random

import numpy as np
import pytest
from bench import about_z, ns, odometry, radar_tracks, track, transforms, xyz
from helpers import ROOT, mutate

from fleet_adapter.node.inputs.track_ids import topic_hash

RELATIVE = "radars: {a: {input: radar_tracks, velocities: relative}, other: }"
ABSOLUTE = RELATIVE.replace("relative", "absolute")
LEFT = transforms(("base_link", "radar", (2, 1, 0.5), about_z(math.pi / 2)))


@pytest.fixture
def convert(bench):
    def convert(*tracks, file=ABSOLUTE, frame_id="radar", mount=LEFT):
        own = bench(file)
        own.ego("tf_static", mount)
        own.ego("odometry", odometry(0, 10 + 0j, 0.5))
        own.send("a", radar_tracks(0, frame_id, *tracks))
        assert own.message("a") == "OK"
        return own.last("tracks", "a"), own.last("detections", "a")

    return convert


def test_relative_velocities_get_the_vehicles_motion_at_the_objects_place(convert):
    tracks, _ = convert(track(position=20 + 0j, velocity=1 + 0j, acceleration=1j), file=RELATIVE)
    [seen] = tracks
    assert (tracks.stamp, tracks.frame_id) == (ns(0), "base_link")
    assert seen.position == pytest.approx(2 + 21j)
    assert seen.velocity == pytest.approx(1j + 10 + 0.5j * (2 + 21j))
    assert seen.kinematics["pose_with_covariance"]["pose"]["position"]["z"] == 0.5
    assert seen.kinematics["acceleration_with_covariance"]["accel"]["linear"] == xyz()


def test_absolute_vectors_and_covariances_only_turn(convert):
    [seen], [detected] = convert(track(velocity=3 + 0j, acceleration=1 + 2j))
    assert (seen.velocity, seen.yaw) == pytest.approx((3j, math.pi / 2))
    acceleration = seen.kinematics["acceleration_with_covariance"]["accel"]["linear"]
    assert acceleration == pytest.approx(xyz(1 + 2j))
    assert seen.covariance("pose") == pytest.approx([4, 0, 1])
    assert seen.covariance("twist") == seen.covariance("acceleration") == pytest.approx([1, 0, 4])
    assert [each.kinematics["orientation_availability"] for each in (seen, detected)] == [2, 1]
    assert (seen.kinematics["is_stationary"], seen.entry["existence_probability"]) == (False, 1)


def test_what_stands_has_the_vehicles_heading_and_cross_traffic_does_not_stand(convert):
    tracks, detections = convert(track(1, velocity=0.99j), track(2, velocity=1.01j))
    assert [seen.kinematics["is_stationary"] for seen in tracks] == [True, False]
    assert (tracks[0].yaw, tracks[0].velocity) == pytest.approx((0, -0.99))
    assert [out[0].kinematics["orientation_availability"] for out in (tracks, detections)] == [0, 0]


def test_an_upside_down_and_tilted_mount_counts_in_three_dimensions(convert):
    pitch = 0, math.sin(0.1), 0, math.cos(0.1)
    mount = transforms(
        ("base_link", "kit", (1, 0, 2), pitch), ("kit", "radar", (0, 0, 0), (1, 0, 0, 0))
    )
    [seen], _ = convert(track(position=10 + 3j, velocity=5j), mount=mount)
    assert (seen.position, seen.velocity) == pytest.approx((1 + 10 * math.cos(0.2) - 3j, -5j))
    height = seen.kinematics["pose_with_covariance"]["pose"]["position"]["z"]
    assert height == pytest.approx(2 - 10 * math.sin(0.2))


def test_the_drivers_placeholders_are_not_taken_as_values(convert):
    srr520 = track(1, size=xyz(3 + 0j), position_covariance=[0.5, 1e6, 1e6, 2, 1e6, 1e6])
    ars408 = track(2, position_covariance=[0] * 6, velocity_covariance=[0.1, 0, 0, 0, 0, 0])
    _, (first, second) = convert(srr520, ars408, frame_id="base_link")
    assert (first.size, first.covariance("pose")) == ((3, 2, 2), [0.5, 0, 2])
    flags = "has_position_covariance", "has_twist_covariance"
    assert [seen.kinematics[f] for seen in (first, second) for f in flags] == [1, 1, 0, 0]


def test_only_the_users_remap_applies(convert):
    numbers = [0, 2, *range(32000, 32009)]
    file = ABSOLUTE.replace("absolute", "absolute, classification_remap: {BUS: TRUCK}")
    tracks, _ = convert(*(track(n, classification=n) for n in numbers), file=file)
    assert [seen.entry["classification"] for seen in tracks] == [
        [{"label": label, "probability": 1}] for label in (0, 0, 0, 1, 2, 2, 4, 5, 6, 7, 0)
    ]


@pytest.mark.parametrize("length", range(1, 10))
def test_every_track_is_read_after_any_frame_id(convert, length):
    name, numbers = "r" * length, [Random(n).getrandbits(128) for n in range(4)]
    mount = transforms(("base_link", name, (0, 0, 0), about_z(0)))
    tracks, _ = convert(
        *(track(n, complex(i, 1)) for i, n in enumerate(numbers)), frame_id=name, mount=mount
    )
    salt = topic_hash("/fleet_adapter/a/input/objects") << 32
    assert [seen.uuid for seen in tracks] == [(n ^ salt).to_bytes(16, "little") for n in numbers]
    assert [seen.position for seen in tracks] == [complex(i, 1) for i in range(4)]


def test_frames_are_dropped_and_counted_until_all_is_known(bench):
    bench = bench(RELATIVE)

    def status(seconds):
        bench.until(seconds)
        bench.send("a", radar_tracks(seconds, "radar", track()))
        return bench.message("a")

    assert status(0).startswith("no transform between radar and base_link on /tf_static")
    bench.ego("tf_static", LEFT)
    assert status(0.1) == "no odometry on /localization/kinematic_state"
    bench.ego("odometry", odometry(0.1))
    assert status(0.6) == "OK"
    assert status(2).endswith("kinematic_state: the last is stamped 1.9 s before the frame")
    values = bench.report("a").values
    assert (values["frames dropped: no transform"], values["frames dropped: no odometry"]) == (1, 2)
    assert len(bench.messages("tracks", "a")) == 1
    docs = (ROOT / "docs/diagnostics.md").read_text()
    assert all(f"`{cause}" in docs for cause in ("no transform", "no odometry", "odometry is old"))


@pytest.mark.parametrize(
    ("file", "roles"),
    [
        ("radars: {a: }", []),
        (ABSOLUTE, ["tf_static"]),
        (RELATIVE, ["tf_static", "odometry"]),
        ("merge:\nradars: {a: }", ["tf_static", "odometry"]),
    ],
)
def test_only_what_the_file_needs_is_subscribed(bench, file, roles):
    found = [port.role for port in bench(file).manager.inputs]
    assert [role for role in found if role in ("tf_static", "odometry")] == roles


def test_the_other_kind_of_radar_gets_its_setting_named(bench):
    bench = bench("radars: {a: }")
    bench.publishers["/fleet_adapter/a/input/objects"] = ["radar_msgs/msg/RadarTracks"]
    assert bench.message("a").endswith("; set input: radar_tracks")


def test_cut_and_oversized_frames_are_named(bench):
    bench, data = bench(ABSOLUTE), radar_tracks(0, "base_link", track(1), track(2))
    for length in range(len(data)):
        bench.send("a", data[:length])
    assert bench.report("a").values["frames dropped: undecodable"] == len(data)
    bench.send("a", data[:28] + (5001).to_bytes(4, "little") + data[32:])
    assert "5001 objects are over the limit" in bench.message("a")


def test_mutated_messages_never_raise_and_harm_no_other_radar(bench):
    """FUZZ_ROUNDS makes the run longer."""
    bench, random = bench("merge:\n" + RELATIVE), Random(0)
    rounds = int(os.environ.get("FUZZ_ROUNDS", 1500))
    for step in range(1, rounds):
        bench.until(step / 20)
        for role, data in ("tf_static", LEFT), ("odometry", odometry(bench.now, 9 + 0j, 0.1)):
            bench.ego(role, mutate(random, data) if step % 3 else data)
        tracks = [track(n, cmath.rect(30, n)) for n in range(random.randrange(4))]
        bench.send("a", mutate(random, radar_tracks(bench.now, "radar", *tracks)))
        bench.frame("other", position=[500 + step % 9 * 0.1j], velocity=[0j])
        if step % 50 == 0:
            bench.until(bench.now + 0.05)
            merged = bench.last()
            assert np.isfinite([seen.position + seen.velocity for seen in merged]).all()
            assert any(seen.size[0] == 4.5 for seen in merged)
            for sent in bench.sent.values():
                sent.clear()
    counters = bench.manager.pipelines["a"].counters
    assert min(counters.converted.count, counters.undecodable.count) > rounds / 20
    assert counters.crashed.count == bench.manager.merger.counters.crashed.count == 0
    assert bench.logged("other") == set()


def test_a_wrong_clock_is_named_in_place_of_the_odometry_that_it_misses(bench):
    bench = bench(RELATIVE)
    bench.ego("odometry", odometry(0))
    for number in range(6):
        bench.send("a", radar_tracks(37 + number / 20, "base_link"))
    assert bench.report("a").status.codes == ["stamps_off"]
