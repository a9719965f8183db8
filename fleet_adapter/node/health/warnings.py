"""Say what makes an output doubtful while it flows. `since` is how far back an event counts."""

from collections.abc import Iterator

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.events.counters import Faults
from fleet_adapter.node.events.report import Cause, Event, Finding, of_event, on_topic
from fleet_adapter.node.inputs.latch import KNOWN, Latch
from fleet_adapter.node.merging import fates
from fleet_adapter.node.merging.mend import at_origin
from fleet_adapter.node.merging.queue import RadarQueue
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import ROLES, Output, Publishers
from fleet_adapter.node.timing.stalls import Stalls

_SLOWEST = 0.25  # A period is too long above this share of `timeout` or of 1 s, whichever is more.
_FEWEST_SLOTS = 5  # In a frame. A healthy ARS408 has an object or two at its own position.
_WHY_LEFT_OUT = {
    fates.WRONG_CLOCK: "its stamps are off",
    fates.FROZEN: "its objects are frozen",
    fates.OVER_LIMIT: "its far objects are over the limit",
}


def of_publishing(faults: Faults, stalls: Stalls, source: str, since: float) -> Iterator[Finding]:
    """Find what has gone wrong on our own side."""
    if stalls.event.last >= since:
        yield Finding(
            Cause.FELL_BEHIND, ": it stood still for {seconds:.1f} s", seconds=stalls.seconds
        )
    if faults.crashed.last >= since:
        yield of_event(Cause.INTERNAL_ERROR, source, faults.crashed)
    if faults.failed.last >= since:
        wording = " from {topic}: {error}"
        yield Finding(Cause.SOME_UNPUBLISHABLE, wording, topic=source, error=faults.failed.detail)


def of_outputs(outputs: list[Output], published: Publishers) -> Iterator[Finding]:
    """Find the outputs that have a publisher besides ours."""
    if topics := [port.topic for port in outputs if len(published(port.topic)) > 1]:
        cure = (
            "Its subscribers get every object twice: stop the old node, or the second copy of this"
        )
        yield Finding(Cause.OUTPUT_TAKEN, " on {topics}. " + cure, topics=" and ".join(topics))


def of_frames(radar: Pipeline, ego: Ego, since: float, suspect_twist: bool) -> Iterator[Finding]:
    counters, topic = radar.counters, radar.frames.topic
    if counters.undecodable.last >= since:
        yield of_event(Cause.SOME_UNDECODABLE, topic, counters.undecodable)
    if freeze := radar.frozen.found:
        yield Finding(
            Cause.FROZEN,
            ": its list of {objects} has not changed in {seconds:.0f} s, while the vehicle moved "
            "{metres:.0f} m. Restart the driver, and then the radar",
            **freeze._asdict(),
        )
    if slots := _empty_slots(radar, ego):  # They tend to have one id, and any values.
        yield slots
        return
    if counters.non_finite.last >= since:
        yield _flaw(Cause.NON_FINITE, topic, counters.non_finite)
    # Added to the velocities, a wrong twist may be what puts them out of range.
    if counters.out_of_range.last >= since and not suspect_twist:
        yield _flaw(Cause.OUT_OF_RANGE, topic, counters.out_of_range)
    if counters.duplicate_ids.last >= since:
        yield _flaw(Cause.DUPLICATE_IDS, topic, counters.duplicate_ids)


def _flaw(cause: Cause, topic: str, event: Event) -> Finding:
    wording = _frames(event.count) + ", last: {last}" * bool(event.detail)
    return on_topic(cause, topic, wording, count=event.count, last=event.detail)


def _empty_slots(radar: Pipeline, ego: Ego) -> Finding | None:
    is_clean = radar.queue and not radar.queue.absurd_objects and radar.settings.merged
    if is_clean or not (frame := radar.latest):
        return None
    mount = radar.mount.corrected() if frame.frame_id == ego.frame else None
    if (count := len(at_origin(frame.objects, mount.position if mount else 0j))) < _FEWEST_SLOTS:
        return None
    wording = (
        "{count} of {all} are at the radar itself. They are left out of the merged output, but not "
        "of its own. Have the driver drop them"
    )
    total = len(frame.objects.uuids)
    return on_topic(Cause.EMPTY_SLOTS, radar.frames.topic, wording, count=count, all=total)


def why_left_out(queue: RadarQueue | None, since: float) -> Finding | str | None:
    if not queue or queue.left_out.last < since:
        return None
    reason = queue.left_out.detail
    return queue.unknown if reason == fates.NO_TRANSFORM else _WHY_LEFT_OUT.get(reason, reason)


def of_radar_info(latch: Latch | None, topic: str) -> Iterator[Finding]:
    if not (latch and latch.latched and (latest := latch.latest)):
        return
    if not latest.absolute_dynamics:
        yield on_topic(Cause.RELATIVE_DYNAMICS, topic)
    if changed := latest.fields ^ latch.latched.fields:
        names = [("+" if of in latest.fields else "-") + of for of in KNOWN if of in changed]
        yield on_topic(Cause.RADAR_INFO_CHANGED, topic, "{fields}", fields=", ".join(names))


def of_publishers(
    radar: Pipeline, published: Publishers, shared: set[str], since: float
) -> list[Finding]:
    """`shared` has the topics that serve several radars, and so may have several publishers."""
    findings = []
    for port in radar.inputs:
        types = () if port.topic in shared else published(port.topic)
        if len(types) > 1 and (count := list(types).count(ROLES[port.role].type)) > 1:
            wording = "{count} in all" * (count > 2)
            findings.append(on_topic(Cause.TWO_PUBLISHERS, port.topic, wording, count=count))
    if not findings and (paired := radar.timing.paired).last >= since:
        wording = " on {topic}, it seems: frames come in pairs, {gap} apart"
        return [Finding(Cause.TWO_PUBLISHERS, wording, topic=radar.frames.topic, gap=paired.detail)]
    return findings


def of_intervals(radar: Pipeline, since: float) -> Iterator[Finding]:
    timing, topic = radar.timing, radar.frames.topic
    if timing.in_bursts.last >= since:  # Its stamps then say nothing about the rate.
        cure = ". If the driver is ars408_driver, set its sequential_publish to false"
        is_tracks = radar.settings.input == "radar_tracks"
        yield of_event(Cause.BURSTS, topic, timing.in_bursts).followed_by(cure * is_tracks)
        return
    if timing.repeated.last >= since:
        count = timing.repeated.count
        wording = _frames(count) + " had the stamp of the one before"
        yield on_topic(Cause.FRAMES_REPEATED, topic, wording, count=count)
    if timing.disordered.last >= since:
        wording = "back by {step} again and again, as from two publishers"
        yield on_topic(Cause.STAMPS_OUT_OF_ORDER, topic, wording, step=timing.disordered.detail)
    if not (usual := timing.cadence.usual):
        return

    losses, rate = timing.losses, 1 / usual.period
    if timing.overrun.last >= since:
        missed, due = timing.missed_frames, timing.frames + timing.missed_frames
        wording = " and lost frames on {topic}: {missed} of {due}"
        yield Finding(Cause.FELL_BEHIND, wording, topic=topic, missed=missed, due=due)
    elif low := timing.cadence.low_rate():
        wording = "{rate:.1f} Hz, usually {usual:.1f}"
        yield on_topic(Cause.LOW_RATE, topic, wording, rate=low, usual=rate)
    elif losses.too_many:
        wording = "{missed} of the last {due}, at {rate:.1f} Hz"
        missed, due = losses.missed, losses.due
        yield on_topic(Cause.FRAMES_MISSED, topic, wording, missed=missed, due=due, rate=rate)
    elif usual.period > _SLOWEST * max(radar.settings.timeout, 1):
        yield on_topic(Cause.LOW_RATE, topic, "{rate:.1f} Hz", rate=rate)


def _frames(count: int) -> str:
    return "{count} frame" + "s" * (count != 1)
