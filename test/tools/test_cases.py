"""Blame the right part, once: on the shipped cases, and on other bags of the same kinds."""

import json

import pytest
from helpers import ROOT, cli

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.ports import ROLES
from fleet_adapter.simulation.drive import SIX_RADARS, Drive
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.inspect.inspection import inspect
from fleet_adapter.tools.inspect.verdicts import as_text
from fleet_adapter.tools.replay import Replay

CASES, S = ROOT / "test/data/cases", 10**9
NO_RADAR = None
BLAMED = {
    "mirrored": {"front_center": ["mirrored"]},
    "swapped": {"front_left": ["swapped"], "front_right": ["swapped"]},
    "same_frame": {"rear_center": ["shared_frame"]},
    "empty_slots": {"front_center": ["empty_slots"], "front_left": ["empty_slots"]},
    "stamp_sometimes_zero": {"front_center": ["stray_stamps"]},
    "left_handed_odometry": {NO_RADAR: ["odometry_mirrored"]},
    "odometry_ahead": {NO_RADAR: ["odometry_stamps_off"]},
    "odometry_at_zero": {NO_RADAR: ["odometry_stamps_off"]},
    "no_twist": {NO_RADAR: ["no_twist"]},
    "recorder_hole": {NO_RADAR: ["recording_gap"]},
    "recorder_stall": {NO_RADAR: ["recording_gap"]},
    "clock_set_forward": {NO_RADAR: ["clock_set"]},
    "clock_set_back": {NO_RADAR: ["clock_set"]},
    "namespaced_tf": {},
    "relayed_topic": {},
}


def blamed(inspection):
    found = {name: of.findings for name, of in inspection.radars.items()}
    found[NO_RADAR] = inspection.faults
    return {name: [of.cause.code for of in own] for name, own in found.items() if own}


def roles_of(recording):
    roles = {role.type: name for name, role in ROLES.items()}
    return {channel.topic: roles[channel.type] for channel in recording.counts}


def vehicle_for(bag, **more):
    return draft(Recording(bag))._replace(**more).vehicle(assume="relative")


@pytest.mark.parametrize("case", BLAMED)
def test_inspect_blames_the_right_part_once(case):
    bag = CASES / f"{case}.mcap"
    # The vehicle file differs from the draft only where the bag cannot tell the velocities.
    for vehicle in [None, *([vehicle_for(bag)] if draft(Recording(bag)).undecided else [])]:
        inspection = inspect(bag, vehicle, curves=False)
        assert blamed(inspection) == BLAMED[case]
        assert {verdict.measures.missed for verdict in inspection.radars.values()} == {0}
        assert "too little driving" not in as_text(inspection)


@pytest.mark.parametrize("case", [case for case in BLAMED if not case.startswith("recorder")])
def test_the_nodes_statuses_say_the_same(case):
    bag = CASES / f"{case}.mcap"
    replay = Replay(Recording(bag), vehicle_for(bag, merged_topics={"tracks": "/merged"}))
    said = {name: set() for name in (*replay.manager.pipelines, "merged")}

    def note(report, now):
        if now > 4:
            said[report.name].update(report.status.codes)

    replay.on_status.append(note)
    assert sum(1 for _ in replay.run())
    shared = set(BLAMED[case].get(NO_RADAR, ()))
    assert said.pop("merged") - {"radars_in_doubt", "radars_missing", "no_radar_used"} == shared
    for name, codes in said.items():
        # Until the second of two radars is judged, or a bend has come, one only seems turned.
        assert codes - shared - {"yaw_off"} == set(BLAMED[case].get(name, ()))


def test_findings_of_no_radar_are_in_the_json():
    done = cli("inspect", CASES / "recorder_hole.mcap", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, len(found["findings"]), done.stderr) == (1, 1, "")
    assert [of["findings"] + of["gaps"] for of in found["radars"].values()] == [[], [], []]


def test_a_relay_in_the_vehicle_file_is_named(tmp_path):
    (tmp_path / "v.yaml").write_text(
        "common: {input: radar_tracks, velocities: relative}\n"
        "radars:\n"
        "  a: {topics: {objects: /radar_1/radar_tracks}}\n"
        "  b: {topics: {objects: /sensing/radar_1/objects_raw}}\n"
    )
    inspection = inspect(CASES / "relayed_topic.mcap", load_vehicle(tmp_path / "v.yaml"))
    assert blamed(inspection) == {"a": ["read_twice"], "b": ["read_twice"]}


def test_velocities_that_were_assumed_wrongly_are_put_right(monkeypatch):
    def undecided(recording):
        found = draft(recording)
        found.radars["front_center"]["velocities"] = ""
        return found

    for module in "playback", "inspect.inspection":
        monkeypatch.setattr(f"fleet_adapter.tools.{module}.draft", undecided)
    inspection = inspect(CASES / "namespaced_tf.mcap", None)
    assert (blamed(inspection), "velocities: relative" in as_text(inspection)) == ({}, True)
    assert abs(inspection.radars["front_center"].mounting.yaw.value) < 0.5


def test_stamps_at_zero_in_a_row_are_not_the_odometrys_fault(tmp_path):
    case = CASES / "stamp_sometimes_zero.mcap"
    source = Recording(case)
    with new_bag(tmp_path / "b", "mcap", roles_of(source)) as write:
        for (topic, _), time, data in source.read(source.counts):
            unset = "radar" in topic and time % (1.7 * S) < 0.2 * S
            write(topic, time, data[:4] + bytes(8) + data[12:] if unset else data)
    assert blamed(inspect(tmp_path / "b", vehicle_for(case))) == {"front_center": ["stray_stamps"]}


def restamped(data, by):
    stamp = int.from_bytes(data[4:8], "little") * S + int.from_bytes(data[8:12], "little") + by
    return data[:4] + b"".join(of.to_bytes(4, "little") for of in divmod(stamp, S)) + data[12:]


def recorded(path, radars, change, faults=None, storage="mcap", order=list, **how):
    """`change` takes a message's seconds, topic and content, and gives what is written of it."""
    drive = Drive({name: SIX_RADARS[name] for name in radars}, faults, rate=10, **how)
    messages = order(
        (time + round(late * S), topic, content)
        for time, topic, data in drive.messages(9)
        for late, content in change((time - drive.start) / S, topic, data)
    )
    with new_bag(path, storage, drive.roles) as write:
        for time, topic, content in messages:
            write(topic, time, content)
    return path


def lost(start, end, word=""):
    return lambda at, topic, data: [] if start < at < end and word in topic else [(0, data)]


def stalled(start, end):
    return lambda at, _, data: [((end - at) * 0.999 if start < at < end else 0, data)]


def clock_set(by):
    return lambda at, _, data: [(by, restamped(data, round(by * S))) if at > 4 else (0, data)]


ONE, TWO = ["front_center"], ["front_center", "rear_center"]
OTHER_BAGS = {
    "a hole with one radar": (ONE, lost(3, 5), {}, "recording_gap"),
    "a short hole": (TWO, lost(3, 3.7), {}, "recording_gap"),
    "a hole without odometry": (TWO, lost(3, 5), {"odometry": "missing"}, "recording_gap"),
    "a hole at a standstill": (TWO, lost(3, 5), {"situations": "standstill"}, "recording_gap"),
    "a stall that is a gap for one radar": (TWO, stalled(3, 3.45), {}, "recording_gap"),
    "a long stall": (ONE, stalled(2, 6), {}, "recording_gap"),
    "all radars fall silent": (TWO, lost(3, 5, "radar"), {}, "all_radars"),
    "all radars end early": (TWO, lost(6, 99, "radar"), {}, "all_radars"),
    "all radars fall silent, without odometry": (
        TWO,
        lost(3, 6, "radar_objects"),
        {"odometry": "missing"},
        "all_radars",
    ),
    "no transforms": (TWO, lost(-1, 99, "tf_static"), {}, None),
    "the drive starts late": (TWO, lost(0, 3), {}, None),
    "forward by seconds": (TWO, clock_set(4), {}, "clock_set"),
    "forward by hours": (ONE, clock_set(7200), {"storage": "sqlite3"}, "clock_set"),
    "back by half a second": (TWO, clock_set(-0.5), {"storage": "sqlite3"}, "clock_set"),
    "back by a day": (TWO, clock_set(-86400), {}, "clock_set"),
    "recorded again": (TWO, lambda _, __, data: [(5000, data)], {}, "clock_off"),
    "odometry behind": (TWO, lost(0, 0), {"odometry": "clock-ahead:-2"}, "odometry_stamps_off"),
    "odometry at 1 Hz": (
        TWO,
        lambda at, topic, data: [] if "kinematic" in topic and at % 1 > 0.02 else [(0, data)],
        {},
        "slow_odometry",
    ),
    "all radars on TAI": (
        TWO,
        lost(0, 0),
        {"faults": dict.fromkeys(TWO, "clock-ahead")},
        "all_radars",
    ),
}


@pytest.mark.parametrize("kind", OTHER_BAGS)
def test_what_hits_all_radars_is_not_their_fault(tmp_path, kind):
    radars, change, how, code = OTHER_BAGS[kind]
    inspection = inspect(recorded(tmp_path / "bag", radars, change, **how), None)
    assert blamed(inspection) == ({NO_RADAR: [code]} if code else {})
    assert {verdict.measures.missed for verdict in inspection.radars.values()} == {0}


@pytest.mark.parametrize("by", [-0.51, -3.02])
def test_a_clock_set_back_is_found_in_a_bag_that_was_sorted(tmp_path, by):
    inspection = inspect(recorded(tmp_path / "bag", TWO, clock_set(by), order=sorted), None)
    assert blamed(inspection) == {NO_RADAR: ["clock_set"]}
    assert inspection.faults[0].numbers["seconds"] == pytest.approx(-by, abs=0.1)


def test_a_radar_that_looks_the_way_of_a_silent_one_may_be_swapped(tmp_path):
    source = Recording(CASES / "swapped.mcap")
    with new_bag(tmp_path / "b", "mcap", roles_of(source)) as write:
        for (topic, _), time, data in source.read(source.counts):
            if "front_right" not in topic or time < source.start + S:
                write(topic, time, data)
    (finding,) = inspect(tmp_path / "b", vehicle_for(source.path)).radars["front_left"].findings
    assert "not swapped with front_right" in str(finding)


def test_a_radars_own_faults_survive_a_hole(tmp_path):
    faults = {"front_center": "stops", "rear_center": "clock-ahead"}
    inspection = inspect(recorded(tmp_path / "bag", [*TWO, "rear_left"], lost(4, 6), faults), None)
    expected = {"front_center": ["gap"], "rear_center": ["stamps_off"], NO_RADAR: ["recording_gap"]}
    assert blamed(inspection) == expected


def test_a_gap_beside_a_dead_radar_is_its_own(tmp_path):
    faults = {"front_center": "stops", "rear_center": "gap@5-7"}
    inspection = inspect(recorded(tmp_path / "bag", TWO, lost(0, 0), faults), None)
    assert blamed(inspection) == {"front_center": ["gap"], "rear_center": ["gap"]}
    assert inspection.radars["front_center"].mounting.missing.reason == "no usable objects"
