"""Publish the manager's reports on /diagnostics, and log what is wrong."""

import struct
from collections.abc import Callable
from functools import lru_cache

from rclpy.node import Node

from fleet_adapter.config.text import printable
from fleet_adapter.node.events.causes import Cause
from fleet_adapter.node.events.report import Level, Report
from fleet_adapter.node.ros import log
from fleet_adapter.node.wire.frame import pack_header

_LOG_INTERVAL = 30.0
_uint32 = struct.Struct("<I").pack


class Diagnostics:
    """Writes the DiagnosticArray as CDR, since rclpy's setters and conversion are slow."""

    def __init__(self, node: Node, send: Callable[[bytes], object]) -> None:
        self._node, self._send = node, send
        self._entries: dict[str, _Entry] = {}

    def publish(self, reports: list[Report], stamp: float, now: float) -> None:
        sec, nanosec = divmod(round(stamp * 1e9), 10**9)
        data = bytearray(pack_header(min(sec, 2**31 - 1), nanosec, b"\0", len(reports)))
        for report in reports:
            if not (entry := self._entries.get(report.name)):
                entry = self._entries[report.name] = _Entry(self._node, report)
            data.append(report.status.level)
            data += bytes(-len(data) % 4)
            data += entry.encode(report)
            entry.log(report, now)
        try:
            self._send(bytes(data))
        except RuntimeError as error:  # A refusing middleware must not stop the radars.
            self._node.get_logger().error(
                f"cannot publish diagnostics: {error}", throttle_duration_sec=_LOG_INTERVAL
            )


def _string(text: str) -> bytes:
    raw = (text if text.isprintable() else printable(text)).encode()
    return _uint32(len(raw) + 1) + raw + b"\0"


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


@lru_cache(maxsize=1024, typed=True)
def _pair(key: str, value: object, padded: bool = True) -> bytes:
    data = _padded(_string(key)) + _string(str(value))
    return _padded(data) if padded else data


class _Entry:
    """One status, and what the log has said about it."""

    def __init__(self, node: Node, report: Report) -> None:
        self._node = node
        self._logged: dict[Cause, float] = {}  # rclpy throttles by call site, not by radar.
        self._fault_in_log = False
        self._name = _padded(_string(f"{node.get_name()}: {report.name}"))
        self._hardware_id = _padded(_string(report.name))

    def encode(self, report: Report) -> bytes:
        """Write all that follows the level. The next level is one byte, so no padding ends it."""
        values, message = report.values, _padded(_string(report.status.message))
        if pairs := [*map(_pair, values, values.values())]:
            pairs[-1] = _pair(*next(reversed(values.items())), padded=False)
        return b"".join((self._name, message, self._hardware_id, _uint32(len(pairs)), *pairs))

    def log(self, report: Report, now: float) -> None:
        status, node = report.status, self._node
        for news in report.news:
            for line in news.splitlines():
                log.info(node, f"{report.name}: {line}")
        if self._fault_in_log and status.level == Level.OK:
            self._fault_in_log = False
            log.info(node, f"{report.name}: OK again")
        if report.starting_up:
            return
        for finding in status.findings:
            if now >= self._logged.get(finding.cause, -_LOG_INTERVAL) + _LOG_INTERVAL:
                self._logged[finding.cause] = now
                self._fault_in_log = True
                write = log.error if status.level == Level.ERROR else log.warning
                write(node, f"{report.name}: {finding}")
