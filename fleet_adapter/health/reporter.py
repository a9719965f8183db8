"""Make the reports on all radars."""

from collections import Counter, deque
from typing import NamedTuple

from fleet_adapter.ego import Ego
from fleet_adapter.events.report import PERIOD, START_UP, Level, Report, Status
from fleet_adapter.health import warnings
from fleet_adapter.health.silence import why_silent
from fleet_adapter.inputs.fields import defaults
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.ports import Publishers
from fleet_adapter.timing.reference import Reference
from fleet_adapter.timing.stalls import Stalls
from fleet_adapter.watching.watch import Watch

_REPORTS_AVERAGED = 4


class Context(NamedTuple):
    """What all reports draw on."""

    publishers: Publishers
    ego: Ego
    watch: Watch
    reference: Reference
    stalls: Stalls
    live: bool  # In a bag, what was published on our outputs is that of the recorded chain.


class Averages:
    """The rate of some work, and the time that a piece of it takes, over the last reports."""

    def __init__(self, now: float) -> None:
        self._history = deque([(now, 0, 0.0)], maxlen=_REPORTS_AVERAGED)

    def update(self, count: int, seconds: float, now: float) -> dict[str, object]:
        then, count_then, seconds_then = self._history[0]
        self._history.append((now, count, seconds))
        done = count - count_then if now > then else 0
        return {
            "rate (Hz)": round(done / (now - then), 1) if done else 0.0,
            "processing time (ms)": round((seconds - seconds_then) / done * 1e3, 2)
            if done
            else 0.0,
        }


class RadarReporter:
    def __init__(self, radars: list[Pipeline], context: Context, now: float) -> None:
        self._radars, self._started = radars, now
        self._publishers, self._ego, self._watch, self._reference, self._stalls, self._live = (
            context
        )
        self._averages = {radar: Averages(now) for radar in radars}
        self._announced: set[Pipeline] = set()
        uses = Counter(port.topic for radar in radars for port in radar.inputs)
        self._shared = {topic for topic, count in uses.items() if count > 1}

    def reports(self, now: float) -> list[Report]:
        for radar in self._radars:
            radar.timing.count_intervals(now)
        return [
            Report(
                radar.name,
                self.status(radar, now),
                self._values(radar, now),
                now - self._started < START_UP and not radar.has_delivered,
                self._news(radar),
            )
            for radar in self._radars
        ]

    def status(self, radar: Pipeline, now: float) -> Status:
        settings, counters, stalls = radar.settings, radar.counters, self._stalls
        # A fault stays in view for at least one report, however short the timeout.
        recent = now - max(settings.timeout, PERIOD)
        heard = counters.converted.last
        if heard + settings.timeout >= stalls.began:  # It was alive when the node stalled.
            heard = max(heard, stalls.event.last)
        off = warnings.of_clock(radar, self._reference, recent)
        if now - heard > settings.timeout:
            # A wrong clock is why no odometry fits.
            cause = off if counters.no_odometry.last >= recent else []
            findings = [*cause, why_silent(radar, self._publishers, recent)]
            return Status(
                Level.ERROR, warnings.with_odometry_type(findings, self._ego, self._publishers)
            )

        if crowded := warnings.of_publishers(radar, self._publishers, self._shared, recent):
            radar.timing.relearn()  # The rate of two publishers together is not the radar's.
        findings = [
            *warnings.of_publishing(
                counters, radar.outputs, stalls, settings.topics.objects, recent
            ),
            *crowded,
            *(warnings.of_outputs(radar.outputs, self._publishers) if self._live else ()),
            *off,
            *warnings.of_stamps(radar, recent),
            *warnings.of_frames(radar, recent, self._watch.has_suspect_twist(radar)),
            *self._watch.findings(radar, now),
            *(
                warnings.of_radar_info(radar.latch, settings.topics.radar_info)
                if radar.latch
                else ()
            ),
        ]
        return Status(Level.WARN if findings else Level.OK, findings)

    def _news(self, radar: Pipeline) -> list[str]:
        news = radar.counters.new_tracebacks()
        if radar.latch and (latched := radar.latch.latched) and radar not in self._announced:
            self._announced.add(radar)
            values = defaults(radar.settings)
            used = ", ".join(f"{name}={values[name]}" for name in latched.defaulted)
            news.append(f"latched; defaults in use: {used or 'none'}")
            built_in = defaults(type(radar.settings)())
            news += [
                f"default_{name}={values[name]} has no effect, since the radar declares {name}"
                for name in radar.unused_defaults
                if values[name] != built_in[name]
            ]
        if radar.reads_tracks and radar not in self._announced and (faults := self._ego.faults()):
            self._announced.add(radar)
            news += [str(finding) for _, finding in faults]
        return news

    def _values(self, radar: Pipeline, now: float) -> dict[str, object]:
        counters, timing = radar.counters, radar.timing
        latched = radar.latch and radar.latch.latched
        of_tracks = {
            "tracks dropped by max_lateral_speed": counters.too_fast_sideways,
            **self._ego.counts(),
        }
        return {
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
            **(of_tracks if radar.reads_tracks else {}),
        }
