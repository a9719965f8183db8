"""Make the report on the merged output."""

from fleet_adapter.node.events.report import START_UP, Finding, Level, Report, Status
from fleet_adapter.node.health.reporter import Averages, Context
from fleet_adapter.node.health.warnings import of_outputs, of_publishing, with_odometry_type
from fleet_adapter.node.merging import MAX_MERGED, Merger
from fleet_adapter.node.pipeline import Pipeline

_RECENT = 1.0  # s
_LOOPING = 0.4  # s. When a replay loops, odometry jumps a little before or after the frames.


class MergedReporter:
    def __init__(
        self, merger: Merger, radars: list[Pipeline], context: Context, now: float
    ) -> None:
        self._merger, self._radars, self._context = merger, radars, context
        self._ego, self._stalls, self._started = context.ego, context.stalls, now
        self._averages = Averages(now)

    def report(self, now: float) -> Report:
        merger, counters = self._merger, self._merger.counters
        since = now - max(_RECENT, 2 / merger.settings.rate)
        # After a stall of the node, the radars that were used just before it are not missing.
        stalled = self._stalls.event.last >= since
        heard = min(since, self._stalls.began - _RECENT) if stalled else since
        used = [feed.name for feed in merger.feeds if feed.used >= heard]
        set_aside = [radar.name for radar in self._radars if not radar.settings.merged]
        missing = ", ".join(
            f"{feed.name} ({feed.left_out.detail if feed.left_out.last >= since else 'no frames'})"
            for feed in merger.feeds
            if feed.used < heard and feed.name not in set_aside
        )
        topic = merger.settings.topics.tracks
        findings = list(of_publishing(counters, self._stalls, topic, since))
        if not used:
            findings.append(Finding("no radar is used", f": {missing or 'each has merged: false'}"))
        elif missing:
            findings.append(Finding("radars are missing", f": {missing}"))
        if self._context.live:
            findings += of_outputs(merger.outputs, self._context.publishers)
        lasting = max(since, counters.with_odometry.last + _LOOPING)
        if counters.odometry_fault and counters.without_odometry.last >= lasting:
            findings.append(counters.odometry_fault)
        if counters.over_limit.last >= since:
            detail = f": {counters.over_limit.detail} are over the limit of {MAX_MERGED}"
            findings.append(Finding("too many objects", detail))
        findings += [finding for event, finding in self._ego.faults() if event.last >= since]
        if contradiction := self._context.watch.odometry.finding:
            findings.append(contradiction)
        findings = with_odometry_type(findings, self._ego, self._context.publishers)

        level = Level.ERROR if not used else Level.WARN if findings else Level.OK
        values = {
            **self._averages.update(counters.published.count, counters.processing_seconds, now),
            "radars used": ", ".join(used),
            "radars with merged: false": ", ".join(set_aside),
            "messages published": counters.published.count,
            "objects in last message": counters.objects,
            "doubles removed from last message": counters.doubles,
            "doubles removed": counters.all_doubles,
            "absurd objects left out": sum(feed.absurd_objects for feed in merger.feeds),
            "frames merged without odometry": counters.without_odometry.count,
            **self._ego.counts(),
        }
        early = now - self._started < START_UP
        return Report("merged", Status(level, findings), values, early, counters.new_tracebacks())
