"""`compare`, on recordings of Autoware's real chain and on a stand-in for it."""

import io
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
from fleet_adapter.node.merging.queue import RadarQueue
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire.cdr import DecodeError, decode, encode
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.messages import DETECTED_OBJECTS, TRACKED_OBJECTS
from fleet_adapter.simulation.drive import START, Drive
from fleet_adapter.simulation.faults import Fault
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare import screen
from fleet_adapter.tools.compare.comparison import LOST, VERDICTS, Comparison
from fleet_adapter.tools.convert import convert
from fleet_adapter.tools.ledger.object_list import read_objects
from fleet_adapter.tools.ledger.pairs import close_pairs, one_to_one
from fleet_adapter.tools.ledger.topics import outputs_of
from fleet_adapter.tools.tracks.tracks import list_tracks

REAL = ROOT.parent / "shared/real"
STOCK, X2 = ROOT / "test/data/stock_chain", ROOT / "config/x2.yaml"
FILES = {"ars548": X2, "mixed": ROOT / "config/ars408_and_srr520.yaml"}
DETECTIONS, TRACKS = "/sensing/radar/detected_objects", "/sensing/radar/tracked_objects"
SORTED = "/perception/object_recognition/detection/radar/sorted_objects"
FRONT = "/sensing/radar/front_center/"


def compared(tmp_path, messages, file=X2, *old):
    bag = Recording(write_mcap(tmp_path / "a.mcap", messages))
    return Comparison(bag, load_vehicle(file), old).run()


def fates(comparison, topic):
    """Count a topic's objects by their verdict and reason."""
    return comparison.groups.count("verdict", "reason", topic=[topic])


def verdicts(comparison, topic, **where):
    return comparison.groups.count("verdict", topic=[topic], **where)


def unexplained(comparison):
    screen.write_json(comparison, file := io.StringIO())
    found = {topic: of["unexplained"] for topic, of in json.loads(file.getvalue()).items()}
    return {
        topic: [complex(of["x"], of["y"]) for of in each] for topic, each in found.items() if each
    }


def lost(comparison):
    return {(loss.radar, loss.reason) for loss in screen.losses(comparison)}


def variant(tmp_path, text, base=X2):
    (file := tmp_path / "vehicle.yaml").write_text(f"extends: {base}\n{text}")
    return file


def stand_in(seconds, file=X2, **how):
    vehicle = load_vehicle(file)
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


def plant(aside, at=10**6):
    def change(objects):
        objects.insert(at, twin := deepcopy(objects[0]))
        position(twin)["y"] += aside
        return complex(position(twin)["x"], position(twin)["y"])

    return change


@pytest.fixture(scope="module")
def drive():
    return stand_in(2)


@pytest.mark.parametrize("name", FILES)
def test_nothing_of_the_real_chain_is_unexplained(name):
    bag = Recording(STOCK / f"{name}.mcap")
    comparison = Comparison(bag, load_vehicle(FILES[name]), ["*"]).run()
    assert set(comparison.topics) == {DETECTIONS, TRACKS, SORTED}
    assert not screen.verdict(comparison)[0]  # Although much is left out at its start.
    for topic in comparison.topics:
        kind, counts = "tracks" if topic == TRACKS else "detections", verdicts(comparison, topic)
        messages = (data for name, _, _, data in read(bag.path) if name == topic)
        assert sum(counts.values()) == sum(len(read_objects(kind, of).values) for of in messages)
        assert counts["unchecked"] < 0.25 * sum(counts.values())
    counts = verdicts(comparison, DETECTIONS)
    assert counts["published"] > counts["already_sent"] > 0 < counts["joined"]
    assert verdicts(comparison, TRACKS)["already_sent"] == 0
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
    assert unexplained(compared(tmp_path, messages, FILES[name], "*")) == planted


def test_an_object_of_an_earlier_frame_or_in_another_place_is_found(tmp_path, drive):
    _, earlier, _ = edited(drive, DETECTIONS, 20, lambda objects: objects[0])
    messages, *_ = edited(drive, DETECTIONS, 24, lambda objects: objects.insert(3, earlier))
    messages, *_ = edited(
        messages, FRONT + "tracked_objects", 9, lambda of: position(of[2]).update(x=1)
    )
    found = unexplained(compared(tmp_path, messages))
    assert {topic: [at.real for at in each] for topic, each in found.items()} == {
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
        assert set(entry["fates"]) == set(VERDICTS) - {"unchecked"}
        assert entry["findings"] == []
        assert sum(entry["fates"].values()) == entry["objects"] > 0
        assert entry["fates"]["unexplained"] == len(entry["unexplained"])
    (found,) = result[TRACKS]["unexplained"]
    seconds = (time - START) / 1e9
    assert found == {"time": seconds, "x": place.real, "y": place.imag, "label": found["label"]}
    picture = (tmp_path / "a.svg").read_text()
    assert "$a$.mcap" in picture
    assert f"({seconds:.2f} s)" in picture


def test_an_old_topic_without_objects_can_be_compared_and_drawn(tmp_path, drive):
    pytest.importorskip("matplotlib", reason="plots need the pip extra `plot`")
    empty = [
        ("/old", *of[1:3], header_at(of[2], "base_link", 0)) for of in drive if of[0] == TRACKS
    ]
    bag = write_mcap(tmp_path / "a.mcap", drive + empty)
    done = cli("compare", bag, "--config", X2, "--old", "/old", "-o", tmp_path / "a.png")
    assert (done.returncode, done.stderr) == (0, "")
    assert "among 0 old objects" in done.stdout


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
    assert not unexplained(compared(tmp_path, messages, X2, TRACKS))


def with_own_outputs(tmp_path, inputs, file):
    convert(write_mcap(tmp_path / "in.mcap", inputs), tmp_path / "out", load_vehicle(file))
    return inputs + [message for message in read(tmp_path / "out") if "perception" in message[1]]


@pytest.mark.parametrize("text", ["", "common: {correction: {yaw_deg: 2, x: 0.5, delay: 0.1}}"])
def test_what_this_node_sent_can_be_the_old_topic(tmp_path, drive, text):
    file = variant(tmp_path, text)
    messages = with_own_outputs(tmp_path, [of for of in drive if "perception" not in of[1]], file)
    messages, place, _ = edited(messages, TRACKS, 20, plant(0.5))
    comparison = compared(tmp_path, messages, file)
    assert unexplained(comparison) == {TRACKS: [place]}
    for topic in comparison.topics:
        assert {verdict for verdict, _ in fates(comparison, topic)} <= {"published", "unexplained"}
    text = screen.as_text(comparison)
    assert f"{TRACKS} has passed through this node" in text
    assert "moved by 0.00 m (median; 99% 0.00 m, largest 0.00 m)" in text


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not in the checkout")
def test_all_that_convert_makes_of_a_real_drive_is_published(tmp_path):
    bag, file = REAL / "radarscenes/105.mcap", REAL / "radarscenes/vehicle.yaml"
    start = Recording(bag).start
    inputs = read(bag, (start, start + 8 * 10**9))
    comparison = compared(tmp_path, with_own_outputs(tmp_path, inputs, file), file)
    for topic in comparison.topics:
        assert list(fates(comparison, topic)) == [("published", "")]


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not in the checkout")
def test_a_poor_recording_of_this_node_raises_no_alarm(tmp_path):
    bag, file, chance = (
        REAL / "nuscenes/0796.mcap",
        REAL / "nuscenes/vehicle.yaml",
        random.Random(3),
    )
    start = Recording(bag).start
    messages = with_own_outputs(tmp_path, read(bag, (start, start + 45 * 10**8)), file)
    holes = [
        of
        for of in messages
        if not (
            "/rear_left/" in of[0]
            and "RadarTracks" in of[1]
            and 4.15 < (of[2] - start) / 1e9 < 4.22
        )
    ]
    assert len(holes) == len(messages) - 1
    assert not unexplained(compared(tmp_path, holes, file))
    late = [(*of[:2], of[2] + chance.randrange(8 * 10**6), of[3]) for of in messages]
    text = list_tracks(
        Recording(write_mcap(tmp_path / "b.mcap", late)), load_vehicle(file), "3", None
    )
    assert "agrees with what was sent" in text


def test_a_correction_explains_the_old_chain_as_well(tmp_path, drive):
    file = variant(tmp_path, "common: {correction: {yaw_deg: 3, y: 1, mirrored: true, delay: 0.1}}")
    comparison = compared(tmp_path, drive, file)
    assert not screen.verdict(comparison)[0]
    assert "NOT DOCUMENTED" not in (text := screen.as_text(comparison))
    assert "the radar's correction" in text


def test_each_key_is_named(tmp_path, drive):
    text = "radars: {rear_left: {merged: false}}\nmerge: {keep: {tracks: {min_range: 70}}}"
    comparison = compared(tmp_path, drive, variant(tmp_path, text))
    found = fates(comparison, TRACKS)
    assert not unexplained(comparison)
    assert found["filtered", "min_range"] > found["left_out", "merged: false"] > 0
    near = verdicts(comparison, TRACKS, range=["under 30 m"])
    assert near["published"] == near["joined"] == 0 < near["filtered"]
    assert verdicts(comparison, DETECTIONS)["filtered"] == 0
    own = verdicts(comparison, "/sensing/radar/rear_left/tracked_objects")
    assert own["published"] > 0.8 * sum(own.values())
    assert lost(comparison) == {("rear_left", "merged: false")}  # What `keep` removes is meant.


def test_a_real_share_that_is_left_out_is_a_finding(tmp_path, drive):
    file = variant(tmp_path, "common: {merged: false}")
    done = cli("compare", STOCK / "ars548.mcap", "--config", file, "--json")
    assert done.returncode == 1
    assert "LEFT OUT" in done.stderr
    assert {of["reason"] for of in json.loads(done.stdout)[TRACKS]["findings"]} == {"merged: false"}
    hasty = compared(tmp_path, drive, variant(tmp_path, "merge: {max_age: 0.05, rate: 50}"), TRACKS)
    assert {reason for _, reason in lost(hasty)} == {"max_age"}
    assert "Nothing is unexplained" not in screen.as_text(hasty)


def test_a_missing_mount_is_a_finding_and_a_late_one_is_not(tmp_path):
    (file := tmp_path / "vehicle.yaml").write_text(
        "radars: {front: {input: radar_tracks, velocities: relative}}\nmerge:"
    )
    vehicle, old = load_vehicle(file), "/old/front/objects"
    drive = Drive.of(vehicle)
    messages = [
        (of, ROLES[drive.roles[of]].type, time, data) for time, of, data in drive.messages(3.4)
    ]
    own = vehicle.radars[0].settings.topics.tracks
    messages += [
        (old, *of[1:]) for of in with_own_outputs(tmp_path, messages, file) if of[0] == own
    ]
    for delay, expected in (0.5, set()), (3.2, {("front", "transform")}):
        late = [
            (topic, kind, time + round(delay * 1e9) * (topic == "/tf_static"), data)
            for topic, kind, time, data in messages
        ]
        comparison = compared(tmp_path, late, file, old)
        assert fates(comparison, old)["left_out", "transform"] > 0
        assert lost(comparison) == expected


def test_a_radar_that_the_file_lacks_is_unexplained(tmp_path, drive):
    file = variant(tmp_path, "radars: {front_center: {enabled: false}}")
    comparison = compared(tmp_path, drive, file, DETECTIONS)
    counts = verdicts(comparison, DETECTIONS)
    assert counts["unexplained"] > 0.15 * sum(counts.values())
    assert f"No radar reads {FRONT}radar_objects" in screen.as_text(comparison)


def test_faulty_radars_have_reasons_and_hide_nothing(tmp_path):
    faults = {"front_left": Fault.NAN, "rear_left": Fault.REPEATS, "rear_right": Fault.STOPS}
    messages = stand_in(3.5, faults=faults)
    messages, place, _ = edited(messages, TRACKS, -2, plant(9))
    comparison = compared(tmp_path, messages)
    assert unexplained(comparison) == {TRACKS: [place]}
    assert {reason for _, reason in fates(comparison, TRACKS)} >= {"absurd values", "max_age"}


def test_a_wrong_clock_is_a_finding(tmp_path):
    comparison = compared(
        tmp_path, stand_in(1, faults={"rear_left": Fault.CLOCK_AHEAD}), X2, TRACKS
    )
    assert lost(comparison) == {("rear_left", "clock")}


def test_lost_frames_are_unchecked_and_hide_nothing(tmp_path, drive):
    def is_lost(topic, _, time, __):
        return topic == FRONT + "radar_objects" and 1.0 < (time - START) / 1e9 < 1.4

    messages, place, _ = edited([of for of in drive if not is_lost(*of)], TRACKS, 22, plant(0.3, 1))
    comparison = compared(tmp_path, messages)
    assert unexplained(comparison) == {TRACKS: [place]}
    missed = sum(len(decode(of[1], of[3])["objects"]) for of in drive if is_lost(*of))
    assert verdicts(comparison, FRONT + "tracked_objects")["unchecked"] == missed
    assert "the recorder missed their frames" in screen.as_text(comparison)


def test_a_topic_that_is_mostly_unchecked_is_a_finding(tmp_path):
    def is_lost(topic, _, time, __):
        return topic == FRONT + "radar_objects" and 1 < (time - START) / 1e9 < 6.9

    file = variant(tmp_path, "common: {enabled: false}\nradars: {front_center: {enabled: true}}")
    comparison = compared(tmp_path, [of for of in stand_in(7, file) if not is_lost(*of)], file)
    assert (lost(comparison), unexplained(comparison)) == ({("", "unchecked")}, {})


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not in the checkout")
@pytest.mark.parametrize(("name", "second"), [("opencalib/first_half", 0), ("nuscenes/0103", 7)])
def test_lost_frames_of_a_real_car_that_stands_or_crawls_raise_no_alarm(tmp_path, name, second):
    file = (bag := REAL / f"{name}.mcap").parent / "vehicle.yaml"
    start, vehicle, chance = Recording(bag).start, load_vehicle(file), random.Random(1)
    start += second * 10**9
    mounts = [(*of[:2], start, of[3]) for of in read(bag, (0, start)) if of[0] == "/tf_static"]
    inputs = mounts + read(bag, (start, start + 4 * 10**9))
    kinds = {of.name: of.channel.type for of in outputs_of(vehicle)} | dict(m[:2] for m in inputs)
    each = with_old_chain(vehicle, ((time, topic, data) for topic, _, time, data in inputs))
    messages = [(topic, kinds[topic], time, data) for topic, time, data in each]
    messages = [of for of in messages if "RadarTracks" not in of[1] or chance.random() > 0.1]
    comparison = compared(tmp_path, messages, file)
    assert not screen.verdict(comparison)[0]
    assert verdicts(comparison, vehicle.merge.topics.tracks)["unchecked"] > 0


def test_what_the_node_loses_is_unexplained(tmp_path, drive, monkeypatch):
    offer = RadarQueue.offer

    def failing(queue, *frame):
        return 1 / 0 if queue.name == "rear_left" else offer(queue, *frame)

    monkeypatch.setattr(RadarQueue, "offer", failing)
    groups = compared(tmp_path, drive, X2, TRACKS).groups
    assert list(groups.count("verdict", "reason", radar=["rear_left"])) == [("unexplained", LOST)]


def test_a_setting_that_differs_is_not_called_documented(tmp_path, drive):
    text = screen.as_text(
        compared(tmp_path, drive, variant(tmp_path, "common: {default_size_z: 3}"))
    )
    (line,) = (line for line in text.splitlines() if "NOT DOCUMENTED" in line)
    assert line.split()[:4] == ["size", "100%", "1", "m"]


def test_a_file_without_merge_against_the_recorded_adapter(tmp_path):
    messages = read(SYNTHETIC / "input") + read(SYNTHETIC / "upstream_output")
    comparison = compared(tmp_path, messages, SYNTHETIC / "vehicle.yaml")
    for topic in comparison.topics:
        assert list(fates(comparison, topic)) == [("published", "")]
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
    pairs = close_pairs(heap, heap[::-1].copy(), np.full(501, 0.001))
    first, second, _ = (of[one_to_one(*pairs)] for of in pairs)
    assert len(set(first)) == len(set(second)) == 501
