"""Judge a radar from its counters and a time. Nothing here reads a clock or a message's stamp."""

import math
from collections.abc import Callable, Collection

from fleet_adapter.config import Settings
from fleet_adapter.conversion.latch import KNOWN, Latch
from fleet_adapter.health.counters import Counters
from fleet_adapter.health.report import PERIOD, Finding, Level, Status
from fleet_adapter.wire.messages import RADAR_INFO, RADAR_OBJECTS

_START_UP = 5.0

# The types that a topic is published with.
PublishedTypes = Callable[[str], Collection[str]]


def assess(
    settings: Settings, latch: Latch, counters: Counters, published: PublishedTypes, now: float
) -> Status:
    """Judge a radar. `published` is asked only about a silent one."""
    # A fault stays in view for at least one report, however short the timeout.
    recent = now - max(settings.timeout, PERIOD)
    if now - counters.converted.last > settings.timeout:
        return Status(Level.ERROR, [_why_silent(settings, latch, counters, published, recent)])
    findings = doubts(settings, latch, counters, recent)
    return Status(Level.WARN if findings else Level.OK, findings)


def starting_up(counters: Counters, seconds_since_start: float) -> bool:
    """Say whether a radar may still be finding its driver, so that its silence is no news."""
    return not counters.converted.count and seconds_since_start < _START_UP


def _why_silent(
    settings: Settings, latch: Latch, counters: Counters, published: PublishedTypes, recent: float
) -> Finding:
    topic = settings.topics.objects
    last_frame = max(event.last for event in (counters.converted, *counters.drops.values()))
    if last_frame < recent and (finding := _publisher_fault(topic, RADAR_OBJECTS, published)):
        if counters.converted.count:
            return Finding("objects stopped", f": {finding}")
        return finding
    if latch.latched is None:
        return _why_unlatched(settings.topics.radar_info, latch, counters, published)
    if counters.failed.last >= recent:
        return Finding("frames cannot be published", f" from {topic}: {counters.failed.detail}")
    if counters.undecodable.last >= max(recent, counters.converted.last):
        return Finding("frames cannot be decoded", f" on {topic}: {counters.undecodable.detail}")
    if counters.before_radar_info.last == last_frame >= recent:  # It has only just latched.
        return Finding("no RadarInfo yet", f" on {settings.topics.radar_info}")
    if last_frame > -math.inf:
        return Finding("objects stopped", f" on {topic}")
    return Finding("RadarInfo arrives but no objects", f" on {topic}")


def _why_unlatched(
    topic: str, latch: Latch, counters: Counters, published: PublishedTypes
) -> Finding:
    if latch.latest:
        return Finding("RadarInfo lacks", f" {', '.join(latch.latest.missing)} on {topic}")
    if (broken := counters.undecodable_radar_info).count:
        return Finding("RadarInfo cannot be decoded", f" on {topic}: {broken.detail}")
    finding = _publisher_fault(topic, RADAR_INFO, published)
    return Finding("no RadarInfo yet", f": {finding}" if finding else f" on {topic}")


def _publisher_fault(topic: str, wanted: str, published: PublishedTypes) -> Finding | None:
    types = published(topic)
    if not types:
        return Finding("no publisher", f" on {topic}")
    if wanted not in types:
        found = ", ".join(sorted(types))
        return Finding("publisher of another type", f" on {topic}: {found}, not {wanted}")
    return None


def doubts(settings: Settings, latch: Latch, counters: Counters, since: float) -> list[Finding]:
    """List what has made a radar's output doubtful since a time."""
    objects, info = settings.topics.objects, settings.topics.radar_info
    findings = [
        Finding(cause, f" {where}: {event.detail}" if event.detail else f" {where}")
        for event, cause, where in (
            (counters.undecodable, "some frames cannot be decoded", f"on {objects}"),
            (counters.failed, "some frames cannot be published", f"from {objects}"),
            (counters.non_finite, "non-finite values", f"on {objects}"),
        )
        if event.last >= since
    ]
    if latch.latched and latch.latest:
        if not latch.latest.absolute_dynamics:
            findings.append(Finding("radar declares relative dynamics", f" on {info}"))
        if changed := latch.latest.fields ^ latch.latched.fields:
            names = ", ".join(
                ("+" if name in latch.latest.fields else "-") + name
                for name in KNOWN
                if name in changed
            )
            findings.append(Finding("RadarInfo declares other fields", f" on {info}: {names}"))
    return findings
