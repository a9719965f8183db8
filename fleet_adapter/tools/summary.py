"""Tell what became of each radar's frames, with the causes that diagnostics would have given."""

from collections import defaultdict

from fleet_adapter.config.text import columns, printable
from fleet_adapter.node.events.report import Finding, Report
from fleet_adapter.node.wire.messages import RADAR_OBJECTS, RADAR_TRACKS
from fleet_adapter.tools.advice import odometry_advice
from fleet_adapter.tools.init.naming import folder_of, radar_of
from fleet_adapter.tools.replay import Replay


class Summary:
    """Keeps each cause with the time at which it was first reported, and its latest numbers."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self.causes: dict[str, dict[str, tuple[float, Finding]]] = defaultdict(dict)
        self._tracebacks: list[str] = []
        replay.on_reports = self._note

    def _note(self, reports: list[Report], now: float) -> None:
        for report in reports:
            causes = self.causes[report.name]
            for finding in () if report.starting_up else report.status.findings:
                causes[finding.cause] = causes.get(finding.cause, (now,))[0], finding
            if "internal error" in causes:
                self._tracebacks += report.news

    def table(self) -> str:
        manager = self._replay.manager
        rows: list[list[object]] = [["radar", "in", "out", "dropped", "diagnostics"]]
        for name, pipeline in manager.pipelines.items():
            counters = pipeline.counters
            drops = {why: event.count for why, event in counters.drops.items() if event.count}
            dropped = ", ".join(f"{count} ({why})" for why, count in drops.items()) or 0
            out = counters.converted.count
            rows += self._rows(name, out + sum(drops.values()), out, dropped)
        if merger := manager.merger:
            doubles = f"{merger.counters.all_doubles} doubles"
            rows += self._rows("merged", "", merger.counters.published.count, doubles)

        notes = [
            *(f"{finding} ({event.count} in all)" for event, finding in manager.ego.faults()),
            *remarks(self._replay),
            *self._tracebacks,
        ]
        return "\n".join([columns(rows), *map(printable, notes)])

    def _rows(self, name: str, *counts: object) -> list[list[object]]:
        """Give a row with the counts and the first cause, and a row for each further cause."""
        first, *others = [
            f"{finding} (at {time:.1f} s)" if time else str(finding)
            for time, finding in self.causes[name].values()
        ] or ["OK"]
        rows: list[list[object]] = [["", "", "", "", cause] for cause in others]
        return [[name, *counts, first], *rows]


def remarks(replay: Replay) -> list[str]:
    """Say what a user should know about the bag and how it was read, a line for each thing."""
    recording, ego = replay.recording, replay.manager.ego
    lines = [f"No radar reads {topic}" for topic in _unread_topics(replay)]
    if recording.follows_clock:
        lines.append("The stamps follow the bag's /clock, so all times are on that clock.")
    if recording.transforms_from:
        lines.append(f"The transforms are taken from {recording.transforms_from}.")
    if ego.odometry in replay.manager.inputs:
        lines += odometry_advice(recording, ego.odometry.topic)
    return lines


def _unread_topics(replay: Replay) -> list[str]:
    manager, recording = replay.manager, replay.recording
    read = {pipeline.settings.topics.objects for pipeline in manager.pipelines.values()}
    # An ARS548 also sends RadarTracks, and a noise filter repeats them on two more topics.
    folders, radars = set(map(folder_of, read)), set(map(radar_of, read))
    unread = [topic for topic in recording.topics(RADAR_OBJECTS) if topic not in read]
    unread += [
        topic
        for topic in recording.topics(RADAR_TRACKS)
        if folder_of(topic) not in folders and radar_of(topic) not in radars
    ]
    return unread
