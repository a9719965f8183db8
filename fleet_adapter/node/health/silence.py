"""Say why a radar has no output."""

import math
import os

from fleet_adapter.node.events.counters import Counters
from fleet_adapter.node.events.report import Cause, Finding, of_event, on_topic
from fleet_adapter.node.inputs import MESSAGE_OF
from fleet_adapter.node.inputs.latch import Latch
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Publishers
from fleet_adapter.node.wire.messages import RADAR_INFO

_INPUTS = {message: name for name, message in MESSAGE_OF.items()}
_AT_ONCE = 0.3  # s between the last frames of radars that stopped together.
_AGNOCAST = (
    "; ENABLE_AGNOCAST is 1, and this node reaches an Agnocast publisher only through Agnocast's "
    "bridge: AGNOCAST_BRIDGE_MODE must not be off"
)


def why_silent(
    radar: Pipeline, radars: list[Pipeline], published: Publishers, since: float
) -> Finding:
    counters, topics, latch = radar.counters, radar.settings.topics, radar.latch
    topic, last_frame = topics.objects, counters.last_frame
    others = [other.counters.last_frame for other in radars if other is not radar]
    together = bool(others) and all(abs(last - last_frame) < _AT_ONCE for last in others)
    shared = "; all radars stopped at once, so check what they share" * together
    wanted = MESSAGE_OF[radar.settings.input]
    if last_frame < since and (fault := _of_publisher(topic, wanted, published)):
        stopped = Finding(Cause.STOPPED, ": {fault}" + shared, fault=fault)
        return stopped if counters.converted.count else fault
    if latch and latch.latched is None:
        return _why_unlatched(topics.radar_info, latch, counters, published)
    if counters.crashed.last >= since:
        return of_event(Cause.INTERNAL_ERROR, topic, counters.crashed)
    if counters.failed.last >= since:
        wording = " from {topic}: {error}"
        return Finding(Cause.UNPUBLISHABLE, wording, topic=topic, error=counters.failed.detail)
    if counters.unknown and max(counters.no_transform.last, counters.no_odometry.last) >= since:
        return counters.unknown
    if counters.undecodable.last >= max(since, counters.converted.last):
        return of_event(Cause.UNDECODABLE, topic, counters.undecodable)
    if counters.before_radar_info.last == last_frame >= since:  # It has only just latched.
        return on_topic(Cause.NO_RADAR_INFO, topics.radar_info)
    if last_frame > -math.inf:
        return Finding(Cause.STOPPED, " on {topic}" + shared, topic=topic)
    return on_topic(Cause.NO_OBJECTS if latch else Cause.NO_FRAMES, topic)


def _why_unlatched(topic: str, latch: Latch, counters: Counters, published: Publishers) -> Finding:
    if latch.latest:
        fields = ", ".join(latch.latest.missing)
        return Finding(
            Cause.RADAR_INFO_INCOMPLETE, " {fields} on {topic}", fields=fields, topic=topic
        )
    if (broken := counters.undecodable_radar_info).count:
        return of_event(Cause.RADAR_INFO_UNDECODABLE, topic, broken)
    if fault := _of_publisher(topic, RADAR_INFO, published):
        return Finding(Cause.NO_RADAR_INFO, ": {fault}", fault=fault)
    return on_topic(Cause.NO_RADAR_INFO, topic)


def _of_publisher(topic: str, wanted: str, published: Publishers) -> Finding | None:
    if not (types := published(topic)):
        hint = _AGNOCAST * (os.environ.get("ENABLE_AGNOCAST") == "1")
        return Finding(Cause.NO_PUBLISHER, " on {topic}" + hint, topic=topic)
    if wanted in types:
        return None
    found = ", ".join(sorted(set(types)))
    other = _INPUTS.get(found) if wanted in _INPUTS else None
    wording = "{found}, not {wanted}" + "; set input: {input}" * bool(other)
    return on_topic(Cause.WRONG_TYPE, topic, wording, found=found, wanted=wanted, input=other)
