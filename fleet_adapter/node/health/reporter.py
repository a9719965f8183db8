"""Make the reports on all radars."""

from collections import Counter, deque
from typing import NamedTuple

from fleet_adapter.config import DEFAULTED, Settings
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.events.report import PERIOD, START_UP, Cause, Finding, Level, Report, Status
from fleet_adapter.node.health import warnings
from fleet_adapter.node.health.clocks import Clocks
from fleet_adapter.node.health.mix_ups import relays, with_mix_ups
from fleet_adapter.node.health.silence import why_silent
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Publishers
from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.stalls import Stalls
from fleet_adapter.node.watching.watch import Watch

_REPORTS_AVERAGED = 4


class Context(NamedTuple):
    """What all reports draw on."""

    publishers: Publishers
    ego: Ego
    watch: Watch
    clock: Clock
    stalls: Stalls
    live: bool  # In a bag, what was published on our outputs is that of the recorded chain.


class Averages:
    """The rate of some work, and the time that a piece of it takes, over the last reports."""

    def __init__(self, now: float) -> None:
        self._history = deque([(now, 0, 0.0)], maxlen=_REPORTS_AVERAGED)

    def update(self, count: int, seconds: float, now: float) -> dict[str, object]:
        then, count_then, seconds_then = self._history[0]
        self._history.append((now, count, seconds))
        rate = each = 0.0
        if now > then and (done := count - count_then):
            rate, each = done / (now - then), (seconds - seconds_then) / done
        return {"rate (Hz)": round(rate, 1), "processing time (ms)": round(each * 1e3, 2)}


class RadarReporter:
    def __init__(self, radars: list[Pipeline], context: Context, now: float) -> None:
        self._radars, self._context, self._started = radars, context, now
        self._clocks = Clocks(radars, context.ego, context.clock, context.publishers)
        self._averages = {radar: Averages(now) for radar in radars}
        self._announced: set[Pipeline] = set()  # The radars whose one-time news has been given.
        uses = Counter(port.topic for radar in radars for port in radar.inputs)
        self._shared = {topic for topic, count in uses.items() if count > 1}

    def reports(self, now: float) -> list[Report]:
        for radar in self._radars:
            radar.timing.count_intervals(now)
        watch = self._context.watch
        watched = with_mix_ups({radar: watch.findings(radar, now) for radar in self._radars})
        for radar, finding in relays(self._radars).items():
            watched[radar].insert(0, finding)
        return [
            Report(
                radar.name,
                self._status(radar, watched[radar], now),
                self._values(radar, now),
                now - self._started < START_UP and not radar.has_delivered,
                self._news(radar),
            )
            for radar in self._radars
        ]

    def _status(self, radar: Pipeline, watched: list[Finding], now: float) -> Status:
        publishers, ego, watch, _, stalls, live = self._context
        settings, counters, topics = radar.settings, radar.counters, radar.settings.topics
        # A fault stays in view for at least one report, however short the timeout.
        since = now - max(settings.timeout, PERIOD)
        heard = counters.converted.last
        if heard + settings.timeout >= stalls.began:  # It was alive when the node stalled.
            heard = max(heard, stalls.event.last)
        stamps = self._clocks.of_radar(radar, since, now)
        if now - heard > settings.timeout:
            why = why_silent(radar, self._radars, publishers, since)
            if counters.no_odometry.last < since:
                return Status(Level.ERROR, [why])
            findings = list(filter(None, (stamps, self._behind(why, stamps, now))))
            return Status(Level.ERROR, findings or [why])

        if two_publishers := warnings.of_publishers(radar, publishers, self._shared, since):
            radar.timing.relearn()  # The rate of two publishers together is not the radar's.
        adds_twist, lack = radar.reader.is_relative, None
        dropped = max(counters.no_transform.last, counters.no_odometry.last)
        if counters.unknown and dropped >= since and dropped > counters.first_converted:
            lack = self._behind(counters.unknown, stamps, now)
        elif adds_twist:
            lack = self._clocks.of_odometry(now)
        why_left_out = warnings.why_left_out(radar.queue, since)
        found = (
            *warnings.of_publishing(counters, stalls, topics.objects, since),
            *two_publishers,
            *(warnings.of_outputs(radar.outputs, publishers) if live else ()),
            stamps,
            *warnings.of_intervals(radar, since),
            lack,
            *warnings.of_frames(radar, ego, since, adds_twist and watch.odometry.is_suspect),
            *watched,
            *warnings.of_radar_info(radar.latch, topics.radar_info),
            Finding(Cause.LEFT_OUT, ": {why}", why=why_left_out) if why_left_out else None,
            watch.shared_finding if adds_twist else None,
        )
        findings = list(filter(None, found))
        return Status(Level.WARN if findings else Level.OK, findings)

    def _behind(self, why: Finding, stamps: Finding | None, now: float) -> Finding | None:
        """Say what is wrong with the odometry, unless it only seems old to a radar's own stamps."""
        if why.cause in (Cause.NO_ODOMETRY, Cause.OLD_ODOMETRY):
            why = self._clocks.why_no_odometry(why, now)
        only_seems_old = why.cause is Cause.OLD_ODOMETRY and (stamps or why.numbers["age"] <= 0)
        return None if only_seems_old else why

    def _news(self, radar: Pipeline) -> list[str]:
        """Give the lines that are logged only once."""
        news = radar.counters.new_tracebacks()
        if radar in self._announced:
            return news
        if radar.latch and (latched := radar.latch.latched):
            self._announced.add(radar)
            values, built_in = (
                {name: getattr(settings, f"default_{name}") for name in DEFAULTED}
                for settings in (radar.settings, Settings())
            )
            used = ", ".join(f"{name}={values[name]}" for name in latched.defaulted)
            news.append(f"latched; defaults in use: {used or 'none'}")
            news += [
                f"default_{name}={values[name]} has no effect, since the radar declares {name}"
                for name in radar.reader.unused_defaults
                if values[name] != built_in[name]
            ]
        elif not radar.latch and (faults := self._context.ego.faults()):
            self._announced.add(radar)
            news += [str(finding) for _, finding in faults]
        return news

    def _values(self, radar: Pipeline, now: float) -> dict[str, object]:
        counters, timing = radar.counters, radar.timing
        latched = radar.latch and radar.latch.latched
        values = {
            **self._averages[radar].update(
                counters.converted.count, counters.processing_seconds, now
            ),
            "objects in last frame": counters.objects_in_last_frame,
            "stamp age (s)": "" if timing.offset is None else round(-timing.offset, 2),
            "frames converted": counters.converted.count,
            "frames missed": timing.missed_frames,
            "frames repeated": timing.repeated.count,
            **{f"frames dropped: {why}": event.count for why, event in counters.drops.items()},
            "frames with non-finite values": counters.non_finite.count,
            "frames with values out of range": counters.out_of_range.count,
            "frames with one id twice": counters.duplicate_ids.count,
            "undecodable RadarInfos": counters.undecodable_radar_info.count,
            "impossible covariances": counters.impossible_covariances,
            "defaulted fields": ", ".join(latched.defaulted) if latched else "",
        }
        if radar.reader.asks_velocities:
            values["tracks dropped by max_lateral_speed"] = counters.too_fast_sideways
        if not radar.latch:
            values |= self._context.ego.counts()
        return values
