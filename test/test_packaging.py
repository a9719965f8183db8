import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, python


def always_required(metadata):
    return set(re.findall(r"^Requires-Dist: (\w+)[^;\n]*$", metadata, re.M))


def test_colcons_programs_require_only_what_rosdep_installs(tmp_path):
    pytest.importorskip("setuptools", reason="colcon builds with it")
    python("setup.py", "egg_info", "--egg-base", tmp_path, cwd=ROOT, check=True)
    always = (tmp_path / "fleet_adapter.egg-info/requires.txt").read_text().partition("[")[0]
    assert set(re.findall(r"^\w+", always, re.M)) == {"numpy", "pydantic", "PyYAML"}


def test_wheel_works_outside_the_checkout(tmp_path):
    pytest.importorskip("setuptools", "70.1", reason="an older setuptools cannot build a wheel")
    leftovers = shutil.ignore_patterns(".*", "build", "install", "log", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=leftovers)
    python("-c", "from setuptools.build_meta import *; build_wheel('..')", cwd=source, check=True)
    [wheel] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    shutil.unpack_archive(wheel, site, "zip")

    def modules(root):
        return {file.relative_to(root) for file in root.glob("fleet_adapter/**/*.py")}

    assert modules(site) == modules(ROOT)
    [share] = site.glob("*.data/data/share/fleet_adapter")
    assert (share / "launch/fleet_adapter.launch.py").exists()
    assert (share / "rviz/markers.rviz").exists()
    assert (share / "schema/vehicle.schema.json").exists()
    assert not (share.parent.parent / "bin").exists()  # pip writes the programs itself.
    [metadata] = site.glob("*.dist-info/METADATA")
    assert {"mcap", "tqdm", "pyarrow", "matplotlib"} <= always_required(metadata.read_text())
    command = [sys.executable, "-m", "fleet_adapter", "check", share / "config/fleet/bus_01.yaml"]
    assert b"OK" in subprocess.check_output(command, cwd=site)
