"""Start the adapter for one vehicle file, and keep it running without harm to a parent launch."""

import os
from time import monotonic

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    OpaqueFunction,
    TimerAction,
)
from launch.event_handlers import OnShutdown
from launch.events import Shutdown
from launch.events.process import ProcessExited
from launch.logging import get_logger
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "config": (None, "The vehicle file."),
    "adapter_params": ("", "A ROS parameter file to lay over the vehicle file."),
    "adapter_name": ("fleet_adapter", "The node's name."),
    "adapter_namespace": ("", "The node's namespace."),
    "use_sim_time": ("", "true: the node's clock is /clock."),
    "locked": ("", "true: every parameter is read-only."),
    "protect_slow_links": ("", "false: the middleware's UDP sockets are left alone."),
    "log_level": ("info", "debug, info, warn, error or fatal."),
}
# If one of these is not given, `adapter_params` or a parent's global parameter holds.
SWITCHES = "use_sim_time", "locked", "protect_slow_links"
REFUSED = 78  # The node's exit code for a bad configuration, which no restart would cure.
NO_MIDDLEWARE = 69  # Its exit code if the middleware cannot start, as before the network is up.
# The pause in s before the first, second, ... restart. After a run of STEADY seconds without a
# crash, the count starts again.
PAUSES = (0.5, 0.5, 0.5, 0.5, 0.5, 2.0, 5.0, 15.0, 60.0)
STEADY = 10.0


def start(context: LaunchContext) -> list[Action] | None:
    given = context.launch_configurations
    parameters = {"config": ParameterValue(LaunchConfiguration("config"), value_type=str)}
    for name in filter(given.get, SWITCHES):
        try:
            parameters[name] = ParameterValue(LaunchConfiguration(name), value_type=bool)
            parameters[name].evaluate(context)
        except ValueError:
            mistake = f"{name} must be true or false, not {given[name]!r}"
            if name != "locked":
                return give_up(context, mistake)
            # A parent's variable of this name may mean something else, and must not stop the
            # radars. But it may as well be a misspelt "true".
            get_logger("fleet_adapter").warning(f"{mistake}; taking it as true")
            parameters[name] = True
    overlay = [os.path.expanduser(given["adapter_params"])] if given["adapter_params"] else []
    if overlay and not os.path.isfile(overlay[0]):  # launch_ros would start without it.
        return give_up(context, f"adapter_params: {overlay[0]!r} is not a file")
    node = Adapter(
        package="fleet_adapter",
        executable="fleet_adapter_node",
        name=given["adapter_name"],
        namespace=given["adapter_namespace"],
        parameters=[*overlay, parameters],
        ros_arguments=["--log-level", given["log_level"]],
        output="screen",
        on_exit=Supervisor().on_exit,
    )
    return [node]


class Adapter(Node):
    """A node whose failure to start does not end the parent launch."""

    def execute(self, context: LaunchContext) -> list[Action] | None:
        try:
            return super().execute(context)
        except Exception as error:  # Such as an illegal name.
            return give_up(context, str(error))


def give_up(context: LaunchContext, cause: str) -> None:
    """Report a refusal, and fail the launch only once nothing else runs in it."""

    def fail_if_idle(event: Shutdown, _: LaunchContext) -> None:
        if event.reason == "idle":
            raise RuntimeError("fleet_adapter did not start; see above")

    get_logger("fleet_adapter").error(f"giving up: {cause}")
    context.register_event_handler(OnShutdown(on_shutdown=fail_if_idle), append=True)


class Supervisor:
    """Restarts the node after a crash. launch's own `respawn` would retry a bad file for ever."""

    def __init__(self) -> None:
        self._started = monotonic()
        self._crashes = 0

    def on_exit(self, event: ProcessExited, context: LaunchContext) -> list[Action] | None:
        if context.is_shutdown or event.returncode == 0:
            return None
        if event.returncode == REFUSED:
            return give_up(context, "the node refused to start")
        if monotonic() - self._started >= STEADY:
            self._crashes = 0
        pause = PAUSES[min(self._crashes, len(PAUSES) - 1)]
        self._crashes += 1
        self._started = monotonic() + pause
        what = "has no middleware" if event.returncode == NO_MIDDLEWARE else "crashed"
        get_logger("fleet_adapter").warning(f"the node {what}; restarting it in {pause:g} s")
        # The parent's namespace and parameters are out of scope by now, so reuse the command line.
        again = ExecuteProcess(
            cmd=event.cmd,
            cwd=event.cwd,
            env=event.env,
            prefix="",
            name="fleet_adapter_node",
            output="screen",
            on_exit=self.on_exit,
        )
        return [TimerAction(period=pause, actions=[again])]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # The group keeps our defaults from later includes.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=start)])])
