"""`tracks`, on the drivers' frames, on what a vehicle sent, and on both."""

import re
import struct

import numpy as np
import pytest
from helpers import ROOT, cli

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")
from bag_files import read, write_mcap

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.notes import live_change
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire.messages import LOG
from fleet_adapter.simulation.drive import START, Drive
from fleet_adapter.simulation.faults import Fault
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.convert import convert
from fleet_adapter.tools.tracks.tracks import list_tracks

X2, REAL = ROOT / "config/x2.yaml", ROOT.parent / "shared/real"
GHOST = "010000000edd864166850d3100000000"  # The simulator's lasting ghost, 30 m ahead.
FAR = "merge: {keep: {tracks: {min_range: 70}}}"


def recorded(drive, seconds):
    kinds = {topic: ROLES[role].type for topic, role in drive.roles.items()}
    return [(topic, kinds[topic], time, data) for time, topic, data in drive.messages(seconds)]


def vehicle_with(folder, text=""):
    (file := folder / "vehicle.yaml").write_text(f"extends: {X2}\n{text}")
    return load_vehicle(file)


def listed(folder, messages, vehicle=None, place=30 + 0j, **how):
    bag = Recording(write_mcap(folder / "a.mcap", messages))
    return list_tracks(bag, vehicle, "1.5", place, **{"radius": 1.5, "window": 0.2} | how)


def stories(text):
    """Give each track's lines without their times, by its radar and id."""
    blocks = (
        block.splitlines() for block in text.split("\n\n") if "existence probability" in block
    )
    return {
        title.partition(",")[0]: [
            " ".join(re.sub(r"\S+\d to \d\d:\S+", "", of).split()) for of in lines
        ]
        for title, *lines in blocks
    }


@pytest.fixture(scope="module")
def inputs():
    faults = {"front_center": Fault.GHOST, "rear_left": Fault.CLOCK_AHEAD}
    return recorded(Drive(faults=faults, scene="motorway"), 3)


@pytest.fixture(scope="module")
def outputs(inputs, tmp_path_factory):
    """What a vehicle sent that keeps only far tracks, and what one sent that keeps all."""
    folder, sent = tmp_path_factory.mktemp("sent"), {}
    bag = write_mcap(folder / "in.mcap", inputs)
    for name, text in ("far", FAR), ("all", ""):
        convert(bag, folder / name, vehicle_with(folder, text))
        sent[name] = [message for message in read(folder / name) if "perception" in message[1]]
    return sent


def test_the_ghost_is_seen_by_no_other_radar(inputs, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    text = cli(
        "tracks", write_mcap(tmp_path / "a.mcap", inputs), "--time=22:13:22", "--near", "30,0"
    ).stdout
    assert "22:13:22.0 UTC" in text
    radar, number, uuid, label, *rest = text.splitlines()[4].split()
    assert (radar, number, label, uuid) == ("front_center", "1", "CAR", GHOST)
    assert 0.5 < float(rest[3]) <= 1
    assert rest[4] < "22:13:20.3"
    assert rest[5:] == ["22:13:23.0", "no", "other", "radar"]
    assert "rear_left could not be compared with the others: its radar's clock is wrong" in text


def test_a_removed_track_has_its_key_and_no_merged_uuid(inputs, tmp_path):
    text = listed(tmp_path, inputs, vehicle_with(tmp_path, FAR))
    assert stories(text) == {
        "front_center 1": ["tracks filtered by min_range", "detections published"]
    }
    assert "by today's vehicle file" in text


def test_what_was_sent_is_the_truth(inputs, outputs, tmp_path):
    text = listed(tmp_path, inputs + outputs["far"], vehicle_with(tmp_path))
    assert stories(text)["front_center 1"] == [
        *("tracks not sent", "BUT by today's vehicle file: published", "detections published")
    ]
    assert "would decide otherwise for 1 of" in text
    text = listed(tmp_path, inputs + outputs["all"], vehicle_with(tmp_path, FAR))
    assert stories(text)["front_center 1"][:2] == [
        *(f"tracks published as {GHOST}", "BUT by today's vehicle file: filtered by min_range")
    ]


def test_a_slow_output_shows_what_it_lacks(inputs, outputs, tmp_path):
    slow = [of for of in outputs["far"] if of[0] == "/sensing/radar/tracked_objects"][::5]
    story = stories(listed(tmp_path, inputs + slow, vehicle_with(tmp_path)))["front_center 1"]
    assert story == ["tracks not sent", "BUT by today's vehicle file: published"]


def test_the_sent_messages_tell_the_mergers_own_story(inputs, outputs, tmp_path):
    vehicle = vehicle_with(tmp_path, FAR)
    decided = stories(listed(tmp_path, inputs, vehicle, None))
    text = listed(tmp_path, inputs + outputs["far"], vehicle, None)
    assert "agrees with what was sent" in text
    alike = [lines[0] == decided[track][0] for track, lines in stories(text).items()]
    assert len(alike) > 40
    assert np.mean(alike) > 0.9
    assert any("tracks left out: its radar's clock is wrong" in of for of in decided.values())


def test_a_bag_of_only_outputs(inputs, outputs, tmp_path):
    story = stories(listed(tmp_path, outputs["far"]))["front_center 1"]  # Without odometry.
    assert [line for line in story if "not sent" in line] == ["tracks not sent"]
    text = listed(tmp_path, outputs["far"] + [of for of in inputs if "Odometry" in of[1]])
    assert stories(text) == {"front_center 1": ["tracks not sent", "detections published"]}
    assert "only outputs" in text
    for kind, story in (
        ("tracked", f"tracks published as {GHOST}"),
        ("detected", "detections published"),
    ):
        topic = f"/sensing/radar/{kind}_objects"
        text = listed(tmp_path, outputs["all"], topics=[topic])
        assert list(stories(text).values()) == [[story]]
        first, last = (float(time[-4:]) for time in text.splitlines()[4].split()[8:10])
        assert last - first > 2.5


def test_changed_settings_are_shown(inputs, tmp_path):
    def logged(seconds, node, line):
        strings = [text.encode() + b"\0" for text in (node, line, "log.py", "write")]
        packed = (struct.pack(f"<I{len(of)}s{-len(of) % 4}x", len(of), of) for of in strings)
        data = b"\0\1\0\0" + struct.pack("<iIB3x", 0, 0, 20) + b"".join(packed) + bytes(4)
        return "/rosout", LOG, START + round(seconds * 1e9), data

    log = [
        logged(1, "bus.fleet_adapter", live_change("merge.keep.tracks.min_range", 0.0, 70.0)),
        logged(2, "planner", "other news"),
    ]
    text = listed(tmp_path, inputs + log)
    assert ":21.0  setting changed: merge.keep.tracks.min_range from 0.0 to 70.0\n" in text
    assert "other news" not in text


def test_joined_tracks_agree_with_the_truth(tmp_path):
    drive, behind = Drive(scene="town", seed=1), {}
    for frame in drive.frames():
        if frame.arrives > drive.after(2.2):
            break
        for key, truth in zip(frame.objects.id.tolist(), frame.truth.tolist(), strict=True):
            behind[f"{frame.radar} {key}"] = truth
    joined = [
        behind[track] == behind[line.partition("with the values of ")[2]]
        for track, lines in stories(
            listed(tmp_path, recorded(drive, 2), load_vehicle(X2), None)
        ).items()
        for line in lines
        if "joined to" in line
    ]
    assert len(joined) > 10
    assert np.mean(joined) > 0.9


def test_the_old_chain_joins_nothing():
    bag = Recording(ROOT / "test/data/stock_chain/ars548.mcap")
    each = stories(list_tracks(bag, load_vehicle(X2), "0.5", None))
    lines = [line for story in each.values() for line in story]
    assert sum("tracks published as" in line for line in lines) > 30
    assert any("joined" in line for line in lines)
    assert all(line.startswith("BUT") for line in lines if "joined" in line)


def test_the_noise_filter_is_named_without_merge(tmp_path):
    (file := tmp_path / "vehicle.yaml").write_text(
        "radars: {front: {input: radar_tracks, velocities: relative, max_lateral_speed: 0.3}}"
    )
    vehicle = load_vehicle(file)
    text = listed(tmp_path, recorded(Drive.of(vehicle), 2), vehicle, None)
    assert "filtered by max_lateral_speed" in text
    assert "published as" in text


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not in the checkout")
def test_a_real_radar_that_stands_still_needs_no_vehicle_file():
    assert "may be relative" in list_tracks(Recording(REAL / "ars408"), None, "1", None)
