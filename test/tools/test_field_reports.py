"""`inspect`, on simulated drives and on the real ones."""

import json
import math
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, cli

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.events.report import Cause
from fleet_adapter.node.wire.cdr import decode, encode
from fleet_adapter.node.wire.messages import ODOMETRY, RADAR_TRACKS, TF_MESSAGE
from fleet_adapter.simulation.drive import SIX_RADARS, START, Drive
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.inspect.fleet import find_drifts, inspect_all
from fleet_adapter.tools.inspect.inspection import inspect
from fleet_adapter.tools.inspect.verdicts import as_text

REAL = ROOT.parent / "shared/real"
real = pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not in the checkout")
FRONT = {"front_center": SIX_RADARS["front_center"]}
FIVE = {
    "front_center": "ghost",
    "front_left": "turned",
    "front_right": "missed-frames:0.33",
    "rear_left": "clock-ahead",
    "rear_right": "gap",
}
ENDS = {name: SIX_RADARS[name] for name in ("front_center", "rear_center")}
DAY = 86_400 * 10**9


def recorded(path, drive, seconds, keep=lambda _topic, _seconds: True):
    with new_bag(path, "mcap", drive.roles) as write:
        for time, topic, data in drive.messages(seconds):
            if keep(topic, (time - drive.start) / 1e9):
                write(topic, time, data)
    return path


@pytest.fixture(scope="module")
def five(tmp_path_factory):
    drive = Drive(faults=FIVE, scene="motorway")
    return recorded(tmp_path_factory.mktemp("five") / "bag", drive, 15)


def test_json_names_each_fault_and_nothing_else(five):
    done = cli("inspect", five, "--json")
    assert done.returncode == 1
    (line,) = map(json.loads, done.stdout.splitlines())
    radars = line.pop("radars")
    assert line == {"bag": str(five), "start": pytest.approx(START / 1e9, abs=0.1), "findings": []}
    assert list(radars["rear_center"]) == [
        *("rate_hz", "missed_frames", "stamp_age_s", "gaps", "objects", "range_m"),
        *("yaw_error_deg", "yaw_uncertainty_deg", "findings"),
    ]
    assert 15 < radars["rear_center"]["objects"] < 25
    assert 140 < radars["rear_center"]["range_m"] < 200
    assert {
        name: [f[:14].split(":")[0] for f in of["findings"]] for name, of in radars.items()
    } == {
        "front_center": [],
        "front_left": ["mounting yaw i"],
        "front_right": ["frames are mis"],
        "rear_center": [],
        "rear_left": ["stamps are off"],
        "rear_right": ["gap"],
    }
    assert radars["front_left"]["yaw_error_deg"] == pytest.approx(5, abs=0.25)
    assert "fleet-adapter calibrate" in radars["front_left"]["findings"][0]
    lossy = radars["front_right"]
    assert lossy["missed_frames"] / 15 / lossy["rate_hz"] == pytest.approx(1 / 2, rel=0.3)
    assert radars["rear_left"]["stamp_age_s"] == pytest.approx(0.05 - 37, abs=0.05)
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
        assert "s from 07:13:2" in shown


def test_silence_at_either_end_is_a_gap(tmp_path):
    def keep(topic, seconds):
        return not topic.endswith("radar_objects") or 2 < seconds < 5

    verdict = inspect(recorded(tmp_path / "bag", Drive(FRONT, rate=10), 8, keep), None)
    measures, _, findings, *_ = verdict.radars["front_center"]
    gaps = np.array([(gap.start, gap.seconds) for gap in measures.gaps])
    assert gaps == pytest.approx(np.array([[0, 2], [5, 3]]), abs=0.11)
    assert (measures.rate, measures.missed) == pytest.approx((10, 50), rel=0.04)
    assert [finding.cause for finding in findings] == [Cause.GAP]


@pytest.mark.parametrize(
    ("seconds", "without", "said"),
    [
        (2, "none", "too little driving"),
        (10, "/localization/kinematic_state", "no odometry: /localization/kinematic_state"),
        (10, "/tf_static", "no mount: /tf_static has no transform from front_center/radar_link"),
    ],
)
def test_what_is_missing_is_said_and_is_no_fault(tmp_path, seconds, without, said):
    bag = recorded(tmp_path / "bag", Drive(FRONT), seconds, lambda topic, _: topic != without)
    inspection = inspect(bag, None)
    assert inspection.radars["front_center"].mounting.yaw is None
    assert f"No yaw error for front_center: {said}" in as_text(inspection)
    assert not inspection.has_fault


def test_the_table_and_the_advice_agree(tmp_path):
    errors = {"front_center": 0.35, "front_left": -10, "rear_center": 3}
    radars = {name: SIX_RADARS[name] for name in errors}
    faults = {name: f"turned:{error}" for name, error in errors.items()}
    drive = Drive(radars, faults, scene="motorway", seed=2, rate=10)
    found = inspect(recorded(tmp_path / "bag", drive, 15), None).radars
    for name, error in errors.items():
        yaw = found[name].mounting.yaw
        assert abs(yaw.value - error) < yaw.uncertainty < 0.9
        assert [of.cause for of in found[name].findings] == [Cause.YAW_OFF] * (abs(error) > 1)
        assert all("calibrate" in str(finding) for finding in found[name].findings)


@pytest.mark.parametrize("fault", ["speed-factor:-1", "map-frame", "yaw-rate-factor"])
def test_a_fault_of_the_odometry_is_told_once_and_blames_no_radar(tmp_path, fault):
    inspection = inspect(recorded(tmp_path / "bag", Drive(ENDS, rate=10, odometry=fault), 12), None)
    assert [fault.cause for fault in inspection.faults] == [Cause.ODOMETRY_CONTRADICTION]
    assert [verdict.findings for verdict in inspection.radars.values()] == [[], []]


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """Three drives, named against the order of time. In the last, the front radar is worse."""
    folder, worse = (
        tmp_path_factory.mktemp("week"),
        {"front_center": "turned:3"},
    )
    for day, name in enumerate("cba"):
        start = START + day * DAY
        drive = Drive(ENDS, worse if name == "a" else {}, scene="motorway", rate=10, start=start)
        recorded(folder / name, drive, 10)
    (folder / "bad.mcap").write_bytes(b"no bag")
    return folder


def test_many_bags_come_in_the_order_of_time_and_past_a_bad_one(week):
    done = cli("inspect", "a", "bad.mcap", "b", "missing", "c", "--json", cwd=week)
    assert [json.loads(line)["bag"] for line in done.stdout.splitlines()] == ["c", "b", "a"]
    assert "bad.mcap was skipped: " in done.stderr
    assert "missing was skipped: " in done.stderr
    assert done.returncode == 1


def test_a_drift_is_pointed_out_and_drawn(week):
    pytest.importorskip("matplotlib", reason="plots need the pip extra `plot`")
    lines = cli("inspect", "a", "b", "c", "-o", "trends.svg", cwd=week).stdout.splitlines()
    assert [line.split()[2:4] for line in lines[1:7]] == [[b, name] for b in "cba" for name in ENDS]
    drifts = [line.partition(" has drifted from")[0] for line in lines if "drifted" in line]
    assert drifts == ["front_center: its yaw error"]
    assert (week / "trends.svg").read_text().count("drifted from") == len(drifts)


@pytest.mark.parametrize(("uncertainty", "drifts"), [(0.2, 1), (0.5, 0)])
def test_a_yaw_drifts_only_beyond_its_uncertainty(week, uncertainty, drifts):
    model, drives = inspect(week / "c", None), []
    verdict = model.radars["front_center"]
    for error in 0, 0.3, 0.6, 0.9:
        yaw = verdict.mounting.yaw._replace(value=error, uncertainty=uncertainty)
        mounting = verdict.mounting._replace(yaw=yaw)
        drives.append(model._replace(radars={"front": verdict._replace(mounting=mounting)}))
    assert len(list(find_drifts(drives))) == drifts


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_worker_that_dies_costs_only_its_bag(week):
    def work(bag):
        if bag.name == "b":
            os.kill(os.getpid(), signal.SIGKILL)
        return inspect(bag, None)

    drives, failures = inspect_all([week / name for name in "abc"], work)
    assert [drive.bag.name for drive in drives] == ["c", "a"]
    assert failures == [f"{week / 'b'} was skipped: its process ended with the code -9"]


def test_an_interrupt_ends_the_workers_too():
    script = """if True:
        import os, pathlib, signal
        from fleet_adapter.tools.inspect.fleet import inspect_all
        from fleet_adapter.tools.scratch import end_on_signals
        end_on_signals()
        inspect_all([pathlib.Path("a")], lambda _: (os.write(1, b"working\\n"), signal.pause()))
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as parent:
        assert parent.stdout.readline() == b"working\n"
        parent.terminate()
        # The worker holds the pipe too, so it closes only once both have ended.
        assert parent.communicate(timeout=60) == (b"", b"Interrupted.\n")


@real
@pytest.mark.parametrize(("bag", "seconds"), [("rav4", 30), ("radarscenes/105.mcap", 20)])
def test_turning_a_real_radars_declared_mount_moves_the_answer(tmp_path, bag, seconds):
    source = Recording(REAL / bag)
    kinds = {TF_MESSAGE: "tf_static", ODOMETRY: "odometry", RADAR_TRACKS: "radar_tracks"}
    roles = {channel.topic: kinds[channel.type] for channel in source.counts}
    name = "front_center" if bag == "rav4" else "front_left"

    def turned(degrees):
        with new_bag(tmp_path / str(degrees), "mcap", roles) as write:
            for (topic, kind), time, data in source.read(
                source.counts, (0, source.start + seconds * 10**9)
            ):
                if kind == TF_MESSAGE:
                    message = decode(kind, data)
                    named = [of for of in message["transforms"] if name in of["child_frame_id"]]
                    link = (named or message["transforms"])[-1]
                    rotation = link["transform"]["rotation"]
                    half = math.atan2(rotation["z"], rotation["w"]) + math.radians(degrees / 2)
                    rotation.update(z=math.sin(half), w=math.cos(half))
                    data = encode(kind, message)
                write(topic, time, data)
        return inspect(tmp_path / str(degrees), None)

    before, after = turned(0), turned(3)
    errors = [of.radars[name].mounting.yaw.value for of in (before, after)]
    assert errors[1] - errors[0] == pytest.approx(3, abs=0.05)
    assert not before.has_fault
    blamed = [other for other, verdict in after.radars.items() if verdict.findings]
    assert blamed == [name] * (bag != "rav4")  # Its one radar and straight road leave ± 1.3°.


@real
def test_healthy_real_radars_are_ok_and_their_yaws_right():
    vehicle = load_vehicle(REAL / "nuscenes/vehicle.yaml")
    drives = [inspect(REAL / f"nuscenes/{name}.mcap", vehicle) for name in ("0103", "0796", "1094")]
    assert not any(drive.has_fault for drive in drives)
    assert list(find_drifts(drives)) == []
    boxed, one, same = ({name: of.mounting.yaw for name, of in d.radars.items()} for d in drives)
    for name, by_boxes in {"front_center": 0, "rear_left": 0, "rear_right": 0.3}.items():
        assert boxed[name].value == pytest.approx(by_boxes, abs=boxed[name].uncertainty + 0.2)
    for name in "front_center", "rear_left", "rear_right":  # 20 s may not place a side radar.
        both = math.hypot(one[name].uncertainty, same[name].uncertainty)
        assert abs(one[name].value - same[name].value) < both


@real
def test_real_radars_are_ok_without_a_vehicle_file_too():
    assert not inspect(REAL / "nuscenes/1094.mcap", None).has_fault


@real
def test_a_real_radar_that_stands_still_needs_no_vehicle_file():
    done = cli("inspect", REAL / "ars408")
    assert (done.returncode, "too little driving" in done.stdout) == (0, True)
