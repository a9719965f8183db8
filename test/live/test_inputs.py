"""Clouds and TrackedObjects as rclpy itself writes them, and the live keys that move objects."""

import struct
import time

import numpy as np
import pytest
from helpers import frame
from rig import deserialize_message, message_class, qos

from fleet_adapter.simulation.ego import static_transforms
from fleet_adapter.simulation.objects import Mount

MERGE = "merge: {topics: {detections: /detections, tracks: /tracks}}\n"
CLOUD = "input: point_cloud, velocities: absolute, fields: {id: id_a, vx: v_x, vy: v_y}"


def cloud():
    from sensor_msgs.msg import PointCloud2, PointField

    names = "x", "y", "z", "v_x", "v_y"
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(names)
    ]
    fields.append(PointField(name="id_a", offset=20, datatype=PointField.UINT16, count=1))
    point = struct.pack("<5fH2x", 30, 4, 0.5, 10, 0, 7)
    return PointCloud2(height=1, width=1, fields=fields, point_step=24, row_step=24, data=point)


def tracked_objects():
    from autoware_perception_msgs.msg import ObjectClassification, TrackedObject, TrackedObjects

    track = TrackedObject(classification=[ObjectClassification(label=1, probability=1.0)])
    track.object_id.uuid[0], track.existence_probability = 7, 1.0
    pose = track.kinematics.pose_with_covariance.pose
    pose.position.x, pose.position.y, pose.orientation.w = 30.0, 4.0, 1.0
    track.kinematics.twist_with_covariance.twist.linear.x = 10.0
    return TrackedObjects(objects=[track])


def publish_mount(rig, frame_id, mount):
    publisher = rig.node.create_publisher(
        message_class("tf_static"), "/tf_static", qos("tf_static")
    )
    publisher.publish(static_transforms(0, "base_link", {frame_id: mount}, ()))


def places(data):
    tracks = deserialize_message(data, message_class("tracks")).objects
    positions = (track.kinematics.pose_with_covariance.pose.position for track in tracks)
    return [complex(round(at.x, 3), round(at.y, 3)) for at in positions]


@pytest.mark.parametrize(
    ("role", "settings", "make"),
    [("point_cloud", CLOUD, cloud), ("tracked_objects", "input: tracked_objects", tracked_objects)],
    ids=["point_cloud", "tracked_objects"],
)
def test_input_is_transformed_converted_and_merged(rig, role, settings, make):
    file = rig.folder / rig.vehicle(sections=MERGE)
    file.write_text(f"{file.read_text()}  a: {{{settings}}}")
    rig.adapter(file)
    publish_mount(rig, "roof", Mount(2 + 1j, 0))
    own, merged = (
        rig.listen("/a/tracks", "tracks"),
        rig.listen("/tracks", "tracks", "merged_tracks"),
    )
    message = make()
    message.header.frame_id = "roof"

    def arrives():
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
        rig.send("/a/objects", role, message)
        rig.pause(0.1)
        return own and any(map(places, merged))

    rig.until(arrives)
    assert places(own[-1]) == next(filter(None, map(places, merged))) == [32 + 5j]
    [track] = deserialize_message(own[-1], message_class("tracks")).objects
    assert track.kinematics.twist_with_covariance.twist.linear.x == pytest.approx(10)
    assert rig.get("radars.a.input") == [role]


def test_correction_is_set_live_and_only_then_needs_transforms(rig):
    rig.start("a")
    assert rig.node.count_subscribers("/tf_static") == 0
    publish_mount(rig, "a", Mount(5, 0))
    tracks = rig.received["/a/tracks"]

    def converts_to(expected):
        sent = time.time_ns()
        rig.send("/a/objects", "objects", frame(1, sent, position=np.array([25 + 1j])))
        rig.pause(0.2)
        return places(tracks[-1]) == [expected] and sent

    rig.until(lambda: converts_to(25 + 1j))
    keys = {"yaw_deg": 90, "x": 1, "mirrored": True}
    assert rig.set({f"radars.a.correction.{key}": value for key, value in keys.items()}) == []
    rig.until(lambda: converts_to(7 + 20j))

    assert rig.set({"radars.a.correction.delay": 0.25}) == []
    count, sent = len(tracks), converts_to(7 + 20j)
    earlier = struct.pack("<iI", *divmod(sent - 250_000_000, 10**9))
    rig.until(lambda: any(data[4:12] == earlier for data in tracks[count:]))


def test_zone_is_switched_live_and_its_polygon_is_not(rig):
    zone = "ego: {exclude: {trailer: {polygon: [[-1, 2], [-9, 2], [-9, -2], [-1, -2]]}}}\n"
    rig.adapter(rig.vehicle("a", sections=zone + MERGE))
    merged = rig.listen("/tracks", "tracks", "merged_tracks")
    rig.play("a", count=2, position=np.array([-5, 40 + 0j]), velocity=np.zeros(2, complex))
    for enabled, expected in (True, [40]), (False, [-5, 40]), (True, [40]):
        assert rig.set({"ego.exclude.trailer.enabled": enabled}) == []
        merged.clear()
        rig.until(lambda expected=expected: merged and set(places(merged[-1])) == set(expected))

    name = "ego.exclude.trailer.polygon"
    [polygon] = map(list, rig.get(name))
    assert polygon == [-1, 2, -9, 2, -9, -2, -1, -2]
    assert rig.set({name: polygon}) == []
    [refusal] = rig.set({name: [2 * number for number in polygon]})
    assert "cannot be changed" in refusal
