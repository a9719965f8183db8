"""Collect what the node's statuses say during a replay, and when. Times are s into the bag."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from fleet_adapter.node.events.report import PERIOD, Cause, Finding, Level, Report

Span = tuple[float, float]

# These belong to no radar, in whichever status they show.
OF_THE_ODOMETRY = {
    *(Cause.NO_ODOMETRY, Cause.OLD_ODOMETRY, Cause.SLOW_ODOMETRY, Cause.ODOMETRY_STAMPS_OFF),
    *(Cause.ODOMETRY_CONTRADICTION, Cause.NO_TWIST),
}
_IGNORED = {
    Cause.FELL_BEHIND,  # That would be the machine that replays.
    *(Cause.RADARS_MISSING, Cause.NO_RADAR_USED, Cause.RADARS_IN_DOUBT),  # Each radar says why.
    *(Cause.CLOCK_SET, Cause.BAD_ODOMETRY, Cause.BAD_TRANSFORM),  # These are counted exactly.
    # The whole drive overrules what a stretch of it has shown:
    *(Cause.YAW_OFF, Cause.MIRRORED, Cause.SWAPPED, Cause.SHARED_FRAME),
    *(Cause.ODOMETRY_MIRRORED, Cause.ALL_TURNED),
}
_MOST_SPANS = 200


@dataclass
class Episode:
    finding: Finding  # With its latest numbers.
    spans: list[Span]  # When it was reported.


class Episodes:
    """By radar and cause. What belongs to no radar has the name None."""

    def __init__(self, radars: Iterable[str], merges: bool) -> None:
        """A playback always merges. `merges` says whether the vehicle does."""
        self.of: dict[str | None, dict[Cause, Episode]] = defaultdict(dict)
        self._radars, self._merges = set(radars), merges

    def note(self, report: Report, now: float) -> None:
        name = report.name if report.name in self._radars else None
        if report.starting_up and (name is None or report.status.level is Level.ERROR):
            return
        for finding in report.status.findings:
            cause = finding.cause
            if cause in _IGNORED or (cause is Cause.LEFT_OUT and not self._adds(report, finding)):
                continue
            is_shared = cause in OF_THE_ODOMETRY or cause is Cause.CLOCK_OFF
            # A vehicle that needs no odometry may lack it, but what it has must be right.
            if name or self._merges or (is_shared and cause is not Cause.NO_ODOMETRY):
                self.add(None if is_shared else name, finding, (max(now - PERIOD, 0), now))

    def add(self, name: str | None, finding: Finding, span: Span) -> None:
        episode = self.of[name].setdefault(finding.cause, Episode(finding, []))
        episode.finding, spans = finding, episode.spans
        goes_on = spans and (span[0] - spans[-1][1] < PERIOD or len(spans) == _MOST_SPANS)
        spans.append((spans.pop()[0], span[1]) if goes_on else span)

    def excuse(self, name: str | None, causes: Iterable[Cause], times: Sequence[Span]) -> None:
        """Forget what was reported only within these times, since something else explains it."""
        for cause in self.of[name].keys() & causes:
            episode = self.of[name][cause]
            episode.spans = [
                (first, last)
                for first, last in episode.spans
                if not any(start <= first and last <= end for start, end in times)
            ]
            if not episode.spans:
                del self.of[name][cause]

    def _adds(self, report: Report, left_out: Finding) -> bool:
        """Say whether it is news that a radar is left out. A missing transform shows only so."""
        return (
            self._merges and not report.starting_up and isinstance(left_out.numbers["why"], Finding)
        )


def in_common(spans: Mapping[str, Sequence[Span]]) -> Iterator[tuple[Span, dict[str, int]]]:
    """Yield each time that every radar has in a span, with the index of each one's span."""
    edges = sorted(
        (time, begins, name, index)
        for name, own in spans.items()
        for index, span in enumerate(own)
        for time, begins in zip(span, (True, False), strict=True)
    )
    current: dict[str, int] = {}
    start = 0.0
    for time, begins, name, index in edges:
        if begins:
            current[name], start = index, time
        elif name in current:
            if len(current) == len(spans):
                yield (start, time), current.copy()
            del current[name]
