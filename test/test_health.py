import math

import pytest
from helpers import ROOT, frame, outputs
from staged import STAGED

from fleet_adapter.config.parameters import tune
from fleet_adapter.health.report import Level
from fleet_adapter.health.rules import assess
from fleet_adapter.simulation.ars548 import DECLARED, radar_info
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.options import Fault
from fleet_adapter.simulation.radar import Source
from fleet_adapter.wire.roles import ROLES


def status(pipeline, now, types=()):
    return assess(pipeline.settings, pipeline.latch, pipeline.counters, lambda _: types, now)


def drive(pipeline, fault, start, end):
    """Play the simulator into a pipeline, and return the status at the end."""
    topics = pipeline.settings.topics
    faults = {"front": Fault(fault)} if fault else {}
    source = Drive({"front": Source(topics.objects, topics.radar_info)}, faults, start=0)
    roles = source.roles
    for time, topic, data in source.messages(end):
        if time / 1e9 >= start and roles[topic] == "radar_info":
            pipeline.on_radar_info(data, time / 1e9)
        elif time / 1e9 >= start and roles[topic] == "objects":
            outputs(pipeline, data, time / 1e9)
    own = [role for topic, role in roles.items() if topic in (topics.objects, topics.radar_info)]
    return status(pipeline, end, {ROLES[role].type for role in own})


@pytest.mark.parametrize("fault", STAGED)
def test_each_fault_is_named_and_then_passes(pipeline, fault):
    level, cause, role = STAGED[fault]
    faulty = drive(pipeline, fault, 0, 4)
    assert faulty.level == level
    assert faulty.message.startswith(cause)
    assert getattr(pipeline.settings.topics, role) in faulty.message
    assert f"`{faulty.findings[0].cause}" in (ROOT / "docs/diagnostics.md").read_text()
    assert drive(pipeline, None, 4, 6) == (Level.OK, [])


def test_silence_is_measured_by_the_radars_timeout(pipeline):
    pipeline.configure(tune(pipeline.settings, {"timeout": 3})[0])
    pipeline.on_radar_info(radar_info(0, ""), 0)
    outputs(pipeline, frame(0), 10)
    assert status(pipeline, 12.9).message == "OK"
    assert status(pipeline, 13.1).message.startswith("objects stopped: no publisher on ")


def test_a_single_bad_frame_shows_however_short_the_timeout(pipeline):
    pipeline.configure(tune(pipeline.settings, {"timeout": 0.1})[0])
    pipeline.on_radar_info(radar_info(0, ""), 0)
    outputs(pipeline, frame(position=math.nan), 0.01)
    outputs(pipeline, frame(), 0.45)
    assert status(pipeline, 0.5).level == Level.WARN


def test_frames_without_any_radar_info_publisher_say_so(pipeline):
    outputs(pipeline, frame())
    assert (
        status(pipeline, 0.5).message
        == f"no RadarInfo yet: no publisher on {pipeline.settings.topics.radar_info}"
    )


def test_a_refusing_middleware_is_named(pipeline):
    drive(pipeline, None, 0, 1)
    pipeline.counters.failed.record(1, "out of memory")
    assert status(pipeline, 1.2).message.startswith("some frames cannot be published from ")
    pipeline.counters.failed.record(5, "out of memory")
    assert status(pipeline, 5.2).message.startswith("frames cannot be published from ")


def test_stamps_and_unknown_field_names_never_matter(pipeline):
    pipeline.on_radar_info(radar_info(0, ""), 0)
    pipeline.on_radar_info(radar_info(9, "", [*DECLARED, "colour"]), 0)
    for stamp in 2 * 10**18, 0, 0:
        outputs(pipeline, frame(stamp=stamp))
        assert status(pipeline, 0.5).level == Level.OK
