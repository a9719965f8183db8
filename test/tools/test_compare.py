"""`compare`, on recordings of Autoware's real chain and on a stand-in for it."""

import json
import math
import random
from copy import deepcopy

import numpy as np
import pytest
from helpers import ROOT, SYNTHETIC, cli, mutate

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")
from bag_files import read, write_mcap
from old_chain import roles, with_old_chain

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.merging.fates import Fate
from fleet_adapter.node.wire.cdr import DecodeError, decode, encode
from fleet_adapter.node.wire.messages import DETECTED_OBJECTS, TRACKED_OBJECTS
from fleet_adapter.node.wire.object_list import read_objects
from fleet_adapter.node.wire.roles import ROLES
from fleet_adapter.simulation.drive import START, Drive
from fleet_adapter.simulation.faults import Fault
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare import outcomes, screen
from fleet_adapter.tools.compare.compare import compare
from fleet_adapter.tools.convert import convert
from fleet_adapter.tools.tracks.pairs import one_to_one

STOCK, X2 = ROOT / "test/data/stock_chain", ROOT / "config/x2.yaml"
FILES = {"ars548": X2, "mixed": ROOT / "config/ars408_and_srr520.yaml"}
DETECTIONS, TRACKS = "/sensing/radar/detected_objects", "/sensing/radar/tracked_objects"
SORTED = "/perception/object_recognition/detection/radar/sorted_objects"
FRONT = "/sensing/radar/front_center/"


def compared(tmp_path, messages, file=X2, *old):
    return compare(Recording(write_mcap(tmp_path / "a.mcap", messages)), load_vehicle(file), old)


def variant(tmp_path, text, base=X2):
    (file := tmp_path / "vehicle.yaml").write_text(f"extends: {base}\n{text}")
    return file


def stand_in(seconds, **how):
    vehicle = load_vehicle(X2)
    drive = Drive.of(vehicle, scene="motorway", **how)
    kinds = {topic: ROLES[role].type for topic, role in roles(vehicle, drive).items()}
    each = with_old_chain(vehicle, drive.messages(seconds))
    return [(topic, kinds[topic], time, data) for topic, time, data in each]


def edited(messages, topic, number, change):
    """Change one message of a topic. Also give what `change` returned, and the record time."""
    index = [at for at, message in enumerate(messages) if message[0] == topic][number]
    _, kind, time, data = messages[index]
    result = change((content := decode(kind, data))["objects"])
    changed = topic, kind, time, encode(kind, content)
    return [*messages[:index], changed, *messages[index + 1 :]], result, time


def position(entry):
    return entry["kinematics"]["pose_with_covariance"]["pose"]["position"]


def plant(aside):
    def change(objects):
        objects.append(twin := deepcopy(objects[0]))
        position(twin)["y"] += aside
        return complex(position(twin)["x"], position(twin)["y"])

    return change


@pytest.fixture(scope="module")
def drive():
    return stand_in(2)


@pytest.mark.parametrize("name", FILES)
def test_nothing_of_the_real_chain_is_unexplained(name):
    comparison = compare(Recording(STOCK / f"{name}.mcap"), load_vehicle(FILES[name]), ["*"])
    assert set(comparison.tallies) == {DETECTIONS, TRACKS, SORTED}
    assert comparison.unexplained == 0
    for topic, tally in comparison.tallies.items():
        kind = "tracks" if topic == TRACKS else "detections"
        messages = (data for name, _, _, data in read(comparison.recording.path) if name == topic)
        assert tally.fates.total() == sum(len(read_objects(kind, of).values) for of in messages)
        assert tally.fates[outcomes.NOT_IN_THE_BAG] < 0.25 * tally.fates.total()
    counts = comparison.tallies[DETECTIONS].counts
    assert counts["published"] > counts["already_sent"] > 0 < counts["joined"]
    assert comparison.tallies[TRACKS].counts["already_sent"] == 0
    text = screen.as_text(comparison)
    assert "NOT DOCUMENTED" not in text
    assert {"ars548": "an impossible cross term", "mixed": "has no heading"}[name] in text


@pytest.mark.parametrize("name", FILES)
def test_objects_planted_in_the_real_chain_are_found(tmp_path, name):
    messages, planted = read(STOCK / f"{name}.mcap"), {}
    for topic in DETECTIONS, TRACKS, SORTED:
        for number, aside in (-1, 0), (-3, 0.02), (-5, 0.5), (-7, 20):
            messages, place, _ = edited(messages, topic, number, plant(aside))
            planted.setdefault(topic, []).insert(0, place)
    for topic, tally in compared(tmp_path, messages, FILES[name], "*").tallies.items():
        assert [entry.position for entry in tally.unexplained()] == planted[topic]


def test_an_object_of_an_earlier_frame_or_in_another_place_is_found(tmp_path, drive):
    _, earlier, _ = edited(drive, DETECTIONS, 20, lambda objects: objects[0])
    messages, *_ = edited(drive, DETECTIONS, 24, lambda objects: objects.insert(3, earlier))
    messages, *_ = edited(
        messages, FRONT + "tracked_objects", 9, lambda of: position(of[2]).update(x=1)
    )
    tallies = compared(tmp_path, messages).tallies
    found = {
        topic: [of.position.real for of in tally.unexplained()] for topic, tally in tallies.items()
    }
    assert {topic: of for topic, of in found.items() if of} == {
        DETECTIONS: [position(earlier)["x"]],
        FRONT + "tracked_objects": [1],
    }


def test_an_absurd_place_is_listed_briefly(tmp_path, drive):
    messages, *_ = edited(drive, TRACKS, 20, lambda of: position(of[0]).update(x=1e300, y=2.04))
    assert " 1e+300, 2.0 " in screen.as_text(compared(tmp_path, messages, X2, TRACKS))


def test_json_exit_code_and_picture(tmp_path, drive):
    pytest.importorskip("matplotlib", reason="plots need the pip extra `plot`")
    messages, place, time = edited(drive, TRACKS, 20, plant(7))
    bag = write_mcap(tmp_path / "$a$.mcap", messages)
    done = cli("compare", bag, "--config", X2, "--json", "-o", tmp_path / "a.svg")
    assert done.returncode == 1
    result = json.loads(done.stdout)
    assert len(result) == 14
    for entry in result.values():
        assert list(entry) == ["objects", "fates", "unexplained"]
        assert sum(entry["fates"].values()) == entry["objects"] > 0
        assert entry["fates"]["unexplained"] == len(entry["unexplained"])
    (found,) = result[TRACKS]["unexplained"]
    seconds = (time - START) / 1e9
    assert found == {"time": seconds, "x": place.real, "y": place.imag, "label": found["label"]}
    picture = (tmp_path / "a.svg").read_text()
    assert "$a$.mcap" in picture
    assert f"({seconds:.2f} s)" in picture


def test_a_mistake_is_no_finding(tmp_path, drive):
    done = cli("compare", STOCK / "ars548.mcap", "--config", X2, "--old", "/typo")
    assert (done.returncode, done.stdout) == (2, "")
    assert "/typo" in done.stderr
    assert SORTED in done.stderr
    real = read(STOCK / "ars548.mcap")
    for messages, cause in (
        ([of for of in drive if "perception" not in of[1]], "Name its topics with --old"),
        ([of for of in drive if "RadarInfo" not in of[1]], "Nothing was converted"),
        ([of for of in real if of[0] != "/tf" and "Odometry" not in of[1]], "is in map"),
    ):
        with pytest.raises(BagError, match=cause):
            compared(tmp_path, messages)


def test_the_odometry_stands_in_for_tf(tmp_path):
    messages = [message for message in read(STOCK / "ars548.mcap") if message[0] != "/tf"]
    del messages[[kind for _, kind, *_ in messages].index("nav_msgs/msg/Odometry", 100)]
    assert compared(tmp_path, messages, X2, TRACKS).unexplained == 0


def test_what_this_node_sent_can_be_the_old_topic(tmp_path, drive):
    inputs = [message for message in drive if "perception" not in message[1]]
    convert(write_mcap(tmp_path / "in.mcap", inputs), tmp_path / "out", load_vehicle(X2))
    sent = [message for message in read(tmp_path / "out") if message[0] == TRACKS]
    comparison = compared(tmp_path, inputs + edited(sent, TRACKS, 20, plant(0.5))[0])
    assert comparison.unexplained == 1
    tally = comparison.tallies[TRACKS]
    assert tally.counts["published"] > 0.95 * tally.fates.total()
    text = screen.as_text(comparison)
    assert "has passed through this node" in text
    assert "moved them by 0.00 m (median; 99% 0.00 m, largest 0.00 m)" in text


def test_each_key_is_named(tmp_path, drive):
    text = "radars: {rear_left: {merged: false}}\nmerge: {keep: {tracks: {min_range: 70}}}"
    comparison = compared(tmp_path, drive, variant(tmp_path, text))
    assert comparison.unexplained == 0
    fates, near = comparison.tallies[TRACKS].fates, comparison.sections[1].by_range[0]
    assert fates[Fate("filtered", "min_range")] > fates[Fate("left_out", "merged: false")] > 0
    assert near[0] == near[1] == 0 < near[2]
    assert comparison.tallies[DETECTIONS].counts["filtered"] == 0
    own = comparison.tallies["/sensing/radar/rear_left/tracked_objects"]
    assert own.counts["published"] > 0.8 * own.fates.total()


def test_a_radar_that_the_file_lacks_is_unexplained(tmp_path, drive):
    file = variant(tmp_path, "radars: {front_center: {enabled: false}}")
    comparison = compared(tmp_path, drive, file, DETECTIONS)
    assert comparison.unexplained > 0.15 * comparison.tallies[DETECTIONS].fates.total()
    assert f"No radar reads {FRONT}radar_objects" in screen.as_text(comparison)


def test_faulty_radars_have_reasons(tmp_path):
    faults = {"front_left": Fault.NAN, "rear_left": Fault.REPEATS, "rear_right": Fault.STOPS}
    comparison = compared(tmp_path, stand_in(3, faults=faults))
    assert comparison.unexplained == 0
    reasons = {fate.reason for fate in comparison.tallies[TRACKS].fates}
    assert reasons >= {"absurd values", "max_age"}


def test_lost_frames_are_said_and_hide_nothing(tmp_path, drive):
    def is_lost(topic, _, time, __):
        return topic == FRONT + "radar_objects" and 1.0 < (time - START) / 1e9 < 1.4

    messages, place, _ = edited([of for of in drive if not is_lost(*of)], TRACKS, 22, plant(0.3))
    comparison = compared(tmp_path, messages)
    assert comparison.unexplained == 1
    assert abs(next(comparison.tallies[TRACKS].unexplained()).position - place) < 0.31
    lost = sum(len(decode(of[1], of[3])["objects"]) for of in drive if is_lost(*of))
    assert comparison.tallies[FRONT + "tracked_objects"].fates[outcomes.NOT_IN_THE_BAG] == lost
    assert "the recorder missed their frames" in screen.as_text(comparison)


def test_what_the_node_loses_is_unexplained(tmp_path, drive, monkeypatch):
    monkeypatch.setattr("fleet_adapter.node.merging.merger.send", lambda *_: True)
    tally = compared(tmp_path, drive, X2, TRACKS).tallies[TRACKS]
    assert tally.counts["published"] == tally.counts["joined"] == 0 < tally.fates[outcomes.LOST]


def test_a_setting_that_differs_is_not_called_documented(tmp_path, drive):
    text = screen.as_text(
        compared(tmp_path, drive, variant(tmp_path, "common: {default_size_z: 3}"))
    )
    (line,) = (line for line in text.splitlines() if "NOT DOCUMENTED" in line)
    assert line.split()[:4] == ["size", "100%", "1", "m"]


def test_a_file_without_merge_against_the_recorded_adapter(tmp_path):
    messages = read(SYNTHETIC / "input") + read(SYNTHETIC / "upstream_output")
    comparison = compared(tmp_path, messages, SYNTHETIC / "vehicle.yaml")
    for tally in comparison.tallies.values():
        assert tally.counts["published"] == tally.fates.total()
    text = screen.as_text(comparison)
    for named in "variances were provided", "only STATIC", "cross term":
        assert named in text
    assert "NOT DOCUMENTED" not in text
    keeping = "common: {classification_remap: {BUS: BUS, TRAILER: TRAILER}}"
    file = variant(tmp_path, keeping, SYNTHETIC / "vehicle.yaml")
    assert "BUS and TRAILER are kept" in screen.as_text(compared(tmp_path, messages, file))


@pytest.mark.parametrize("kind", ["detections", "tracks"])
def test_irregular_lists_are_read_as_the_plain_decoder_does(drive, kind):
    topic, name = (TRACKS, TRACKED_OBJECTS) if kind == "tracks" else (DETECTIONS, DETECTED_OBJECTS)
    content = decode(name, [data for of, _, _, data in drive if of == topic][9])
    objects = content["objects"] = content["objects"][:4]
    objects[0]["classification"] = []
    objects[1]["classification"] = [{"label": 7, "probability": 0.5}]
    objects[2]["shape"]["footprint"]["points"] = [dict.fromkeys("xyz", 1.0)] * 3
    for frame_id in "map", "base_link":
        content["header"]["frame_id"] = frame_id
        message = read_objects(kind, data := encode(name, content))
        assert message.labels[:2].tolist() == [0, 7]
        assert message.quantity("position").tolist() == [[*position(of).values()] for of in objects]
        sizes = [[*entry["shape"]["dimensions"].values()] for entry in objects]
        assert message.quantity("size").tolist() == sizes
    chance, refused = random.Random(1), 0
    for _ in range(300):
        try:
            read_objects(kind, mutate(chance, data))
        except DecodeError:
            refused += 1
    assert 0 < refused < 300


def test_a_heap_on_one_spot_is_paired_whole():
    heap = np.append(np.zeros(500, complex), math.pi)
    first, second = one_to_one(heap, heap[::-1].copy(), 0.001)
    assert len(set(first)) == len(set(second)) == 501
