"""Run the node without installing it: `python -m fleet_adapter.ros --ros-args ...`."""

from fleet_adapter.ros.main import node

node()
