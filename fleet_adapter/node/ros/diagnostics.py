"""Publish the manager's reports on /diagnostics, and log what is wrong."""

import math
import struct
from collections.abc import Callable
from functools import lru_cache

from rclpy.node import Node

from fleet_adapter.config.text import printable
from fleet_adapter.node.events.report import Cause, Level, Report
from fleet_adapter.node.ros import log
from fleet_adapter.node.wire.cdr import padded_string
from fleet_adapter.node.wire.frame import pack_header

_LOG_INTERVAL = 30.0
_uint32 = struct.Struct("<I").pack


class Diagnostics:
    """Writes the DiagnosticArray as CDR, since rclpy's setters and conversion are slow."""

    def __init__(self, node: Node, send: Callable[[bytes], object]) -> None:
        self._node, self._send, self._prefix = node, send, f"{node.get_name()}: "
        # When each cause was last logged. rclpy throttles by call site, which radars share.
        self._logged: dict[tuple[str, Cause], float] = {}
        self._faults_in_log: set[str] = set()

    def publish(self, reports: list[Report], stamp: float, now: float) -> None:
        sec, nanosec = divmod(round(stamp * 1e9), 10**9)
        data = bytearray(pack_header(min(sec, 2**31 - 1), nanosec, b"\0", len(reports)))
        for report in reports:
            name, status, values = report.name, report.status, report.values
            data.append(status.level)
            data += bytes(-len(data) % 4)
            data += b"".join(map(_string, (self._prefix + name, status.message, name)))
            data += _uint32(len(values)) + b"".join(map(_pair, values, values.values()))
            if values:  # The next level is one byte, so the last string must lose its padding.
                last = printable(str(next(reversed(values.values())))).encode()
                del data[len(data) - 3 + len(last) % 4 :]
            self._log(report, now)
        try:
            self._send(bytes(data))
        except RuntimeError as error:  # A refusing middleware must not stop the radars.
            self._node.get_logger().error(
                f"cannot publish diagnostics: {error}", throttle_duration_sec=_LOG_INTERVAL
            )

    def _log(self, report: Report, now: float) -> None:
        name, status, node = report.name, report.status, self._node
        for news in report.news:
            for line in news.splitlines():
                log.info(node, f"{name}: {line}")
        if status.level == Level.OK and name in self._faults_in_log:
            self._faults_in_log.remove(name)
            log.info(node, f"{name}: OK again")
        for finding in () if report.starting_up else status.findings:
            if now >= self._logged.get((name, finding.cause), -math.inf) + _LOG_INTERVAL:
                self._logged[name, finding.cause] = now
                self._faults_in_log.add(name)
                write = log.error if status.level == Level.ERROR else log.warning
                write(node, f"{name}: {finding}")


@lru_cache(maxsize=256)
def _string(text: str) -> bytes:
    return padded_string(printable(text))


@lru_cache(maxsize=1024, typed=True)
def _pair(key: str, value: object) -> bytes:
    return _string(key) + padded_string(printable(str(value)))
