import pytest
from rig import FEW

from fleet_adapter.node.ports import Input
from fleet_adapter.node.ros.inputs import Inputs
from fleet_adapter.node.ros.loop import Loop
from fleet_adapter.node.timing.clock import Clock as NodeClock
from fleet_adapter.node.timing.clock import Pace
from fleet_adapter.simulation.drivers import radar_info

from builtin_interfaces.msg import Time  # isort: skip
from rosgraph_msgs.msg import Clock  # isort: skip


@pytest.fixture
def set_clock(rig):
    publisher = rig.node.create_publisher(Clock, "/clock", 1)

    def publish(sec):
        rig.until(publisher.get_subscription_count)
        publisher.publish(Clock(clock=Time(sec=sec)))

    return publish


def next_stamp(rig):
    rig.status("a")
    return rig.reports[-1].header.stamp.sec


@pytest.mark.alone
def test_every_report_has_the_newest_time(rig, set_clock):
    rig.adapter(rig.vehicle("a"), "-p", "use_sim_time:=true")
    rig.until(lambda: set_clock(1) or next_stamp(rig) == 1)
    for sec in range(10, 20):
        set_clock(sec)
        rig.until(lambda sec=sec: next_stamp(rig) == sec)


def test_unless_a_frame_is_awaited_no_wait_depends_on_the_systems_clock(rig):
    """Cyclone's waits do, so setting that clock back would hold the merged messages up."""
    heard, loop = [], Loop(rig.node)
    info = Input("/info", "radar_info", lambda data, _: heard.append(data))
    ports = [info, Input("/objects", "objects", print, urgent=False)]
    inputs = Inputs(loop, ports, {port.topic: port.topic for port in ports}, Pace(NodeClock()))
    inputs.choose(simulated=False)
    publisher = rig.advertise("/info", "radar_info")
    for _ in range(10):
        publisher.publish(radar_info(0, "radar"))
        assert loop.wait(0.05) == []
        inputs.before_tick()
    assert len(heard) > 5


def test_simulated_time_may_pause_and_jump_back(rig, set_clock):
    rig.adapter(rig.vehicle("a"), "-p", "use_sim_time:=true")
    rig.drive("a")
    for sec in 1000, 5:
        rig.until(lambda sec=sec: set_clock(sec) or next_stamp(rig) == sec)
        for _ in range(3):  # The clock stands still now.
            assert [output.header.stamp.sec for output in rig.convert("a", sec)] == [sec, sec]
        rig.until(lambda sec=sec: rig.convert("a", sec) and rig.status("a").message == "OK")


@pytest.mark.alone
def test_simulated_time_is_switched_while_frames_flow(rig, set_clock):
    rig.adapter(rig.vehicle("a"))
    rig.stream("a")

    def switch():
        for sec in 7, 8:
            assert rig.set({"use_sim_time": True}) == []
            rig.until(lambda sec=sec: set_clock(sec) or next_stamp(rig) == sec)
            assert rig.set({"use_sim_time": False}) == []
            rig.until(lambda: next_stamp(rig) > 10**9)

    assert rig.lost("a", seconds=2, during=switch) < FEW
