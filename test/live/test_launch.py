"""The README's commands, on a workspace that colcon builds from this checkout."""

import os
import subprocess

import pytest
import yaml
from helpers import ROOT
from rig import PATIENCE

for module in "launch_ros", "ros2launch", "ros2param", "ros2run":
    pytest.importorskip(
        module, reason=f"needs {module}, which the PyPI wheels lack; source a ROS 2"
    )

LAUNCH = "launch", "fleet_adapter", "fleet_adapter.launch.py"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    subprocess.run(["colcon", "build", "--paths", ROOT], cwd=folder, check=True)
    return folder


@pytest.fixture
def ros2(rig, workspace):
    def ros2(*arguments):
        # Without the checkout on the path, only what was installed can be found.
        path = [p for p in os.environ["PYTHONPATH"].split(os.pathsep) if p != str(ROOT)]
        script = 'export PYTHONPATH="$1"; . "$0/install/local_setup.bash"; shift; exec ros2 "$@"'
        return rig.run("bash", "-c", script, workspace, os.pathsep.join(path), *arguments)

    return ros2


def output(process):
    assert process.wait(PATIENCE) == 0
    return process.log


def test_launch_takes_a_relative_file_and_all_arguments(rig, ros2):
    arguments = "namespace:=car", "name:=radars", "use_sim_time:=true", "log_level:=warn"
    os.rename(rig.folder / rig.vehicle("a", "b"), rig.folder / "my car: #1.yaml")
    launch = ros2(*LAUNCH, "config:=my car: #1.yaml", *arguments)
    rig.drive("a")
    assert rig.status("a").name == "radars: a"
    assert rig.reports[-1].header.stamp.sec == 0
    assert rig.node.get_node_names_and_namespaces().count(("radars", "/car")) == 1
    launch.end()
    assert launch.returncode == 0
    assert "latched" not in launch.log


def test_bad_vehicle_file_fails_the_launch(rig, ros2):
    (rig.folder / "bad.yaml").write_text("radars:\n  a: {timeot: 1}\n")
    launch = ros2(*LAUNCH, "config:=bad.yaml")
    assert launch.wait(PATIENCE) != 0
    assert "bad.yaml:2: radars.a.timeot: unknown key; did you mean 'timeout'?" in launch.log


def test_ros2_param_shows_tunes_dumps_and_loads(rig, ros2):
    def param(verb, *arguments):
        return output(
            ros2("param", verb, "--no-daemon", "--spin-time=2", "/fleet_adapter", *arguments)
        )

    launch = ros2(*LAUNCH, f"config:={rig.vehicle('a')}")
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

    ros2("run", "fleet_adapter", "fleet_adapter_node", "--ros-args", "--params-file", "dump.yaml")
    rig.drive("a")
    assert rig.convert("a")[1].objects[0].shape.dimensions.z == 3


def test_ros2_run_finds_the_offline_command(rig, ros2):
    assert "OK" in output(ros2("run", "fleet_adapter", "fleet-adapter", "check", rig.vehicle("a")))
