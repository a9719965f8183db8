"""The node against message packages that are missing, or that differ from our table."""

import sys

import pytest
from rig import message_class

from fleet_adapter.node.ports import ROLES

SHAPE = "from fleet_adapter.node.wire import messages as m; S = m.FIELDS[m._PERCEPTION + 'Shape']"
NO_EXTRAS = "import sys; sys.modules.update(radar_msgs=None, nav_msgs=None, tf2_msgs=None)"
NO_MARKERS = "sys.modules.update(visualization_msgs=None)"


def node_after(rig, code, file):
    code += "; from fleet_adapter.node.ros.main import node; node()"
    return rig.run(sys.executable, "-c", code, "--ros-args", "-p", f"config:={file}")


@pytest.mark.parametrize("role", ROLES)
def test_installed_types_match_the_table(role):
    assert message_class(role).__name__ == ROLES[role].type.rpartition("/")[2]


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ("S['type'] = 'uint16'", "it has 'uint8 type' where fleet_adapter expects 'uint16 type'"),
        ("S['mass'] = 'float32'", "it has no more fields where fleet_adapter expects 'float32 m"),
    ],
)
def test_nested_type_that_differs_is_refused(rig, change, difference):
    loaded = "import fleet_adapter.node.manager"  # Keeps the change out of our own layouts.
    adapter = node_after(rig, f"{loaded}; {SHAPE}; {change}", rig.vehicle("a"))
    assert rig.until(adapter.poll) == 78
    assert f"autoware_perception_msgs/msg/Shape differs: {difference}" in adapter.log


def test_packages_are_needed_only_by_the_files_that_use_them(rig):
    adapter = node_after(rig, f"{NO_EXTRAS}; {NO_MARKERS}", rig.vehicle("a"))
    rig.drive("a")
    assert "there will be no markers: visualization_msgs/msg/MarkerArray is needed" in adapter.log
    [refusal] = rig.set({"radars.a.correction.yaw_deg": 2.0})
    assert "install or update the ROS package tf2_msgs" in refusal
    rig.convert("a")
    adapter.end()
    adapter = node_after(rig, NO_EXTRAS, rig.vehicle("a", sections="merge: {rate: 20}"))
    assert rig.until(adapter.poll) == 78
    assert "install or update the ROS package tf2_msgs" in adapter.log
