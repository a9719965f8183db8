"""Run the node without installing it: `python -m fleet_adapter.node.ros --ros-args ...`."""

from fleet_adapter.node.ros.main import node

node()
