"""RadarTracks against what we did not write: Autoware's converter, and two real radars."""

import math
from collections import defaultdict

import numpy as np
import pytest
from bench import Message
from codec import DETECTIONS, TRACKS, assert_close, read_bag
from helpers import ROOT

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.inputs.track_ids import salt
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.tools.convert import convert

CONVERTER, REAL = ROOT / "test/data/converter", ROOT.parent / "shared/real"
needs_real = pytest.mark.skipif(not REAL.exists(), reason="the real data is not in this project")
YAWS = {"front": 0.04, "left": 1.34, "rear": -2.56}


def turned(entries, angle):
    xx, xy, yy = entries
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    return (turn @ [[xx, xy], [xy, yy]] @ turn.T).ravel()[[0, 1, 3]]


def test_results_are_the_converters_but_for_the_listed_differences(tmp_path):
    convert(CONVERTER / "input", tmp_path / "out", load_vehicle(CONVERTER / "vehicle.yaml"))
    ours = {(topic, time): data for topic, _, time, data in read_bag(tmp_path / "out")}
    standing = []
    for topic, kind, time, data in read_bag(CONVERTER / "converter_output"):
        radar, expected, actual = (
            topic.split("/")[3],
            Message(kind, data),
            Message(kind, ours[topic, time]),
        )
        assert (actual.stamp, actual.frame_id) == (expected.stamp, expected.frame_id)
        for seen, theirs in zip(actual, expected, strict=True):
            assert seen.velocity == pytest.approx(theirs.velocity, abs=1e-6)
            assert seen.size == (*theirs.size[:2], theirs.size[2] or 2)
            for key in "classification", "existence_probability":
                assert seen.entry[key] == theirs.entry[key]
            pose, their_pose = (
                s.kinematics["pose_with_covariance"]["pose"] for s in (seen, theirs)
            )
            assert_close(pose["position"], their_pose["position"])
            standing.append(abs(theirs.velocity) < 1)
            available = 0 if standing[-1] else theirs.kinematics["orientation_availability"]
            assert seen.kinematics["orientation_availability"] == available
            assert seen.yaw == pytest.approx(0 if standing[-1] else theirs.yaw)
            for block, yaw in ("pose", 0), ("twist", seen.yaw):
                expected_entries = turned(theirs.covariance(block), YAWS[radar] - yaw)
                assert seen.covariance(block) == pytest.approx(expected_entries, abs=1e-9)
            if kind == TRACKS:
                assert seen.kinematics["is_stationary"] == standing[-1]
                mask = salt(f"/sensing/radar/{radar}/objects_raw")
                assert seen.uuid == bytes(a ^ b for a, b in zip(theirs.uuid, mask, strict=True))
    assert min(standing.count(True), standing.count(False)) > 10


def convert_real(name, tmp_path, vehicle_file):
    text = (CONVERTER / "vehicle.yaml").read_text().partition("  front:")[0] + "  front_center:"
    table = convert(REAL / name, tmp_path / "out", load_vehicle(vehicle_file(text)))
    return table.splitlines()[1].split(), read_bag(tmp_path / "out")


@needs_real
def test_what_stands_on_the_map_beside_a_real_car_is_stationary(tmp_path, vehicle_file):
    row, messages = convert_real("rav4", tmp_path, vehicle_file)
    assert row == ["front_center", "601", "601", "0", "OK"]
    path = []
    for state in (decode(kind, data) for _, kind, _, data in messages if kind == ODOMETRY):
        stamp, (at, turn) = state["header"]["stamp"], state["pose"]["pose"].values()
        yaw = 2 * math.atan2(turn["z"], turn["w"])
        path.append((stamp["sec"] + stamp["nanosec"] / 1e9, at["x"], at["y"], yaw))
    times, *pose = np.array(path).T
    tracks = defaultdict(list)
    for message in (Message(kind, data) for _, kind, _, data in messages if kind == TRACKS):
        x, y, yaw = (np.interp(message.stamp / 1e9, times, column) for column in pose)
        for seen in message:
            place = complex(x, y) + seen.position * np.exp(1j * yaw)
            tracks[seen.uuid].append((message.stamp / 1e9, place, seen.kinematics["is_stationary"]))
    flags = {True: [], False: []}
    for samples in tracks.values():
        (start, first, _), (end, last, _) = samples[0], samples[-1]
        if end - start >= 1:
            flags[abs(last - first) / (end - start) < 1.5] += [flag for _, _, flag in samples]
    assert len(flags[True]) > 200
    assert np.mean(flags[True]) > 0.97
    assert np.mean(flags[False]) < 0.02


@needs_real
def test_every_frame_of_a_real_ars408_converts_to_finite_values(tmp_path, vehicle_file):
    row, messages = convert_real("ars408", tmp_path, vehicle_file)
    assert row == ["front_center", "515", "515", "0", "OK"]
    decoded = [decode(kind, data) for _, kind, _, data in messages if kind in (TRACKS, DETECTIONS)]
    assert sum(len(message["objects"]) for message in decoded) == 2 * 2996
    assert " nan" not in str(decoded).replace("[", " ")
    assert "inf" not in str(decoded)
