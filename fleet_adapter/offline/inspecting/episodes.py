"""Collect what the node's diagnostics say during a replay, and when."""

from collections import defaultdict
from dataclasses import dataclass

from fleet_adapter.events.report import PERIOD, Finding, Level, Report
from fleet_adapter.offline.playback import Playback
from fleet_adapter.watching.odometry import CONTRADICTION

_LEFT_OUT = "left out of the merged output"
_MOST_SPANS = 200


@dataclass
class Episode:
    finding: Finding  # With its latest numbers.
    spans: list[tuple[float, float]]  # When it was reported, in seconds from the start.


class Episodes:
    """By radar and cause. What concerns the merged output or the odometry has the name None."""

    def __init__(self, playback: Playback) -> None:
        self.of: dict[str | None, dict[str, Episode]] = defaultdict(dict)
        self._merges, self._odometry = playback.merges, playback.manager.watch.odometry
        self._names = [*playback.manager.pipelines, *([None] if playback.merges else [])]
        playback.replay.on_reports = self._note

    def _note(self, reports: list[Report], now: float) -> None:
        if self._odometry.finding:
            self._extend(None, self._odometry.finding, now)
        for name, report in zip(self._names, reports, strict=False):
            if report.starting_up and (name is None or report.status.level is Level.ERROR):
                continue
            for finding in report.status.findings:
                if finding.cause == _LEFT_OUT and (report.starting_up or not self._merges):
                    continue
                # If the node falls behind, that is this machine's doing and not the vehicle's.
                if finding.cause not in (CONTRADICTION, "node fell behind"):
                    self._extend(name, finding, now)

    def _extend(self, name: str | None, finding: Finding, now: float) -> None:
        episode = self.of[name].setdefault(finding.cause, Episode(finding, []))
        episode.finding, spans = finding, episode.spans
        goes_on = spans and (now - spans[-1][1] < 2 * PERIOD or len(spans) == _MOST_SPANS)
        spans.append((spans.pop()[0] if goes_on else max(now - PERIOD, 0), now))
