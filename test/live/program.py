"""Run one of the ROS programs without installing it: `program.py node|simulator ARGUMENT...`.

Under emulation it is imported first, and loads all that they need, to spare each `Fork` that.
"""

import sys
from functools import partialmethod

from fleet_adapter.node.ros import main
from fleet_adapter.simulation import ros

if __name__ == "__main__":
    {"node": main.node, "simulator": ros.main}[sys.argv.pop(1)]()
else:
    from rcl_interfaces.msg import ParameterEvent
    from rclpy.type_support import check_for_type_support

    from fleet_adapter.node.ros import node, topics
    from fleet_adapter.simulation.ros import simulator

    for kind in ParameterEvent, node.DiagnosticArray, *map(topics.message_class, node.ROLES):
        check_for_type_support(kind)
    # With radars of up to 20 Hz, an emulated simulator has too little time to spare.
    simulator.Drive.__init__ = partialmethod(simulator.Drive.__init__, rate=10)
