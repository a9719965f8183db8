import ast
import re
import sys
from collections import Counter
from functools import cache

import pytest
from helpers import ROOT, python

PACKAGE = ROOT / "fleet_adapter"


@cache
def imports():
    """Each imported name, after the file that imports it."""
    found = set()
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names]
                found |= {(str(file.relative_to(PACKAGE)), name.lstrip(".")) for name in names}
    return found


def importers(pattern, outside=()):
    """The files that import a name like this, but for those under the paths `outside`."""
    files = {file for file, name in imports() if re.match(pattern, name)}
    return {file for file in files if not file.startswith(outside)}


def test_only_the_ros_shells_import_ros():
    ros = r"rclpy|rcl_interfaces|\w+_msgs|fleet_adapter\.\w+\.ros\b"
    assert importers(ros)
    assert not importers(ros, outside=("node/ros/", "simulation/ros/"))


def test_only_the_tools_import_libraries_that_a_vehicle_lacks():
    on_vehicle = [*sys.stdlib_module_names, "fleet_adapter", "numpy", "pydantic", "yaml"]
    others = rf"(?!({'|'.join(on_vehicle)}|rclpy|rcl_interfaces|\w+_msgs)\b)"
    assert importers(others)
    assert not importers(others, outside="tools/")


def test_private_rclpy_stays_in_one_file():
    private = re.compile(r"_rclpy|\.handle\b|node\._")
    assert [f.name for f in PACKAGE.rglob("*.py") if private.search(f.read_text())] == ["loop.py"]


def test_checking_a_file_loads_no_heavy_library():
    loaded = python(
        "-c", "import sys, fleet_adapter.tools.cli as cli; cli.command_line(); print(*sys.modules)"
    ).stdout.split()
    assert "pydantic" in loaded
    assert not {"numpy", "rosbags", "matplotlib", "rclpy"}.intersection(loaded)


NODE = [
    *("ros", "manager", "health", "markers", "watching", "pipeline", "merging", "frozen"),
    *("inputs", "conversion", "staging", "ego", "timing", "objects", "ports", "events", "wire"),
]


def test_every_part_of_the_node_has_its_place_in_that_order():
    files = (file.relative_to(PACKAGE / "node") for file in (PACKAGE / "node").rglob("*.py"))
    assert {file.parts[0].removesuffix(".py") for file in files} == {*NODE, "__init__"}


@pytest.mark.parametrize(
    "floors", [["tools", "simulation", "node", "config"], [f"node/{part}" for part in NODE]]
)
def test_imports_point_one_way(floors):
    for height, floor in enumerate(floors):
        found = importers(rf"fleet_adapter\.{floor.replace('/', '.')}\b")
        assert not [file for file in found if file.startswith(tuple(floors[height + 1 :]))], floor


def test_one_name_stands_for_one_class():
    texts = (file.read_text() for file in PACKAGE.rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"^class ([A-Z]\w*)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []
