import re

import pytest
from bench import ns
from codec import INFO, decode, encode, read_bag
from helpers import SYNTHETIC
from random_drive import drive, run, vehicle_text
from rig import message_class, qos

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.ports import ROLES
from fleet_adapter.tools.convert import convert

from builtin_interfaces.msg import Time  # isort: skip
from rosgraph_msgs.msg import Clock  # isort: skip


@pytest.mark.alone
def test_node_publishes_what_convert_writes(rig):
    file = SYNTHETIC / "vehicle.yaml"
    rig.adapter(file)
    convert(SYNTHETIC / "input", rig.folder / "out", load_vehicle(file))
    inputs, written = read_bag(SYNTHETIC / "input"), read_bag(rig.folder / "out")
    for topic, kind, _, _ in inputs:
        rig.advertise(topic, "radar_info" if kind == INFO else "objects")
    for topic, _, _, _ in written:
        rig.listen(topic, "tracks" if "tracked" in topic else "detections")
    rig.until(lambda: all(rig.node.count_publishers(topic) for topic in rig.received))
    rig.pause(2)  # The node's side of discovery cannot be seen from here.

    for topic, _, time, data in inputs:
        rig.publishers[topic].publish(data)
        due = sum(stamp <= time for _, _, stamp, _ in written)
        rig.until(lambda due=due: sum(map(len, rig.received.values())) >= due)
        if not any(stamp == time for _, _, stamp, _ in written):
            rig.pause(0.3)  # Keeps the order of a dropped frame and a RadarInfo.
    for topic, kind, _, data in written:
        assert encode(decode(rig.received[topic].pop(0), kind)) == data
    assert not any(rig.received.values())


@pytest.mark.alone
@pytest.mark.parametrize(
    ("seed", "others"),
    [(0, ()), (0, ("tracks", "own", "markers")), (2, ("own",)), (2, ("tracks",))],
)
def test_merged_bytes_are_the_managers_whoever_subscribes(rig, seed, others):
    """/clock moves by one tick at a time, and waits for the node."""
    file, tick = rig.folder / "vehicle.yaml", 0.05
    # Frames come at whole ticks here, so `max_age` must not be a whole number of them.
    file.write_text(re.sub("'max_age': [0-9.]+", "'max_age': 0.22", vehicle_text(seed)))
    rig.adapter(file, "-p", "use_sim_time:=true")
    vehicle, clock = load_vehicle(file), rig.node.create_publisher(Clock, "/clock", 1)
    merged = {"merged_detections": vehicle.merge.topics.detections}
    merged |= {"merged_tracks": vehicle.merge.topics.tracks} if "tracks" in others else {}
    for role, topic in merged.items():
        rig.listen(topic, role, like=role)
    for radar in vehicle.radars if "own" in others else ():
        rig.listen(radar.settings.topics.tracks, "tracks")
    if "markers" in others:
        rig.listen("/fleet_adapter/markers", "markers", like="markers")
    messages = [of for of in drive(seed, (0, 0, -0.1)) if of.time < 1.2]
    for _, topic, role, _ in messages:
        if topic not in rig.publishers:
            publisher = rig.node.create_publisher(message_class(role), topic, qos(role))
            rig.publishers[topic] = publisher
            rig.until(publisher.get_subscription_count)
    rig.until(clock.get_subscription_count)
    rig.pause(2)  # The node's side of discovery cannot be seen from here.

    def settle():
        for _ in range(2):  # The node empties its queues after each answer.
            rig.get("use_sim_time")

    for number in range(25):
        sec, nanosec = divmod(ns(number * tick), 10**9)
        clock.publish(Clock(clock=Time(sec=sec, nanosec=nanosec)))
        settle()
        for time, topic, _, data in messages:
            if int(time / tick) == number:
                rig.publishers[topic].publish(data)
        settle()
    rig.pause(0.3)

    at_ticks = [of._replace(time=int(of.time / tick) * tick + 1e-9) for of in messages]
    expected = run(vehicle, at_ticks, resolution=tick, started=-2)
    for role, topic in merged.items():
        own, kind = [data for now, data in expected[role].items() if now < 1.21], ROLES[role].type
        got = [encode(decode(data, kind)) for data in rig.received[topic]]
        assert [data for data in got if len(data) > 100] == [
            data for data in own if len(data) > 100
        ]
        assert sum(len(data) > 100 for data in own) > 8
