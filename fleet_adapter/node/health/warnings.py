"""Say what makes an output doubtful while it flows. `since` is how far back an event counts."""

from collections.abc import Iterator

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.events.counters import Faults
from fleet_adapter.node.events.event import Event
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.inputs.latch import KNOWN, Latch
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Output, Publishers
from fleet_adapter.node.timing.reference import Reference
from fleet_adapter.node.timing.stalls import Stalls
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.node.wire.roles import ROLES

_TAI = 37.0  # s ahead of UTC.
_REPLAY = 5.0  # s. Stamps that are less old come from an overloaded machine, not from a bag.
_SLOWEST = 0.25  # A period is too long above this share of `timeout` or of 1 s, whichever is more,
_LOW = 1.6  # or if it is steadily this many times the usual one.


def of_publishing(faults: Faults, stalls: Stalls, source: str, since: float) -> Iterator[Finding]:
    """Find what has gone wrong on our own side."""
    if stalls.event.last >= since:
        yield Finding("node fell behind", f": {stalls.event.detail}")
    if faults.crashed.last >= since:
        yield Finding("internal error", f" on {source}: {faults.crashed.detail}")
    if faults.failed.last >= since:
        yield Finding("some frames cannot be published", f" from {source}: {faults.failed.detail}")


def of_outputs(outputs: list[Output], published: Publishers) -> list[Finding]:
    """Find the outputs that have a publisher besides ours."""
    if not (topics := [port.topic for port in outputs if len(published(port.topic)) > 1]):
        return []
    cure = "Its subscribers get every object twice: stop the old node, or the second copy of this"
    return [Finding("another node publishes our output", f" on {' and '.join(topics)}. {cure}")]


def with_odometry_type(findings: list[Finding], ego: Ego, published: Publishers) -> list[Finding]:
    """Where there is no odometry because its topic has another type, say so."""
    if all(finding.cause != "no odometry" for finding in findings):
        return findings
    topic, types = ego.odometry.topic, set(published(ego.odometry.topic))
    if not types or ODOMETRY in types:
        return findings
    detail = (
        f" on {topic}: it has {', '.join(sorted(types))}, not {ODOMETRY}. Set ego.odometry to "
        "an Odometry topic, such as /localization/kinematic_state"
    )
    return [Finding(f.cause, detail) if f.cause == "no odometry" else f for f in findings]


def of_frames(radar: Pipeline, since: float, suspect_twist: bool) -> Iterator[Finding]:
    counters, where = radar.counters, f" on {radar.frames.topic}: "
    if counters.undecodable.last >= since:
        yield Finding("some frames cannot be decoded", where + counters.undecodable.detail)
    if counters.unknown:
        dropped = max(counters.no_transform.last, counters.no_odometry.last)
        if dropped >= since and dropped > counters.first_converted:
            yield counters.unknown
    if counters.non_finite.last >= since:
        yield Finding("non-finite values", where + _count_and_example(counters.non_finite))
    # A wrong twist that is added to the velocities may be what puts them out of range.
    if counters.out_of_range.last >= since and not suspect_twist:
        yield Finding("values out of range", where + _count_and_example(counters.out_of_range))
    if counters.duplicate_ids.last >= since:
        yield Finding("one id twice in a frame", where + _count_and_example(counters.duplicate_ids))
    if radar.feed and radar.feed.left_out.last >= since:
        yield Finding("left out of the merged output", f": {radar.feed.left_out.detail}")


def of_radar_info(latch: Latch | None, topic: str) -> Iterator[Finding]:
    if not (latch and latch.latched and (latest := latch.latest)):
        return
    if not latest.absolute_dynamics:
        yield Finding("radar declares relative dynamics", f" on {topic}")
    if changed := latest.fields ^ latch.latched.fields:
        names = [
            ("+" if name in latest.fields else "-") + name for name in KNOWN if name in changed
        ]
        yield Finding("RadarInfo declares other fields", f" on {topic}: {', '.join(names)}")


def of_publishers(
    radar: Pipeline, published: Publishers, shared: set[str], since: float
) -> list[Finding]:
    """`shared` has the topics that serve several radars, and so may have several publishers."""
    findings = [
        Finding("two publishers", f" on {port.topic}" + (f": {count} in all" if count > 2 else ""))
        for port in radar.inputs
        if port.topic not in shared
        and (count := list(published(port.topic)).count(ROLES[port.role].type)) > 1
    ]
    if not findings and (paired := radar.timing.paired).last >= since:
        detail = f" on {radar.frames.topic}, it seems: frames come in pairs, {paired.detail} apart"
        findings.append(Finding("two publishers", detail))
    return findings


def of_clock(radar: Pipeline, reference: Reference, since: float) -> list[Finding]:
    if radar.timing.off.last < since:
        return []
    offset = radar.timing.wrong_offset
    digits = 1 if abs(offset) >= 1 else 2
    size = f"{abs(offset):.{digits}f} s {'ahead of' if offset > 0 else 'behind'} the clock"
    guess = _likely_cause(offset, reference)
    return [Finding("stamps are off", f" on {radar.frames.topic}: {size}{guess}")]


def of_stamps(radar: Pipeline, since: float) -> Iterator[Finding]:
    timing, where = radar.timing, f" on {radar.frames.topic}: "
    if timing.in_bursts.last >= since:  # Its stamps then say nothing about the rate.
        cure = "If the driver is ars408_driver, set its sequential_publish to false"
        yield Finding("frames come in bursts", f"{where}{timing.in_bursts.detail}. {cure}")
        return
    if timing.repeated.last >= since:
        detail = f"{_frames(timing.repeated.count)} had the stamp of the one before"
        yield Finding("frames are repeated", where + detail)
    if timing.disordered.last >= since:
        detail = f"back by {timing.disordered.detail} again and again, as from two publishers"
        yield Finding("stamps are out of order", where + detail)
    if not (usual := timing.cadence.usual):
        return

    period, losses = timing.cadence.recent_period(), timing.losses
    if timing.overrun.last >= since:
        lost = f"{timing.missed_frames} of {timing.frames + timing.missed_frames}"
        yield Finding("node fell behind", f" and lost frames{where}{lost}")
    elif period > _LOW * usual.period and timing.cadence.is_regular():
        yield Finding("rate is low", f"{where}{1 / period:.1f} Hz, usually {1 / usual.period:.1f}")
    elif losses.too_many:
        lost = f"{losses.missed} of the last {losses.due}, at {1 / usual.period:.1f} Hz"
        yield Finding("frames are missed", where + lost)
    elif usual.period > _SLOWEST * max(radar.settings.timeout, 1):
        yield Finding("rate is low", f"{where}{1 / usual.period:.1f} Hz")


def _likely_cause(offset: float, reference: Reference) -> str:
    clock = reference.clock
    if clock.simulated and not clock.at(0):
        return " (use_sim_time is on, but nothing has come on /clock)"
    if round(abs(offset)) == _TAI:
        return " (the difference between TAI and UTC)"
    if offset < -_REPLAY and not clock.simulated and not reference.is_node_clock:
        return " (likely a replay without use_sim_time)"
    return ""


def _count_and_example(event: Event) -> str:
    return _frames(event.count) + (f", last: {event.detail}" if event.detail else "")


def _frames(count: int) -> str:
    return f"{count} frame{'s' * (count != 1)}"
