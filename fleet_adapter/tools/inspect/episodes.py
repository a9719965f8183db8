"""Collect what the node's diagnostics say during a replay, and when."""

from collections import defaultdict
from dataclasses import dataclass

from fleet_adapter.node.events.report import PERIOD, Finding, Level, Report
from fleet_adapter.node.watching.odometry import CONTRADICTION
from fleet_adapter.tools.playback import Playback

_LEFT_OUT = "left out of the merged output"
# The first is the doing of the machine that replays. The others repeat the radars' own findings.
_IGNORED = "node fell behind", "radars are missing", "no radar is used"
_MOST_SPANS = 200


@dataclass
class Episode:
    finding: Finding  # With its latest numbers.
    spans: list[tuple[float, float]]  # When it was reported, in seconds from the start.


class Episodes:
    """By radar and cause. What concerns the merged output or the odometry has the name None."""

    def __init__(self, playback: Playback) -> None:
        self.of: dict[str | None, dict[str, Episode]] = defaultdict(dict)
        self._merges, self._names = playback.merges, [*playback.manager.pipelines, None]
        playback.replay.on_reports = self._note

    def _note(self, reports: list[Report], now: float) -> None:
        for name, report in zip(self._names, reports, strict=True):
            for finding in report.status.findings:
                if self._is_fault(name, report, finding.cause):
                    self._extend(name, finding, now)

    def _is_fault(self, name: str | None, report: Report, cause: str) -> bool:
        if cause == CONTRADICTION:  # Radars repeat it, and it is told only once.
            return name is None
        if name is None or cause == _LEFT_OUT:  # A playback merges even if the vehicle does not.
            counts = self._merges and not report.starting_up
        else:
            counts = not (report.starting_up and report.status.level is Level.ERROR)
        return counts and cause not in _IGNORED

    def _extend(self, name: str | None, finding: Finding, now: float) -> None:
        episode = self.of[name].setdefault(finding.cause, Episode(finding, []))
        episode.finding, spans = finding, episode.spans
        goes_on = spans and (now - spans[-1][1] < 2 * PERIOD or len(spans) == _MOST_SPANS)
        spans.append((spans.pop()[0] if goes_on else max(now - PERIOD, 0), now))
