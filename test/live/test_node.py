import json

import pytest
from helpers import ROOT, frame
from rig import EMULATED, deserialize_message, message_class

from fleet_adapter.config import NodeName
from fleet_adapter.config.names import check_topic
from fleet_adapter.simulation.drivers import radar_info


@pytest.mark.alone
def test_simulated_radars_flow_and_the_log_is_quiet(rig):
    file, count, options = ROOT / "config/six_radars.yaml", 6, []
    if EMULATED:  # Its simulator may not keep real time with more than two.
        others = "front_center", "front_right", "rear_center", "rear_right"
        vehicle = {"extends": str(file), "radars": {name: {"enabled": False} for name in others}}
        (file := rig.folder / "two.yaml").write_text(json.dumps(vehicle))
        count, options = 2, ["--config", file]
    adapter = rig.adapter(file)
    rig.program("simulator", *options)
    names = [status.hardware_id for status in rig.until(lambda: rig.reports)[0].status]
    assert len(names) == count
    for name in names:
        assert rig.status(name, "OK").name == f"fleet_adapter: {name}"
    tracks = rig.listen("/sensing/radar/rear_left/tracked_objects", "tracks")
    assert deserialize_message(rig.until(lambda: tracks)[0], message_class("tracks")).objects
    values = rig.values("front_left")
    assert values["defaulted fields"] == "velocity_z, acceleration_z, size_z"
    assert float(values["rate (Hz)"]) > 0 < int(values["impossible covariances"])
    defaults = "defaults in use: velocity_z=0.0, acceleration_z=0.0, size_z=2.0"
    assert adapter.log.count(defaults) == count
    rig.until(lambda: int(rig.values("front_left")["frames converted"]) > 60)
    if not EMULATED:  # It may fall behind, and say so. test_demo.py checks on simulated time.
        settled = adapter.log
        rig.pause(2)
        assert adapter.log == settled


def test_outputs_wait_for_late_subscribers(rig):
    rig.adapter(rig.vehicle("a"))

    def converted():
        rig.send("/a/radar_info", "radar_info", radar_info(0, ""))
        rig.send("/a/objects", "objects", frame())
        return rig.values("a")["frames converted"] != "0"

    rig.until(converted)
    for role in "detections", "tracks":
        assert rig.until(lambda role=role: rig.listen(f"/a/{role}", role))
        [publisher] = rig.node.get_publishers_info_by_topic(f"/a/{role}")
        offer = publisher.qos_profile
        assert (offer.reliability.name, offer.durability.name) == ("RELIABLE", "TRANSIENT_LOCAL")


def test_uuid_is_salted_with_the_topic_after_one_remapping(rig):
    topic = "/sensing/radar/front_center/radar_objects"
    rules = "__ns:=/car", "__node:=front", f"~/input/objects:={topic}", f"{topic}:=/twice"
    rig.adapter(ROOT / "config/single_radar.yaml", *(word for r in rules for word in ("-r", r)))
    rig.advertise(topic, "objects")
    assert rig.status("radar", "no RadarInfo yet").name == "front: radar"
    tracks = rig.listen("/car/front/output/tracks", "tracks")

    def converted():
        rig.send("/car/front/input/radar_info", "radar_info", radar_info(0, ""))
        rig.send(topic, "objects", frame(1, id=[7]))
        rig.pause(0.2)
        return tracks

    [track] = deserialize_message(rig.until(converted)[0], message_class("tracks")).objects
    assert bytes(track.object_id.uuid).hex() == "070000000edd864166850d3100000000"


@pytest.mark.parametrize("namespace", ["/", "/car/roof"])
def test_names_resolve_without_ros_as_they_do_in_it(namespace):
    from rclpy.expand_topic_name import expand_topic_name
    from rclpy.validate_full_topic_name import validate_full_topic_name

    def ours(topic):
        return check_topic(NodeName("n", namespace).expand(check_topic(topic)))

    def theirs(topic):
        validate_full_topic_name(full := expand_topic_name(topic, "n", namespace))
        return full

    def attempt(resolve, topic):
        try:
            return resolve(topic)
        except Exception:
            return None

    topics = (
        "a /a ~ ~/a a/b _a a__b {node}/a {ns}/a {namespace} a/{ns} / a/ a//b 1a a/1 a-b a~ {x} {"
    )
    for topic in [*topics.split(), "/" + "a" * 246, "/" + "a" * 247]:
        assert attempt(ours, topic) == attempt(theirs, topic), topic


def test_bad_vehicle_file_ends_the_node_with_the_mistake(rig):
    (rig.folder / "bad.yaml").write_text("radars:\n  a: {timeout: 0}\n")
    for adapter, message in (
        (rig.adapter("bad.yaml"), "bad.yaml:2: radars.a.timeout: must be greater than 0"),
        (rig.program("node"), "no vehicle file"),
        (
            rig.adapter(rig.vehicle("a", "b"), "-r", "/a/tracks:=/b/tracks"),
            "already the tracks topic of a",
        ),
    ):
        assert rig.until(adapter.poll) == 78
        assert message in adapter.log
