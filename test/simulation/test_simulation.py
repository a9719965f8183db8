"""The simulated world is possible, and its messages say what its truth says."""

import cmath
import math
from itertools import islice, pairwise

import numpy as np
import pytest
from helpers import frame

from fleet_adapter.config import ConfigError
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.messages import (
    DETECTED_OBJECTS,
    ODOMETRY,
    RADAR_OBJECTS,
    RADAR_TRACKS,
    TF_MESSAGE,
)
from fleet_adapter.simulation.drive import SIX_RADARS, Drive
from fleet_adapter.simulation.faults import Fault
from fleet_adapter.simulation.objects import mount
from fleet_adapter.simulation.radar import ONLY_WITH, Source
from fleet_adapter.simulation.scenes import SCENES
from fleet_adapter.simulation.sensor import GHOST

FRONT = {"front": Source("/objects", "/info")}


def xy(vector):
    return complex(vector["x"], vector["y"])


def turn(quaternion):
    return complex(quaternion["w"], quaternion["z"]) ** 2


def stamp(message):
    return message["header"]["stamp"]["sec"] * 10**9 + message["header"]["stamp"]["nanosec"]


def on(topic, drive, seconds):
    return [(time, data) for time, name, data in drive.messages(seconds) if name == topic]


def faulty(fault, **options):
    return Drive(FRONT, {"front": Fault(fault)}, rate=20, **options)


@pytest.mark.parametrize("objects", [None, 50])
@pytest.mark.parametrize("scene", SCENES)
def test_no_two_objects_share_a_place_nor_the_vehicles(scene, objects):
    for seed, seconds in enumerate([0, 7, 31, 500, 86_000]):
        drive = Drive(scene=scene, seed=seed, objects=objects)
        true = drive.truth(drive.after(seconds))
        assert (true.velocity == 0).sum() > 10
        position, size = np.append(true.position, 2.09), np.append(true.size, 7.2 + 2.2j)
        forward = np.exp(1j * np.append(true.heading, 0))
        one, other = np.nonzero(np.triu(abs(position - position[:, None]) < 14, 1))
        apart = np.zeros(len(one), bool)
        for axis in forward[one], 1j * forward[one], forward[other], 1j * forward[other]:
            extent = sum(
                abs((forward[i] / axis).real) * size[i].real
                + abs((forward[i] / axis).imag) * size[i].imag
                for i in (one, other)
            )
            apart |= abs(((position[one] - position[other]) / axis).real) > extent / 2
        assert apart.all()


def test_a_seed_fixes_the_drive_and_another_changes_the_traffic():
    drive = Drive(seed=1)
    messages = list(drive.messages(2))
    assert messages == list(drive.messages(2)) == list(Drive(seed=1).messages(2))
    assert all(before[0] <= after[0] for before, after in pairwise(messages))
    assert {topic for _, topic, _ in messages} == set(drive.roles)
    assert not set(drive.truth(drive.start).position) & set(Drive().truth(drive.start).position)


def test_odometry_keeps_what_stands_in_place_and_its_twist_fits_its_pose():
    drive = Drive(FRONT)
    states = [decode(ODOMETRY, data) for _, data in on("/localization/kinematic_state", drive, 4)]
    assert len(states) == 200
    assert (states[0]["header"]["frame_id"], states[0]["child_frame_id"]) == ("map", "base_link")
    true = drive.truth(drive.start)
    standing, places = true.id[true.velocity == 0], []
    for state, later in pairwise(states):
        pose, twist, next_pose = (
            state["pose"]["pose"],
            state["twist"]["twist"],
            later["pose"]["pose"],
        )
        forward = turn(pose["orientation"])
        places.append(xy(pose["position"]) + forward * drive.truth(stamp(state), standing).position)
        step = (xy(next_pose["position"]) - xy(pose["position"])) / forward
        assert step * 50 == pytest.approx(xy(twist["linear"]), abs=0.05)
        turned = cmath.phase(turn(next_pose["orientation"]) / forward)
        assert turned * 50 == pytest.approx(twist["angular"]["z"], abs=0.002)
    assert abs(places - places[0]).max() < 1e-6


def test_the_chain_of_transforms_ends_at_the_x2s_mounts():
    kit, *links = decode(TF_MESSAGE, Drive().transforms())["transforms"]
    assert {link["header"]["frame_id"] for link in links} == {kit["child_frame_id"]}
    first, second = kit["transform"], links[4]["transform"]
    assert links[4]["child_frame_id"] == "rear_left/radar_link"
    position = xy(first["translation"]) + turn(first["rotation"]) * xy(second["translation"])
    assert position == pytest.approx(-1.28 + 1.08j)
    yaw = cmath.phase(turn(first["rotation"]) * turn(second["rotation"]))
    assert math.degrees(yaw) == pytest.approx(110)
    assert len({mount(f"radar_{number}", number) for number in range(64)}) == 64


@pytest.mark.parametrize("scene", SCENES)
def test_frames_carry_their_truth_and_an_id_never_changes_its_object(scene):
    drive, meaning = Drive(FRONT, scene=scene), {}
    frames = list(islice(drive.frames(), 300))
    for each in frames:
        real = each.truth != GHOST
        true = drive.truth(each.measured, each.truth[real])
        assert each.objects.position[real] - each.error[real] == pytest.approx(true.position)
        assert 0.005 <= (each.arrives - each.measured) / 1e9 <= 0.09
        assert len(set(each.objects.id)) == len(each.truth) <= 50
        for track, truth in zip(each.objects.id, each.truth, strict=True):
            assert meaning.setdefault(track, truth) == truth
    real = [truth for truth in meaning.values() if truth != GHOST]
    assert len(meaning) > len(real) > len(set(real))  # There are ghosts, and new ids.
    for (time, data), each in zip(on("/objects", drive, 0.5), frames, strict=False):
        message = decode(RADAR_OBJECTS, data)
        assert (time, stamp(message)) == (each.arrives, each.measured)
        assert [xy(entry["position"]) for entry in message["objects"]] == [*each.objects.position]


@pytest.mark.parametrize("objects", [50, 200])
@pytest.mark.parametrize("scene", SCENES)
def test_a_crowded_drive_has_about_so_many_objects_in_every_frame(scene, objects):
    frames = list(islice(Drive(scene=scene, objects=objects, rate=20).frames(), 120))
    assert frames[-1].measured - frames[0].measured < 10**9
    counts = {len(each.truth) for each in frames}
    assert 0.9 * objects <= min(counts) < max(counts) <= 1.1 * objects


@pytest.mark.parametrize("objects", [50, 200])
def test_clutter_fills_the_frames_up_and_displaces_no_distant_traffic(objects):
    drive = Drive(scene="motorway", objects=objects, clutter=True, rate=20)
    frames = list(islice(drive.frames(), 120))
    counts = {len(each.truth) for each in frames}
    assert 0.9 * objects <= min(counts) < max(counts) <= 1.1 * objects
    passing = [(abs(f.objects.position) > 80) & (abs(f.objects.velocity) > 5.5) for f in frames]
    assert 10 < np.concatenate(passing).sum() / 20 < 40


@pytest.mark.parametrize("name", ["left", "a_left", "front_left"])  # Both alignments.
def test_radar_tracks_say_the_same_in_each_drivers_way(name):
    def first(driver):
        drive = Drive({name: Source("/objects", "/info", driver)}, objects=20, seed=1)
        assert "/info" not in drive.roles
        message = decode(RADAR_TRACKS, on("/objects", drive, 0.2)[0][1])
        return drive, message["header"]["frame_id"], message["tracks"]

    (drive, own_frame, ars408), (_, ego_frame, srr520) = first("ars408"), first("srr520")
    assert (own_frame, ego_frame) == (f"{name}/radar_link", "base_link")
    sent, at = next(drive.frames()), drive.radars[name].sensor.mount
    ego = drive.world.ego(np.array([(sent.measured - drive.start) / 1e9]))
    expected = zip(sent.objects.position, sent.objects.velocity, strict=True)
    for one, other, (position, velocity) in zip(ars408, srr520, expected, strict=True):
        assert (xy(other["position"]), xy(other["velocity"])) == (position, velocity)
        assert at.position + xy(one["position"]) * at.forward == pytest.approx(position)
        carried = ego.velocity[0] + 1j * ego.yaw_rate[0] * position
        assert xy(one["velocity"]) * at.forward + carried == pytest.approx(velocity)
        assert (xy(one["size"]), other["uuid"]["uuid"][4:]) == (1.8 + 1.8j, [0] * 12)
        assert not any(one["position_covariance"] + one["velocity_covariance"][1:])
        assert [entry == 1e6 for entry in other["position_covariance"]] == [0, 1, 1, 0, 1, 1]
        assert other["classification"] == 32000
    assert any(track["size"]["x"] == 0 for track in srr520)
    assert [t["classification"] == 32001 for t in ars408] == [*(sent.objects.label == "CAR")]


@pytest.mark.parametrize("driver", ["ars548", "ars408", "srr520"])
@pytest.mark.parametrize("fault", Fault)
def test_a_fault_changes_its_own_radar_and_no_other(fault, driver):
    radars = {"front": Source("/objects", "/info", driver), "rear": SIX_RADARS["rear_center"]}
    try:
        staged = list(Drive(radars, {"front": fault}).messages(6))
    except ConfigError as error:
        assert driver != ONLY_WITH[fault]
        assert f"front cannot have {fault.value}, which needs `input" in str(error)  # noqa: PT017
        return
    changed = {topic for _, topic, _ in set(staged) ^ set(Drive(radars).messages(6))}
    allowed = {"/objects", "/info"} | ({"/tf_static"} if fault is Fault.NO_TRANSFORM else set())
    assert set() < changed <= allowed


def test_faults_of_timing_have_their_documented_size():
    def times(fault):
        return np.array([time for time, _ in on("/objects", faulty(fault, start=0), 11)]) / 1e9

    assert len(times("missed-frames")) / 220 == pytest.approx(0.4, abs=0.1)
    assert np.diff(times("slow"))[[0, -1]] == pytest.approx([0.05, 0.15], abs=0.007)
    assert np.sort(np.diff(times("gap")))[-2:] == pytest.approx([0.05, 4.05], abs=0.007)
    assert len(times("two-publishers")) == pytest.approx(437, abs=2)
    (_, first), (_, second), (_, third) = on("/objects", faulty("repeats"), 1)[:3]
    assert first == second != third
    drive = faulty("clock-ahead")
    for time, topic, data in drive.messages(0.2):
        if topic in ("/objects", "/info"):
            assert 36.9 < (stamp(decode(ROLES[drive.roles[topic]].type, data)) - time) / 1e9 <= 37


def test_odometry_can_be_missing_or_stop():
    assert "odometry" not in Drive(odometry="missing").roles.values()
    assert len(on("/localization/kinematic_state", Drive(FRONT, odometry="stops"), 4)) == 100


def test_a_turned_radar_sees_objects_to_the_left_and_posts_moving():
    drive, bearings, drifts = faulty("turned", scene="motorway"), [], []
    for each in islice(drive.frames(), 100):
        real = each.truth != GHOST
        seen, true = each.objects.select(real), drive.truth(each.measured, each.truth[real])
        bearings += [*np.angle((seen.position - 5.69) / (true.position - 5.69), deg=True)]
        drifts += [*seen.velocity[true.velocity == 0].imag]
    assert np.mean(bearings) == pytest.approx(5, abs=0.1)
    assert np.mean(drifts) == pytest.approx(-25 * math.radians(5), rel=0.2)


def test_the_staged_ghost_stays_in_the_lane():
    ids = set()
    for each in islice(faulty("ghost", scene="motorway").frames(), 400):
        (track,) = each.objects.id[(each.truth == GHOST) & (abs(each.objects.position - 30) < 2.5)]
        ids.add(track)
    assert len(ids) == 1


def test_healthy_radars_have_their_drivers_habits():
    frames = list(islice(Drive(scene="motorway").frames(), 1500))
    delays = [(each.arrives - each.measured) / 1e9 for each in frames]
    assert (min(delays), max(delays)) == pytest.approx((0.005, 0.09), abs=0.001)
    gaps = [np.diff([each.measured for each in frames if each.radar == n]) for n in SIX_RADARS]
    assert 0.005 < np.mean(np.concatenate([each > 1.5 * each.min() for each in gaps])) < 0.05
    predicted = np.concatenate([each.objects.predicted for each in frames])
    assert 0.01 < predicted.mean() < 0.06
    sent = [decode(RADAR_OBJECTS, data) for _, data in on("/objects", Drive(FRONT), 0.8)]
    assert {entry["measurement_status"] for each in sent for entry in each["objects"]} == {1, 2}


def test_an_ars408_has_random_uuids_that_last_and_ghosts_that_cross():
    drive = Drive({"front": Source("/objects", "/info", "ars408")}, scene="motorway", rate=5)
    uuids, crossing = {}, []
    for (_, data), sent in zip(on("/objects", drive, 15), drive.frames(), strict=False):
        tracks = decode(RADAR_TRACKS, data)["tracks"]
        for track, number, truth in zip(tracks, sent.objects.id, sent.truth, strict=True):
            assert uuids.setdefault(number, track["uuid"]["uuid"]) == track["uuid"]["uuid"]
            crossing += [abs(track["velocity"]["y"]) >= 7] * int(truth == GHOST)
    assert len({bytes(uuid[12:]) for uuid in uuids.values()}) == len(uuids)
    assert 0.1 < np.mean(crossing) < 0.6


def test_the_lidar_and_tf_put_road_users_where_they_are_on_the_map():
    drive = Drive(FRONT, with_lidar=True)
    assert set(drive.roles) - set(Drive(FRONT).roles) == {"/tf", "/perception/lidar/objects"}
    time, data = on("/perception/lidar/objects", drive, 0.3)[1]
    message = decode(DETECTED_OBJECTS, data)
    [link] = decode(TF_MESSAGE, on("/tf", drive, 0.3)[5][1])["transforms"]
    assert stamp(link) == stamp(message) == time - 150_000_000
    assert (link["header"]["frame_id"], link["child_frame_id"]) == ("map", "base_link")
    poses = [entry["kinematics"]["pose_with_covariance"]["pose"] for entry in message["objects"]]
    origin, forward = xy(link["transform"]["translation"]), turn(link["transform"]["rotation"])
    places = origin + forward * np.array([xy(pose["position"]) for pose in poses])
    true_places = drive.world.near(np.array([0.1]))[1]
    assert len(places) > 30
    assert abs(places[:, None] - true_places).min(axis=1).max() < 0.25


def test_a_test_frame_has_no_id_twice():
    objects = decode(RADAR_OBJECTS, frame(300))["objects"]
    assert len({entry["object_id"] for entry in objects}) == 300
