"""Simulated point clouds and TrackedObjects, and the faults that a correction undoes."""

import numpy as np
import pytest

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.objects import POSITION, VELOCITY
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import manager_for, play

CLOUD = "input: point_cloud, velocities: %s, labels: {3: CAR}, fields: {id: n, label: kind, %s}"
INPUTS = [
    "input: radar_objects",
    "input: radar_tracks, velocities: relative",
    "input: tracked_objects",
    CLOUD % ("relative", "vx: u, vy: v, valid: ok"),
    CLOUD % ("absolute", "speed: s, heading: h, length: l"),
]


def last_frame(tmp_path, keys, fault=()):
    """The frame as the node reads it, and as the radar meant it."""
    (tmp_path / "v.yaml").write_text(f"merge:\nradars: {{front_left: {{{keys}}}}}")
    vehicle = load_vehicle(tmp_path / "v.yaml")
    drive = Drive.of(vehicle, {"front_left": fault}, rate=10)
    manager = manager_for(vehicle, drive)
    *_, (_, reports) = (tick for tick in play(manager, drive, 1.6) if tick[1])
    assert {report.status.message for report in reports} == {"OK"}
    return manager.pipelines["front_left"].latest, drive


@pytest.mark.parametrize("keys", INPUTS)
def test_the_node_reads_what_the_radar_measured(tmp_path, keys):
    read, drive = last_frame(tmp_path, keys)
    meant = next(frame for frame in drive.frames() if frame.measured == read.stamp).objects
    assert len(meant.id) > 2
    assert read.objects.plane(POSITION) == pytest.approx(meant.position, abs=1e-3)
    assert read.objects.plane(VELOCITY) == pytest.approx(meant.velocity, abs=0.02)


@pytest.mark.parametrize(
    ("fault", "cure"), [("mirrored", "mirrored: true"), ("late", "delay: 0.12")]
)
def test_a_correction_undoes_the_fault(tmp_path, fault, cure):
    read, drive = last_frame(tmp_path, f"{INPUTS[1]}, correction: {{{cure}}}", fault)
    measured = read.stamp - 120_000_000 * (fault == "late")
    frame = next(frame for frame in drive.frames() if abs(frame.measured - measured) < 1000)
    real = frame.truth >= 0
    true = drive.truth(measured, frame.truth[real]).position
    assert np.median(abs(read.objects.plane(POSITION)[real] - true)) < 1
