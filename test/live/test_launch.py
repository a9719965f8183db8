"""The README's commands, on a workspace that colcon builds from this checkout."""

import os
import re
import signal
import subprocess
from functools import partial

import pytest
import yaml
from helpers import ROOT
from rig import PATIENCE, rclpy

for module in "launch_ros", "ros2launch", "ros2param", "ros2run":
    pytest.importorskip(
        module, reason=f"needs {module}, which the PyPI wheels lack; source a ROS 2"
    )

LAUNCH = "launch", "fleet_adapter", "fleet_adapter.launch.py"
PARENTS = {
    "parent.launch.xml": """<launch>
  <set_parameter name="use_sim_time" value="true"/>
  <set_parameter name="logging.enabled" value="true"/>
  <let name="name" value="lidar_top"/>
  <let name="namespace" value="top"/>
  <executable cmd="sleep 1000"/>
  <group>
    <push-ros-namespace namespace="sensing"/>
    <include file="$(find-pkg-share fleet_adapter)/launch/fleet_adapter.launch.py">
      <arg name="config" value="vehicle.yaml"/>
    </include>
    <arg name="log_level" default="own"/>
    <executable cmd="echo level=$(var log_level)" output="screen"/>
  </group>
</launch>""",
    "parent.launch.py": """
from launch import LaunchDescription
from launch.actions import *
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter
from launch_ros.substitutions import FindPackageShare

def generate_launch_description():
    ours = [FindPackageShare("fleet_adapter"), "/launch/fleet_adapter.launch.py"]
    return LaunchDescription([
        SetParameter("use_sim_time", True),
        DeclareLaunchArgument("name", default_value="lidar_top"),
        DeclareLaunchArgument("namespace", default_value="top"),
        ExecuteProcess(cmd=["sleep", "1000"]),
        GroupAction([
            PushRosNamespace("sensing"),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(ours), launch_arguments=[("config", "vehicle.yaml")]
            ),
            DeclareLaunchArgument("log_level", default_value="own"),
            ExecuteProcess(
                cmd=["echo", ["level=", LaunchConfiguration("log_level")]], output="screen"
            ),
        ]),
    ])
""",
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    subprocess.run(["colcon", "build", "--paths", ROOT], cwd=folder, check=True)
    return folder


@pytest.fixture
def sourced(rig, workspace):
    def sourced(*command):
        # Without the checkout on the path, only what was installed can be found.
        path = [p for p in os.environ["PYTHONPATH"].split(os.pathsep) if p != str(ROOT)]
        script = 'export PYTHONPATH="$1"; . "$0/install/local_setup.bash"; shift; exec "$@"'
        return rig.run("bash", "-c", script, workspace, os.pathsep.join(path), *command)

    return sourced


@pytest.fixture
def ros2(sourced):
    return partial(sourced, "ros2")


@pytest.fixture(params=PARENTS)
def parent(request, rig, ros2):
    """Start a launch that has a `sleep` beside our include, which takes `vehicle.yaml`."""

    def parent():
        (rig.folder / request.param).write_text(PARENTS[request.param])
        return ros2("launch", f"./{request.param}")

    return parent


def pids(launch, program):
    found = re.findall(rf"\[{program}-\d+\]: process started with pid \[(\d+)\]", launch.log)
    return list(map(int, found))


def output(process):
    assert process.wait(PATIENCE) == 0
    return process.log


def test_launch_takes_a_relative_file_and_all_arguments(rig, ros2):
    arguments = ["adapter_namespace:=car", "adapter_name:=radars", "adapter_params:=dump.yaml"]
    arguments += ["use_sim_time:=true", "log_level:=warn"]
    arguments += ["locked:=true", "protect_slow_links:=false"]
    dump = {"config": "other.yaml", "use_sim_time": False, "default_size_z": 3.0}
    (rig.folder / "dump.yaml").write_text(yaml.dump({"/car/radars": {"ros__parameters": dump}}))
    os.rename(rig.folder / rig.vehicle("a", "b"), rig.folder / "my car: #1.yaml")
    launch = ros2(*LAUNCH, "config:=my car: #1.yaml", *arguments)
    rig.drive("a")
    assert rig.convert("a")[1].objects[0].shape.dimensions.z == 3
    assert rig.status("a").name == "radars: a"
    assert rig.reports[-1].header.stamp.sec == 0
    assert rig.node.get_node_names_and_namespaces().count(("radars", "/car")) == 1
    rig.target = "/car/radars"
    assert rig.get("locked", "protect_slow_links") == [True, False]
    launch.end()
    assert launch.returncode == 0
    assert "latched" not in launch.log


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("config:=bad.yaml", "bad.yaml:2: radars.a.timeot: unknown key; did you mean 'timeout'?"),
        ("adapter_params:=gone.yaml", "giving up: adapter_params: 'gone.yaml' is not a file"),
        ("use_sim_time:=ture", "giving up: use_sim_time must be true or false, not 'ture'"),
        ("adapter_name:=a-b", "giving up: Invalid node name"),
    ],
)
def test_refusal_fails_a_launch_of_its_own(rig, ros2, argument, message):
    (rig.folder / "bad.yaml").write_text("radars:\n  a: {timeot: 1}\n")
    launch = ros2(*LAUNCH, f"config:={rig.vehicle('a')}", argument)
    assert launch.wait(PATIENCE) != 0
    assert launch.log.count(message) == 1


def test_unrelated_variable_named_locked_does_not_stop_the_node(rig, ros2):
    launch = ros2(*LAUNCH, f"config:={rig.vehicle('a')}", "locked:=rear_door")
    rig.drive("a")
    assert rig.get("locked") == [True]
    assert "locked must be true or false, not 'rear_door'; taking it as true" in launch.log


def test_included_node_keeps_its_name_and_clock_and_comes_back(rig, parent):
    rig.vehicle("a")
    launch = parent()
    for run, end in enumerate([signal.SIGKILL, signal.SIGABRT, None]):
        rig.until(lambda run=run: launch.log.count("serving a") > run)
        assert launch.log.count("[sensing.fleet_adapter]: serving a") == run + 1
        rig.drive("a")
        rig.status("a")
        assert rig.reports[-1].header.stamp.sec == 0
        if end:
            os.kill(pids(launch, "fleet_adapter_node")[-1], end)
    assert launch.log.count("restarting it in 0.5 s") == 2
    assert "level=own" in launch.log
    os.kill(*pids(launch, "sleep"), 0)  # Raises if it has ended.
    launch.end()
    assert launch.returncode == 0
    assert len(pids(launch, "fleet_adapter_node")) == 3


def test_included_bad_file_is_reported_once_and_the_parent_goes_on(rig, parent):
    (rig.folder / "vehicle.yaml").write_text("radars: {a: {timeot: 1}}")
    launch = parent()
    rig.until(lambda: "giving up" in launch.log)
    rig.pause(1.5)
    os.kill(*pids(launch, "sleep"), 0)
    launch.end()
    assert launch.returncode == 0
    assert launch.log.count("timeot") == len(pids(launch, "fleet_adapter_node")) == 1


def test_crashes_in_a_row_get_longer_pauses(rig, ros2):
    launch = ros2(*LAUNCH, "config:=any.yaml", "--launch-prefix", "false")
    rig.until(lambda: "restarting it in 5 s" in launch.log)
    launch.end()
    assert re.findall("restarting it in (.*) s", launch.log)[:7] == [*["0.5"] * 5, "2", "5"]


@pytest.mark.skipif("cyclone" not in rclpy.get_rmw_implementation_identifier(), reason="Cyclone's")
def test_middleware_that_cannot_start_gets_one_line_at_each_try(rig, ros2, monkeypatch):
    monkeypatch.setenv("CYCLONEDDS_URI", f"file://{rig.folder}/missing.xml")
    launch = ros2(*LAUNCH, f"config:={rig.vehicle('a')}")
    rig.until(lambda: launch.log.count("the node has no middleware; restarting it") >= 2)
    launch.end()
    first, second, *_ = re.findall(r"^\[fleet_adapter_node-\d+\] (.*)", launch.log, re.M)
    for line in first, second:
        assert re.match(".*: the middleware cannot start: .*missing.xml", line)


@pytest.mark.alone
def test_ros2_param_shows_tunes_dumps_and_loads(rig, ros2, sourced):
    def param(verb, *arguments):
        return output(
            ros2("param", verb, "--no-daemon", "--spin-time=4", "/fleet_adapter", *arguments)
        )

    with (rig.folder / rig.vehicle("a")).open("a") as file:
        file.write("merge: {keep: {tracks: {labels: [CAR], by_label: {CAR: {min_x: 0}}}}}")
    launch = ros2(*LAUNCH, "config:=vehicle.yaml")
    rig.status("a")
    assert "radars.a.classification_remap.BICYCLE" in param("list")
    assert "Box height" in param("describe", "radars.a.default_size_z")
    assert "successful" in param("set", "radars.a.default_size_z", "3")
    assert "Double value is: 3.0" in param("get", "radars.a.default_size_z")
    dump = param("dump")
    (rig.folder / "dump.yaml").write_text(dump := dump[dump.index("/fleet_adapter:") :])
    assert yaml.safe_load(dump)["/fleet_adapter"]["ros__parameters"]["radars"]["a"]["timeout"] == 3
    loaded = param("load", "dump.yaml")
    assert "successful" in loaded
    assert "failed" not in loaded
    launch.end()
    assert yaml.safe_load(output(sourced("fleet-adapter", "save", "dump.yaml"))) == {
        "extends": str(rig.folder / "vehicle.yaml"),
        "radars": {"a": {"default_size_z": 3}},
    }

    ros2("run", "fleet_adapter", "fleet_adapter_node", "--ros-args", "--params-file", "dump.yaml")
    rig.drive("a")
    assert rig.convert("a")[1].objects[0].shape.dimensions.z == 3


def test_the_offline_command_and_the_example_fleet_are_installed(ros2, sourced, workspace):
    file = workspace / "install/fleet_adapter/share/fleet_adapter/config/fleet/bus_01.yaml"
    assert "OK" in output(ros2("run", "fleet_adapter", "fleet-adapter", "check", file))
    assert "OK" in output(sourced("fleet-adapter", "check", file))
