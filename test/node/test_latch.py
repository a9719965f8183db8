import pytest
from helpers import frame, outputs

from fleet_adapter.node.inputs.latch import KNOWN, REQUIRED
from fleet_adapter.simulation.drivers import radar_info


def test_frames_are_dropped_and_counted_until_radar_info(pipeline):
    assert outputs(pipeline, frame()) == []
    pipeline.on_radar_info(radar_info(0, "another_frame", [*REQUIRED, "never_heard_of"]), 0)
    assert len(outputs(pipeline, frame())) == 2
    assert pipeline.counters.before_radar_info.count == pipeline.counters.converted.count == 1


@pytest.mark.parametrize("missing", REQUIRED)
def test_incomplete_radar_infos_do_not_add_up(pipeline, missing):
    pipeline.on_radar_info(radar_info(0, "", set(KNOWN) - {missing}), 0)
    pipeline.on_radar_info(radar_info(0, "", [missing]), 0)
    assert outputs(pipeline, frame()) == []


@pytest.mark.parametrize("later", [radar_info(0, "", KNOWN), radar_info(0, "", []), b"broken"])
def test_first_complete_radar_info_is_final(pipeline, later):
    pipeline.on_radar_info(radar_info(0, "", REQUIRED), 0)
    before = outputs(pipeline, frame())
    pipeline.on_radar_info(later, 0)
    pipeline.configure(pipeline.settings)
    assert outputs(pipeline, frame()) == before != []


def test_relative_dynamics_open_the_gate_too(pipeline):
    pipeline.on_radar_info(radar_info(0, "", absolute_dynamics=False), 0)
    assert len(outputs(pipeline, frame())) == 2
