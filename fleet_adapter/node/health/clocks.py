"""Tell whose clock is wrong: a radar's, the odometry's, or the node's own."""

from itertools import pairwise

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.ego.motion import REACH
from fleet_adapter.node.events.report import Cause, Finding, on_topic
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
_RADARS_CLOCK = ". Synchronise the radar to UTC, or have its driver stamp on arrival"
_YEAR = 365.25 * 86_400  # s


class Clocks:
    def __init__(
        self, radars: list[Pipeline], ego: Ego, clock: Clock, published: Publishers
    ) -> None:
        self._radars, self._ego, self._clock, self._published = radars, ego, clock, published
        self._timings = [radar.timing for radar in radars]

    def of_radar(self, radar: Pipeline, since: float, now: float) -> Finding | None:
        timing, topic, clock = radar.timing, radar.frames.topic, self._clock
        if timing.off.last >= since:
            offset = Offset(timing.wrong_offset, clock.at(now))
            is_alone = self._sending(now) == 1 and self._odometry_offset(now) is None
            hint = f" ({_NODES_CLOCK})" if is_alone and not offset.is_explained else _RADARS_CLOCK
            return self.of_all_inputs(now) or on_topic(
                Cause.STAMPS_OFF, topic, "{offset}" + hint, offset=offset
            )
        # When a replay loops, a frame may come just before the clock jumps.
        if timing.stray.last >= since and timing.stray.last >= clock.jumped.last + _RECENT:
            offset = Offset(timing.wrong_offset, clock.at(timing.stray.last))
            wording = "{count} so far, the last {offset}. Check the driver"
            return on_topic(
                Cause.STRAY_STAMPS, topic, wording, count=timing.stray.count, offset=offset
            )
        return None

    def of_all_inputs(self, now: float) -> Finding | None:
        """Blame the node's clock if several inputs agree with each other, and none with it."""
        if (seconds := common_offset(self._timings, now - _RECENT)) is None:
            return None
        if not self._clock.is_set:
            return Finding(Cause.CLOCK_OFF, ": use_sim_time is on, but nothing has come on /clock")
        odometry, offset = self._odometry_offset(now), Offset(seconds, self._clock.at(now))
        if odometry is None:
            agree = self._sending(now) > 1 and not offset.is_unset
        else:
            agree = abs(odometry) > LATE and abs(odometry - seconds) < _RECENT
        return (
            Finding(Cause.CLOCK_OFF, ": {offset}; " + _NODES_CLOCK, offset=offset)
            if agree
            else None
        )

    def why_no_odometry(self, missed: Finding, now: float) -> Finding:
        """Say why no odometry fitted a frame. `missed` says only what that frame found."""
        topic = self._ego.odometry.topic
        if (types := set(self._published(topic))) and ODOMETRY not in types:
            wording = (
                "it has {found}, not {wanted}. Set ego.odometry to an Odometry topic, such as "
                "/localization/kinematic_state"
            )
            found = ", ".join(sorted(types))
            return on_topic(Cause.NO_ODOMETRY, topic, wording, found=found, wanted=ODOMETRY)
        # A single stamp may be 0.
        offset = Offset(-missed.numbers.get("age", 0), self._clock.at(now))
        seconds = offset.seconds if offset.is_unset else self._odometry_offset(now) or 0
        is_off = abs(seconds) > LATE and self._clock.is_set
        return self._slow_odometry() or (self._odometry_off(seconds, now) if is_off else missed)

    def of_odometry(self, now: float) -> Finding | None:
        """Find what is wrong with it even while frames do find some.

        If its stamps are ahead, frames meet those that came that much earlier, with an old twist.
        """
        clock, seconds = self._clock, self._odometry_offset(now) or 0
        is_ahead = seconds > REACH / 1e9 + clock.resolution and now > clock.jumped.last + _RECENT
        if is_ahead and any(of.last and of.last.is_right for of in self._timings):
            return self._odometry_off(seconds, now)
        return self._slow_odometry()

    def _odometry_off(self, seconds: float, now: float) -> Finding:
        wording = "{offset}. Have its node stamp with the ROS clock, and synchronise its computer"
        offset = Offset(seconds, self._clock.at(now))
        return on_topic(Cause.ODOMETRY_STAMPS_OFF, self._ego.odometry.topic, wording, offset=offset)

    def _slow_odometry(self) -> Finding | None:
        stamps = self._ego.motion.stamps[-_SLOW_INTERVALS - 1 :]
        if len(stamps) <= _SLOW_INTERVALS or stamps[-1] - stamps[-2] <= REACH:
            return None
        if (shortest := min(b - a for a, b in pairwise(stamps))) <= REACH:
            return None
        wording = "{rate:.1f} Hz. Publish 10 Hz or more, as a filter such as ekf_localizer does"
        return on_topic(Cause.SLOW_ODOMETRY, self._ego.odometry.topic, wording, rate=1e9 / shortest)

    def _sending(self, now: float) -> int:
        return sum(radar.counters.last_frame >= now - _RECENT for radar in self._radars)

    def _odometry_offset(self, now: float) -> float | None:
        """Give the offset of the odometry, if it is still coming."""
        if not self._ego.last_odometry:
            return None
        stamp, arrived = self._ego.last_odometry
        is_current = max(now - _RECENT, self._clock.jumped.last) < arrived
        return stamp / 1e9 - self._clock.at(arrived) if is_current else None


def clock_was_set(step: float) -> Finding:
    size = "{years:.0f} years" if abs(step) > 2 * _YEAR else "{seconds:.2f} s"
    wording = " {way} by " + size + " on this computer. Synchronise it before ROS starts"
    way, seconds = "forward" if step > 0 else "back", abs(step)
    return Finding(Cause.CLOCK_SET, wording, way=way, seconds=seconds, years=seconds / _YEAR)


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
