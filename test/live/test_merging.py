"""What the shell does for merging: queues that wait for a tick, outputs on demand, and replay."""

import itertools
import signal
import struct
import time

import pytest
from helpers import ROOT, frame
from rig import EMULATED, FEW, RATE, deserialize_message, message_class

from fleet_adapter.node.wire.frame import stamp_of
from fleet_adapter.simulation.drivers import radar_info

from builtin_interfaces.msg import Time  # isort: skip
from rosgraph_msgs.msg import Clock  # isort: skip

MERGE = "merge: {topics: {detections: /detections, tracks: /tracks}}"
real_time = pytest.mark.skipif(EMULATED, reason="an emulated program may not keep this pace")


def listen_to_merged(rig):
    return rig.listen("/tracks", "merged_tracks", like="merged_tracks")


def has_objects(data):
    return len(data) > 100


@pytest.mark.alone
@real_time
@pytest.mark.parametrize("vehicle", ["x2", "ars408_and_srr520"])
def test_shipped_vehicle_is_healthy_on_a_simulated_drive(rig, vehicle):
    file = ROOT / f"config/{vehicle}.yaml"
    rig.adapter(file)
    rig.program("simulator", "--config", file)
    for status in rig.until(lambda: rig.reports)[0].status:
        assert rig.status(status.hardware_id, "OK").level == b"\0"


@pytest.mark.alone
def test_own_outputs_and_markers_flow_only_while_subscribed(rig):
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

    markers = rig.until(lambda: rig.listen("/fleet_adapter/markers", "markers", like="markers"))
    rig.until(lambda: b"merged/uuids" in markers[-1])
    drawn = deserialize_message(markers[-1], message_class("markers")).markers
    assert [len(marker.points) for marker in drawn if marker.ns == "objects/a"] == [3]


@pytest.mark.alone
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


@pytest.mark.alone
@real_time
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


@pytest.mark.alone
def test_replay_at_ten_times_the_speed_loses_no_objects(rig):
    """`ros2 bag play --clock -r 10` sends /clock at 40 Hz, so it moves 0.25 s at a time."""
    rig.adapter(rig.vehicle("a", sections=MERGE), "-p", "use_sim_time:=true")
    merged, clock = listen_to_merged(rig), rig.node.create_publisher(Clock, "/clock", 1)
    objects, data = rig.advertise("/a/objects", "objects"), frame()
    stamps = itertools.count(10**12, 10**9 // RATE)

    def play_a_step_of_the_clock():
        for index, stamp in enumerate(itertools.islice(stamps, 5)):
            sec, nanosec = divmod(stamp, 10**9)
            if index == 0:
                clock.publish(Clock(clock=Time(sec=sec, nanosec=nanosec)))
            objects.publish(data[:4] + struct.pack("<iI", sec, nanosec) + data[12:])
            rig.pause(1 / RATE / 10)

    def has_started():
        rig.send("/a/radar_info", "radar_info", radar_info(0, "a"))
        play_a_step_of_the_clock()
        return len(merged) > RATE and all(map(has_objects, merged[-RATE:]))

    rig.until(has_started)
    merged.clear()
    for _ in range(80):
        play_a_step_of_the_clock()
    assert len(merged) > RATE
    assert sum(not has_objects(data) for data in merged) <= FEW * len(merged)


@pytest.mark.parametrize("own_output", [False, True])  # If subscribed, each frame wakes the node.
def test_frames_that_waited_through_a_stall_are_not_published(rig, own_output):
    adapter = rig.adapter(rig.vehicle("a", sections=MERGE))
    merged, driver = listen_to_merged(rig), rig.play("a")
    if own_output:
        rig.until(lambda: rig.listen("/a/tracks", "tracks"))
    rig.until(lambda: merged and has_objects(merged[-1]))
    adapter.send_signal(signal.SIGSTOP)
    rig.pause(0.3)
    driver.stop()
    rig.pause(1.5)
    merged.clear()
    resumed = time.time_ns()
    adapter.send_signal(signal.SIGCONT)
    rig.until(lambda: sum(stamp_of(data) > resumed for data in merged) >= 3)
    # The node may have been stopped in the middle of sending one.
    assert not any(map(has_objects, merged[1:]))
    late = {stamp_of(b"\0\1\0\0" + stamp) for stamp in driver.stamps[-3:]}
    assert not late & set(map(stamp_of, merged))


@pytest.mark.alone
def test_time_in_the_queue_counts_toward_max_age(rig):
    """With so long a `max_age`, the frames that have waited pass the check of their stamps."""
    merge = MERGE.replace("merge: {", "merge: {max_age: 2, ")
    adapter = rig.adapter(rig.vehicle("a", sections=merge))
    merged, driver = listen_to_merged(rig), rig.play("a")
    rig.until(lambda: merged and has_objects(merged[-1]))
    adapter.send_signal(signal.SIGSTOP)
    rig.pause(0.2)
    driver.stop()
    stopped = time.time_ns()
    rig.pause(1.5)
    adapter.send_signal(signal.SIGCONT)
    rig.until(lambda: not has_objects(merged[-1]))
    assert max(map(stamp_of, filter(has_objects, merged))) < stopped + 2.3e9
