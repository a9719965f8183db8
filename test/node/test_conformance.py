"""Our results against what upstream's C++ node published."""

import math
from collections import defaultdict

import pytest
from codec import DETECTIONS, INFO, TRACKS, assert_close, decode, plain, read_bag
from helpers import ARS548, SYNTHETIC, manage, outputs
from model import covariance, has_variances, usable

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.events.report import Level
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.replay import Replay

REAL = pytest.mark.skipif(
    not ARS548.exists(), reason="the real ARS548 frame is not in this project"
)


def replay(folder):
    """Return the manager, and for each output topic the input and our output of each frame."""
    manager, results = manage(load_vehicle(folder / "vehicle.yaml")), defaultdict(list)
    for topic, kind, _, data in read_bag(folder / "input"):
        pipeline = manager.pipelines[topic.split("/")[3]]
        if kind == INFO:
            pipeline.on_radar_info(data, 0)
        elif sent := outputs(pipeline, data):
            topics = pipeline.settings.topics
            results[topics.detections].append((decode(data, kind), decode(sent[0], DETECTIONS)))
            results[topics.tracks].append((decode(data, kind), decode(sent[1], TRACKS)))
    return manager, results


def apply_differences(upstream, source):
    kinematics = upstream["kinematics"]
    if "is_stationary" in kinematics:
        kinematics["is_stationary"] = source.movement_status == 2
    else:
        kinematics["has_position_covariance"] = has_variances(source.position_covariance)
        kinematics["has_twist_covariance"] = has_variances(source.velocity_covariance)
    for block, six, yaw in (
        ("pose_with_covariance", source.position_covariance, None),
        ("twist_with_covariance", source.velocity_covariance, source.orientation),
        ("acceleration_with_covariance", source.acceleration_covariance, source.orientation),
    ):
        if block in kinematics and usable(six)[3]:
            kinematics[block]["covariance"][:8] = covariance(six, yaw)[:8]
    if not math.isfinite(source.orientation):
        kinematics["pose_with_covariance"]["pose"]["orientation"] |= {"x": 0.0, "y": 0.0}


@pytest.mark.parametrize(
    "folder", [SYNTHETIC, pytest.param(ARS548, marks=REAL)], ids=lambda f: f.name
)
def test_results_are_upstreams(folder):
    _, results = replay(folder)
    recorded = read_bag(folder / "upstream_output")
    assert recorded
    for topic, kind, _, data in recorded:
        source, ours = results[topic].pop(0)
        expected = plain(decode(data, kind))
        for upstream, radar_object in zip(expected["objects"], source.objects, strict=True):
            apply_differences(upstream, radar_object)
        assert_close(plain(ours), expected, tolerance=1e-5)
    assert not any(results.values())


@REAL
def test_real_frame_is_healthy():
    manager = Replay(Recording(ARS548 / "input"), load_vehicle(ARS548 / "vehicle.yaml"))
    assert len(list(manager.run())) == 2
    [radar], [report] = manager.manager.pipelines.values(), manager.manager.reports(0.2)
    assert report.status == (Level.OK, [])
    assert radar.counters.impossible_covariances >= 48
