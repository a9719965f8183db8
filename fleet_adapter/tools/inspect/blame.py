"""Tell a radar's faults from those of the recording, of its clock, and of what radars share."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from fleet_adapter.node.ego.motion import decode_odometry
from fleet_adapter.node.events.causes import Cause
from fleet_adapter.node.events.report import PERIOD, Finding
from fleet_adapter.node.health.clocks import Offset, clock_was_set
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.tools.bags.clock import CLOCK
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.storage import Channel
from fleet_adapter.tools.inspect.episodes import Episode, Episodes, Span, in_common
from fleet_adapter.tools.inspect.timeline import Gap

_TOGETHER = 0.5  # s between the last frames of inputs that stop at once.
_AFTERMATH = 6.0  # s after a gap, in which the node still reports its frames as missed.
_MOVING = 1.0  # m/s
_SAID_OF_GAPS = Cause.STOPPED, Cause.NO_FRAMES, Cause.FRAMES_MISSED, Cause.LOW_RATE
# What the node may say before it knows a cause.
_SYMPTOMS = {
    Cause.STAMPS_OFF: [Cause.STRAY_STAMPS, Cause.FRAMES_REPEATED],
    Cause.FRAMES_MISSED: [Cause.LOW_RATE],
    Cause.ODOMETRY_STAMPS_OFF: [Cause.OLD_ODOMETRY],
    Cause.SLOW_ODOMETRY: [Cause.OLD_ODOMETRY],
}
# What a network, a clock, a recorder or /tf_static can do to all radars.
_SHAREABLE = (
    *(Cause.FRAMES_MISSED, Cause.LOW_RATE, Cause.FRAMES_REPEATED, Cause.TWO_PUBLISHERS),
    *(Cause.STAMPS_OFF, Cause.STAMPS_OUT_OF_ORDER, Cause.NO_TRANSFORM),
)
_SHARED = ". Check what they share: power, network, clock, computer or recorder"


def assign_blame(
    recording: Recording, odometry: str, gaps: Mapping[str, list[Gap]], episodes: Episodes
) -> tuple[dict[str, list[Gap]], list[Episode]]:
    """Leave each radar only its own episodes. Give its own gaps, and the faults of no radar."""
    own_gaps = {name: dict(enumerate(of)) for name, of in gaps.items()}
    shared, excused = Episodes((), merges=True), []
    length = (recording.end - recording.start) / 1e9
    for time, size in recording.clock_sets:
        span = ((time - recording.start) / 1e9,) * 2
        shared.add(None, clock_was_set(size / 1e9), span)
        excused.append(span)
    if (clock := recording.clock) and clock.topic != CLOCK.topic:
        wording = (
            ": {offset}, so the times here follow {topic}. Either a replay was recorded again, "
            "or the recording computer's clock is wrong"
        )
        offset = Offset(clock.offset, recording.start / 1e9 - clock.offset)
        shared.add(
            None, Finding(Cause.CLOCK_OFF, wording, offset=offset, topic=clock.topic), (0, math.inf)
        )
    silences = {name: [(gap.start, gap.end) for gap in of] for name, of in gaps.items()}
    for span, indices in in_common(silences):
        # A radar whose gap is much longer has a fault of its own, and is no witness.
        longest = (span[1] - span[0]) + min(span[1] - span[0], 2 * _TOGETHER)
        witnesses = {
            name: gaps[name][index]
            for name, index in indices.items()
            if gaps[name][index].seconds < longest
        }
        if not any(gap.is_long for gap in witnesses.values()):
            continue
        others = _OtherTopics(recording, odometry, span)
        if len(witnesses) + others.odometry_paused > 1:
            if finding := _explain(span, list(witnesses.values()), others, length):
                shared.add(None, finding, span)
            excused.append(span)
            for name in witnesses:
                own_gaps[name].pop(indices[name], None)

    episodes.excuse(None, Cause, _with_aftermath(excused))
    for name in gaps:
        episodes.excuse(name, Cause, _with_aftermath(excused))
        long_gaps = [(gap.start, gap.end) for gap in gaps[name] if gap.is_long]
        episodes.excuse(name, _SAID_OF_GAPS, _with_aftermath(long_gaps))
    for own in episodes.of.values():
        for cause in own.keys() & _SYMPTOMS.keys():
            for symptom in _SYMPTOMS[cause]:
                own.pop(symptom, None)
    alike = [of for cause in _SHAREABLE if (of := _on_all_radars(cause, list(gaps), episodes))]
    faults = [*shared.of[None].values(), *alike, *episodes.of[None].values()]
    return {name: list(own.values()) for name, own in own_gaps.items()}, faults


class _OtherTopics:
    """What the odometry did while all radars were silent or, if the bag has none, any topic."""

    def __init__(self, recording: Recording, odometry: str, span: Span) -> None:
        self._recording, own = recording, [Channel(odometry, ODOMETRY)]
        (start, end), margin = span, min(_TOGETHER, (span[1] - span[0]) / 3)
        watched = own if recording.counts[own[0]] else list(recording.counts)
        self.go_on = any(self._read(watched, start + margin, end - margin))
        self._before = [b"", *self._read(own, start - _TOGETHER, start + margin)][-1]
        self._after = next(self._read(own, end - margin, end + _TOGETHER), b"")
        self.odometry_paused = not self.go_on and bool(self._before or self._after)

    def took_no_time(self, seconds: float) -> bool:
        """Say whether the vehicle was driving before and after, and yet has not got anywhere."""
        with suppress(DecodeError):
            (*_, here, twist), (*_, there, later) = map(
                decode_odometry, (self._before, self._after)
            )
            speed = min(math.hypot(*twist[:2]), math.hypot(*later[:2]))
            reach = speed * min(seconds / 2, 2 * _TOGETHER)
            return speed > _MOVING and 0 < math.dist(here[:2], there[:2]) < reach
        return False

    def _read(self, channels: list[Channel], start: float, end: float) -> Iterator[bytes]:
        first, stop = (self._recording.start + round(time * 1e9) for time in (start, end))
        return (data for _, _, data in self._recording.read(channels, (first, stop)))


def _explain(span: Span, gaps: list[Gap], others: _OtherTopics, length: float) -> Finding | None:
    seconds = span[1] - span[0]
    if others.go_on or span[1] >= length:
        wording = ": no frames for {seconds:.1f} s, while the recording went on" + _SHARED
        return Finding(Cause.ALL_RADARS, wording, seconds=seconds)
    if not span[0]:  # The recorder was started before everything else.
        return None
    if not any(gap.is_lost for gap in gaps):
        what = "were written up to {seconds:.1f} s late. The recorder stalled"
    elif others.took_no_time(seconds):
        return clock_was_set(seconds)
    else:
        what = "are missing for {seconds:.1f} s. The recorder lost them"
    cure = ": check its disk, its cache size and its computer's load"
    return Finding(Cause.RECORDING_GAP, f": all inputs {what}{cure}", seconds=seconds)


def _on_all_radars(cause: Cause, radars: list[str], episodes: Episodes) -> Episode | None:
    """Take what began and ended on all radars together out of their episodes."""
    found = {name: episodes.of[name][cause] for name in radars if cause in episodes.of[name]}
    if len(found) < max(len(radars), 2):
        return None
    together = [
        (start, end)
        for (start, end), indices in in_common({name: of.spans for name, of in found.items()})
        if all(_within(found[name].spans[at], start, end) for name, at in indices.items())
    ]
    for name in radars:
        episodes.excuse(name, [cause], [(a - _AFTERMATH, b + _AFTERMATH) for a, b in together])
    wording = ", such as: {one}" + _SHARED * (cause is not Cause.NO_TRANSFORM)
    finding = Finding(Cause.ALL_RADARS, wording, one=found[radars[0]].finding)
    return Episode(finding, together) if together else None


def _within(span: Span, start: float, end: float) -> bool:
    return start - _AFTERMATH <= span[0] and span[1] <= end + _AFTERMATH


def _with_aftermath(spans: list[Span]) -> list[Span]:
    return [(start - 2 * PERIOD, end + _AFTERMATH) for start, end in spans]
