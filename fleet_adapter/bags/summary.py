"""Tell what became of each radar's frames, with the causes that diagnostics would have given."""

from collections import defaultdict
from collections.abc import Iterable

from fleet_adapter.bags.recording import Recording
from fleet_adapter.health.report import PERIOD, Finding
from fleet_adapter.health.rules import assess, doubts, starting_up
from fleet_adapter.manager import Manager
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.text import columns, printable
from fleet_adapter.wire.messages import RADAR_OBJECTS


class Summary:
    """Judges the radars as often as the node would, by the recording's time."""

    def __init__(self, manager: Manager, recording: Recording) -> None:
        self._manager = manager
        self._recording = recording
        self._next_report = PERIOD
        self._causes: dict[Pipeline, dict[str, str]] = defaultdict(dict)
        self._types: dict[str, set[str]] = defaultdict(set)
        for topic, message_type in recording.counts:
            self._types[topic].add(message_type)

    def advance(self, time: int) -> float:
        """Move on to a record time, and return it in seconds from the start."""
        now = (time - self._recording.start) / 1e9
        if now >= self._next_report:
            self._next_report = now + PERIOD
            for pipeline in self._manager.pipelines.values():
                if not starting_up(pipeline.counters, now):
                    self._assess(pipeline, now)
        return now

    def finish(self) -> str:
        end = (self._recording.end - self._recording.start) / 1e9
        rows: list[list[object]] = [["radar", "in", "out", "dropped", "diagnostics"]]
        for pipeline in self._manager.pipelines.values():
            counters = pipeline.counters
            self._assess(pipeline, end)
            if counters.converted.count:
                self._note(pipeline, doubts(pipeline.settings, pipeline.latch, counters, 0), "")
            drops = {why: event.count for why, event in counters.drops.items() if event.count}
            dropped = ", ".join(f"{count} ({why})" for why, count in drops.items()) or 0
            out = counters.converted.count
            first, *others = self._causes[pipeline].values() or ["OK"]
            rows.append([pipeline.name, out + sum(drops.values()), out, dropped, first])
            rows += [["", "", "", "", cause] for cause in others]
        read = {pipeline.settings.topics.objects for pipeline in self._manager.pipelines.values()}
        unread = [topic for topic in self._recording.topics(RADAR_OBJECTS) if topic not in read]
        return "\n".join([columns(rows), *(f"No radar reads {printable(t)}" for t in unread)])

    def _assess(self, pipeline: Pipeline, now: float) -> None:
        published = self._types.__getitem__
        status = assess(pipeline.settings, pipeline.latch, pipeline.counters, published, now)
        self._note(pipeline, status.findings, f" (at {now:.1f} s)" if now > 0 else "")

    def _note(self, pipeline: Pipeline, findings: Iterable[Finding], when: str) -> None:
        for finding in findings:
            self._causes[pipeline].setdefault(finding.cause, f"{finding}{when}")
