"""Tell whose clock is wrong: a radar's, the odometry's, or the node's own."""

from itertools import pairwise

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.ego.motion import REACH
from fleet_adapter.node.events.causes import Cause
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Publishers
from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.stamps import LATE, common_offset
from fleet_adapter.node.wire.messages import ODOMETRY

_TAI = 37  # s ahead of UTC.
_RECENT = 1.0  # s. Inputs that have sent within this time, and differ by less, are compared.
_UNSET = 2.0  # s. A stamp that is this near to 0 was never set.
_SLOW_INTERVALS = 3  # One long interval is only a gap.
_NODES_CLOCK = "a replay needs --clock and use_sim_time; otherwise check this computer's clock"


def of_radar(
    radar: Pipeline, radars: list[Pipeline], ego: Ego, clock: Clock, since: float, now: float
) -> list[Finding]:
    timing, topic = radar.timing, radar.frames.topic
    if timing.off.last >= since:
        if shared := of_all_inputs(radars, ego, clock, now):
            return [shared]
        is_alone = _sending(radars, now) == 1 and _odometry_offset(ego, clock, now) is None
        offset = Offset(timing.wrong_offset, clock.at(now))
        hint = f" ({_NODES_CLOCK})" if is_alone and not offset.is_explained else ""
        return [
            Finding(Cause.STAMPS_OFF, " on {topic}: {offset}" + hint, topic=topic, offset=offset)
        ]
    # When a replay loops, a frame may come just before the clock jumps.
    if timing.stray.last >= max(since, clock.jumped.last + _RECENT):
        return [
            Finding(
                Cause.STRAY_STAMPS,
                " on {topic}: {count} so far, the last {offset}. Check the driver",
                topic=topic,
                count=timing.stray.count,
                offset=Offset(timing.wrong_offset, clock.at(timing.stray.last)),
            )
        ]
    return []


def of_all_inputs(radars: list[Pipeline], ego: Ego, clock: Clock, now: float) -> Finding | None:
    """Blame the node's clock if several inputs agree with each other, and none with it."""
    if (seconds := common_offset([radar.timing for radar in radars], now - _RECENT)) is None:
        return None
    if not clock.is_set:
        return Finding(Cause.CLOCK_OFF, ": use_sim_time is on, but nothing has come on /clock")
    odometry, offset = _odometry_offset(ego, clock, now), Offset(seconds, clock.at(now))
    if odometry is None:
        agree = _sending(radars, now) > 1 and not offset.is_unset
    else:
        agree = abs(odometry) > LATE and abs(odometry - seconds) < _RECENT
    return Finding(Cause.CLOCK_OFF, ": {offset}; " + _NODES_CLOCK, offset=offset) if agree else None


def of_odometry(
    missed: Finding, ego: Ego, clock: Clock, published: Publishers, now: float
) -> Finding:
    """Say why no odometry fitted a frame. `missed` says only what that frame found."""
    topic, types = ego.odometry.topic, set(published(ego.odometry.topic))
    if types and ODOMETRY not in types:
        return Finding(
            Cause.NO_ODOMETRY,
            " on {topic}: it has {found}, not {wanted}. Set ego.odometry to an Odometry topic, "
            "such as /localization/kinematic_state",
            topic=topic,
            found=", ".join(sorted(types)),
            wanted=ODOMETRY,
        )
    if slow := of_odometry_rate(ego):
        return slow
    offset = Offset(-missed.numbers.get("age", 0), clock.at(now))  # A single stamp may be 0.
    if not offset.is_unset:
        offset = Offset(_odometry_offset(ego, clock, now) or 0, clock.at(now))
    if abs(offset.seconds) > LATE and clock.is_set:
        cure = "Have its node stamp with the ROS clock, and synchronise its computer"
        wording = " on {topic}: {offset}. " + cure
        return Finding(Cause.ODOMETRY_STAMPS_OFF, wording, topic=topic, offset=offset)
    return missed


def of_odometry_rate(ego: Ego) -> Finding | None:
    intervals = [b - a for a, b in pairwise(ego.motion.stamps[-_SLOW_INTERVALS - 1 :])]
    if len(intervals) < _SLOW_INTERVALS or min(intervals) <= REACH:
        return None
    return Finding(
        Cause.SLOW_ODOMETRY,
        " on {topic}: {rate:.1f} Hz. Publish 10 Hz or more, as a filter such as ekf_localizer does",
        topic=ego.odometry.topic,
        rate=1e9 / min(intervals),
    )


def clock_was_set(step: float) -> Finding:
    return Finding(
        Cause.CLOCK_SET,
        " {way} by {seconds:.2f} s on this computer. Synchronise it before ROS starts",
        way="forward" if step > 0 else "back",
        seconds=abs(step),
    )


class Offset:
    """A stamp minus the clock, in s."""

    def __init__(self, seconds: float, clock: float) -> None:
        self.seconds = seconds
        self.is_unset = abs(clock + seconds) < _UNSET < clock / 2  # The stamp is 0.
        self.is_explained = self.is_unset or round(abs(seconds)) == _TAI

    def __str__(self) -> str:
        if self.is_unset:
            return "left at 0"
        size, side = abs(self.seconds), "ahead of" if self.seconds > 0 else "behind"
        hint = " (the difference between TAI and UTC)" * self.is_explained
        return f"{size:.{1 if size >= 1 else 2}f} s {side} the clock{hint}"


def _sending(radars: list[Pipeline], now: float) -> int:
    return sum(radar.counters.last_frame >= now - _RECENT for radar in radars)


def _odometry_offset(ego: Ego, clock: Clock, now: float) -> float | None:
    """Give the offset of the odometry, if it is still coming."""
    if not ego.last_odometry:
        return None
    stamp, arrived = ego.last_odometry
    is_current = max(now - _RECENT, clock.jumped.last) < arrived
    return stamp / 1e9 - clock.at(arrived) if is_current else None
