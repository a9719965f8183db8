import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))  # Humble's pytest has no `pythonpath` option.

import pytest
from bench import Bench
from helpers import manage

from fleet_adapter.config import load_vehicle


@pytest.fixture
def vehicle_file(tmp_path):
    def write(content, name="vehicle.yaml"):
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.fixture
def rig(tmp_path):
    from rig import Rig  # Skips the test if there is no ROS.

    rig = Rig(tmp_path)
    yield rig
    rig.close()


@pytest.fixture
def pipeline(vehicle_file):
    return manage(load_vehicle(vehicle_file("radars: {front: }"))).pipelines["front"]


@pytest.fixture
def bench(vehicle_file):
    return lambda content, **options: Bench(vehicle_file(content), **options)
