import ast
import re

from helpers import ROOT, python

PACKAGE = ROOT / "fleet_adapter"


def importers(pattern):
    """The files and subpackages that import a module whose name matches."""
    found = set()
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names]
                if any(re.match(pattern, name.lstrip(".")) for name in names):
                    found.add(file.relative_to(PACKAGE).parts[0])
    return found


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
    loaded = python("-c", "import sys, fleet_adapter.cli; print(*sys.modules)").stdout.split()
    assert "pydantic" in loaded
    assert not {"numpy", "rosbags", "matplotlib", "rclpy"}.intersection(loaded)
