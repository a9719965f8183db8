"""Publish the manager's reports on /diagnostics, and log what is wrong."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from fleet_adapter.health.report import Level, Report, Status
from fleet_adapter.text import printable

_LOG_INTERVAL = 30.0


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._entries: list[_Entry] = []
        self._array = DiagnosticArray()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self, reports: list[Report], now: float) -> None:
        if not self._entries:
            self._entries = [_Entry(self._node, report) for report in reports]
            self._array.status = [entry.message for entry in self._entries]
        for entry, report in zip(self._entries, reports, strict=True):
            entry.update(report, now)
        self._array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(self._array)


class _Entry:
    """Keeps one status message, and writes only what changed: its setters are slow."""

    def __init__(self, node: Node, report: Report) -> None:
        self._logger = node.get_logger()
        self._logged: dict[str, float] = {}  # rclpy throttles by call site, which radars share.
        self._fault_in_log = False
        self._status: Status | None = None
        self._shown: dict[str, object] = dict.fromkeys(report.values, "")
        self._values = {key: KeyValue(key=key) for key in self._shown}
        self.message = DiagnosticStatus(
            name=f"{node.get_name()}: {report.name}",
            hardware_id=report.name,
            values=list(self._values.values()),
        )

    def update(self, report: Report, now: float) -> None:
        if report.status != self._status:
            self._status = report.status
            self.message.level = bytes([report.status.level])
            self.message.message = printable(report.status.message)
        for key, value in report.values.items():
            if value != self._shown[key]:
                self._values[key].value = str(value)
        self._shown = report.values
        self._log(report, now)

    def _log(self, report: Report, now: float) -> None:
        status, logger = report.status, self._logger
        for line in report.news:
            logger.info(printable(f"{report.name}: {line}"))
        if status.level == Level.OK and self._fault_in_log:
            self._fault_in_log = False
            logger.info(f"{report.name}: OK again")
        if report.starting_up:
            return
        for finding in status.findings:
            if now >= self._logged.get(finding.cause, -_LOG_INTERVAL) + _LOG_INTERVAL:
                self._logged[finding.cause] = now
                self._fault_in_log = True
                line = printable(f"{report.name}: {finding}")
                if status.level == Level.ERROR:  # rclpy wants one call site per severity.
                    logger.error(line)
                else:
                    logger.warning(line)
