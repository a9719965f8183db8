"""Run one of the ROS programs without installing it: `program.py node|simulator ARGUMENT...`.

If it is imported, it loads all that they need, so that a `Fork` finds that work done.
"""

import sys

from fleet_adapter.ros import main

if __name__ == "__main__":
    getattr(main, sys.argv.pop(1))()
else:
    from rcl_interfaces.msg import ParameterEvent
    from rclpy.type_support import check_for_type_support

    from fleet_adapter.ros import node, simulator, topics  # noqa: F401

    for kind in ParameterEvent, node.DiagnosticArray, *map(topics.message_class, node.ROLES):
        check_for_type_support(kind)
