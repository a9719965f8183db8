"""Bags that lack /tf_static or the odometry, or have them elsewhere."""

import shlex

import pytest
import yaml
from bag_files import CASES, draft_vehicle, read, write_mcap
from helpers import cli

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.wire.cdr import decode, encode
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.transforms import DYNAMIC, STATIC
from fleet_adapter.tools.convert import convert

TWIST = "/sensing/vehicle_velocity_converter/twist_with_covariance"
VEHICLE = """
radars:
  front:
    input: radar_tracks
    velocities: relative
    topics: {objects: /radar/front/objects_raw}
"""
MOUNT, *DRIVE = read(CASES / "recorded_at_zero.mcap")


@pytest.fixture
def converted(tmp_path, vehicle_file):
    def converted(bag, transforms=None, more="", name="out"):
        vehicle = load_vehicle(vehicle_file(VEHICLE + more))
        return convert(bag, tmp_path / name, vehicle, transforms=transforms)

    return converted


def shifted(metres):
    content = decode(STATIC.type, MOUNT[3])
    content["transforms"][0]["transform"]["translation"]["x"] += metres
    return encode(STATIC.type, content)


def objects(bag):
    return [message for message in read(bag) if "/output/" in message[0]]


@pytest.mark.parametrize("own", [[], [(*STATIC, DRIVE[0][2], shifted(9))]])
def test_transforms_of_another_bag_give_the_same_objects(tmp_path, converted, own):
    converted(CASES / "recorded_at_zero.mcap", name="whole")
    snapshot = write_mcap(tmp_path / "snapshot.mcap", own + DRIVE)
    other = write_mcap(tmp_path / "other.mcap", [(*STATIC, 5, MOUNT[3])])
    assert f"transforms are taken from {other}" in converted(snapshot, other)
    assert objects(tmp_path / "out") == objects(tmp_path / "whole") != []
    assert Recording(tmp_path / "out").transforms.static == Recording(other).transforms.static


def test_a_later_part_takes_the_transforms_of_the_first_only_if_both_are_listed(
    tmp_path, converted
):
    write_mcap(tmp_path / "drive_0.mcap", [MOUNT, *DRIVE[:100]])
    later = write_mcap(tmp_path / "drive_1.mcap", DRIVE[100:])
    with pytest.raises(BagError, match=r"the bag has no /tf_static.* Add --transforms"):
        converted(later)
    listed = {"relative_file_paths": ["drive_0.mcap", "drive_1.mcap"]}
    (tmp_path / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": listed}))
    assert f"taken from {tmp_path / 'drive_0.mcap'}" in converted(later)
    (tmp_path / "drive_0.mcap").write_bytes(b"damaged")
    assert read(later) == DRIVE[100:]


def test_a_bag_without_transforms_cannot_give_them(tmp_path):
    snapshot = write_mcap(tmp_path / "snapshot.mcap", DRIVE)
    with pytest.raises(BagError, match=r"snapshot\.mcap has no transform on /tf_static"):
        Recording(CASES / "mount_on_tf.mcap", snapshot)


def test_a_mount_on_tf_is_named_with_an_option_that_works(tmp_path, vehicle_file):
    command = "convert", CASES / "mount_on_tf.mcap", tmp_path / "out", "--config"
    refused = cli(*command, vehicle_file(VEHICLE)).stderr
    assert "no transform between front and base_link on /tf_static; it is only on /tf" in refused
    option = shlex.split(refused.partition("for this bag add ")[2].splitlines()[0])[:2]
    table = cli(*command, vehicle_file(VEHICLE), *option).stdout
    assert table.splitlines()[1].split() == ["front", "70", "70", "0", "OK"]
    drafted = draft_vehicle(CASES / "mount_on_tf.mcap")
    assert "it is only on /tf" in drafted
    assert "velocities: relative" in drafted


def test_a_mount_that_moves_is_not_taken_for_fixed(tmp_path, converted):
    moving = [(*DYNAMIC, time, shifted(n / 100)) for n, (_, _, time, _) in enumerate(DRIVE[::20])]
    bag = write_mcap(tmp_path / "a.mcap", moving + DRIVE)
    with pytest.raises(BagError, match="only on /tf, and moves there"):
        converted(bag)
    with pytest.raises(BagError, match="nor a fixed one on /tf"):
        converted(bag, bag)


@pytest.mark.parametrize("ego", ["", f"ego: {{odometry: {TWIST}}}"])
def test_a_twist_in_place_of_odometry_is_named(converted, ego):
    named = (
        f"{TWIST} is a geometry_msgs/msg/TwistWithCovarianceStamped, not a nav_msgs/msg/Odometry"
    )
    with pytest.raises(BagError, match=named):
        converted(CASES / "twist_only.mcap", more=ego)


def test_odometry_on_another_topic_is_named(converted):
    with pytest.raises(BagError, match=r"Set ego\.odometry to /localization/kinematic_state"):
        converted(CASES / "recorded_at_zero.mcap", more="ego: {odometry: /odom}")
