"""Tell what became of each radar's frames, with the causes that diagnostics would have given."""

from collections import defaultdict
from collections.abc import Mapping

from fleet_adapter.config.text import columns, paragraphs
from fleet_adapter.node.events.report import Cause, Finding, Report
from fleet_adapter.node.wire.messages import RADAR_OBJECTS, RADAR_TRACKS
from fleet_adapter.tools.advice import odometry_advice, tf_advice
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.init.naming import folder_of, radar_of
from fleet_adapter.tools.replay import Replay


class Summary:
    """Keeps each cause with the time at which it was first reported, and its latest numbers."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self.causes: dict[str, dict[Cause, tuple[float, Finding]]] = defaultdict(dict)
        self._tracebacks: list[str] = []
        replay.on_status.append(self._note)

    @property
    def is_empty(self) -> bool:
        radars = self._replay.manager.pipelines.values()
        return not any(radar.counters.converted.count for radar in radars)

    def refuse_if_empty(self, consequence: str) -> None:
        if self.is_empty:
            raise BagError(*self.table().splitlines(), f"Nothing was converted, so {consequence}.")

    def _note(self, report: Report, now: float) -> None:
        causes = self.causes[report.name]
        for finding in () if report.starting_up else report.status.findings:
            causes[finding.cause] = causes.get(finding.cause, (now,))[0], finding
        if Cause.INTERNAL_ERROR in causes:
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
        tables = [rows]
        if merger := manager.merger:
            rows += self._rows("merged", "", merger.counters.published.count, "")
            tables.append([["merged objects", "published", "joined", "removed by keep or a zone"]])
            for name, output in ("detections", merger.detections), ("tracks", merger.tracks):
                tables[1].append([name, output.published, output.joined, output.filtered])

        notes = [
            *(f"{finding} ({event.count} in all)" for event, finding in manager.ego.faults()),
            *remarks(self._replay),
            *self._tracebacks,
        ]
        return paragraphs(*(columns(table).splitlines() for table in tables), notes)

    def _rows(self, name: str, *counts: object) -> list[list[object]]:
        """Give a row with the counts and the first cause, and a row for each further cause."""
        first, *others = [
            f"{finding} (at {time:.1f} s)" if time else str(finding)
            for time, finding in self.causes[name].values()
        ] or ["OK"]
        rows: list[list[object]] = [["", "", "", "", cause] for cause in others]
        return [[name, *counts, first], *rows]


def remarks(replay: Replay, relays: Mapping[str, str] = {}) -> list[str]:
    """Say what a user should know about the bag and how it was read, a line for each thing."""
    recording, ego = replay.recording, replay.manager.ego
    lines = [f"{relay} only repeats {topic}." for relay, topic in relays.items()]
    lines += [f"No radar reads {topic}" for topic in _unread_topics(replay) if topic not in relays]
    lines += tf_advice(recording, ego.tf_static.topic)
    if clock := recording.clock:
        lines.append(f"The stamps follow {clock.topic}, so all times are on that clock.")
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
