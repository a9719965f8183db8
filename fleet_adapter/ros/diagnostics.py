"""Publish each radar's status on /diagnostics, and log what is wrong."""

from collections import deque
from collections.abc import Collection

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from fleet_adapter.health import Level, Status, assess, starting_up
from fleet_adapter.manager import Manager
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.text import printable

_LOG_INTERVAL = 30.0
_REPORTS_AVERAGED = 4


class Diagnostics:
    def __init__(self, node: Node, manager: Manager, now: float) -> None:
        self._node = node
        self._reporters = [_Reporter(node, pipeline, now) for pipeline in manager]
        self._array = DiagnosticArray(status=[reporter.message for reporter in self._reporters])
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self, now: float) -> None:
        for reporter in self._reporters:
            reporter.update(now)
        self._array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(self._array)


class _Reporter:
    """Keeps one radar's status message, and writes only what changed: its setters are slow."""

    def __init__(self, node: Node, pipeline: Pipeline, now: float) -> None:
        self._node = node
        self._pipeline = pipeline
        self._started = now
        self._history = deque([(now, 0, 0.0)], maxlen=_REPORTS_AVERAGED)
        self._logged: dict[str, float] = {}  # rclpy throttles by call site, which radars share.
        self._fault_in_log = False
        self._status: Status | None = None
        self._shown: dict[str, object] = dict.fromkeys(self._values(now), "")
        self._entries = {key: KeyValue(key=key) for key in self._shown}
        self.message = DiagnosticStatus(
            name=f"{node.get_name()}: {pipeline.name}",
            hardware_id=pipeline.name,
            values=list(self._entries.values()),
        )

    def update(self, now: float) -> None:
        pipeline = self._pipeline
        status = assess(pipeline.settings, pipeline.latch, pipeline.counters, self._published, now)
        if status != self._status:
            self._status = status
            self.message.level = bytes([status.level])
            self.message.message = printable(status.message)
        values = self._values(now)
        for key, value in values.items():
            if value != self._shown[key]:
                self._entries[key].value = str(value)
        self._shown = values
        self._log(status, now)

    def _published(self, topic: str) -> Collection[str]:
        # The graph call remaps the name again, so it gets the one that the subscription got.
        topics, unremapped = self._pipeline.settings.topics, self._pipeline.unremapped
        name = unremapped.objects if topic == topics.objects else unremapped.radar_info
        return {info.topic_type for info in self._node.get_publishers_info_by_topic(name)}

    def _values(self, now: float) -> dict[str, object]:
        counters, latched = self._pipeline.counters, self._pipeline.latch.latched
        then, frames_then, seconds_then = self._history[0]
        self._history.append((now, counters.converted.count, counters.processing_seconds))
        frames = counters.converted.count - frames_then
        seconds = counters.processing_seconds - seconds_then
        return {
            "rate (Hz)": round(frames / (now - then), 1) if frames else 0.0,
            "objects in last frame": counters.objects_in_last_frame,
            "frames converted": counters.converted.count,
            **{f"frames dropped: {why}": event.count for why, event in counters.drops.items()},
            "frames with non-finite values": counters.non_finite.count,
            "undecodable RadarInfos": counters.undecodable_radar_info.count,
            "impossible covariances": counters.impossible_covariances,
            "processing time (ms)": round(seconds / frames * 1e3, 2) if frames else 0.0,
            "defaulted fields": ", ".join(latched.defaulted) if latched else "",
        }

    def _log(self, status: Status, now: float) -> None:
        pipeline, logger = self._pipeline, self._node.get_logger()
        if status.level == Level.OK and self._fault_in_log:
            self._fault_in_log = False
            logger.info(f"{pipeline.name}: OK again")
        if starting_up(pipeline.counters, now - self._started):
            return
        for finding in status.findings:
            if now >= self._logged.get(finding.cause, -_LOG_INTERVAL) + _LOG_INTERVAL:
                self._logged[finding.cause] = now
                self._fault_in_log = True
                line = printable(f"{pipeline.name}: {finding}")
                if status.level == Level.ERROR:  # rclpy wants one call site per severity.
                    logger.error(line)
                else:
                    logger.warning(line)
