"""Say why a radar has no output."""

import math

from fleet_adapter.node.events.counters import Counters
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.inputs.latch import Latch
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Publishers
from fleet_adapter.node.wire.messages import RADAR_INFO, RADAR_OBJECTS, RADAR_TRACKS
from fleet_adapter.node.wire.roles import ROLES

_INPUTS = {RADAR_OBJECTS: "radar_objects", RADAR_TRACKS: "radar_tracks"}


def why_silent(radar: Pipeline, published: Publishers, since: float) -> Finding:
    counters, topics, latch = radar.counters, radar.settings.topics, radar.latch
    topic, wanted = topics.objects, ROLES[radar.frames.role].type
    last_frame = max(event.last for event in (counters.converted, *counters.drops.values()))
    if last_frame < since and (finding := _publisher_fault(topic, wanted, published)):
        if counters.converted.count:
            return Finding("objects stopped", f": {finding}")
        return finding
    if latch and latch.latched is None:
        return _why_unlatched(topics.radar_info, latch, counters, published)
    if counters.crashed.last >= since:
        return Finding("internal error", f" on {topic}: {counters.crashed.detail}")
    if counters.failed.last >= since:
        return Finding("frames cannot be published", f" from {topic}: {counters.failed.detail}")
    if counters.unknown and max(counters.no_transform.last, counters.no_odometry.last) >= since:
        return counters.unknown
    if counters.undecodable.last >= max(since, counters.converted.last):
        return Finding("frames cannot be decoded", f" on {topic}: {counters.undecodable.detail}")
    if counters.before_radar_info.last == last_frame >= since:  # It has only just latched.
        return Finding("no RadarInfo yet", f" on {topics.radar_info}")
    if last_frame > -math.inf:
        return Finding("objects stopped", f" on {topic}")
    cause = "no frames yet" if radar.reads_tracks else "RadarInfo arrives but no objects"
    return Finding(cause, f" on {topic}")


def _why_unlatched(topic: str, latch: Latch, counters: Counters, published: Publishers) -> Finding:
    if latch.latest:
        return Finding("RadarInfo lacks", f" {', '.join(latch.latest.missing)} on {topic}")
    if (broken := counters.undecodable_radar_info).count:
        return Finding("RadarInfo cannot be decoded", f" on {topic}: {broken.detail}")
    finding = _publisher_fault(topic, RADAR_INFO, published)
    return Finding("no RadarInfo yet", f": {finding}" if finding else f" on {topic}")


def _publisher_fault(topic: str, wanted: str, published: Publishers) -> Finding | None:
    types = published(topic)
    if not types:
        return Finding("no publisher", f" on {topic}")
    if wanted not in types:
        found = ", ".join(sorted(set(types)))
        other = _INPUTS.get(found) if wanted in _INPUTS else None
        cure = f"; set input: {other}" if other else ""
        return Finding("publisher of another type", f" on {topic}: {found}, not {wanted}{cure}")
    return None
