"""Start the adapter for all radars of one vehicle file."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def fail_with_the_node(event: ProcessExited, context: LaunchContext) -> None:
    """Make `ros2 launch` exit non-zero, which a dead node alone does not."""
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError(f"fleet_adapter stopped with exit code {event.returncode}; see above")


def generate_launch_description() -> LaunchDescription:
    argument = LaunchConfiguration
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="The vehicle file."),
            DeclareLaunchArgument(
                "namespace", default_value="", description="The node's namespace."
            ),
            DeclareLaunchArgument(
                "name", default_value="fleet_adapter", description="The node's name."
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="false", description="Stamp diagnostics with /clock."
            ),
            DeclareLaunchArgument(
                "log_level", default_value="info", description="debug, info, warn, error or fatal."
            ),
            Node(
                package="fleet_adapter",
                executable="fleet_adapter_node",
                name=argument("name"),
                namespace=argument("namespace"),
                parameters=[
                    {
                        "config": ParameterValue(argument("config"), value_type=str),
                        "use_sim_time": ParameterValue(argument("use_sim_time"), value_type=bool),
                    }
                ],
                ros_arguments=["--log-level", argument("log_level")],
                output="screen",
                on_exit=fail_with_the_node,
            ),
        ]
    )
