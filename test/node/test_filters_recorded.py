"""The whole node against what Autoware's sorter and noise filter let through."""

import csv

import pytest
from bench import about_z, header, odometry, radar_tracks, track, transforms, xyz
from helpers import ROOT

from fleet_adapter.config import LABELS
from fleet_adapter.node.wire import cdr
from fleet_adapter.node.wire.messages import RADAR_OBJECTS
from fleet_adapter.simulation.drivers import DECLARED, radar_info, radar_objects
from fleet_adapter.simulation.objects import sample

DATA = ROOT / "test/data/sorter"
OUTPUTS = "detections", "tracks"


def read(name):
    """Read the rows by number. Each object's length is its number, to find it in the outputs."""
    return dict(enumerate(csv.DictReader((DATA / name).read_text().splitlines()), start=1))


def passed(rows, column):
    numbers = {number for number, row in rows.items() if row[column] == "1"}
    assert 10 < len(numbers) < len(rows) - 10
    return numbers


def published(rig, output, radar=None):
    return {round(seen.size[0] * 100) for seen in rig.last(output, radar)}


def vector(row, prefix):
    return {axis: float(row.get(prefix + axis, 0.5)) for axis in "xyz"}


def radar_frame(rows):
    [car] = cdr.decode(RADAR_OBJECTS, radar_objects(0, sample(1)))["objects"]
    objects = [
        car
        | {
            "object_id": number,
            "size": xyz(number / 100 + 1j, 1),
            "position": vector(row, ""),
            "velocity": vector(row, "v"),
            "classifications": [
                {"label": LABELS.index(label), "probability": 0.5}
                for label in (row["label"], row["tied_with"])
                if label
            ],
        }
        for number, row in rows.items()
    ]
    return cdr.encode(RADAR_OBJECTS, {"header": header(0, "base_link"), "objects": objects})


@pytest.mark.parametrize("limits", ["distance", "area", "stock"])
def test_keep_passes_what_the_sorter_passes(bench, limits):
    rows = read("objects.csv")
    file = f"{{param_file: {DATA}/{limits}.param.yaml}}"
    keep = f"merge: {{keep: {{detections: {file}, tracks: {file}}}}}"
    if limits == "stock":
        keep = f"extends: {ROOT}/config/layers/stock_limits.yaml"
        # The recorded sorter is older than the stock files' entries for the further labels.
        rows = {number: row for number, row in rows.items() if row["label"] in LABELS[:8]}
    same = ", ".join(f"{label}: {label}" for label in LABELS)
    rig = bench(f"{keep}\nradars: {{a: {{classification_remap: {{{same}}}}}}}", latched=False)
    rig.manager.pipelines["a"].radar_info.receive(radar_info(0, "a", (*DECLARED, "velocity_z")), 0)
    rig.send("a", radar_frame(rows))
    rig.until(0.05)
    for output in OUTPUTS:
        assert published(rig, output) == passed(rows, f"{limits}_{output}")


@pytest.mark.parametrize("velocities", ["relative", "absolute"])
def test_max_lateral_speed_passes_what_the_noise_filter_passes(bench, velocities):
    rows = read("tracks.csv")
    radar = f"input: radar_tracks, velocities: {velocities}, max_lateral_speed: 7"
    rig = bench(f"merge:\nradars: {{a: {{{radar}}}}}")
    # Neither the turned mount nor the vehicle's motion may enter the decision.
    rig.ego("tf_static", transforms(("base_link", "a", (3, 1, 0), about_z(1.2))))
    rig.ego("odometry", odometry(0, 15 + 0j, 0.2))
    tracks = [
        track(number, 5 * number + 0j, size=xyz(number / 100 + 1j, 1))
        | {"velocity": vector(row, "v")}
        for number, row in rows.items()
    ]
    rig.send("a", radar_tracks(0, "a", *tracks))
    rig.until(0.05)
    for output in OUTPUTS:
        for source in "a", None:
            assert published(rig, output, source) == passed(rows, "filtered_tracks")
