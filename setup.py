"""Package fleet_adapter for colcon and for pip."""

import sys
from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse("package.xml")
NODE = ["numpy>=1.21", "pydantic>=1.8", "PyYAML>=5.4"]
BAGS = ["mcap>=1.2", "lz4", "zstandard", "tqdm", "pyarrow>=14"]
PLOT = [*BAGS, "matplotlib>=3.5"]
# pip asks for a wheel or its metadata, which colcon never does. Under colcon, a program may refuse
# to start without all of `install_requires`, and setup.cfg puts it where `ros2 run` looks.
PIP = {"bdist_wheel", "editable_wheel", "dist_info"}.intersection(sys.argv)

setup(
    name="fleet_adapter",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["fleet_adapter*"]),
    package_data={"fleet_adapter": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/fleet_adapter"]),
        ("share/fleet_adapter", ["package.xml"]),
        ("share/fleet_adapter/config", glob("config/*.yaml")),
        ("share/fleet_adapter/config/fleet", glob("config/fleet/*.yaml")),
        ("share/fleet_adapter/config/layers", glob("config/layers/*.yaml")),
        ("share/fleet_adapter/launch", glob("launch/*.py")),
        ("share/fleet_adapter/rviz", glob("rviz/*.rviz")),
        ("share/fleet_adapter/schema", glob("schema/*.json")),
        *([] if PIP else [("bin", ["bin/fleet-adapter"])]),
    ],
    install_requires=NODE + PLOT if PIP else NODE,
    extras_require={
        "bags": BAGS,
        "plot": PLOT,
        "test": [*PLOT, "hypothesis", "jsonschema", "pandas", "pytest", "rosbags"],
    },
    entry_points={
        "console_scripts": [
            "fleet-adapter = fleet_adapter.tools.cli:main",
            "fleet_adapter_node = fleet_adapter.node.ros.main:node",
            "fleet_adapter_simulator = fleet_adapter.simulation.ros:main",
        ],
    },
)
