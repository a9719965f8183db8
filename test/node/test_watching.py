"""The checks on a radar's objects, in the simulator and with faults planted into real drives."""

import gc
import math
import sys
from collections import defaultdict

import pytest
from bench import about_z, ns, odometry, radar_tracks, track, transforms
from helpers import ROOT

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.events.report import Cause
from fleet_adapter.node.watching.velocities import VelocityCheck

pytest.importorskip("mcap", reason="the benchmark's helpers read bags")
sys.path.append(str(ROOT / "benchmarks"))
import planting
from watching import CONSEQUENCES, SITUATIONS, simulate

REAL = ROOT.parent / "shared/real"
needs_real_drives = pytest.mark.skipif(not REAL.exists(), reason=f"{REAL} is absent")
THREE = "merge:\nradars: {front_center: , rear_center: , front_right: }"
TRACKS = "radars: {{front: {{input: radar_tracks, velocities: {}, topics: {{objects: {}}}}}}}"
RELATIVE = TRACKS.format("relative", "/tracks")


def warnings(ticks):
    """By radar and cause, the times and the last message."""
    times, messages = defaultdict(list), {}
    for now, reports in ticks:
        for report in reports:
            for finding in report.status.findings if not report.starting_up else ():
                if finding.cause not in CONSEQUENCES:
                    times[report.name, finding.cause].append(now)
                    messages[report.name, finding.cause] = str(finding)
    return dict(times), messages


@pytest.mark.parametrize(
    ("fault", "cause", "within", "words"),
    [
        ("frozen", Cause.FROZEN, 3, "Restart the driver"),
        ("blind", Cause.BLIND, 10, "it has 0 objects (usually "),
        ("blind:0.15", Cause.BLIND, 10, "Clear snow"),
        ("short-range:25", Cause.SHORT_RANGE, 15, "it sees 2"),
        ("wrong-velocities", Cause.WRONG_VELOCITIES, 5, "the vehicle's motion"),
    ],
)
@pytest.mark.parametrize("radar", ["front_center", "rear_center"])
def test_a_fault_is_named_in_time_on_its_radar_and_then_clears(
    vehicle_file, radar, fault, cause, within, words
):
    vehicle = load_vehicle(vehicle_file(THREE))
    times, messages = warnings(simulate(vehicle, 20, faults={radar: f"{fault}@4-16"}, rate=5))
    assert times.keys() == {(radar, cause)}
    assert 4 < times[radar, cause][0] <= 4 + within
    assert 15.5 <= times[radar, cause][-1] < 19.5
    assert words in messages[radar, cause]
    assert f"`{cause.phrase}`" in (ROOT / "docs/diagnostics.md").read_text()


@pytest.mark.parametrize("situation", SITUATIONS)
def test_a_situation_is_no_fault(vehicle_file, situation):
    vehicle = load_vehicle(vehicle_file(THREE))
    assert warnings(simulate(vehicle, 35, situations=f"{situation}@12-30", rate=5))[0] == {}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("speed-factor:3.6", "Publish the twist in m/s, not in km/h"),
        ("speed-factor:-1", "Correct the speed's sign"),
        ("yaw-rate-factor", "Publish the yaw rate in rad/s"),
        ("map-frame", "not in the map's"),
    ],
)
def test_a_wrong_twist_is_blamed_on_the_odometry_alone(vehicle_file, fault, words):
    tracks = "{input: radar_tracks, velocities: relative}"
    vehicle = load_vehicle(vehicle_file(f"merge:\nradars: {{front_center: {tracks}, rear: }}"))
    times, messages = warnings(simulate(vehicle, 17, odometry=f"{fault}@6-14", rate=5))
    assert times.keys() == {
        ("front_center", Cause.ODOMETRY_CONTRADICTION),
        ("merged", Cause.ODOMETRY_CONTRADICTION),
    }
    assert 6 < times["merged", Cause.ODOMETRY_CONTRADICTION][0] <= 11
    assert times["merged", Cause.ODOMETRY_CONTRADICTION][-1] < 16.5
    assert words in messages["merged", Cause.ODOMETRY_CONTRADICTION]


@pytest.mark.parametrize(
    ("case", "velocities", "cause", "words"),
    [
        ("reversing", "relative", Cause.ODOMETRY_CONTRADICTION, "negative in reverse"),
        ("twist_on_the_map", "relative", Cause.ODOMETRY_CONTRADICTION, "69° away"),
        ("stock_topics", "absolute", Cause.WRONG_VELOCITIES, "set velocities: relative"),
        ("growing_lists", "relative", Cause.BURSTS, "sequential_publish"),
    ],
)
def test_a_known_case_gets_its_own_cause(vehicle_file, case, velocities, cause, words):
    prefix = "/sensing/radar/front_center" if case == "stock_topics" else "/radar/front"
    vehicle = load_vehicle(vehicle_file(TRACKS.format(velocities, f"{prefix}/objects_raw")))
    times, messages = warnings(planting.replay(ROOT / f"test/data/cases/{case}.mcap", vehicle))
    assert {cause for _, cause in times} == {cause}
    assert times["front", cause][0] <= 5
    assert words in messages["front", cause]


def drive(bench, seconds, tracks):
    """Drive at 10 m/s. `tracks` gives the front radar's at a time."""
    bench.ego("tf_static", transforms(("base_link", "radar", (3, 0, 0), about_z(0))))
    for step in range(5 * seconds):
        bench.until(step / 5)
        bench.ego("odometry", odometry(bench.now, 10))
        bench.send("front", radar_tracks(bench.now, "radar", *tracks(bench.now)))
    return bench


@pytest.mark.parametrize(
    "tracks",
    [
        pytest.param(lambda _: [track(1, 30)], id="a car that keeps its distance exactly"),
        pytest.param(lambda _: [], id="an empty road and no other radar"),
        pytest.param(
            lambda t: [track(n, n - 2 + 3j + t / 100, -10) for n in range(5)],
            id="echoes that slide along a wall",
        ),
        pytest.param(lambda t: [track(1, 90 - 10 * t, 0)], id="one ghost with a wrong speed"),
    ],
)
def test_what_only_looks_like_a_fault_is_none(bench, tracks):
    assert not drive(bench(RELATIVE), 8, tracks).logged("front")


def test_one_frozen_object_is_named_if_it_claims_to_approach(bench):
    assert drive(bench(RELATIVE), 3, lambda _: [track(1, 30, -10)]).logged("front") == {
        Cause.FROZEN
    }


def test_a_nearly_blind_radar_is_named_in_time_on_an_empty_motorway():
    vehicle, faults = load_vehicle(ROOT / "config/x2.yaml"), {"rear_center": "blind:0.15@5.6"}
    times, _ = warnings(simulate(vehicle, 16, faults=faults, scene="motorway", seed=0))
    assert times["rear_center", Cause.BLIND][0] <= 5.6 + 10


def test_a_radar_with_late_stamps_does_not_hide_that_another_is_frozen(vehicle_file):
    vehicle = load_vehicle(vehicle_file("merge:\nradars: {front_center: , rear_center: }"))
    faults = {"front_center": "frozen@6", "rear_center": "clock-ahead:-4"}
    times, _ = warnings(simulate(vehicle, 10, faults=faults, rate=5))
    assert times["front_center", Cause.FROZEN][0] <= 6 + 3


def test_absolute_velocities_that_are_taken_as_relative_are_named(bench):
    def posts(now):  # One passes each second, so that only their ids tell them apart.
        return [track(n, 10 * (n - now) + 4j) for n in range(int(now) + 1, int(now) + 9)]

    assert drive(bench(RELATIVE), 5, posts).message("front").endswith("set velocities: absolute")


@pytest.mark.parametrize("value", [math.nan, math.inf, 1.7e308])
def test_absurd_values_do_not_upset_the_checks(bench, value):
    def tracks(now):
        return [track(n, complex(value, value), value) for n in range(3)] + [track(9, now + 5)]

    assert Cause.INTERNAL_ERROR not in drive(bench(RELATIVE), 5, tracks).logged("front")


def test_a_fault_in_a_check_leaves_the_outputs_alone(bench, monkeypatch):
    monkeypatch.setattr(VelocityCheck, "add", lambda *_: 1 / 0)
    bench = drive(bench(RELATIVE), 3, lambda _: [track()])
    assert bench.logged("front") == {Cause.INTERNAL_ERROR}
    assert len(bench.messages("tracks", "front")) == 15


def test_a_radar_with_no_known_mount_is_watched_by_where_its_objects_are(vehicle_file, monkeypatch):
    monkeypatch.setattr("fleet_adapter.node.ego.mounts.Mounts.add", lambda *_: [])
    vehicle = load_vehicle(vehicle_file(THREE))
    times, _ = warnings(simulate(vehicle, 14, faults={"rear_center": "blind@4"}, rate=5))
    assert times["rear_center", Cause.BLIND][0] <= 5.6 + 10


def test_the_checks_keep_a_bounded_number_of_samples(bench):
    def kept(seconds):
        running = drive(bench(RELATIVE), seconds, lambda now: [track(1, 5 + now % 2)])
        gc.collect()
        return running and sum(type(each).__name__ == "Sample" for each in gc.get_objects())

    assert 0 < kept(60) < 25


@pytest.fixture(scope="module")
def car():
    return load_vehicle(REAL / "nuscenes/vehicle.yaml")


@needs_real_drives
@pytest.mark.parametrize("name", ["0103", "0796", "1094"])
def test_five_healthy_real_radars_are_always_ok(car, name):
    ticks = planting.replay(REAL / f"nuscenes/{name}.mcap", car)
    assert warnings(ticks)[0] == {}
    assert sum(report.values.get("frames missed", 0) for report in ticks[-1][1]) > 0


@needs_real_drives
@pytest.mark.parametrize("name", ["rav4", "rav4_turned", "ars408"])
def test_one_healthy_real_radar_is_always_ok(vehicle_file, name):
    topic = "/sensing/radar/front_center/objects_raw"
    vehicle = load_vehicle(vehicle_file(TRACKS.format("relative", topic)))
    assert warnings(planting.replay(REAL / name, vehicle))[0] == {}


@needs_real_drives
@pytest.mark.parametrize("name", ["0103", "1094"])
def test_faults_that_are_planted_into_a_real_drive_are_each_named(car, name):
    plants = {
        "front_center": (planting.blind(), Cause.BLIND, 10),
        "rear_left": (planting.short_range(), Cause.SHORT_RANGE, 15),
        "rear_right": (planting.own_motion(1), Cause.WRONG_VELOCITIES, 5),
        "front_left": (planting.frozen(), Cause.FROZEN, 3),
        "front_right": (planting.lost(0.33), Cause.FRAMES_MISSED, 6),
    }
    bag, by_radar = REAL / f"nuscenes/{name}.mcap", {radar: p[0] for radar, p in plants.items()}
    times, _ = warnings(planting.replay(bag, car, by_radar, start=4))
    assert times.keys() == {(radar, cause) for radar, (_, cause, _) in plants.items()}
    for radar, (_, cause, within) in plants.items():
        assert times[radar, cause][0] <= 4 + within


@needs_real_drives
@pytest.mark.parametrize("plant", [planting.blind(), planting.blind(0.2), planting.short_range(25)])
def test_what_all_real_radars_lose_at_once_is_no_fault(car, plant):
    plants = {radar.name: plant for radar in car.radars}
    assert warnings(planting.replay(REAL / "nuscenes/0796.mcap", car, plants, start=4))[0] == {}


def test_a_radar_that_looks_sideways_is_called_blind_only_after_a_long_time():
    vehicle = load_vehicle(ROOT / "config/x2.yaml")
    times, _ = warnings(simulate(vehicle, 70, faults={"front_right": "blind@15"}, rate=5))
    assert times.keys() == {("front_right", Cause.BLIND)}
    assert times["front_right", Cause.BLIND][0] > 15 + 30


def only_an_echo(position):
    """Leave only an echo that keeps its place on the vehicle, with a relative velocity of 0."""

    def planted(data, _):
        frame, _ = planting._unpack(data)
        seconds = (frame.stamp - ns(0)) / 1e9
        return radar_tracks(seconds, frame.frame_id, track(1, position))

    return planted


@needs_real_drives
def test_an_echo_on_the_vehicle_does_not_excuse_a_blind_radar(car):
    plants = {"front_center": only_an_echo(3)}
    times, _ = warnings(planting.replay(REAL / "nuscenes/0796.mcap", car, plants, start=2))
    assert times.keys() == {("front_center", Cause.BLIND)}


def test_reports_inside_a_zone_are_not_counted(bench):
    def logged(zones):
        def tracks(now):  # They keep their ranges, and claim to stand.
            return [track(n, 3 + n + now / 100, -10) for n in range(5)]

        return drive(bench(RELATIVE + zones), 8, tracks).logged("front")

    assert logged("") == {Cause.WRONG_VELOCITIES}
    assert not logged("\nego: {exclude: {load: {polygon: [[0, 2], [20, 2], [20, -2], [0, -2]]}}}")


@needs_real_drives
@pytest.mark.parametrize(("drive", "start"), [("opencalib", 171), ("radarscenes", 88)])
def test_real_radars_that_see_little_for_a_while_are_ok(tmp_path, drive, start):
    (bag,) = (REAL / drive).glob("*.mcap")
    cut = planting.copy(bag, tmp_path / "cut", {}, start, start + 30)
    assert warnings(planting.replay(cut, load_vehicle(REAL / drive / "vehicle.yaml")))[0] == {}
