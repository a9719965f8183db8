"""A radar with a wrong mount and its correction must give what a sound radar gives."""

import cmath
import math

import numpy as np
import pytest
from bench import about_z, ns, odometry, radar_tracks, track, transforms
from encoders import point_cloud, point_type, points, tracked_object, tracked_objects
from helpers import frame

from fleet_adapter.config import load_vehicle
from fleet_adapter.simulation.drivers import radar_info

POSITION, YAW = 5 + 1j, 1.2  # The declared mount.
TF = transforms(("base_link", "a/radar_link", (5, 1, 0.5), about_z(YAW)))
PLACE, VELOCITY = 20 + 30j, 6 - 2j  # Of the one object, in truth.
OWN_VELOCITY, OWN_YAW_RATE = 10 + 0j, 0.2
POINT = point_type([("f8", "x y vx vy"), ("u4", "id")])
CLOUD = "input: point_cloud, fields: {id: id, vx: vx, vy: vy}"
INPUTS = {
    "objects": "input: radar_objects",
    "tracks": "input: radar_tracks, velocities: absolute",
    "relative tracks": "input: radar_tracks, velocities: relative",
    "relative cloud": f"{CLOUD}, velocities: relative",
    "tracked": "input: tracked_objects",
}
ALL = {"yaw_deg": -7, "x": 0.8, "y": -0.4, "mirrored": True}


def file(kind, correction, merge=False):
    return f"radars: {{a: {{{INPUTS[kind]}, correction: {correction}}}}}\n" + "merge:" * merge


@pytest.fixture
def start(bench):
    def start(kind, correction, merge=False, tf=TF, mount_frame="a/radar_link"):
        rig = bench(file(kind, correction, merge), latched=False)
        if kind == "objects":
            rig.manager.pipelines["a"].radar_info.receive(radar_info(0, mount_frame), 0)
        if tf:
            rig.ego("tf_static", tf)
        rig.ego("odometry", odometry(0, OWN_VELOCITY, OWN_YAW_RATE))
        return rig

    return start


def reported(kind, frame_id, yaw_deg=0, x=0, y=0, mirrored=False, mount=(POSITION, YAW)):
    """What a radar sends whose true mount differs by this from the declared one."""
    position, yaw = mount
    back = cmath.rect(1, -yaw - math.radians(yaw_deg))
    velocity = VELOCITY - ("relative" in kind) * (OWN_VELOCITY + 1j * OWN_YAW_RATE * PLACE)
    vectors = np.array([PLACE - position - complex(x, y), velocity]) * back
    vectors = vectors.conj() if mirrored else vectors
    if frame_id == "base_link":
        vectors = vectors * cmath.rect(1, yaw) + (position, 0)
    at, velocity = vectors.tolist()
    if kind == "objects":
        return frame(1, ns(0), frame_id, position=vectors[:1], velocity=vectors[1:])
    if "tracks" in kind:
        return radar_tracks(0, frame_id, track(1, at, velocity))
    if "cloud" in kind:
        cloud = points(POINT, x=[at.real], y=at.imag, vx=velocity.real, vy=velocity.imag)
        return point_cloud(ns(0), frame_id, cloud)
    return tracked_objects(ns(0), frame_id, tracked_object(1, at, velocity))


def assert_true(message):
    [seen] = message
    found = np.array([seen.position, seen.velocity, cmath.rect(abs(VELOCITY), seen.yaw)])
    if message.frame_id != "base_link":
        found = found * cmath.rect(1, YAW) + (POSITION, 0, 0)
    assert found == pytest.approx([PLACE, VELOCITY, VELOCITY], abs=1e-5)


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("frame_id", ["base_link", "a/radar_link"])
def test_each_key_and_all_together_undo_the_error(start, kind, frame_id):
    for correction in *({key: value} for key, value in ALL.items()), ALL:
        rig = start(kind, correction, merge=correction is ALL)
        rig.send("a", reported(kind, frame_id, **correction))
        for role in "detections", "tracks":
            assert_true(rig.last(role, "a"))
        assert rig.last("tracks", "a").frame_id == (frame_id if kind == "objects" else "base_link")
    rig.until(0.05)
    assert_true(rig.last())
    mount = rig.manager.pipelines["a"].mount
    assert (mount.declared().position, mount.declared().yaw) == pytest.approx((POSITION, YAW))
    expected = POSITION + 0.8 - 0.4j, YAW - math.radians(7)
    assert (mount.corrected().position, mount.corrected().yaw) == pytest.approx(expected)


def test_a_radar_without_a_frame_of_its_own_is_corrected_about_the_vehicles_origin(start):
    rig = start("tracks", ALL, tf=None)
    rig.send("a", reported("tracks", "base_link", **ALL, mount=(0j, 0)))
    assert_true(rig.last("tracks", "a"))
    assert rig.manager.pipelines["a"].mount.corrected() is None


@pytest.mark.parametrize(
    ("frame_id", "correction", "is_enough"),
    [
        ("base_link", {"x": 1, "y": 2, "delay": 0.1}, True),
        ("base_link", {"yaw_deg": 2}, False),
        ("base_link", {"mirrored": True}, False),
        ("a/radar_link", {"yaw_deg": 2, "mirrored": True}, True),
        ("a/radar_link", {"x": 1}, False),
    ],
)
def test_radar_objects_wait_only_for_a_transform_that_they_need(
    start, frame_id, correction, is_enough
):
    rig = start("objects", correction, tf=None)
    data = reported("objects", frame_id, **{k: v for k, v in correction.items() if k != "delay"})
    rig.send("a", data)
    assert len(rig.messages("tracks", "a")) == is_enough
    if not is_enough:
        assert rig.message("a").startswith("no transform between a/radar_link and base_link")
        rig.ego("tf_static", TF)
        rig.send("a", data)
    assert_true(rig.last("tracks", "a"))


def test_the_yaw_turns_to_the_vehicles_left_under_a_mount_that_is_upside_down(start):
    tf = transforms(("base_link", "a/radar_link", (5, 0, 1), (1, 0, 0, 0)))
    rig = start("tracks", {"yaw_deg": 90}, tf=tf)
    rig.send("a", radar_tracks(0, "a/radar_link", track(1, 10 + 0j)))
    assert rig.last("tracks", "a")[0].position == pytest.approx(5 + 10j)


@pytest.mark.parametrize(
    ("correction", "pose", "sign"),
    [({"yaw_deg": 90}, [4, -1, 1], 1), ({"mirrored": True}, [1, -1, 4], -1)],
)
def test_covariances_and_yaw_rates_follow(start, correction, pose, sign):
    rig = start("tracked", correction, tf=None)
    sent = tracked_object(1, 9 + 2j, 3 + 1j, yaw_rate=0.5, covariance=(1, 1, 4), z=1)
    rig.send("a", tracked_objects(ns(0), "base_link", sent))
    [seen] = rig.last("tracks", "a")
    assert seen.covariance("pose") == pytest.approx(pose)
    assert seen.covariance("twist") == pytest.approx([1, sign, 4])
    twist = seen.kinematics["twist_with_covariance"]["twist"]
    assert twist["angular"]["z"] == pytest.approx(0.5 * sign)
    assert seen.kinematics["pose_with_covariance"]["pose"]["position"]["z"] == 1


@pytest.mark.parametrize("kind", INPUTS)
def test_a_delay_gives_the_own_outputs_the_earlier_stamp_and_its_odometry(start, kind):
    rig = start(kind, {"delay": 0.25})
    rig.ego("odometry", odometry(-0.25, OWN_VELOCITY, OWN_YAW_RATE))
    rig.ego("odometry", odometry(0, 3 + 0j, -0.1))
    rig.manager.pipelines["a"].keeps_latest = True
    rig.send("a", reported(kind, "base_link"))
    assert_true(rig.last("tracks", "a"))
    assert [rig.last(role, "a").stamp for role in ("detections", "tracks")] == [ns(-0.25)] * 2
    assert rig.manager.pipelines["a"].latest.stamp == ns(0)


@pytest.mark.parametrize("kind", INPUTS)
def test_merging_keeps_the_drivers_stamp_and_predicts_over_the_delay(start, kind):
    rig = start(kind, {"delay": 0.1}, merge=True)
    rig.ego("odometry", odometry(-0.1, OWN_VELOCITY, OWN_YAW_RATE))
    rig.send("a", reported(kind, "base_link"))
    rig.until(0.05)
    ahead = (PLACE + 0.1 * (VELOCITY - OWN_VELOCITY)) * cmath.rect(1, -0.1 * OWN_YAW_RATE)
    assert (rig.last().stamp, rig.last()[0].position) == (ns(0), pytest.approx(ahead, abs=0.02))


def test_a_delay_makes_no_stamp_negative(start):
    rig = start("objects", {"delay": 0.25})
    rig.send("a", frame(1, stamp=10**8))
    assert rig.last("tracks", "a").stamp == 0


@pytest.mark.parametrize("kind", INPUTS)
def test_it_is_live_and_leaves_no_trace(start, vehicle_file, kind):
    rig, data = start(kind, {}), reported(kind, "base_link", **ALL)
    radar = rig.manager.pipelines["a"]
    assert (rig.manager.ego.tf_static in rig.manager.inputs) == (kind != "objects")
    for correction in {}, ALL, {}:
        rig.manager.configure(load_vehicle(vehicle_file(file(kind, correction))))
        assert rig.manager.ego.tf_static in rig.manager.inputs or not correction
        rig.send("a", data)
    assert_true(rig.messages("tracks", "a")[1])
    before, corrected, after = rig.sent[radar.outputs[1].topic]
    assert before == after != corrected
