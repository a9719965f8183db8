import ast
import re
from collections import Counter
from functools import cache

from helpers import ROOT, python

PACKAGE = ROOT / "fleet_adapter"


@cache
def imports():
    """Each imported name, after the file or subpackage that imports it."""
    found = set()
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names]
                found |= {(file.relative_to(PACKAGE).parts[0], name.lstrip(".")) for name in names}
    return found


def importers(pattern):
    return {importer for importer, name in imports() if re.match(pattern, name)}


def test_only_the_ros_shell_imports_ros():
    assert importers(r"rclpy|rcl_interfaces|\w+_msgs|fleet_adapter\.ros") == {"ros"}


def test_only_the_offline_shell_imports_the_extras():
    assert importers("rosbags|mcap|matplotlib|tqdm") <= {"bags", "offline"}
    assert importers(r"fleet_adapter\.(bags|offline)") == {
        "bags",
        "offline",
        "commands",
        "cli.py",
    }


def test_private_rclpy_stays_in_one_file():
    private = re.compile(r"_rclpy|\.handle\b|node\._")
    assert [f.name for f in PACKAGE.rglob("*.py") if private.search(f.read_text())] == ["loop.py"]


def test_checking_a_file_loads_no_heavy_library():
    loaded = python(
        "-c", "import sys, fleet_adapter.cli as cli; cli._parser(); print(*sys.modules)"
    ).stdout.split()
    assert "pydantic" in loaded
    assert not {"numpy", "rosbags", "matplotlib", "rclpy"}.intersection(loaded)


def test_imports_point_one_way():
    floors = [
        *("commands", "ros", "offline", "bags", "simulation", "manager.py", "health", "markers"),
        *("watching", "batch.py", "pipeline.py", "merging", "inputs", "conversion", "staging"),
        *("ego", "timing", "config", "events", "wire"),
    ]
    for height, floor in enumerate(floors):
        found = importers(rf"fleet_adapter\.{floor.removesuffix('.py')}\b")
        assert not found.intersection(floors[height + 1 :]), floor


def test_one_name_stands_for_one_class():
    texts = (file.read_text() for file in PACKAGE.rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"^class ([A-Z]\w*)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []
