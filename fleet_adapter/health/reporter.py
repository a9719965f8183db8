"""Make one radar's reports."""

from collections import deque

from fleet_adapter.health.report import Report
from fleet_adapter.health.rules import assess, starting_up
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.ports import Publishers

_REPORTS_AVERAGED = 4


class Reporter:
    def __init__(self, pipeline: Pipeline, publishers: Publishers, now: float) -> None:
        self._pipeline = pipeline
        self._publishers = publishers
        self._started = now
        self._history = deque([(now, 0, 0.0)], maxlen=_REPORTS_AVERAGED)
        self._announced = False

    def report(self, now: float) -> Report:
        radar, news = self._pipeline, []
        if (latched := radar.latch.latched) and not self._announced:
            self._announced = True
            used = ", ".join(f"{name}={radar.defaults[name]}" for name in latched.defaulted)
            news.append(f"latched; defaults in use: {used or 'none'}")
        status = assess(radar.settings, radar.latch, radar.counters, self._publishers, now)
        early = starting_up(radar.counters, now - self._started)
        return Report(radar.name, status, self._values(now), early, news)

    def _values(self, now: float) -> dict[str, object]:
        counters, latched = self._pipeline.counters, self._pipeline.latch.latched
        then, frames_then, seconds_then = self._history[0]
        self._history.append((now, counters.converted.count, counters.processing_seconds))
        frames = counters.converted.count - frames_then
        seconds = counters.processing_seconds - seconds_then
        return {
            "rate (Hz)": round(frames / (now - then), 1) if frames and now > then else 0.0,
            "objects in last frame": counters.objects_in_last_frame,
            "frames converted": counters.converted.count,
            **{f"frames dropped: {why}": event.count for why, event in counters.drops.items()},
            "frames with non-finite values": counters.non_finite.count,
            "undecodable RadarInfos": counters.undecodable_radar_info.count,
            "impossible covariances": counters.impossible_covariances,
            "processing time (ms)": round(seconds / frames * 1e3, 2) if frames else 0.0,
            "defaulted fields": ", ".join(latched.defaulted) if latched else "",
        }
