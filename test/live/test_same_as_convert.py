import pytest
from codec import INFO, decode, encode, read_bag
from helpers import SYNTHETIC

from fleet_adapter.config import load_vehicle
from fleet_adapter.tools.convert import convert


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
