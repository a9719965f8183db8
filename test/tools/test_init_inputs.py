"""`init` on point clouds, on other adapters' TrackedObjects, and on bags without a radar."""

from itertools import chain

import numpy as np
import pytest

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")
from bag_files import CASES, write_mcap

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire.cdr import encode
from fleet_adapter.node.wire.messages import DETECTED_OBJECTS, POINT_CLOUD, TRACKED_OBJECTS
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.draft import draft
from tools.test_init_stock import BEHIND_THE_MERGERS, FRONT, RADARS, TIMES, output, tracks
from tools.test_init_tracks import header

BOSCH = "x y z v_x v_y time_since_meas rcs exist_probability can_id_a can_id_b id_a meas valid"
SMARTMICRO = "x y z speed_absolute heading length quality acceleration object_id object_class"
LIDAR = "x y z intensity return_type channel"


def cloud(topic, names, **values):
    names = names.split()
    points = np.array([values.get(name, [1, 0]) for name in names], "<f4").T
    fields = [
        {"name": n, "offset": 4 * at, "datatype": 7, "count": 1} for at, n in enumerate(names)
    ]
    shape = {"height": 1, "width": 2, "point_step": 4 * len(names), "row_step": points.nbytes}
    rest = {"fields": fields, "is_bigendian": False, "data": points.tobytes(), "is_dense": True}
    content = {"header": header(TIMES[0], "sensor"), **shape, **rest}
    return [(topic, POINT_CLOUD, TIMES[0], encode(POINT_CLOUD, content))]


def tracked(topic, count=4, late=21, kind=TRACKED_OBJECTS, **options):
    return output(topic, count, late, kind, **options)


@pytest.fixture
def drafted(tmp_path):
    return lambda *topics: draft(Recording(write_mcap(tmp_path / "a.mcap", chain(*topics))))


@pytest.mark.parametrize(
    ("messages", "fields"),
    [
        (
            cloud("/objects_pcl", BOSCH),
            "id: id_a, vx: v_x, vy: v_y, existence: exist_probability, valid: valid",
        ),
        (
            cloud("/smart_radar/port_objects_0", SMARTMICRO),
            "id: object_id, speed: speed_absolute, heading: heading, length: length",
        ),
        (
            cloud("/smart_radar/can_objects_0", SMARTMICRO, object_id=[0, 0]),
            "id: acceleration, speed: speed_absolute, heading_deg: heading, length: length",
        ),
        (
            cloud("/a", "pos_x pos_y sensor_id TrackId vel_x vel_y speed heading prob class"),
            "id: TrackId, x: pos_x, y: pos_y, vx: vel_x, vy: vel_y, existence: prob, label: class",
        ),
        (
            cloud("/a", "x y id speed yaw existence", yaw=[0, 90], existence=[50, 99]),
            "id: id, speed: speed, heading_deg: yaw",
        ),
    ],
    ids=["Bosch", "smartmicro", "smartmicro on CAN", "other names", "other units"],
)
def test_a_cloud_of_objects_gets_its_fields(drafted, messages, fields):
    found = drafted(messages, cloud("/points", LIDAR))
    [keys] = found.radars.values()
    assert ", ".join(f"{key}: {name}" for key, name in keys["fields"].items()) == fields
    is_guess = messages[0][0] == "/a"
    assert ("is a guess. The cloud has: " in found.notes[0]) == is_guess == bool(found.undecided)
    assert found.vehicle(assume="relative").radars[0].settings.input == "point_cloud"


def test_a_radar_may_have_a_field_that_lidars_have_too(drafted):
    found = drafted(
        cloud("/radar/front/points", "x y id vx vy channel"), cloud("/fmcw", "x y z velocity snr")
    )
    assert list(found.radars) == ["front"]
    assert "fmcw" not in found.text()


def test_a_drivers_own_lists_go_before_its_clouds(drafted):
    found = drafted(
        RADARS,
        cloud(f"{FRONT}/object_points", "x y z id vx vy"),
        cloud(f"{FRONT}/detection_points", "x y z range_rate rcs"),
    )
    assert [keys["input"] for keys in found.radars.values()] == ["radar_tracks"] * 2
    assert "detection_points" not in found.text()


@pytest.mark.parametrize(
    ("messages", "way_on"),
    [
        (cloud("/port_targets_0", "x y z radial_speed rcs"), "raw detections, without ids"),
        (cloud("/targets_pcl", "x y z radial_velocity id_a"), "raw detections, without ids"),
        (cloud("/radar/points", "x y z vx vy"), "from: x, y, z, vx, vy."),
        (cloud("/radar/points", "x y z id doppler"), "without a velocity in the plane"),
        (cloud("/points", LIDAR + " id vx vy"), "It has /points (sensor_msgs/msg/PointCloud2)."),
        (cloud("/lidar/clusters", "x y id vx vy"), "/lidar/clusters seems to be another sensor's"),
        ([("/radar/packets", "nebula_msgs/msg/NebulaPackets", 1, b"")], "through Nebula"),
        ([("/scan", "radar_msgs/msg/RadarScan", 1, b"")], "raw detections"),
        ([("/o", "autoware_auto_perception_msgs/msg/TrackedObjects", 1, b"")], "autoware_auto_*"),
        ([("/tracks", "radar_msgs/RadarTracks", 1, b"")], "rosbags-convert"),
        (tracked("/perception/object_recognition/tracking/objects"), "or of a tracker"),
        (tracked("/radar/objects", frame_id="map"), "or of a tracker"),
        (tracked("/sensing/radar/tracked_objects"), "`input: tracked_objects`"),
        (
            tracked(f"{FRONT}/tracked_objects")
            + tracked(f"{FRONT}/detected_objects", kind=DETECTED_OBJECTS),
            "Autoware's radar nodes",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_without_a_radar_it_names_the_way_on(drafted, messages, way_on):
    with pytest.raises(BagError) as caught:
        drafted(messages)
    assert way_on in str(caught.value)


def test_another_adapter_is_a_radar_and_the_old_chain_is_none(drafted):
    found = drafted(
        RADARS,
        BEHIND_THE_MERGERS,
        tracked(f"{FRONT}/tracked_objects", 2, 0),
        tracked("/old/rear", 3, 7),
        tracked("/sensing/radar/all/tracks", 5, 7),
        tracked("/sensing/radar/roof/tracked_objects"),
    )
    radars = {radar.name: radar.settings for radar in found.vehicle(assume="absolute").radars}
    assert list(radars) == ["front", "rear", "roof"]
    assert radars["roof"].input == "tracked_objects"
    assert radars["roof"].topics.objects == "/sensing/radar/roof/tracked_objects"
    assert radars["rear"].topics.tracks == "/old/rear"
    assert found.merged_topics == {"tracks": "/sensing/radar/all/tracks"}


def test_no_adapter_is_left_out_in_silence(drafted):
    found = drafted(
        tracked("/radar/front_far/tracks", 2),
        tracked("/radar/front_near/tracks", 3, 7),
        tracked("/radar/rear/tracker/objects", 4, 9),
    )
    assert list(found.radars) == ["front_far", "front_near"]
    assert "/radar/rear/tracker/objects is left out" in " ".join(found.notes)


def test_the_merger_of_other_adapters_is_no_radar(drafted):
    found = drafted(tracked("/a/out", 2), tracked("/b/out", 3, 7), tracked("/both/out", 5, 30))
    assert (list(found.radars), found.merged_topics) == (["a", "b"], {"tracks": "/both/out"})


def test_a_simulated_drive_gives_its_vehicle_back(drafted, vehicle_file):
    content = """common: {topics: {objects: "/radar/{name}/objects"}}
radars:
  front_center: {input: point_cloud, velocities: relative, fields: {id: id, vx: vx, vy: vy}}
  front_left: {input: point_cloud, velocities: absolute, fields: {id: id, speed: vel, heading: yaw}}
  rear_center: {input: tracked_objects}
"""
    vehicle = load_vehicle(vehicle_file(content))
    drive = Drive.of(vehicle, scene="motorway")
    kinds = {topic: ROLES[role].type for topic, role in drive.roles.items()}
    found = drafted([(t, kinds[t], time, data) for time, t, data in drive.messages(4)]).vehicle()
    for key in "input", "velocities", "fields":
        ours, true = ([getattr(r.settings, key) for r in of.radars] for of in (found, vehicle))
        assert ours == true


def test_a_relayed_topic_is_one_radar():
    found = draft(Recording(CASES / "relayed_topic.mcap"))
    assert [keys["topics"]["objects"] for keys in found.radars.values()] == [
        "/radar_1/radar_tracks"
    ]
    assert found.relays == {"/sensing/radar_1/objects_raw": "/radar_1/radar_tracks"}


def test_a_relay_beside_its_source_is_no_noise_filter(drafted):
    def changing(topic, late):
        frames = (tracks(topic, [1 + step / 10])[step] for step in range(len(TIMES)))
        return [(topic, kind, time + late, data) for _, kind, time, data in frames]

    found = drafted(changing(f"{FRONT}/copy", 1), changing(f"{FRONT}/objects", 0))
    assert found.relays == {f"{FRONT}/copy": f"{FRONT}/objects"}
    assert "max_lateral_speed" not in found.text()


def test_an_empty_twist_is_named():
    notes = " ".join(draft(Recording(CASES / "no_twist.mcap")).notes)
    assert "odometry has no twist" in notes
    assert "slower" not in notes


def test_mounts_in_a_namespace_are_used():
    vehicle = draft(Recording(CASES / "namespaced_tf.mcap")).vehicle()
    assert (vehicle.ego.tf_static, vehicle.ego.odometry) == ("/truck_7/tf_static", "/truck_7/odom")
    assert vehicle.radars[0].settings.velocities == "relative"
