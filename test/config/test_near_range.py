"""The layer `near_range.yaml`, and the benchmark that its values rest on."""

import runpy

import numpy as np
import pytest
from helpers import ROOT

from fleet_adapter.config import load_vehicle

LAYERS = ROOT / "config/layers"
DRIVE = ROOT.parent / "shared/real/nuscenes/0103.mcap"


@pytest.fixture(scope="module")
def benchmark():
    pytest.importorskip("mcap")
    pytest.importorskip("tqdm")
    return runpy.run_path(str(ROOT / "benchmarks/near_range.py"))


@pytest.mark.parametrize(
    "below",
    ["", f"extends: {LAYERS}/stock_limits.yaml", f"extends: {LAYERS}/splitter_limits.yaml"],
    ids=["alone", "stock", "splitters"],
)
def test_no_label_keeps_a_near_limit_of_the_layer_below(vehicle_file, below):
    vehicle_file(below + "\nradars: {a: }", "below.yaml")
    keep = load_vehicle(vehicle_file(f"extends: [below.yaml, {LAYERS}/near_range.yaml]")).merge.keep
    for output in keep.detections, keep.tracks:
        assert "PEDESTRIAN" in output.labels
        for label, limits in output.limits().items():
            speed = 0 if label in ("ANIMAL", "HAZARD") else 1
            assert (limits.min_range, limits.min_speed, limits.min_age) == (0, speed, 0.2), label


def test_the_benchmark_finds_a_known_delay_and_a_known_ghost(benchmark):
    names = "t,x,y,yaw,length,width,vx,vy"
    car = [(t, 10 + 5 * t, 0, 0, 4, 2, 5, 0) for t in (0.0, 1.0, 2.0)]
    parked = [(t, 30, 9, 0, 5, 2, 0, 0) for t in (0.0, 1.0, 2.0)]
    users = benchmark["road_users"](np.rec.fromrecords(sorted(car + parked), names=names))

    def count(first):
        """From a time on, at 4 Hz: the car, the parked car, a ghost and a ghost out of reach."""
        places = {t: np.array([10 + 5 * t, 30 + 9j, 20j, 90j]) for t in np.arange(first, 3, 0.25)}
        messages = [benchmark["Message"](t, [], abs(at), at) for t, at in places.items()]
        return benchmark["against_boxes"](messages, users)

    before, after = count(0.25), count(1.0)
    assert before[:2] == (16, 8)
    assert benchmark["delays"](before, after) == [0.75]


@pytest.mark.skipif(not DRIVE.exists(), reason=f"{DRIVE} is absent")
def test_on_a_real_drive_the_age_removes_more_ghosts_than_road_users(benchmark):
    boxes = np.genfromtxt(DRIVE.with_name("0103_boxes.csv"), delimiter=",", names=True)

    def count(**limits):
        vehicle = benchmark["with_layer"](DRIVE.with_name("vehicle.yaml"), limits)
        messages = benchmark["play"](benchmark["merged_tracks"], DRIVE, vehicle, placed=True)
        return benchmark["against_boxes"](list(messages), benchmark["road_users"](boxes))

    before, after = count(min_age=0), count()
    assert after.without_box / before.without_box < 0.7 < after.with_box / before.with_box
    assert np.median(benchmark["delays"](before, after)) < 0.3
