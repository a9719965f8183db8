"""The simulator as a ROS program. Imports are late, so that signals are ours at once."""

from fleet_adapter.node.ros.main import ros_program


def main() -> None:
    with ros_program("fleet_adapter_simulator") as stopped:
        from fleet_adapter.simulation.ros.simulator import simulate

        simulate(stopped)
