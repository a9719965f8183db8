"""What the shell does for merging: late draining, outputs on demand, and fast replay."""

import time

import pytest
from helpers import ROOT
from rig import FEW, RATE, deserialize_message, message_class

from builtin_interfaces.msg import Time  # isort: skip
from rosgraph_msgs.msg import Clock  # isort: skip

MERGE = "merge: {topics: {detections: /detections, tracks: /tracks}}"


def listen_to_merged(rig):
    return rig.listen("/tracks", "merged_tracks", like="merged_tracks")


@pytest.mark.parametrize("vehicle", ["x2", "ars408_and_srr520"])
def test_shipped_vehicle_is_healthy_on_a_simulated_drive(rig, vehicle):
    file = ROOT / f"config/{vehicle}.yaml"
    rig.adapter(file)
    rig.program("simulator", "--config", file)
    for status in rig.until(lambda: rig.reports)[0].status:
        assert rig.status(status.hardware_id, "OK").level == b"\0"


def test_own_outputs_flow_only_while_subscribed(rig):
    rig.adapter(rig.vehicle("a", sections=MERGE))
    merged = listen_to_merged(rig)
    driver = rig.play("a")
    rig.until(lambda: len(merged) > RATE)
    assert len(deserialize_message(merged[-1], message_class("tracks")).objects) == 3
    unwanted = set(driver.stamps[:-2])
    own = rig.listen("/a/tracks", "tracks")
    rig.listen("/a/detections", "detections")
    rig.until(lambda: own and rig.received["/a/detections"])
    assert not unwanted & {data[4:12] for data in own}  # They would be in its history.
    assert rig.lost("a", seconds=2) < FEW


def test_frames_too_fast_to_wait_for_a_tick_are_all_taken(rig):
    rig.adapter(rig.vehicle("a", sections="merge: {rate: 5}"))
    driver = rig.play("a")
    driver.rate = 60
    rig.until(lambda: int(rig.values("a")["frames converted"]) > 60)

    def count():
        return int(rig.values("a")["frames converted"]), len(driver.stamps)

    before = count()
    rig.pause(4)
    taken, sent = (now - then for now, then in zip(count(), before, strict=True))
    assert taken > 0.9 * sent  # Waiting for ticks would take 25 of 60.


def test_merging_follows_a_fast_replay(rig):
    rig.adapter(rig.vehicle("a", sections=MERGE), "-p", "use_sim_time:=true")
    merged = listen_to_merged(rig)
    publisher, started = rig.node.create_publisher(Clock, "/clock", 1), time.monotonic_ns()

    def twice_as_fast():
        sec, nanosec = divmod(10**12 + 2 * (time.monotonic_ns() - started), 10**9)
        publisher.publish(Clock(clock=Time(sec=sec, nanosec=nanosec)))
        return sec * 10**9 + nanosec

    driver = rig.play("a")
    driver.clock, driver.rate = twice_as_fast, 2 * RATE
    rig.until(lambda: len(merged) > 2 * RATE)
    messages, frames = len(merged), len(driver.stamps)
    rig.until(lambda: len(driver.stamps) > frames + 6 * RATE)
    assert len(merged) - messages > 0.65 * 6 * RATE  # Ticks on the wall clock would give half.
