"""The markers, as rosbags' own definition of a MarkerArray decodes them."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from helpers import ROOT

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.parameters import tune_vehicle
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.markers.array import ADD, DELETEALL, LIFETIME
from fleet_adapter.node.wire.messages import MARKER_ARRAY
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import play

typesys = pytest.importorskip("rosbags.typesys", reason="rosbags decodes the markers")
STORE = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
RADARS = "radars: {a: , b: }\n"
MERGE = RADARS + "merge: {keep: {detections: {min_range: 40}, tracks: {min_range: 20}}}"


def watch(manager):
    manager.markers.output.wanted, manager.markers.output.send = True, (sent := []).append
    return sent


def picture(data):
    """Return the markers by namespace, once they have passed the checks that RViz makes."""
    first, *markers = (array := STORE.deserialize_cdr(data, MARKER_ARRAY)).markers
    assert bytes(STORE.serialize_cdr(array, MARKER_ARRAY)) == data
    assert (first.action, first.ns) == (DELETEALL, "")
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    found = defaultdict(list)
    for marker in markers:
        assert (marker.action, marker.lifetime.sec, marker.pose.orientation.w) == (ADD, LIFETIME, 1)
        assert marker.frame_locked
        assert np.isfinite(points([marker])).all()
        assert marker.points or marker.text
        found[marker.ns].append(marker)
    return found


def points(markers):
    return [complex(point.x, point.y) for marker in markers for point in marker.points]


def texts(markers):
    return sorted(marker.text for marker in markers)


def run(bench, seconds, **positions):
    for _ in range(round(seconds * 20)):
        for radar, position in positions.items():
            bench.frame(radar, position=position, velocity=[0j] * len(position))
        bench.until(bench.now + 0.05)


def test_each_object_is_drawn_with_its_fate(bench):
    bench = bench(MERGE)
    sent = watch(bench.manager)
    run(bench, 1, a=[10 + 0j, 30 + 0j, 60 + 0j], b=[10.2 + 0j, 60.1 + 0j])
    found = picture(sent[-1])
    bright, dimmed = found["objects/a"]
    assert (points([bright]), points([dimmed])) == ([30, 60], [10])
    assert dimmed.color.a < bright.color.a
    assert points(found["objects/b"]) == [60.1, 10.2]
    assert found["objects/b"][0].color != bright.color
    assert texts(found["merged/uuids"]) == sorted(seen.uuid.hex()[:12] for seen in bench.last())
    assert texts(found["removed/reasons"]) == ["detections:min_range", "min_range"]
    centres = {"removed/outlines": 10, "merged/only in tracks": 30, "merged/outlines": 60}
    for namespace, centre in centres.items():
        assert np.mean(points(found[namespace])) == pytest.approx(centre, abs=0.2)
    assert len(sent) == len(bench.messages("tracks"))


def test_outline_has_the_size_the_heading_and_the_velocity(bench):
    bench = bench(RADARS + "merge: {rate: 20}")
    sent = watch(bench.manager)
    bench.frame("a", position=[50 + 0j], velocity=[10j])
    bench.until(0.06)
    *edges, start, end = np.array(points(picture(sent[-1])["merged/outlines"])) - 50
    length, width, _ = bench.last()[0].size
    assert (np.ptp(np.imag(edges)), np.ptp(np.real(edges))) == pytest.approx((length, width))
    assert (start, end) == pytest.approx((0, 2j))


def test_objects_that_are_left_out_say_why_and_break_nothing(bench):
    bench = bench("radars: {a: , b: {merged: false}}\nmerge: {rate: 20}")
    sent = watch(bench.manager)
    run(bench, 0.5, a=[complex("nan"), 1e30 + 0j, 2e4 + 0j, 50 + 0j], b=[5 + 5j])
    found = picture(sent[-1])
    assert texts(found["removed/reasons"]) == ["absurd_values", "merged:_false"]
    assert len(found["merged/uuids"]) == 1


@pytest.mark.parametrize("vehicle", [RADARS, MERGE])
def test_a_radar_that_stops_leaves_only_its_state(bench, vehicle):
    bench = bench(vehicle)
    sent = watch(bench.manager)
    run(bench, 1, a=[60 + 0j], b=[70 + 0j])
    assert 70 in points(picture(sent[-1])["objects/b"])
    run(bench, 2, a=[60 + 0j])
    found = picture(sent[-1])
    assert "objects/a" in found
    assert "objects/b" not in found
    assert "b:ERROR\nobjects_stopped" in texts(found["radars/states"])
    run(bench, 2)
    assert picture(sent[-1]).keys() <= {"radars/states", "radars/mounts"}


def test_without_merge_the_viewer_places_objects_and_mounts(bench):
    bench = bench(RADARS)
    sent = watch(bench.manager)
    bench.until(0.1)
    bench.frame("a", frame_id="roof")
    bench.until(0.3)
    found = picture(sent[-1])
    assert {marker.header.frame_id for marker in found["objects/a"]} == {"roof"}
    assert [marker.header.frame_id for marker in found["radars/mounts"]] == ["a", "b"]


@pytest.mark.parametrize("vehicle", [RADARS, MERGE])
def test_nothing_is_observed_or_kept_without_a_subscriber(bench, vehicle):
    bench = bench(vehicle)
    manager = bench.manager

    def costs():
        return [*(manager.merger or manager.pipelines["a"]).observers]

    before, sent = costs(), watch(manager)
    run(bench, 0.3, a=[60 + 0j])
    assert costs() != before
    manager.markers.output.wanted = False
    sent.clear()
    run(bench, 0.3, a=[60 + 0j])
    assert (costs(), sent) == (before, [])


def test_a_refused_picture_costs_no_merged_message(bench):
    def refuse(_):
        raise RuntimeError("refused")

    bench = bench(MERGE)
    bench.manager.markers.output.wanted, bench.manager.markers.output.send = True, refuse
    run(bench, 0.5, a=[60 + 0j])
    assert not bench.manager.merger.counters.failed.count
    assert len(bench.last()) == 1


@pytest.mark.parametrize("file", ["six_radars", "x2", "x2_sorted"])
def test_six_radars_of_fifty_objects_fit_into_two_megabits(file):
    vehicle = load_vehicle(ROOT / f"config/{file}.yaml")
    manager, drive = Manager(vehicle, lambda _: [], 0.0, live=True), Drive.of(vehicle, objects=50)
    sent, times = watch(manager), []
    for now, _ in play(manager, drive, 2.5):
        times += [now] * (len(sent) - len(times))
    assert 8 * sum(map(len, sent[:-1])) / (times[-1] - times[0]) < 1.85e6
    assert max(after - before for before, after in pairwise(times)) < LIFETIME / 2
    found = picture(sent[-1])
    assert len(found["radars/mounts"]) == 6
    assert sum(len(points(found[f"objects/{name}"])) for name in manager.pipelines) > 250


@pytest.mark.parametrize(("tracks", "outline"), [(0, "outlines"), (99, "only in detections")])
def test_detection_keeps_its_outline_between_two_measurements(bench, tracks, outline):
    bench = bench(
        f"radars: {{a: , b: , c: }}\nmerge: {{keep: {{tracks: {{min_range: {tracks}}}}}}}"
    )
    sent = watch(bench.manager)
    run(bench, 0.5, a=[60 + 0j], b=[60.1 + 0j], c=[])
    run(bench, 0.1, c=[])
    found = picture(sent[-1])
    assert {name for name in found if "merged" in name} == {f"merged/{outline}", "merged/uuids"}
    assert len(found["merged/uuids"]) == 1


def test_object_that_one_radar_gives_to_each_output_has_one_outline(bench):
    bench = bench(RADARS + "merge: {keep: {detections: {min_range: 40}}}")
    sent = watch(bench.manager)
    run(bench, 1, a=[39.9 + 0j], b=[40.1 + 0j])
    found = picture(sent[-1])
    assert {name for name in found if name.startswith(("merged", "removed"))} == {
        "merged/outlines",
        "merged/uuids",
    }
    assert texts(found["merged/uuids"]) == [seen.uuid.hex()[:12] for seen in bench.last()]


@pytest.mark.parametrize("vehicle", [RADARS, MERGE])
def test_zones_are_drawn_and_follow_their_switch(bench, vehicle):
    bench = bench(vehicle + "\nego: {exclude: {trailer: {polygon: [[-1, 1], [-9, 1], [-9, -2]]}}}")
    manager, sent = bench.manager, watch(bench.manager)
    run(bench, 0.3, a=[60 + 0j])
    outline, name = picture(sent[-1])["zones"]
    assert points([outline]) == [-1 + 1j, -9 + 1j, -9 + 1j, -9 - 2j, -9 - 2j, -1 + 1j]
    assert name.text == "trailer"
    manager.configure(tune_vehicle(manager.vehicle, {"ego.exclude.trailer.enabled": False})[0])
    run(bench, 0.3, a=[60 + 0j])
    dimmed, name = picture(sent[-1])["zones"]
    assert (name.text, dimmed.color.a < outline.color.a) == ("trailer:off", True)


@pytest.mark.parametrize("merge", ["", "merge: {}"])
def test_mount_and_objects_follow_the_correction(vehicle_file, merge):
    def drawn(correction):
        text = f"radars: {{front_center: {{correction: {correction}}}}}\n{merge}"
        vehicle = load_vehicle(vehicle_file(text))
        manager = Manager(vehicle, lambda _: [], 0.0)
        sent = watch(manager)
        for _ in play(manager, Drive.of(vehicle, situations="standstill"), 1):
            pass
        found = picture(sent[-1])
        return points(found["radars/mounts"]), points(found["objects/front_center"][:1])

    (start, end), objects = drawn("{x: 0.001}")
    (shifted, turned), corrected = drawn("{x: 0.001, y: 1, yaw_deg: 90}")
    assert (shifted, turned - shifted) == pytest.approx((start + 1j, (end - start) * 1j))
    assert corrected[0] - shifted == pytest.approx((objects[0] - start) * 1j, abs=0.1)
