"""Make the report on the merged output."""

from fleet_adapter.node.events.report import START_UP, Cause, Finding, Level, Report, Status
from fleet_adapter.node.health import warnings
from fleet_adapter.node.health.clocks import Clocks, clock_was_set
from fleet_adapter.node.health.reporter import Averages, Context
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
        self._clocks = Clocks(radars, context.ego, context.clock, context.publishers)
        self._averages = Averages(now)

    def report(self, now: float) -> Report:
        merger, counters = self._merger, self._merger.counters
        since = now - max(_RECENT, 2 / merger.settings.rate)
        # After a stall of the node, the radars that were used just before it are not missing.
        stalled = self._stalls.event.last >= since
        heard = min(since, self._stalls.began - _RECENT) if stalled else since
        used = [queue.name for queue in merger.queues if queue.used >= heard]
        set_aside = [radar.name for radar in self._radars if not radar.settings.merged]
        missing = ", ".join(
            f"{radar.name} ({_why_unused(radar, since)})"
            for radar in self._radars
            if radar.name not in used and radar.settings.merged
        )
        topic = merger.settings.topics.tracks
        findings = list(warnings.of_publishing(counters, self._stalls, topic, since))
        if missing or not used:
            cause = Cause.RADARS_MISSING if used else Cause.NO_RADAR_USED
            findings.append(
                Finding(cause, ": {radars}", radars=missing or "each has merged: false")
            )
        if doubted := [of.name for of in self._radars if of.name in used and self._doubts(of, now)]:
            findings.append(Finding(Cause.RADARS_IN_DOUBT, ": {radars}", radars=", ".join(doubted)))
        if self._context.live:
            findings += warnings.of_outputs(merger.outputs, self._context.publishers)
        if counters.over_limit.last >= since:
            wording, which = ": {which} are over the limit of {limit}", counters.over_limit.detail
            findings.append(Finding(Cause.TOO_MANY_OBJECTS, wording, which=which, limit=MAX_MERGED))
        findings += self._of_no_radar(since, now)

        level = Level.ERROR if not used else Level.WARN if findings else Level.OK
        values = {
            **self._averages.update(counters.published.count, counters.processing_seconds, now),
            "radars used": ", ".join(used),
            "radars with merged: false": ", ".join(set_aside),
            "messages published": counters.published.count,
            "objects in last message": counters.objects,
            "doubles removed from last message": counters.doubles,
            "doubles removed": counters.all_doubles,
            "absurd objects left out": sum(queue.absurd_objects for queue in merger.queues),
            "frames merged without odometry": counters.without_odometry.count,
            **self._ego.counts(),
        }
        early = now - self._started < START_UP
        return Report("merged", Status(level, findings), values, early, counters.new_tracebacks())

    def _doubts(self, radar: Pipeline, now: float) -> bool:
        info = radar.latch and radar.latch.latest
        return bool(
            self._context.watch.findings(radar, now) or (info and not info.absolute_dynamics)
        )

    def _of_no_radar(self, since: float, now: float) -> list[Finding]:
        clock, missed = self._context.clock, self._missed_odometry(since)
        found = [
            self._clocks.of_all_inputs(now),
            self._clocks.why_no_odometry(missed, now) if missed else self._clocks.of_odometry(now),
            self._context.watch.shared_finding,
            *(finding for event, finding in self._ego.faults() if event.last >= since),
        ]
        if clock.jumped.last >= since and not clock.simulated:  # Simulated time may jump at will.
            found.append(clock_was_set(clock.last_step))
        return list(filter(None, found))

    def _missed_odometry(self, since: float) -> Finding | None:
        """Give what the merger found in place of odometry, or a radar whose stamps are right."""
        counters = self._merger.counters
        if counters.without_odometry.last >= max(since, counters.with_odometry.last + _LOOPING):
            return counters.odometry_fault
        for radar in self._radars:
            own = radar.counters
            if own.no_odometry.last >= since > max(own.converted.last, radar.timing.off.last):
                return own.unknown
        return None


def _why_unused(radar: Pipeline, since: float) -> Finding | str:
    are_dropped = radar.counters.last_frame >= since > radar.counters.converted.last
    otherwise = "its frames are dropped" if are_dropped else "no frames"
    return warnings.why_left_out(radar.queue, since) or otherwise
