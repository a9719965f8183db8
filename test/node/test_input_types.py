"""What holds for every input type alike."""

import math

import numpy as np
import pytest
from bench import about_z, ns, radar_tracks, track, transforms, xyz
from encoders import point_cloud, point_type, points, tracked_object, tracked_objects
from helpers import ROOT, frame

from fleet_adapter.node import objects as rows
from fleet_adapter.node.inputs import INPUT_TYPES
from fleet_adapter.tools.ledger.object_list import read_objects

OPENCALIB = ROOT.parent / "shared/real/opencalib"
PLAIN = point_type([("f8", "x y z vx vy"), ("u4", "id")])
KEYS = {
    "radar_objects": "",
    "radar_tracks": "velocities: absolute",
    "point_cloud": "velocities: absolute, fields: {id: id, vx: vx, vy: vy}",
    "tracked_objects": "",
}
LEFT = transforms(("base_link", "radar", (2, 1, 0.5), about_z(math.pi / 2)))
TILTED = transforms(("base_link", "radar", (2, 1, 0.5), (0, math.sin(0.01), 0, math.cos(0.01))))


def vehicle(kind, more=""):
    return f"radars: {{a: {{input: {kind}, {KEYS[kind]}}}}}\n{more}"


def message(kind, positions, z=0.0):
    """Objects with the ids 1, 2 and so on, at 5 m/s along x in the frame `radar`."""
    at, numbered = np.array(positions, complex), list(enumerate(positions, 1))
    if kind == "radar_objects":
        ids = np.arange(len(at)) + 1
        return frame(len(at), ns(0), "radar", position=at, velocity=0 * at + 5, id=ids)
    if kind == "radar_tracks":
        tracks = [track(n, velocity=5 + 0j) | {"position": xyz(p, z)} for n, p in numbered]
        return radar_tracks(0, "radar", *tracks)
    if kind == "point_cloud":
        cloud = points(PLAIN, x=at.real, y=at.imag, z=z, vx=5, id=np.arange(len(at)) + 1)
        return point_cloud(ns(0), "radar", cloud)
    return tracked_objects(ns(0), "radar", *(tracked_object(n, p, 5, z=z) for n, p in numbered))


def test_every_type_is_tested_here():
    assert list(INPUT_TYPES) == list(KEYS)


@pytest.mark.parametrize("kind", KEYS)
def test_a_frame_is_decoded_as_sent_with_nothing_else_known(bench, kind):
    reader = bench(vehicle(kind), latched=False).manager.pipelines["a"].reader
    stamp, frame_id, objects = reader.decode(message(kind, [10 + 2j, 30j]), as_sent=True)
    assert (stamp, frame_id) == (ns(0), "radar")
    assert objects.plane(rows.POSITION).tolist() == [10 + 2j, 30j]
    assert objects.plane(rows.VELOCITY).tolist() == [5, 5]
    assert [uuid[:4] for uuid in objects.uuids.tolist()] == [b"\1\0\0\0", b"\2\0\0\0"]


@pytest.mark.parametrize("kind", KEYS)
def test_a_shorter_frame_has_nothing_of_the_one_before(bench, kind):
    rigs = [bench(vehicle(kind)) for _ in range(2)]
    for rig, before in zip(rigs, ([], [complex(math.nan, 1)] * 3), strict=True):
        rig.ego("tf_static", LEFT)
        for positions in before, [5 + 0j], []:
            rig.send("a", message(kind, positions))
    clean, used = ([sent[1:] for sent in rig.sent.values()] for rig in rigs)
    assert clean == used
    assert rigs[1].report("a").values["frames with non-finite values"] == 1
    assert [len(sent) for sent in rigs[1].messages("tracks", "a")] == [3, 1, 0]


@pytest.mark.parametrize("kind", list(KEYS)[1:])
@pytest.mark.parametrize("z", [0.0, -0.3])
def test_a_z_of_zero_is_no_measured_height_wherever_the_mount_puts_it(bench, kind, z):
    rig = bench(vehicle(kind))
    rig.ego("tf_static", LEFT)
    values = rig.manager.pipelines["a"].reader.decode(message(kind, [9j], z)).objects.values
    assert (values[rows.Z, 0], values[rows.Z_MEASURED, 0]) == (0.5 + z, z != 0)


@pytest.mark.parametrize("mount", [LEFT, TILTED], ids=["turned", "tilted"])
@pytest.mark.parametrize("vector", ["position", "velocity", "acceleration"])
@pytest.mark.parametrize("wrong", [math.nan, math.inf])
def test_a_z_that_is_not_finite_deletes_no_object(bench, mount, vector, wrong):
    seen = []
    for z in 0.0, wrong:
        rig, sent = bench(vehicle("radar_tracks", "merge:")), track(1, 20 + 3j, 5 + 1j, 1 + 2j)
        rig.ego("tf_static", mount)
        rig.send("a", radar_tracks(0, "radar", sent | {vector: sent[vector] | {"z": z}}))
        rig.until(0.05)
        seen.append([(of.position, of.velocity) for of in (*rig.last("tracks", "a"), *rig.last())])
    assert len(seen[0]) == 2
    assert np.allclose(*seen)


@pytest.mark.parametrize(("position", "counted"), [(5 + 0j, 0), (50 + 0j, 1)])
def test_wrong_values_inside_a_zone_are_not_counted(bench, position, counted):
    zone = "ego: {exclude: {trailer: {polygon: [[0, 2], [4, 2], [4, 9], [0, 9]]}}}\nmerge:"
    rig = bench(vehicle("radar_tracks", zone))
    rig.ego("tf_static", LEFT)
    rig.send("a", radar_tracks(0, "radar", track(1), track(1, position, 900 + 0j)))
    values = rig.report("a").values
    assert (
        values["frames with values out of range"] == values["frames with one id twice"] == counted
    )


def test_observers_are_told_of_every_message(bench):
    rig, seen = bench(vehicle("radar_tracks")), []
    rig.manager.pipelines["a"].observers.append(seen.append)
    data = message("radar_tracks", [9j])
    rig.send("a", data)
    rig.ego("tf_static", LEFT)
    rig.send("a", data[:-9])
    rig.send("a", data)
    assert [arrival.dropped for arrival in seen] == ["no transform", "undecodable", ""]
    assert seen[2].frame.objects.plane(rows.POSITION) == pytest.approx([-7 + 1j])


@pytest.mark.skipif(not OPENCALIB.exists(), reason="the real data is not in this project")
def test_a_real_drive_gives_the_same_merged_objects_as_each_type():
    pytest.importorskip("mcap", reason="reading a bag needs the pip extras")
    from other_inputs import play, rewritten

    drives = rewritten(OPENCALIB / "first_half.mcap", OPENCALIB / "vehicle.yaml", seconds=15)
    as_tracks, as_cloud, as_tracked = (play(*drive)[1] for drive in drives.values())
    assert as_cloud == as_tracks
    for kind in "detections", "tracks":
        first, second = (
            [read_objects(kind, data) for data in sent[f"merged_{kind}"]]
            for sent in (as_tracks, as_tracked)
        )
        assert sum(len(message.uuids) for message in first) > 1000
        for ours, theirs in zip(first, second, strict=True):
            assert (ours.stamp, ours.uuids.tolist()) == (theirs.stamp, theirs.uuids.tolist())
            assert np.allclose(ours.headings, theirs.headings)
            for name in "position", "twist", "size", "label", "is_stationary":
                assert np.allclose(ours.quantity(name), theirs.quantity(name)), name
