import math
from random import Random

import numpy as np
import pytest
from codec import DETECTIONS, TRACKS, decode, encode
from frames import dirty, random_message
from helpers import ROOT, manage, outputs
from hypothesis import given, settings
from hypothesis import strategies as st
from model import assert_converted, usable

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.inputs.latch import KNOWN, REQUIRED
from fleet_adapter.simulation.drivers import radar_info

RADARS = load_vehicle(ROOT / "config/front_and_corners.yaml")
CLASS_COUNTS = st.one_of(
    st.lists(st.integers(0, 9), max_size=6),
    st.builds(
        lambda classes, count: [classes] * count, st.sampled_from([0, 1, 8]), st.integers(1, 6)
    ),
)
FRAMES = st.tuples(
    st.integers(0, 2),
    st.text("abü/", max_size=12),
    CLASS_COUNTS,
    st.booleans(),
    st.sampled_from([0, 0, 0.01, 0.1]),
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sets(st.sampled_from(KNOWN[len(REQUIRED) :])), min_size=3, max_size=3),
    st.lists(FRAMES, min_size=1, max_size=6),
    st.integers(),
)
def test_any_run_of_frames_matches_the_model(optional, frames, seed):
    """Radars and shapes alternate on one manager, so a value left from an earlier frame shows."""
    random, pipelines = Random(seed), list(manage(RADARS).pipelines.values())
    for pipeline, fields in zip(pipelines, optional, strict=False):
        pipeline.on_radar_info(radar_info(0, "", [*REQUIRED, *fields]), 0)
    for now, (radar, frame_id, class_counts, little_endian, non_finite) in enumerate(frames):
        pipeline, counters = pipelines[radar], pipelines[radar].counters
        message = random_message(random, frame_id, class_counts, non_finite)
        impossible_before = counters.impossible_covariances

        sent = outputs(pipeline, dirty(message, little_endian), now)

        tracks = assert_converted(sent, message, optional[radar], pipeline.settings)
        assert sent == [encode(decode(sent[0], DETECTIONS)), encode(decode(sent[1], TRACKS))]
        assert (counters.non_finite.last == now) == (
            " nan" in str(tracks).replace("[", " ") or "inf" in str(tracks)
        )
        assert counters.impossible_covariances - impossible_before == sum(
            usable(getattr(source, f"{of}_covariance"))[3]
            for source in message.objects
            for of in ("position", "velocity", "acceleration")
        )


@pytest.fixture
def convert_one(pipeline):
    pipeline.on_radar_info(radar_info(0, ""), 0)

    def convert(labels=(), **fields):
        message = random_message(Random(0), "base_link", [len(labels)])
        for name, value in fields.items():
            value = np.array(value, np.float32) if isinstance(value, list) else value
            setattr(message.objects[0], name, value)
        for entry, label in zip(message.objects[0].classifications, labels, strict=True):
            entry.label = label
        detections, tracks = outputs(pipeline, encode(message))
        return decode(detections, DETECTIONS).objects[0], decode(tracks, TRACKS).objects[0]

    return convert


def test_default_remap_keeps_bus_and_trailer(convert_one):
    for output in convert_one(labels=[*range(13), 255]):
        labels = [entry.label for entry in output.classification]
        assert labels == [0, 1, 2, 3, 4, 1, 1, 7, 8, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("six", "flag"),
    [
        ([1, -1, -1, 1, -1, -1], True),
        ([0] * 6, False),
        ([1, 0, 0, -0.5, 0, 1], False),
        ([-1, 0, 0, 1, 0, 1], False),
        ([1, 0, 0, -1, 0, 1], False),
    ],
)
def test_covariance_is_flagged_only_with_both_variances(convert_one, six, flag):
    kinematics = convert_one(position_covariance=six, velocity_covariance=[1] * 6)[0].kinematics
    assert (kinematics.has_position_covariance, kinematics.has_twist_covariance) == (flag, True)
    kinematics = convert_one(position_covariance=[1] * 6, velocity_covariance=six)[0].kinematics
    assert (kinematics.has_position_covariance, kinematics.has_twist_covariance) == (True, flag)


def test_only_static_is_stationary(convert_one):
    flags = [convert_one(movement_status=n)[1].kinematics.is_stationary for n in range(4)]
    assert flags == [False, False, True, False]


@pytest.mark.parametrize(("xy", "kept"), [(2.0, 2.0), (2.0009, 2.0009), (2.002, 0), (-6.25, 0)])
def test_impossible_cross_term_counts_as_zero(convert_one, xy, kept):
    _, track = convert_one(orientation=0.0, acceleration_covariance=[1, xy, -1, 4, -1, -1])
    matrix = track.kinematics.acceleration_with_covariance.covariance
    assert matrix[[0, 1, 6, 7]] == pytest.approx([1, kept, kept, 4])


@pytest.mark.parametrize("yaw", [math.nan, math.inf, -math.inf])
def test_non_finite_yaw_passes_and_is_counted(convert_one, pipeline, yaw):
    _, track = convert_one(orientation=yaw)
    assert math.isnan(track.kinematics.twist_with_covariance.twist.linear.x)
    assert math.isfinite(track.kinematics.pose_with_covariance.pose.position.x)
    assert np.isfinite(track.kinematics.pose_with_covariance.covariance).all()
    assert pipeline.counters.non_finite.count == 1


@pytest.mark.parametrize(
    ("radar", "uuid"),
    [(0, "070000000edd864166850d3100000000"), (1, "07000000e6df27b163a7bc5b00000000")],
)
def test_uuid_is_upstreams(radar, uuid):
    pipeline = list(manage(RADARS).pipelines.values())[radar]
    pipeline.on_radar_info(radar_info(0, ""), 0)
    message = random_message(Random(0), "", [0])
    message.objects[0].object_id = 7
    [track] = decode(outputs(pipeline, encode(message))[1], TRACKS).objects
    assert track.object_id.uuid.tobytes().hex() == uuid


def test_a_sink_that_converts_another_frame_changes_nothing(bench):
    bench = bench("merge:\nradars: {a: , b: }")
    detections = bench.manager.pipelines["a"].outputs[0]
    detections.send = lambda _: bench.frame("b", position=[90 + 0j])
    bench.frame("a", position=[30 + 0j])
    bench.until(0.05)
    assert [seen.position for seen in bench.last("tracks", "a")] == [30]
    assert [seen.position for seen in bench.last()] == [30, 90]
