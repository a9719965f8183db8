"""The scorer, on outputs whose mistakes are known."""

import math
import runpy
import sys
from itertools import islice

import numpy as np
import pytest
from helpers import ROOT

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.wire.messages import TRACKED_OBJECT
from fleet_adapter.node.wire.table import layout
from fleet_adapter.simulation.drive import SIX_RADARS, Drive
from fleet_adapter.simulation.encoding import Table
from fleet_adapter.simulation.replay import manager_for, play
from fleet_adapter.simulation.score import score
from fleet_adapter.simulation.sensor import GHOST

sys.path.append(str(ROOT / "benchmarks"))
from concatenation import score_concatenation
from tracker_score import score_tracker

NUSCENES = ROOT.parent / "shared/real/nuscenes"
DRIVE = Drive({"front_center": SIX_RADARS["front_center"]}, scene="jam")


def message(stamp, objects):
    table = Table(layout(TRACKED_OBJECT, 1), len(objects.id))
    table.column("object_id.uuid.0", "q")[:] = objects.id
    table["classification.count"][:] = 1
    table.xy("kinematics.pose_with_covariance.pose.position")[:] = objects.position
    table["kinematics.pose_with_covariance.pose.position.z"][:] = objects.z
    return table.message(stamp, "base_link")


def scored(change):
    """Score one radar's real objects, with the true number as the id, after a change."""
    messages = []
    for number, frame in enumerate(islice(DRIVE.frames(), 40)):
        ids = np.where(frame.truth == GHOST, frame.objects.id, frame.truth)
        objects = change(frame.objects._replace(id=ids), frame, number)
        messages.append(message(frame.measured, objects))
    return score(messages, DRIVE)


def test_a_faithful_output_is_perfect_with_or_without_its_ghosts():
    result = scored(lambda objects, *_: objects)
    assert result == pytest.approx((0, 0, result.radars_rms, result.radars_rms, 1, 0))
    assert scored(lambda objects, frame, _: objects.select(frame.truth != GHOST)) == result


def test_each_mistake_moves_its_own_figure():
    twice = scored(lambda o, *_: o.select(np.tile(np.arange(len(o.id)), 2)))
    assert (twice.surplus, twice.missing) == (0.5, 0)
    joined = scored(lambda o, *_: o.select(slice(1, None)))
    assert (joined.surplus, joined.missing) == pytest.approx((0, 1 / 47), abs=0.003)
    moved = scored(lambda o, frame, _: o._replace(position=o.position - frame.error + 3j))
    assert (moved.position_rms, moved.surplus, moved.missing) == pytest.approx((3, 0, 0))
    renamed = scored(lambda o, _, number: o._replace(id=o.id + 2**50 * (number >= 20)))
    assert (renamed.uuids_per_object, renamed.passed_uuids) == pytest.approx((1.95, 0), abs=0.1)
    swapped = scored(lambda o, _, number: o._replace(id=np.roll(o.id, number == 20)))
    assert swapped.passed_uuids == pytest.approx(0.95, abs=0.1)
    invented = scored(lambda o, *_: o._replace(z=o.z + 1))
    assert (invented.surplus, invented.missing) == (1, 1)


def tracker_scored(change, until=3):
    """Score a tracker that gives the truth on the map, 0.15 s late, after a change."""
    outputs = []
    for seconds in np.arange(1, until, 0.1):
        stamp, ego = DRIVE.after(seconds), DRIVE.world.ego(np.array([seconds]))
        true = DRIVE.truth(stamp)
        objects = change(true.select(abs(true.position) < 100))
        on_map = objects._replace(position=ego.position + ego.forward * objects.position)
        outputs.append((stamp + 150_000_000, message(stamp, on_map)))
    return score_tracker(outputs, DRIVE, 1, 3)


def test_each_mistake_of_a_tracker_moves_its_own_figure():
    assert tracker_scored(lambda o: o) == pytest.approx((0, 0, 0, 1, 0.15, 0.15))
    twice = tracker_scored(lambda o: o.select(np.tile(np.arange(len(o.id)), 2)))
    assert twice[:4] == (0.5, 0, 0, 1)
    assert tracker_scored(lambda o: o._replace(position=o.position + 50j))[:4] == (0, 1, 1, 0)
    stuck = tracker_scored(lambda o: o, until=1.05)
    assert (stuck.lidar_tracked, stuck.longest_delay) == pytest.approx((9 / 19, 1.95), abs=0.01)


def test_no_output_meets_no_goal():
    assert all(map(math.isnan, score([], DRIVE)))


def test_a_real_pipelines_tracks_are_traced():
    manager, sent = manager_for(load_vehicle(ROOT / "config/six_radars.yaml"), DRIVE), []
    (port,) = (p for p in manager.outputs if p.topic.endswith("front_center/tracked_objects"))
    port.send = sent.append
    assert list(play(manager, DRIVE, 3))
    result = score(sent, DRIVE)
    assert result[:3] == pytest.approx((0, 0, result.radars_rms))


@pytest.mark.parametrize(("scene", "rms"), [("motorway", 0.82), ("town", 0.69), ("jam", 0.59)])
def test_the_scenes_are_as_hard_as_intended(scene, rms):
    result = score_concatenation(Drive(scene=scene), 15)
    assert 0.18 < result.surplus < 0.45
    assert result.radars_rms == pytest.approx(rms, rel=0.15)
    assert result.uuids_per_object > 2
    assert result.missing == result.passed_uuids == 0


@pytest.mark.skipif(not NUSCENES.exists(), reason="the real drives are not beside the checkout")
def test_a_real_drive_that_cannot_be_scored_is_refused_and_not_called_perfect():
    pytest.importorskip("mcap")
    score_drive = runpy.run_path(str(ROOT / "benchmarks/real_drive.py"))["score_drive"]
    drive = NUSCENES / "0103.mcap", NUSCENES / "0103_boxes.csv"
    with pytest.raises(SystemExit, match="check --epoch"):
        score_drive(*drive, NUSCENES / "vehicle.yaml", epoch=1_700_000_000)
    with pytest.raises(SystemExit, match="has no `merge` section"):
        score_drive(*drive, ROOT / "config/single_radar.yaml")
