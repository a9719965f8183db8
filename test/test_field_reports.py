"""`inspect`, on simulated drives and on the real ones."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, cli

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")

from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.writer import new_bag
from fleet_adapter.config import load_vehicle
from fleet_adapter.offline.inspecting.inspection import inspect
from fleet_adapter.offline.inspecting.thinned import Thinned
from fleet_adapter.offline.inspecting.verdicts import as_text
from fleet_adapter.simulation.drive import SIX_RADARS, START, Drive
from fleet_adapter.simulation.options import Fault
from fleet_adapter.wire.cdr import decode, encode
from fleet_adapter.wire.messages import ODOMETRY, RADAR_TRACKS, TF_MESSAGE

REAL = ROOT.parent / "shared/real"
real = pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not in the checkout")
FRONT = {"front_center": SIX_RADARS["front_center"]}
FIVE = {
    "front_center": Fault.GHOST,
    "front_left": Fault.TURNED,
    "front_right": Fault.MISSED_FRAMES,
    "rear_left": Fault.CLOCK_AHEAD,
    "rear_right": Fault.GAP,
}


def recorded(path, drive, seconds, keep=lambda _topic, _seconds: True):
    with new_bag(path, "mcap", drive.roles) as write:
        for time, topic, data in drive.messages(seconds):
            if keep(topic, (time - START) / 1e9):
                write(topic, time, data)
    return path


def turned(drive, **degrees):
    for name, angle in degrees.items():
        radar = drive.radars[name]
        sensor = replace(radar.sensor, yaw_error=math.radians(angle))
        drive.radars[name] = replace(radar, sensor=sensor)
    return drive


@pytest.fixture(scope="module")
def five(tmp_path_factory):
    drive = Drive(faults=FIVE, scene="motorway")
    return recorded(tmp_path_factory.mktemp("five") / "bag", drive, 15)


def test_json_names_each_fault_and_nothing_else(five):
    done = cli("inspect", five, "--json")
    assert done.returncode == 1
    ((key, radars),) = json.loads(done.stdout).items()
    assert key == "radars"
    assert list(radars["rear_center"]) == [
        *("rate_hz", "missed_frames", "stamp_age_s", "gaps"),
        *("yaw_error_deg", "yaw_uncertainty_deg", "findings"),
    ]
    assert {
        name: [f.split(":")[0][:14] for f in of["findings"]] for name, of in radars.items()
    } == {
        "front_center": [],
        "front_left": ["mounting yaw i"],
        "front_right": ["frames are mis"],
        "rear_center": [],
        "rear_left": ["stamps are off"],
        "rear_right": ["gap"],
    }
    assert radars["front_left"]["yaw_error_deg"] == pytest.approx(5, abs=0.25)
    assert "stored mounting" in radars["front_left"]["findings"][0]
    lossy = radars["front_right"]
    assert lossy["missed_frames"] / 15 / lossy["rate_hz"] == pytest.approx(0.6 / 0.4, rel=0.3)
    assert radars["rear_left"]["stamp_age_s"] == pytest.approx(0.075 - 37, abs=0.02)
    assert (
        radars["rear_left"]["yaw_error_deg"] is radars["rear_left"]["yaw_uncertainty_deg"] is None
    )
    assert "rear_left: bad clock" in done.stderr
    assert radars["rear_right"]["gaps"] == [pytest.approx({"start": 3, "seconds": 4}, abs=0.15)]


def test_one_screen_and_a_picture_with_clock_times(five, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib", reason="plots need the pip extra `plot`")
    monkeypatch.setenv("TZ", "JST-9")
    (bag := tmp_path / "$\\x$\x1b").symlink_to(five)
    text = cli("inspect", bag, "-o", tmp_path / "a.svg").stdout
    assert len(text.splitlines()) < 20
    for shown in text, (tmp_path / "a.svg").read_text():
        assert r"$\x$\x1b: 2023-11-15 07:13:20.0 to 07:13:35.0 JST (UTC+09:00)" in shown
        assert "no frames for 4.1 s from 07:13:23.0" in shown


def test_silence_at_either_end_is_a_gap(tmp_path):
    def keep(topic, seconds):
        return not topic.endswith("radar_objects") or 2 < seconds < 5

    verdict = inspect(recorded(tmp_path / "bag", Drive(FRONT, rate=10), 8, keep), None)
    timeline, _, _, findings = verdict.radars["front_center"]
    assert np.array(timeline.gaps) == pytest.approx(np.array([[0, 2], [5, 3]]), abs=0.11)
    assert (timeline.rate, timeline.missed) == pytest.approx((10, 50), rel=0.04)
    assert [finding[:6] for finding in findings] == ["2 gaps"]


@pytest.mark.parametrize(
    ("seconds", "without", "said"),
    [
        (2, "none", "too little driving"),
        (10, "/localization/kinematic_state", "no odometry on /localization/kinematic_state"),
        (10, "/tf_static", "no mount: /tf_static has no transform from front_center/radar_link"),
    ],
)
def test_what_is_missing_is_said_and_is_no_fault(tmp_path, seconds, without, said):
    bag = recorded(tmp_path / "bag", Drive(FRONT), seconds, lambda topic, _: topic != without)
    inspection = inspect(bag, None)
    assert inspection.radars["front_center"].mounting.error is None
    assert f"No yaw error for front_center: {said}" in as_text(inspection)
    assert not inspection.has_fault


@pytest.mark.parametrize(("scene", "seconds"), [("motorway", 12), ("town", 20), ("jam", 45)])
def test_yaw_errors_are_found_within_their_uncertainty(tmp_path, scene, seconds):
    radars = {name: SIX_RADARS[name] for name in ("front_center", "front_left", "rear_right")}
    errors = {"front_center": 0.35, "front_left": -10, "rear_right": 1.2}
    drive = turned(Drive(radars, scene=scene, seed=2, rate=10), **errors)
    found = inspect(recorded(tmp_path / "bag", drive, seconds), None).radars
    for name, error in errors.items():
        mounting = found[name].mounting
        assert abs(mounting.error - error) < mounting.uncertainty < 0.6
        assert mounting.is_off == (abs(error) > 1)


def test_radar_tracks_are_corrected_where_they_are_placed(tmp_path):
    vehicle = load_vehicle(ROOT / "config/ars408_and_srr520.yaml")
    drive = turned(Drive.of(vehicle, seed=3, rate=10), front_center=3, rear_left=-180)
    bag = recorded(tmp_path / "bag", turned(drive, front_left=-2), 15)
    found = inspect(bag, vehicle).radars
    assert found["front_center"].mounting.error == pytest.approx(3, abs=0.25)
    assert (
        "in TF: the yaw of front_center/radar_link in base_link is -"
        in found["front_center"].findings[0]
    )
    assert found["front_left"].mounting.error == pytest.approx(-2, abs=0.25)
    assert "stored mounting" in found["front_left"].findings[0]
    assert abs(found["rear_left"].mounting.error) == pytest.approx(180, abs=0.25)


def test_thinning_keeps_an_even_sample():
    sample = Thinned(10)
    for number in range(1000):
        sample.add(number)
    assert sample.items == list(range(0, 1000, 128))


@real
def test_turning_a_real_radars_declared_mount_moves_the_answer(tmp_path):
    source = Recording(REAL / "rav4")
    kinds = {TF_MESSAGE: "tf_static", ODOMETRY: "odometry", RADAR_TRACKS: "radar_tracks"}
    with new_bag(tmp_path / "b", "mcap", {c.topic: kinds[c.type] for c in source.counts}) as write:
        for (topic, kind), time, data in source.read(source.counts):
            if kind == TF_MESSAGE:
                message = decode(kind, data)
                rotation = message["transforms"][-1]["transform"]["rotation"]
                half = math.atan2(rotation["z"], rotation["w"]) + math.radians(1)
                rotation.update(z=math.sin(half), w=math.cos(half))
                data = encode(kind, message)
            write(topic, time, data)
    before, after = (inspect(bag, None) for bag in (source.path, tmp_path / "b"))
    errors = [of.radars["front_center"].mounting.error for of in (before, after)]
    assert errors[1] - errors[0] == pytest.approx(2, abs=0.01)
    assert (before.has_fault, after.has_fault) == (False, True)


@real
def test_a_real_radar_that_stands_still_needs_no_vehicle_file():
    done = cli("inspect", REAL / "ars408")
    assert (done.returncode, "too little driving" in done.stdout) == (0, True)
