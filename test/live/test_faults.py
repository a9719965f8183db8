"""In each test, `rig.convert` sends a frame once and fails unless it comes out of both outputs."""

import math
import signal
import struct
import sys
from itertools import groupby

import pytest
from helpers import ROOT, frame
from rig import FEW, PATIENCE, PEER, message_class, qos

from fleet_adapter.node.ports import ROLES
from fleet_adapter.simulation.drivers import radar_info

from builtin_interfaces.msg import Time  # isort: skip
from rosgraph_msgs.msg import Clock  # isort: skip


def flood(rig, radar):
    rig.send(f"/{radar}/radar_info", "radar_info", radar_info(0, ""))
    rig.run(sys.executable, PEER, "flood", radar)

    def flooded():
        rig.send(f"/{radar}/radar_info", "radar_info", radar_info(0, ""))
        return int(rig.values(radar)["frames converted"]) > 100

    rig.until(flooded)


def test_bad_messages_are_counted_and_harm_no_one(rig):
    adapter = rig.start("good", "bad")
    healthy = frame()
    for data in (
        healthy[:100],
        healthy[:28] + struct.pack("<I", 4000) + healthy[32:],
        healthy[:28] + b"\xff" * 4 + healthy[32:],
        healthy[:256] + b"\xff" * 4 + healthy[260:],
    ) * 3:
        rig.send("/bad/objects", "objects", data)
        rig.convert("good")
        rig.convert("bad")
    rig.send("/bad/radar_info", "radar_info", radar_info(0, "")[:100])
    for yaw in math.nan, math.inf:
        at = 32 + 4 + 200
        rig.send(
            "/bad/objects", "objects", healthy[:at] + struct.pack("<f", yaw) + healthy[at + 4 :]
        )
        rig.convert("good")
    rig.until(lambda: rig.values("bad")["frames with non-finite values"] == "2")
    values = rig.values("bad")
    assert (values["frames dropped: undecodable"], values["undecodable RadarInfos"]) == ("12", "1")
    assert rig.values("good")["frames dropped: undecodable"] == "0"
    assert adapter.log.count("some frames cannot be decoded") == 1
    assert "Warning" not in adapter.log


def test_unknown_encapsulation_harms_no_one(rig):
    """The middleware may refuse it at the sender, drop it, or hand it to the node."""
    rig.start("good", "bad")
    before = len(rig.received["/bad/tracks"])
    try:
        rig.send("/bad/objects", "objects", b"\x00\x07" + frame()[2:])
    except RuntimeError as error:
        assert "Failed to publish" in str(error)  # noqa: PT017
    rig.convert("good")
    rig.convert("bad")
    assert len(rig.received["/bad/tracks"]) == before + 1


def test_changing_shapes_leave_nothing_behind(rig):
    rig.start("a", "b")
    first = rig.convert("a", count=2)[1].objects
    for count, frame_id in (200, ""), (0, "frame"), (1, "a_long_frame_id"), (50, "map"):
        tracks = rig.convert("b", count=count, frame_id=frame_id, size=math.nan)[1]
        assert (len(tracks.objects), tracks.header.frame_id) == (count, frame_id)
        assert str(rig.convert("a", count=2)[1].objects) == str(first)


def test_driver_starts_late_stops_and_restarts(rig):
    adapter = rig.adapter(rig.vehicle("good", "late"))
    rig.drive("good")
    rig.status("late", "no publisher on /late/objects")
    for _ in range(2):
        rig.stream("late")
        rig.status("late", "OK")
        rig.convert("good")
        rig.drivers["late"].stop()
        for role in "objects", "radar_info":
            rig.node.destroy_publisher(rig.publishers.pop(f"/late/{role}"))
        rig.status("late", "objects stopped: no publisher")
        rig.convert("good")
    assert adapter.log.count("late: latched") == 1
    assert "late: OK again" in adapter.log


@pytest.mark.alone
def test_flood_starves_neither_other_radars_nor_services(rig):
    rig.adapter(rig.vehicle("loud", "good"))
    rig.stream("good")
    flood(rig, "loud")
    assert rig.lost("good") < FEW
    assert rig.set({"radars.good.timeout": 2}) == []


@pytest.mark.alone
def test_stalled_node_does_not_blame_the_drivers(rig):
    adapter = rig.adapter(rig.vehicle("a", "b"), "-p", "radars.a.timeout:=1.0")
    rig.stream("a", "b")
    rig.status("a", "OK")
    adapter.send_signal(signal.SIGSTOP)
    rig.pause(4)
    rig.reports.clear()
    adapter.send_signal(signal.SIGCONT)
    for status in rig.until(lambda: rig.reports)[0].status:
        assert status.message.startswith("node fell behind")
    rig.status("a", "OK")
    assert "objects stopped" not in adapter.log
    assert "frames are missed" not in adapter.log


def test_second_publisher_is_reported_while_it_lasts(rig):
    rig.adapter(rig.vehicle("a", "b"))
    rig.stream("a", "b")
    for role, cause in ("objects", "two publishers"), ("tracks", "another node publishes"):
        second = rig.node.create_publisher(message_class(role), f"/a/{role}", qos(role))
        assert f"/a/{role}" in rig.status("a", cause).message
        rig.status("b", "OK")
        rig.node.destroy_publisher(second)
        rig.status("a", "OK")


@pytest.mark.parametrize("signals", ["SIGINT", "SIGTERM", "SIGINT SIGINT"])
def test_signals_under_load_end_the_node_cleanly(rig, signals):
    adapter = rig.adapter(rig.vehicle("a"))
    flood(rig, "a")
    for name in signals.split():
        adapter.send_signal(getattr(signal, name))
        rig.pause(0.02)
    assert adapter.wait(PATIENCE) == 0


STEP = 50_000_000  # ns. /clock moves by this much at a time, and waits for the node.
VEHICLE = """
common:
  input: radar_tracks
  velocities: relative
  topics: {objects: "/sensing/radar/{name}/objects_raw"}
merge:
radars:
"""
# One of each kind: the others differ only in the manager, where tools/test_cases.py tries them.
SAID = {
    "same_frame": {
        "front_center": "OK",
        "rear_center": "radars share a frame",
        "merged": "radars are in doubt: rear_center",
    },
    "odometry_ahead": {
        "front_left": "odometry's stamps are off",
        "merged": "front_left (its frames are dropped); odometry's stamps are off",
    },
}


@pytest.mark.parametrize("case", SAID)
def test_a_shipped_case_is_named_by_the_live_node(rig, case):
    pytest.importorskip("mcap", reason="bags need the pip extra `bags`")
    from fleet_adapter.tools.bags.recording import Recording

    bag = Recording(ROOT / f"test/data/cases/{case}.mcap")
    roles = {role.type: name for name, role in ROLES.items()}
    radars = [topic.split("/")[-2] for topic in bag.topics(ROLES["radar_tracks"].type)]
    (rig.folder / "vehicle.yaml").write_text(VEHICLE + "".join(f"  {name}:\n" for name in radars))
    rig.adapter("vehicle.yaml", "-p", "use_sim_time:=true")
    clock = rig.node.create_publisher(Clock, "/clock", 1)
    publishers = {
        of: rig.node.create_publisher(message_class(roles[of.type]), of.topic, qos(roles[of.type]))
        for of in bag.counts
    }
    rig.until(lambda: all(of.get_subscription_count() for of in (clock, *publishers.values())))

    rig.status("merged")
    for step, messages in groupby(bag.read(bag.counts), lambda message: message[1] // STEP):
        sec, nanosec = divmod((step + 1) * STEP, 10**9)
        clock.publish(Clock(clock=Time(sec=sec, nanosec=nanosec)))
        for channel, _, data in messages:
            publishers[channel].publish(bytes(data))
        rig.get("use_sim_time")  # The node empties its queues after each answer.

    last = {of.hardware_id: of.message for report in rig.reports for of in report.status}
    assert [name for name, words in SAID[case].items() if words not in last[name]] == [], last
