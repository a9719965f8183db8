"""Tell a radar's faults from those of the recording, of its clock, and of what radars share."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from fleet_adapter.node.ego.motion import decode_odometry
from fleet_adapter.node.events.report import PERIOD, Cause, Finding
from fleet_adapter.node.health.clocks import Offset, clock_was_set
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.clock import CLOCK
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.inspect.episodes import Episode, Episodes, Span, in_common
from fleet_adapter.tools.inspect.timeline import Gap

_TOGETHER = 0.5  # s between the last frames of inputs that stop at once.
_AFTERMATH = 6.0  # s after a gap, in which the node still reports its frames as missed.
_AROUND = 1.0  # s from a gap, within which odometry still tells what the vehicle did.
_FLANK = 2.0  # s in which the node notices a second stream, and in which a rate can be measured.
_LEAST_STEP = 0.25  # s. Counting the odometry's messages shows no smaller step of the clock.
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
) -> list[Episode]:
    """Leave each radar only its own episodes, mark the shared gaps, and give no radar's faults."""
    witness = _OtherTopics(recording, odometry)
    shared = [*_of_the_clock(recording, witness, episodes), *_of_shared_gaps(gaps, witness)]
    excused = _with_aftermath([span for _, span in shared])
    for name, own in list(episodes.of.items()):
        episodes.excuse(name, Cause, excused)
        long_gaps = [(gap.start, gap.end) for gap in gaps.get(name or "", ()) if gap.is_long]
        episodes.excuse(name, _SAID_OF_GAPS, _with_aftermath(long_gaps))
        for cause in own.keys() & _SYMPTOMS.keys():
            for symptom in _SYMPTOMS[cause]:
                own.pop(symptom, None)
    for finding, span in shared:
        if finding:
            episodes.add(None, finding, span)
    alike = [of for cause in _SHAREABLE if (of := _on_all_radars(cause, list(gaps), episodes))]
    faults = [*episodes.of[None].values(), *alike]
    if (clock := recording.clock) and clock.topic != CLOCK.topic:
        wording = (
            ": {offset}, so the times here follow {topic}. Either a replay was recorded again, "
            "or the recording computer's clock is wrong"
        )
        offset = Offset(clock.offset, recording.start / 1e9 - clock.offset)
        finding = Finding(Cause.CLOCK_OFF, wording, offset=offset, topic=clock.topic)
        faults.insert(0, Episode(finding, [(0, math.inf)]))
    return faults


class _OtherTopics:
    """What the odometry did while something happened to the radars."""

    def __init__(self, recording: Recording, odometry: str) -> None:
        self._recording, self._odometry = recording, [Channel(odometry, ODOMETRY)]
        self.length = (recording.end - recording.start) / 1e9

    def go_on(self, start: float, end: float) -> bool:
        """Say whether any was recorded in a time or, if the bag has no odometry, anything."""
        counts = self._recording.counts
        return any(self._read(start, end, None if counts[self._odometry[0]] else list(counts)))

    def around(self, start: float, end: float) -> tuple[bytes, bytes]:
        """Give the last message shortly before a time and the first one after it, or no bytes."""
        before = [data for _, data in self._read(start - _AROUND, start)]
        return before[-1] if before else b"", next(self._read(end, end + _AROUND), (0, b""))[1]

    def surplus(self, start: float, end: float) -> float:
        """Give the seconds' worth of messages that a time has beyond the rate beside it."""
        flanks = self._read(start - _FLANK, start), self._read(end, end + _FLANK)
        times = max(([time for time, _ in flank] for flank in flanks), key=len)
        if len(times) < 2:
            return 0.0
        period = (times[-1] - times[0]) / (len(times) - 1) / 1e9
        return sum(1 for _ in self._read(start, end)) * period - (
            min(end, self.length) - max(start, 0)
        )

    def _read(
        self, start: float, end: float, channels: list[Channel] | None = None
    ) -> Iterator[tuple[int, bytes]]:
        first, stop = (self._recording.start + round(time * 1e9) for time in (start, end))
        messages = self._recording.read(channels or self._odometry, (first, stop))
        return ((time, data) for _, time, data in messages)


def _of_the_clock(
    recording: Recording, others: _OtherTopics, episodes: Episodes
) -> Iterator[tuple[Finding, Span]]:
    for time, size in recording.clock_sets:
        seconds = (time - recording.start) / 1e9
        yield clock_was_set(size / 1e9), (seconds, seconds)
    # Once a bag has been sorted, a step back shows only as a time that every topic has twice.
    doubled = sorted(
        span
        for own in episodes.of.values()
        for cause in own.keys() & {Cause.TWO_PUBLISHERS, Cause.STAMPS_OUT_OF_ORDER}
        for span in own[cause].spans
    )
    if doubled:
        start, end = doubled[0][0], max(end for _, end in doubled)
        seconds = others.surplus(start - _FLANK, end)
        if seconds > max(_LEAST_STEP, (end - start - _FLANK) / 2):
            yield clock_was_set(-seconds), (start, end)


def _of_shared_gaps(
    gaps: Mapping[str, list[Gap]], others: _OtherTopics
) -> Iterator[tuple[Finding | None, Span]]:
    """Find the times in which all radars were silent. Some are no fault at all."""
    silences = {name: [(gap.start, gap.end) for gap in of] for name, of in gaps.items()}
    for (start, end), indices in in_common(silences):
        seconds = end - start
        # A radar whose gap is much longer has a fault of its own, and is no witness.
        longest = seconds + min(seconds, 2 * _TOGETHER)
        witnesses = [gaps[name][at] for name, at in indices.items()]
        witnesses = [gap for gap in witnesses if gap.seconds < longest]
        if not any(gap.is_long for gap in witnesses):
            continue
        margin = min(_TOGETHER, seconds / 3)
        go_on = others.go_on(start + margin, end - margin)
        odometry = others.around(start + margin, end - margin)
        if len(witnesses) == 1 and (go_on or not any(odometry)):
            continue
        for gap in witnesses:
            gap.is_shared = True
        if go_on or end >= others.length:
            wording = ": no frames for {seconds:.1f} s, while the recording went on" + _SHARED
            yield Finding(Cause.ALL_RADARS, wording, seconds=seconds), (start, end)
        elif start:
            is_lost = any(gap.is_lost for gap in witnesses)
            yield _of_the_recorder(seconds, is_lost, *odometry), (start, end)
        else:  # The recorder was started before everything else.
            yield None, (start, end)


def _of_the_recorder(seconds: float, is_lost: bool, before: bytes, after: bytes) -> Finding:
    """Explain a silence of all inputs, by the odometry before and after it."""
    speed = way = 0.0
    with suppress(DecodeError):
        (*_, here, twist), (*_, there, later) = map(decode_odometry, (before, after))
        speed = min(math.hypot(*twist[:2]), math.hypot(*later[:2]))
        way = math.dist(here[:2], there[:2])
    if not is_lost:
        what = "were written up to {seconds:.1f} s late. The recorder stalled"
    elif speed < _MOVING or not way:
        what = "are missing for {seconds:.1f} s. Unless its clock was set, the recorder lost them"
    elif way < speed * min(seconds / 2, 2 * _TOGETHER):  # It drove, and yet did not get anywhere.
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
