"""`export`, `read_ledger` and `compare --against`, held against what `convert` writes."""

import csv
import json
import math
import re
from collections import Counter

import numpy as np
import pytest
from helpers import ROOT, cli

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")
parquet = pytest.importorskip("pyarrow.parquet", reason="tables need the pip extra `bags`")
from bag_files import read, write_mcap

from fleet_adapter.config import LABELS, load_vehicle
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.faults import Fault
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare.against import TwoFiles
from fleet_adapter.tools.compare.comparison import Comparison
from fleet_adapter.tools.convert import convert
from fleet_adapter.tools.export import export, read_ledger
from fleet_adapter.tools.ledger.object_list import TYPES, read_objects
from fleet_adapter.tools.ledger.topics import outputs_of
from fleet_adapter.tools.tracks.tracks import list_tracks

X2, REAL = ROOT / "config/x2.yaml", ROOT.parent / "shared/real"
FAR = "merge: {keep: {detections: {min_range: 70}, tracks: {min_speed: 3, min_age: 0.2}}}"
VEHICLES = {
    "keep": f"extends: {X2}\n{FAR}",
    "tracks": f"extends: {ROOT}/config/ars408_and_srr520.yaml",
    "no merge": "radars: {a: {input: radar_tracks, velocities: relative, max_lateral_speed: 1}}",
    "other lists": """
merge:
common: {correction: {yaw_deg: 2, x: 0.3, delay: 0.1}}
radars:
  front: {input: tracked_objects}
  front_left: {input: point_cloud, velocities: relative, fields: {id: id, vx: vx, vy: vy}}
""",
}


def vehicle_file(folder, text, name="vehicle.yaml"):
    (folder / name).write_text(text)
    return folder / name


def simulated(folder, file, seconds=1.5, **how):
    drive = Drive.of(load_vehicle(file), **how)
    each = drive.messages(seconds)
    messages = [(topic, ROLES[drive.roles[topic]].type, time, data) for time, topic, data in each]
    return write_mcap(folder / "drive.mcap", messages)


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    faults = {"rear_left": Fault.CLOCK_AHEAD}
    return simulated(tmp_path_factory.mktemp("drive"), X2, faults=faults)


def assert_published_rows_are_converts(bag, file, out):
    vehicle, start = load_vehicle(file), Recording(bag).start
    convert(bag, out, vehicle)
    topics = {of.name: of.kind for of in outputs_of(vehicle) if not (vehicle.merge and of.radar)}
    table = read_ledger(bag, file).objects
    rows = {name: np.array(table[name].to_pylist()) for name in table.column_names}
    for output in TYPES:
        sent = [
            (time, read_objects(output, data))
            for of, _, time, data in read(out)
            if topics.get(of) == output
        ]
        counts, messages = [len(of.uuids) for _, of in sent], [of for _, of in sent]
        whole = type(messages[0]).joined(messages)
        chosen = (rows["output"] == output) & (rows["fate"] == "published")
        ours = {name: column[chosen] for name, column in rows.items()}
        assert len(ours["x"]) == len(whole.uuids) > 0
        assert (ours["x"] + 1j * ours["y"] == whole.plane("position")).all()
        assert (ours["length"] + 1j * ours["width"] == whole.plane("size")).all()
        assert abs(ours["vx"] + 1j * ours["vy"] - whole.velocities).max() < 1e-9
        assert ours["label"].tolist() == [LABELS[label] for label in whole.labels]
        assert (ours["stamp"] == np.repeat([of.stamp for of in messages], counts)).all()
        times = np.repeat([(time - start) / 1e9 for time, _ in sent], counts)
        assert abs(ours["time"] - times).max() < 1e-6
        if output == "tracks":
            assert ours["uuid"].tolist() == [uuid.hex() for uuid in whole.uuids.tolist()]


@pytest.mark.parametrize("name", VEHICLES)
def test_published_rows_are_what_convert_writes(tmp_path, name):
    file = vehicle_file(tmp_path, VEHICLES[name])
    assert_published_rows_are_converts(simulated(tmp_path, file, 1), file, tmp_path / "out")


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not in the checkout")
@pytest.mark.parametrize("bag", ["radarscenes/105", "opencalib/first_half", "nuscenes/0103"])
def test_published_rows_of_real_drives_are_what_convert_writes(tmp_path, bag):
    start = Recording(whole := REAL / f"{bag}.mcap").start
    cut = write_mcap(tmp_path / "cut.mcap", read(whole, (start, start + 3 * 10**9)))
    assert_published_rows_are_converts(cut, whole.parent / "vehicle.yaml", tmp_path / "out")


def test_compare_and_tracks_take_clouds_and_tracked_objects(tmp_path):
    vehicle = load_vehicle(file := vehicle_file(tmp_path, VEHICLES["other lists"]))
    convert(bag := simulated(tmp_path, file), tmp_path / "out", vehicle)
    sent = [of for of in read(tmp_path / "out") if "perception" in of[1]]
    both = Recording(write_mcap(tmp_path / "both.mcap", read(bag) + sent))
    groups = Comparison(both, vehicle).run().groups
    assert list(groups.count("radar", "verdict")) == [
        ("front", "published"),
        ("front_left", "published"),
    ]
    text = list_tracks(both, vehicle, "1", None)
    assert "agrees with what was sent" in text
    assert "\nfront " in text
    assert "\nfront_left " in text


def test_every_report_has_rows_even_if_its_frame_is_dropped(drive, tmp_path):
    messages = [of for of in read(drive) if of[0] != "/sensing/radar/front_left/radar_info"]
    rows = read_ledger(write_mcap(tmp_path / "a.mcap", messages), X2).objects.to_pylist()
    for radar, reason in ("front_left", "no RadarInfo"), ("rear_left", "clock"):
        topic = f"/sensing/radar/{radar}/radar_objects"
        frames = [decode(kind, data) for name, kind, _, data in messages if name == topic]
        reported = {
            (of["object_id"], of["position"]["x"]) for each in frames for of in each["objects"]
        }
        for output in TYPES:
            own = [row for row in rows if (row["radar"], row["output"]) == (radar, output)]
            assert {(row["id"], row["x"]) for row in own} == reported
            assert Counter(row["reason"] for row in own).most_common()[0][0] == reason
            assert {(row["fate"], row["uuid"]) for row in own} == {("left_out", "")}


def test_the_files_are_the_tables_and_health_has_codes_and_values(drive, tmp_path):
    done = cli("export", drive, "--config", X2, "-o", tmp_path / "out")
    assert done.returncode == 0
    objects, health = read_ledger(str(drive), str(X2))
    assert parquet.read_table(tmp_path / "out/objects.parquet").equals(objects)
    written = parquet.read_table(tmp_path / "out/health.parquet")
    assert (written.schema, len(written)) == (health.schema, len(health))
    last = {row["radar"]: row for row in health.to_pylist()}
    assert (last["front_center"]["level"], last["front_center"]["causes"]) == ("OK", "")
    assert last["rear_left"]["level"] != "OK"
    assert "stamps_off" in last["rear_left"]["causes"].split()
    assert last["rear_left"]["stamp age (s)"] == pytest.approx(-37, abs=0.2)
    assert last["merged"]["stamp age (s)"] is None
    assert "exists already" in cli("export", drive, "--config", X2, "-o", tmp_path / "out").stderr


def test_text_stays_text_in_a_spreadsheet(drive, tmp_path):
    frame = '=cmd|"前方"'
    messages = [of for of in read(drive) if "/front_center/" in of[0] or of[0] == "/tf_static"]
    old, new = b"base_link", frame.encode()[:9]  # Of one length, so that the messages stay whole.
    messages = [(*of[:3], of[3].replace(old, new)) for of in messages]
    bag = Recording(write_mcap(tmp_path / "a.mcap", messages))
    export(bag, load_vehicle(ROOT / "config/six_radars.yaml"), tmp_path / "out", "csv")
    data = (tmp_path / "out/objects.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(data.decode("utf-8-sig").splitlines()))
    assert {row["frame_id"] for row in rows} == {"'" + new.decode()}
    assert min(float(row["y"]) for row in rows) < 0  # A number stays a number.
    assert (tmp_path / "out/health.csv").read_text("utf-8-sig").startswith('"time","radar","level"')


def test_a_bag_without_the_vehicles_radars_is_refused(drive, tmp_path):
    vehicle = load_vehicle(vehicle_file(tmp_path, "radars: {front: }"))
    with pytest.raises(BagError, match="Nothing was converted"):
        export(Recording(drive), vehicle, tmp_path / "out", "parquet")
    assert not (tmp_path / "out").exists()


def test_the_example_in_the_manual_runs(drive, tmp_path, monkeypatch, capsys):
    pytest.importorskip("pandas", reason="the example needs the pip extra `test`")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/bag-tools.md").read_text(), re.S)
    assert len(example.splitlines()) <= 10
    (tmp_path / "drive").mkdir()
    (tmp_path / "drive/drive_0.mcap").symlink_to(drive)
    vehicle_file(tmp_path, VEHICLES["keep"], "far.yaml")
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    printed = capsys.readouterr().out
    assert "min_speed" in printed
    assert "stamps_off" in printed


def test_against_counts_what_convert_writes_for_each_file(drive, tmp_path):
    other = vehicle_file(tmp_path, VEHICLES["keep"] + "\nradars: {rear_right: {enabled: false}}")
    done = cli("compare", drive, "--config", X2, "--against", other, "--json")
    assert done.returncode == 0
    result = json.loads(done.stdout)
    for side, file in enumerate((X2, other)):
        table = convert(drive, out := tmp_path / str(side), vehicle := load_vehicle(file))
        rows = read_ledger(drive, file).objects.to_pylist()
        for output, topic in vehicle.merge.topics:
            count = sum(
                len(read_objects(output, of[3]).uuids) for of in read(out) if of[0] == topic
            )
            assert result[output]["objects"][side] == count
            for key in "by_label", "by_range", "by_duration":
                assert sum(both[side] for both in result[output][key].values()) == count
            fates = Counter(row["fate"] for row in rows if row["output"] == output)
            assert re.search(
                f"\n{output} +{count} +{fates['joined']} +{fates['filtered']}\\b", table
            )
    for entry in result.values():
        a, b = entry["objects"]
        assert sum(entry["gained"].values()) - sum(entry["lost"].values()) == b - a < 0
    assert {"min_range", "its radar is not read"} <= set(result["detections"]["lost"])
    assert {"min_speed", "min_age"} <= set(result["tracks"]["lost"])
    assert result["detections"]["by_range"]["under 30 m"][1] == 0


def test_against_tells_short_tracks_from_lasting_ones(tmp_path):
    pytest.importorskip("matplotlib", reason="plots need the pip extra `plot`")
    plain = vehicle_file(tmp_path, "radars: {front_center: }", "plain.yaml")
    aged = vehicle_file(tmp_path, "extends: plain.yaml\nmerge: {keep: {tracks: {min_age: 0.55}}}")
    bag = simulated(tmp_path, plain, 4, scene="motorway")
    result = TwoFiles(Recording(bag), load_vehicle(plain), load_vehicle(aged), ["a", "b"]).run()
    durations = result.as_json()["tracks"]["by_duration"]
    assert durations["lasts under 0.5 s"][0] > durations["lasts under 0.5 s"][1] == 0
    assert math.isclose(*durations["lasts over 3 s"], rel_tol=0.2)
    done = cli("compare", bag, "--config", aged, "--against", aged, "-o", tmp_path / "a.svg")
    assert "Both files publish the same reports" in done.stdout
    assert "lasts over 3 s" in (tmp_path / "a.svg").read_text()
    assert "A has no `merge`" in result.as_text()
