"""The live simulator keeps out of the way of a real vehicle."""

import signal

import pytest
from rig import COMMON, deserialize_message

from fleet_adapter.node.ros.topics import message_class, qos
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.messages import TF_MESSAGE
from fleet_adapter.simulation.ego import static_transforms
from fleet_adapter.simulation.objects import Mount

ODOMETRY = "/localization/kinematic_state"


def simulator(rig, *arguments, merge=False):
    if merge:
        for module in "nav_msgs", "tf2_msgs":
            pytest.importorskip(module, reason=f"needs ROS 2 with {module}")
    text = COMMON + "radars: {front: {}, rear: {}}\n" + "merge: {}\n" * merge
    (rig.folder / "vehicle.yaml").write_text(text)
    return rig.program("simulator", "--config=vehicle.yaml", *arguments)


def listen(rig, topic, role):
    received = []
    rig.node.create_subscription(message_class(role), topic, received.append, qos(role), raw=True)
    return received


def advertise(rig, topic, role):
    return rig.node.create_publisher(message_class(role), topic, qos(role))


@pytest.mark.parametrize(("topic", "role"), [("/rear/objects", "objects"), (ODOMETRY, "odometry")])
def test_it_refuses_a_topic_in_use_and_sends_nothing(rig, topic, role):
    if role == "odometry":
        pytest.importorskip("nav_msgs", reason="needs ROS 2 with nav_msgs")
    advertise(rig, topic, role)
    frames = listen(rig, "/front/objects", "objects")
    process = simulator(rig, merge=role == "odometry")
    rig.until(process.poll)
    assert f"another node publishes {topic}." in process.log
    assert not frames


def test_time_in_which_it_was_held_up_does_not_count_as_looking_for_rivals(rig):
    frames = listen(rig, "/front/objects", "objects")
    process = simulator(rig)
    rig.until(lambda: "fleet_adapter_simulator" in rig.node.get_node_names())
    rig.pause(0.5)
    process.send_signal(signal.SIGSTOP)
    advertise(rig, "/rear/objects", "objects")
    rig.pause(2.5)
    frames.clear()  # On a very slow machine, it may have begun before there was a rival.
    process.send_signal(signal.SIGCONT)
    rig.until(process.poll)
    rig.pause(0.2)
    assert "another node publishes /rear/objects." in process.log
    assert not frames


def test_it_stops_when_a_driver_appears_on_a_remapped_topic(rig):
    frames = listen(rig, "/real", "objects")
    process = simulator(rig, "--ros-args", "-r", "/front/objects:=/real")
    rig.until(lambda: frames)
    advertise(rig, "/real", "objects")
    rig.until(process.poll)
    assert "another node publishes /real." in process.log


def test_its_own_second_publisher_is_no_rival_and_it_adds_nothing_unneeded(rig):
    frames = listen(rig, "/front/objects", "objects")
    process = simulator(rig, "--fault=front=two-publishers")
    rig.until(lambda: len(frames) > 30 and rig.node.count_publishers("/front/objects") == 2)
    assert process.poll() is None
    assert rig.node.count_publishers(ODOMETRY) == rig.node.count_publishers("/tf_static") == 0


@pytest.mark.alone
def test_it_leaves_another_nodes_frames_alone(rig):
    for module in "nav_msgs", "tf2_msgs":
        pytest.importorskip(module, reason=f"needs ROS 2 with {module}")
    theirs = advertise(rig, "/tf_static", "tf_static")
    messages, odometry = listen(rig, "/tf_static", "tf_static"), listen(rig, ODOMETRY, "odometry")

    def links():
        lists = [decode(TF_MESSAGE, data)["transforms"] for data in messages]
        return [
            {(link["header"]["frame_id"], link["child_frame_id"]) for link in each}
            for each in lists
            if not each or each[0]["header"]["stamp"]["sec"]
        ]

    theirs.publish(static_transforms(0, "base_link", {"front/radar_link": Mount(1, 0)}, ()))
    process = simulator(rig, merge=True)  # Only now, or it could be the first to publish.
    rig.until(lambda: odometry and links())
    assert links() == [{("base_link", "rear/radar_link")}]
    theirs.publish(static_transforms(0, "base_link", {"rear/radar_link": Mount(-1, 3)}, ()))
    rig.until(lambda: not links()[-1])
    assert process.poll() is None


def test_the_middleware_reads_each_kind_of_message_that_it_sends(rig):
    for module in "nav_msgs", "tf2_msgs", "radar_msgs":
        pytest.importorskip(module, reason=f"needs ROS 2 with {module}")
    radars = {"front": "relative", "rear": "absolute"}
    text = "".join(f"  {n}: {{input: radar_tracks, velocities: {v}}}\n" for n, v in radars.items())
    (rig.folder / "vehicle.yaml").write_text(f"{COMMON}radars:\n{text}")
    roles = {f"/{name}/objects": "radar_tracks" for name in radars}
    roles |= {ODOMETRY: "odometry", "/tf_static": "tf_static"}
    roles |= {"/tf": "tf", "/perception/lidar/objects": "merged_detections"}
    received = [listen(rig, topic, role) for topic, role in roles.items()]
    rig.program("simulator", "--config=vehicle.yaml", "--scene=motorway", "--lidar")
    rig.until(lambda: all(received))
    front, rear, odometry, transforms, poses, lidar = (
        deserialize_message(each[0], message_class(role))
        for each, role in zip(received, roles.values(), strict=True)
    )
    speed = odometry.twist.twist.linear.x
    assert speed == pytest.approx(25, abs=3)
    # Posts, which approach the one radar and stand for the other.
    assert any(track.velocity.x == pytest.approx(-speed, abs=0.5) for track in front.tracks)
    assert any(track.velocity.x == pytest.approx(0, abs=0.5) for track in rear.tracks)
    assert front.header.frame_id in {link.child_frame_id for link in transforms.transforms}
    assert poses.transforms[0].child_frame_id == lidar.header.frame_id == "base_link"
    assert any(each.shape.dimensions.x == pytest.approx(4.5, abs=0.4) for each in lidar.objects)
